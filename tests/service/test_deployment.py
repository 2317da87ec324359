"""The files that deploy the service. No container is started: each command runs here, as Compose would give it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from huggingface_hub.constants import HF_HOME
from redis import AuthenticationError, Redis, ResponseError

from benchmarks.service.rig import ROOT, free_port, wait_until
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.submissions import Submission
from workers.ledger.admission import Admission, Arrival, ticket_for
from workers.ledger.records import lookup
from workers.ledger.scripts import connect

GPU, NO_GPU = ("compose.yaml",), ("compose.yaml", "deploy/no-gpu.yaml")
GENERAL = (ROOT / "deploy" / "general.env").read_text()
SMALL_GENERAL = (GENERAL, "ENI_GENERAL_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct")
RUN_ONCE = ("model", "general-script")


@pytest.fixture
def secrets(tmp_path):
    with (tmp_path / "env").open("w") as file:
        subprocess.run(["sh", ROOT / "deploy" / "secrets.sh"], check=True, stdout=file)
    return dict(line.split("=", 1) for line in (tmp_path / "env").read_text().splitlines())


def test_only_their_owner_can_read_the_secrets(secrets, tmp_path):
    assert (tmp_path / "env").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def deployed_redis(running, secrets, tmp_path):
    @contextmanager
    def start(port):
        variables = (f"{name}={value}" for name, value in secrets.items())
        options = ["--bind", "127.0.0.1", "--port", port, "--dir", tmp_path]
        with running("env", *variables, "sh", ROOT / "deploy/redis.sh", *options) as server:
            server.wait_for("Ready to accept")
            yield server

    return start


def test_the_ledger_survives_a_restart_of_the_deployed_redis(deployed_redis, secrets):
    port = free_port()
    settings = Settings(redis_url=f"redis://eni:{secrets['ENI_REDIS_PASSWORD']}@127.0.0.1:{port}")
    with deployed_redis(port) as server:
        Admission(connect(settings)).admit([Arrival(ticket_for("ann", Submission(id="a", text="Block ssh")))])
        server.popen.kill()
    with deployed_redis(port):
        assert lookup(connect(settings), "ann", "a").block == Block.RETRIEVAL


def test_a_publisher_can_add_intents_and_read_events_and_nothing_else(deployed_redis, secrets):
    port = free_port()
    with deployed_redis(port):
        for password in (None, "any", secrets["ENI_REDIS_PASSWORD"]):
            with pytest.raises(AuthenticationError):
                Redis("127.0.0.1", port, password=password, protocol=2, retry=None).ping()
        service = Redis("127.0.0.1", port, username="eni", password=secrets["ENI_REDIS_PASSWORD"])
        publisher = Redis("127.0.0.1", port, username="publisher", password=secrets["ENI_PUBLISHER_PASSWORD"])
        assert service.config_get("appendfsync") == {"appendfsync": "always"}
        service.xadd("eni:events", {"event": "{}"})
        assert publisher.xadd("eni:intents", {"id": "a", "text": "Block ssh"})
        assert publisher.xread({"eni:events": 0})
        assert publisher.xrevrange("eni:events")
        for command in (
            "XADD eni:events * event {}",
            "XRANGE eni:intents - +",
            "XREAD STREAMS eni:events eni:intents 0 0",
            "XDEL eni:intents 1-1",
            "XTRIM eni:events MAXLEN 0",
            "XGROUP CREATE eni:events mine 0",
            "XREADGROUP GROUP amqp eni STREAMS eni:events >",
            "LPUSH eni:celery:eni.retrieval {}",
            "HGETALL eni:current",
            "SET eni:intents x",
            "DEL eni:intents",
            "EVAL return 0",
            "KEYS *",
            "PUBLISH eni x",
            "CONFIG GET *",
            "ACL LIST",
            "FLUSHALL",
        ):
            with pytest.raises(ResponseError, match="permissions"):
                publisher.execute_command(*command.split())


@pytest.fixture
def services(secrets, tmp_path):
    """The services of some Compose files, as Compose reads them."""

    def read(files, *lines):
        with (tmp_path / "env").open("a") as file:
            print(*lines, sep="\n", file=file)
        compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
        options = ["--env-file", tmp_path / "env", *(word for file in files for word in ("-f", file))]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ENI_")}
        result = subprocess.run(
            [*compose, *options, "config", "--format", "json"],
            cwd=ROOT,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout.replace("$$", "$"))["services"]

    return read


@pytest.mark.heavy
def test_every_service_is_pinned_unprivileged_checked_and_published_only_on_loopback(services):
    found = services(GPU)
    assert set(found) == {"redis", "qdrant", "gateway", "model", "vllm", *Block}
    assert set(services(NO_GPU)) == set(found) - {"model", "vllm"}
    found = services(GPU, GENERAL)
    assert {"general", "general-script"} < set(found)
    base = (ROOT / "deploy" / "Dockerfile").read_text().split()[1]
    for name, service in found.items():
        assert service.get("image", base).partition(":")[2].count(".") == 2
        assert service["user"].partition(":")[0] not in ("0", "root")
        assert "healthcheck" in service or name in RUN_ONCE
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
    for scaled in ("inference", "vllm"):
        assert not {"ports", "container_name"} & set(found[scaled])
    assert found["vllm"]["depends_on"]["model"]["restart"]


@pytest.mark.heavy
@pytest.mark.parametrize(("files", "lines"), [(NO_GPU, SMALL_GENERAL), (GPU, ())], ids=["no-gpu-and-general", "vllm"])
def test_the_services_start_from_their_own_commands_and_translate(
    services, files, lines, secrets, running, tmp_path, closed_port, eni, monkeypatch
):
    found, redis, gateway, vllm = services(files, *lines), free_port(), free_port(), free_port()
    # What a container would supply: its mounts, the other services' addresses, and ports of its own.
    here = {
        "/etc/eni": ROOT / "deploy",
        "/inventory/": f"{ROOT}/examples/",
        "HF_HOME=/var/lib/eni/general": f"HF_HOME={HF_HOME}",
        "/var/lib/eni": tmp_path,
        "redis:6379": f"127.0.0.1:{redis}",
        "redis-cli": f"redis-cli -p {redis}",
        "qdrant:6333": f"127.0.0.1:{closed_port}",
        "vllm:8011": f"127.0.0.1:{vllm}",
        ":8011": f":{vllm}",
        "general:8012": f"127.0.0.1:{vllm}",
        ":8012": f":{vllm}",
        ":8030": f":{gateway}",
        "0.0.0.0": "127.0.0.1",
    }
    extra = {"redis": ["--bind", "127.0.0.1", "--port", redis, "--dir", tmp_path]}
    extra |= dict.fromkeys(("vllm", "general"), ("--port", vllm, "--enforce-eager"))
    vllm_python = Path(os.environ.get("ENI_TEST_VLLM_PYTHON", ROOT / ".venv-vllm" / "bin" / "python"))
    monkeypatch.setenv("ENI_GATEWAY_PORT", str(gateway))

    def inside(name, words):
        python = vllm_python if name in ("vllm", "general") else Path(sys.executable)
        variables = [f"{key}={value}" for key, value in found[name]["environment"].items()]
        command = ["env", *variables, *words]
        for theirs, ours in here.items():
            command = [word.replace(theirs, str(ours)) for word in command]
        return [command[0], f"PATH={python.parent}{os.pathsep}{os.environ['PATH']}", *command[1:]]

    def is_healthy(name, process):
        assert process.popen.poll() is None, process.output
        form, *test = found[name]["healthcheck"]["test"]
        return (
            subprocess.run(inside(name, test if form == "CMD" else ["sh", "-c", *test]), capture_output=True).returncode
            == 0
        )

    with ExitStack() as stack:
        for name in (name for name in ("redis", *RUN_ONCE, "vllm", "general", "gateway", *Block) if name in found):
            words = (found[name]["entrypoint"] or []) + (found[name]["command"] or [])
            process = stack.enter_context(running(*inside(name, words), *extra.get(name, ())))
            if name in RUN_ONCE:
                assert process.popen.wait() == 0, process.output
            else:
                wait_until(lambda name=name, process=process: is_healthy(name, process), 900, name, every=2)
        url, key = f"http://127.0.0.1:{gateway}", secrets["ENI_API_KEYS"].rpartition(":")[2]
        assert httpx.get(f"{url}/v1/state").status_code == 401
        publisher = f"redis://publisher:{secrets['ENI_PUBLISHER_PASSWORD']}@127.0.0.1:{redis}"
        for way in ({"ENI_GATEWAY_URL": url, "ENI_API_KEY": key}, {"ENI_REDIS_URL": publisher}):
            result = eni("submit", "Block SSH from the passengers", "--json", env=way)
            assert json.loads(result.stdout)["policy"] == "deny ssh from passengers"
        if lines:
            assert (
                "ok      engine     vLLM at"
                in subprocess.run(inside("inference", ["eni", "doctor"]), capture_output=True, text=True).stdout
            )
