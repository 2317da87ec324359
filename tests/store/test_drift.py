import subprocess

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.service.rig import intent
from schemas.submissions import Submission
from workers.ledger import drift


def test_metrics_show_a_shift_in_acceptance_and_in_unknown_words(open_desk, ledger, monkeypatch):
    monkeypatch.setattr(drift, "RECENT", 10)
    monkeypatch.setattr(drift, "USUAL", 50)
    desk = open_desk(workers=True, keys=False)

    def translate(numbers, party):
        texts = {str(n): intent(n).replace("passengers", party) for n in numbers}
        return [*desk.ann.translate(Submission(id=name, text=text) for name, text in texts.items())]

    def metrics(name):
        families = text_string_to_metric_families(desk.http.get("/metrics").text)
        return {tuple(one.labels.values()): one.value for all_ in families for one in all_.samples if one.name == name}

    translate(range(60), "passengers")
    assert metrics("eni_read_shifted") == {("accepted",): 0, ("unknown_words",): 0}
    asked = translate(range(60, 66), "bosuns")
    # Neither says anything of how new intents are read.
    desk.ann.wait(desk.ann.answer("60", {asked[0].questions[0].id: "passengers"}))
    desk.ann.wait(desk.ann.submit(Submission(id="written", policy="deny ssh")))

    assert metrics("eni_read_shifted") == {("accepted",): 1, ("unknown_words",): 1}
    assert metrics("eni_read_ratio") == {
        ("accepted", "recent"): 0.4,
        ("accepted", "usual"): 1,
        ("unknown_words", "recent"): 0.6,
        ("unknown_words", "usual"): 0,
    }
    assert [metrics(f"eni_read{sign}_total")[()] for sign in ("", "_accepted", "_unknown_words")] == [66, 60, 6]
    assert ledger.redis.llen(ledger.keys.signs) == 60
    subprocess.run(["promtool", "check", "metrics"], input=desk.http.get("/metrics").content, check=True)


def test_a_difference_that_chance_or_too_few_intents_could_make_is_no_shift(ledger):
    def is_shifted(recent, usual):
        ledger.redis.delete(ledger.keys.signs)
        ledger.redis.rpush(ledger.keys.signs, *recent, *usual)
        return drift.drift(ledger).accepted.shifted

    half = ["a", ""] * 100
    assert is_shifted(half, ["a", "a", ""] * 600)
    assert not is_shifted(half, ["a", "a", ""] * 20)
    assert not is_shifted(half, ["a"] * 10)
    assert not is_shifted(["a"] * 190 + [""] * 10, ["a"] * 2000)
