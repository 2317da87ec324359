PYTHON ?= python3
VENV ?= .venv
VLLM_VENV ?= .venv-vllm
BIN := $(VENV)/bin
EXAMPLES := --file examples/intents.txt --inventory examples/inventory.yaml

.PHONY: install demo lint test test-all redis lock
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

test-all: test $(VLLM_VENV)/.installed
	ENI_TEST_VLLM_PYTHON=$(abspath $(VLLM_VENV))/bin/python $(BIN)/python -m pytest -m heavy

# The tests find a Redis in this order too. Only a machine with none of the three gets one installed.
redis:
	@if [ -n "$$ENI_REDIS_URL" ] || command -v redis-server >/dev/null || docker info >/dev/null 2>&1; then :; \
	elif command -v apt-get >/dev/null; then \
		as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$as_root apt-get update -qq && $$as_root apt-get install -y -qq redis-server; \
	elif command -v brew >/dev/null; then brew install redis; \
	else echo "The tests need Redis: install redis-server or Docker, or set ENI_REDIS_URL." >&2; exit 1; fi

# vLLM's own wheels need a GPU, so the tests use the community CPU build. Its lock is complete but for the audio and
# video libraries, which it doesn't need here and which don't load beside a CPU build of PyTorch.
$(VLLM_VENV)/.installed: requirements-vllm.lock
	test -x $(VLLM_VENV)/bin/python || $(PYTHON) -m venv $(VLLM_VENV)
	$(VLLM_VENV)/bin/python -m pip install --quiet --no-deps --requirement $<
	touch $@

lock: install
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
