import pytest

from pipeline import runner
from pipeline.blocks import Blocks
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.messages import Intent, Shot


@pytest.mark.parametrize(
    ("text", "policy"),
    [
        ("Please sandbag FTP for the restorers on Sundays", "deprioritize ftp for restorers during sun"),
        ("Sandbag Coins", "deprioritize any for Coins"),
        ("The restorers should be sandbagged", "deprioritize any for restorers"),
    ],
)
def test_the_tuned_model_follows_a_verb_that_an_example_taught(ground, museum, tuned_steps, text, policy):
    def translated(*examples):
        retrieval = {Block.RETRIEVAL: lambda _: [ground(text).model_copy(update={"examples": examples})]}
        return next(runner.translate([Intent(id="1", text=text)], tuned_steps | retrieval))

    assert translated().status != "accepted"
    result = translated(Shot(marked="sandbag curators E1", answer="deprioritize any for E1"))
    assert (result.status, result.policy, result.citations[0].source) == ("accepted", policy, "approved example")


@pytest.fixture(scope="module")
def tuned_steps(museum):
    return {block: Blocks(Settings(), museum).load(block) for block in Block if block is not Block.RETRIEVAL}


def test_a_general_model_that_is_down_costs_only_the_second_opinion(museum, closed_port):
    settings = Settings(general_model="absent", general_url=f"http://127.0.0.1:{closed_port}")
    intents = [Intent(id=text, text=text) for text in ("Block SSH", "The restorers should be sandbagged")]
    accepted, doubted = runner.translate(intents, Blocks(settings, museum).load_all())
    assert (accepted.status, accepted.policy) == ("accepted", "deny ssh")
    assert doubted.status == "needs_review"
    assert [diagnostic.code for diagnostic in doubted.diagnostics] == ["low-confidence", "no-second-tier"]


def test_the_command_refuses_a_strategy_with_no_general_model(eni):
    result = eni("translate", "Block SSH", "--strategy", "skills")
    assert result.exit_code == 2
    assert "ENI_GENERAL_MODEL" in result.stderr
