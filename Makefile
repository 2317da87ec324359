PYTHON ?= python3
VENV ?= .venv
VLLM_VENV ?= .venv-vllm
BIN := $(VENV)/bin
EXAMPLES := --file examples/intents.txt --inventory examples/inventory.yaml

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive \
	apt-get install -y -qq --no-install-recommends
# Each program that the heavy tests run, and its Debian package.
PROGRAMS := redis-server:redis-server rabbitmq-server:rabbitmq-server nft:nftables ip:iproute2 promtool:prometheus \
	javac:default-jdk-headless chromium:chromium fc-list:fontconfig
LLAMA := build/llama/bin/llama-server
TOOLS := $(abspath build/tools)
export PATH := $(PATH):/usr/sbin:/sbin:$(TOOLS)/bin

.PHONY: install demo lint test test-all speed redis programs compose lock
.DELETE_ON_ERROR:

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: install
	mkdir -p build/demo
	$(BIN)/eni translate $(EXAMPLES) --no-input --to python > build/demo/network_policy.py
	PYTHONPATH=build/demo $(BIN)/python examples/use_policy.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint redis
	$(BIN)/python -m pytest

test-all: test programs compose $(VLLM_VENV)/.installed $(LLAMA)
	ENI_TEST_VLLM_PYTHON=$(abspath $(VLLM_VENV))/bin/python $(BIN)/python -m pytest -m heavy

speed: install redis $(VLLM_VENV)/.installed $(LLAMA)
	@test -x /usr/bin/time || { $(APT_INSTALL) time; }
	$(BIN)/python -m benchmarks.speed

# The tests find a Redis in this order too. Only a machine with none of the three gets one installed.
redis:
	@if [ -n "$$ENI_REDIS_URL" ] || command -v redis-server >/dev/null || docker info >/dev/null 2>&1; then :; \
	elif command -v apt-get >/dev/null; then $(APT_INSTALL) redis-server; \
	elif command -v brew >/dev/null; then brew install redis; \
	else echo "The tests need Redis: install redis-server or Docker, or set ENI_REDIS_URL." >&2; exit 1; fi

programs:
	@missing=$$(for pair in $(PROGRAMS); do command -v $${pair%:*} >/dev/null || echo $${pair#*:}; done); \
	if [ -n "$$missing" ]; then $(APT_INSTALL) $$missing; fi

# Debian 12's Compose is too old to read compose.yaml.
compose:
	@docker compose version >/dev/null 2>&1 || command -v docker-compose >/dev/null \
		|| micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge docker-compose \
		|| { echo "The tests need Docker Compose 2, or micromamba to install it." >&2; exit 1; }

# vLLM's own wheels need a GPU, so the tests use the community CPU build. Its lock is complete but for the audio and
# video libraries, which it doesn't need here and which don't load beside a CPU build of PyTorch.
$(VLLM_VENV)/.installed: requirements-vllm.lock
	test -x $(VLLM_VENV)/bin/python || $(PYTHON) -m venv $(VLLM_VENV)
	$(VLLM_VENV)/bin/python -m pip install --quiet --no-deps --requirement $<
	touch $@

$(LLAMA):
	@command -v micromamba >/dev/null || { echo "micromamba installs llama.cpp. Or link llama-server at $@." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath build/llama) --channel conda-forge 'llama.cpp=9222=cpu*'

lock: install
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
