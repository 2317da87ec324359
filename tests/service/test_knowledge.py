"""Knowledge in the ledger: pinned, changed, taught and cleaned up."""

import json
import time

import pytest

from pipeline.knowledge.passages import passages
from schemas.diagnostic import InputError
from schemas.knowledge import Alias, Knowledge, Lesson
from workers.ledger import knowledge
from workers.ledger.records import forget_old

TEXT = "Block ssh during business hours"
GATES = Lesson(taught=Alias(words="wickets", name="turnstiles"))


def hours(value):
    return Knowledge(passages=tuple(passages("terms.md", f"Business hours: {value}")))


def last_value(ledger, intent_id):
    message = json.loads(ledger.redis.hget(f"{ledger.keys.translation}ann:{intent_id}:1", "message"))
    return message["mentions"][-1]["value"]


def test_each_intent_is_grounded_with_the_knowledge_that_it_arrived_to(ledger, admit, drain):
    admit("none", TEXT)
    knowledge.publish(ledger, hours("09:00-17:00"))
    admit("old", TEXT)
    knowledge.publish(ledger, hours("08:00-18:00"))
    admit("new", TEXT)
    forget_old(ledger)
    drain("retrieval")
    assert [last_value(ledger, name) for name in ("none", "old", "new")] == [None, "09:00-17:00", "08:00-18:00"]


def test_a_lesson_holds_from_the_next_intent_until_it_is_forgotten(ledger, admit, drain):
    text = "Block ssh from the wickets"
    admit("before", text)
    knowledge.teach(ledger, GATES)
    knowledge.publish(ledger, hours("09:00-17:00"))
    admit("taught", text)
    assert knowledge.forget(ledger, GATES.id)
    admit("after", text)
    drain("retrieval")
    assert [last_value(ledger, name) for name in ("before", "taught", "after")] == ["ssh", "turnstiles", "ssh"]
    assert not knowledge.forget(ledger, GATES.id)


def test_a_lesson_is_taught_only_if_its_transaction_commits(ledger):
    with ledger.redis.pipeline() as transaction:
        knowledge.teach(ledger, GATES, transaction)
        assert knowledge.lessons(ledger) == {}
        transaction.execute()
    assert knowledge.lessons(ledger) == {GATES.id: GATES}


def test_at_the_limit_a_lesson_can_only_replace_one(ledger, monkeypatch):
    monkeypatch.setattr(knowledge, "MAX_LESSONS", 1)
    knowledge.teach(ledger, GATES)
    knowledge.teach(ledger, Lesson(taught=Alias(words="Wickets", name="pursers")))
    with pytest.raises(InputError, match="1 lessons"):
        knowledge.teach(ledger, Lesson(taught=Alias(words="other", name="pursers")))
    assert [lesson.taught.name for lesson in knowledge.lessons(ledger).values()] == ["pursers"]


def test_an_old_version_goes_once_nothing_needs_it_and_lessons_stay(ledger, admit, drain, events):
    knowledge.teach(ledger, GATES)
    knowledge.publish(ledger, hours("09:00-17:00"))
    admit("one", TEXT)
    current = knowledge.publish(ledger, hours("08:00-18:00"))
    drain()
    time.sleep(0.01)
    forget_old(ledger)
    assert ledger.redis.keys(ledger.keys.knowledge + "*") == [(ledger.keys.knowledge + current).encode()]
    assert list(knowledge.lessons(ledger)) == [GATES.id]
    assert events()[0]["data"]["citations"][0]["passage"] == "Business hours: 09:00-17:00"


def test_a_forgotten_or_replaced_lesson_is_erased_once_nothing_is_pinned_to_it(knowledge_pin, ledger, admit, drain):
    def stored():
        time.sleep(0.01)
        forget_old(ledger)
        return str(ledger.redis.xrange(ledger.keys.lessons))

    kept = Lesson(taught=Alias(words="clerks", name="pursers"))
    knowledge.teach(ledger, Lesson(taught=Alias(words="clerks", name="deckhands")))
    knowledge.teach(ledger, kept)
    knowledge.teach(ledger, GATES)
    time.sleep(0.01)
    admit("one", "Block ssh from the wickets")
    knowledge.forget(ledger, GATES.id)
    pin = knowledge_pin()
    assert ("wickets" in stored(), "deckhands" in stored()) == (True, False)
    drain()
    assert "wickets" not in stored()
    assert (knowledge.lessons(ledger), knowledge_pin()) == ({kept.id: kept}, pin)


def test_a_translation_whose_knowledge_is_lost_starts_again_with_the_current(ledger, admit, drain):
    lost = knowledge.publish(ledger, hours("09:00-17:00"))
    admit("one", TEXT)
    knowledge.publish(ledger, hours("08:00-18:00"))
    ledger.redis.delete(ledger.keys.knowledge + lost)
    drain("retrieval")
    assert last_value(ledger, "one") == "08:00-18:00"


def test_a_gateway_follows_its_files_and_keeps_the_last_good_ones(gateway, ledger, tmp_path):
    (tmp_path / "terms.md").write_text("Business hours: 09:00-17:00")
    http = gateway(workers=False, knowledge=tmp_path)

    def pinned(intent_id):
        assert http.post("/v1/intents", json={"id": intent_id, "text": TEXT}).is_success
        [record] = ledger.redis.keys(f"{ledger.keys.translation}*:{intent_id}:1")
        return [
            p.text for p in knowledge.knowledge_of(ledger, ledger.redis.hget(record, "knowledge").decode()).passages
        ]

    assert pinned("first") == ["Business hours: 09:00-17:00"]
    (tmp_path / "tiers.md").write_text("Gold tier: 5 Mbps")
    assert pinned("second") == ["Business hours: 09:00-17:00", "Gold tier: 5 Mbps"]
    (tmp_path / "broken.jsonl").write_text("{")
    assert pinned("third") == pinned("second")
