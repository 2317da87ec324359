"""Searches through real Redis and the real workers, with the small untuned model as the general one."""

import json

import pytest

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.messages import Intent, Strategy
from schemas.submissions import Submission
from workers.client import Client
from workers.ledger.admission import RefusalError, read_submission

TEXT = "Block SSH"


@pytest.fixture
def general(tmp_path):
    """With a short template, which is quicker to read."""
    (tmp_path / "system.txt").write_text("Translate each intent into rules.")
    return {"general_engine": "embedded", "general_model": Settings().base_model, "templates": tmp_path}


def test_every_strategy_gives_through_the_queues_what_it_gives_in_process(
    configure, admit, worker, events, sweep_later, general
):
    settings = configure(**general, tuned=False).settings
    workers = [worker(block) for block in Block]
    for strategy in Strategy:
        admit(strategy, TEXT, strategy=strategy)
    for _ in range(10):
        for one in workers:
            # A worker that dies with a step in hand, which is then sent again.
            for lease in one.leases.advance([], 1):
                one.leases.drop([lease])
                sweep_later()
            one.drain()
    queued = {event["subject"]: event["data"] for event in events()}
    assert len(events()) == len(Strategy)
    steps = Blocks(settings).load_all()
    for strategy in Strategy:
        [direct] = runner.translate([Intent(id=strategy, text=TEXT, strategy=strategy)], steps)
        assert (direct.strategy, direct.model) == (strategy, settings.general_model)
        got, wanted = queued[strategy], direct.model_dump(mode="json")
        assert got["confidence"] == pytest.approx(wanted["confidence"], abs=0.02)
        assert all(got[key] == wanted[key] for key in ("status", "policy", "calls", "template")), (got, wanted)


def test_a_second_tier_is_asked_by_the_strategy_that_the_client_chose(gateway, general):
    http = gateway(**general, engine="embedded")
    texts = (TEXT, "The passengers should be sandbagged")
    with Client(str(http.base_url)) as client:
        sure, unsure = client.translate(Submission(id=text, text=text, strategy="chain-of-thought") for text in texts)
        assert client.look_up(TEXT).pins.template.startswith("marked-1+chat-")
    assert (sure.status, sure.calls, sure.template) == ("accepted", 0, "marked-1")
    assert unsure.strategy == "chain-of-thought"
    assert unsure.calls >= 3


def test_a_strategy_with_no_general_model_is_refused_and_another_is_the_next_generation(admit, drain, events):
    admit("a", TEXT, strategy="skills")
    drain()
    assert admit("a", TEXT).generation == 2
    [event] = events()
    assert event["data"]["status"] == "rejected"
    assert "ENI_GENERAL_MODEL" in json.dumps(event["data"]["diagnostics"])


@pytest.mark.parametrize("fields", [{"text": TEXT, "strategy": "guess"}, {"policy": "deny ssh", "strategy": "skills"}])
def test_every_channel_refuses_a_strategy_that_makes_no_sense(fields):
    with pytest.raises(RefusalError, match="strategy"):
        read_submission({"id": "a", **fields})
