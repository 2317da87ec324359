"""Retrieval on a Qdrant server, of the image that compose.yaml names. It needs Docker."""

import json
import shutil
import subprocess

import pytest
import yaml

from benchmarks.service.rig import ROOT

pytestmark = pytest.mark.heavy

BY_MEANING = "Block ssh from the travellers"


@pytest.fixture(scope="module")
def qdrant():
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True).returncode:
        pytest.skip("no Docker engine")
    from testcontainers.community.qdrant import QdrantContainer

    image = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["qdrant"]["image"]
    with QdrantContainer(image) as container:
        yield container


def grounded(ledger, intent_id):
    message = json.loads(ledger.redis.hget(f"{ledger.keys.translation}ann:{intent_id}:1", "message"))
    return message["mentions"], message["unknown"]


def test_the_server_gives_the_answers_of_the_index_in_memory(qdrant, admit, worker, ledger, eni):
    admit("memory", BY_MEANING)
    worker("retrieval").drain()
    on_server = worker("retrieval", qdrant_url=f"http://{qdrant.rest_host_address}")
    assert eni("index").exit_code == 0
    assert qdrant.get_client().get_collections().collections
    admit("server", BY_MEANING)
    on_server.drain()
    assert grounded(ledger, "server") == grounded(ledger, "memory")


def test_a_server_that_lost_its_collections_is_filled_again(qdrant, admit, worker, ledger, sweep_later):
    retrieval, client = worker("retrieval", qdrant_url=f"http://{qdrant.rest_host_address}"), qdrant.get_client()
    admit("before", BY_MEANING)
    retrieval.drain()
    for collection in client.get_collections().collections:
        client.delete_collection(collection.name)
    admit("after", BY_MEANING)
    retrieval.drain()
    sweep_later()
    retrieval.drain()
    assert grounded(ledger, "after") == grounded(ledger, "before")
