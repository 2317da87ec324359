"""What the service remembers of each intent, so that a repeat is known and a translation is announced once.

An intent's hash holds:

    text                 a digest of its text
    generations          how many translations have been started
    answers:DIGEST       the generation that these answers started
    entry:GENERATION     the stream entry that started it
    result:GENERATION    its translation
"""

import json
import time
from collections.abc import Mapping
from hashlib import sha256

from redis import Redis

from schemas.frozen import Frozen
from schemas.messages import Intent, Translation
from workers.keys import Keys
from workers.wire import Event, RefusalError

RETENTION_SECONDS = 30 * 24 * 3600
OTHER_TEXT = "this id is already known with other text"

# Gives the generation to start, 0 for a repeat, or -1 for other text. The entry that started a generation starts it
# again until it has a result: an entry comes round twice only if its reader died, perhaps before sending the task.
_ADMIT = """
local record, text, answers, entry, retention = KEYS[1], unpack(ARGV)
redis.call('HSETNX', record, 'text', text)
if redis.call('HGET', record, 'text') ~= text then return -1 end
local known = redis.call('HGET', record, answers)
if known then
  local again = redis.call('HGET', record, 'entry:' .. known) == entry
  return again and redis.call('HEXISTS', record, 'result:' .. known) == 0 and tonumber(known) or 0
end
local generation = redis.call('HINCRBY', record, 'generations', 1)
redis.call('HSET', record, answers, generation, 'entry:' .. generation, entry)
redis.call('EXPIRE', record, retention)
return generation
"""

_FINISH = """
local record, events, generation, result, event, oldest, retention = KEYS[1], KEYS[2], unpack(ARGV)
if redis.call('HSETNX', record, 'result:' .. generation, result) == 1 then
  redis.call('EXPIRE', record, retention)
  redis.call('XADD', events, 'MINID', '~', oldest, '*', 'event', event)
end
"""


class Ticket(Frozen):
    """Travels beside a message, and says which translation it belongs to."""

    source: str
    id: str
    generation: int
    text: str


class Records:
    def __init__(self, redis: Redis, keys: Keys) -> None:
        self.redis, self.keys = redis, keys
        self._admit = redis.register_script(_ADMIT)
        self._finish = redis.register_script(_FINISH)

    def admit(self, source: str, intent: Intent, entry: str) -> Ticket | None:
        """The translation that this entry starts, or None if it is a repeat."""
        arguments = [_digest(intent.text), _answers_field(intent.answers), entry, str(RETENTION_SECONDS)]
        generation = self._admit([self.keys.intent(source, intent.id)], arguments)
        if generation < 0:
            raise RefusalError(OTHER_TEXT)
        return Ticket(source=source, id=intent.id, generation=generation, text=intent.text) if generation else None

    def finish(self, ticket: Ticket, translation: Translation) -> None:
        """Stores and announces a translation in one step, and only the first time."""
        event = Event(
            type="eni.translation.finished",
            subject=ticket.id,
            intentsource=ticket.source,
            generation=ticket.generation,
            data=translation.model_dump(mode="json"),
        )
        self._finish(
            [self.keys.intent(ticket.source, ticket.id), self.keys.events],
            [ticket.generation, translation.model_dump_json(), event.encoded(), _oldest_event(), RETENTION_SECONDS],
        )

    def refuse(self, entry: str, source: str, intent_id: str | None, reason: str) -> None:
        data = {"id": intent_id, "entry": entry, "reason": reason}
        event = Event(type="eni.intent.refused", subject=intent_id, intentsource=source, data=data)
        self.redis.xadd(self.keys.events, {"event": event.encoded()}, minid=_oldest_event())

    def result(self, source: str, intent: Intent) -> Translation | None:
        """The translation of this text with these answers, once there is one."""
        record = self.keys.intent(source, intent.id)
        text, generation = self.redis.hmget(record, ["text", _answers_field(intent.answers)])
        if text not in (None, _digest(intent.text).encode()):
            raise RefusalError(OTHER_TEXT)
        stored = generation and self.redis.hget(record, f"result:{int(generation)}")
        return Translation.model_validate_json(stored) if stored else None


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _answers_field(answers: Mapping[str, str]) -> str:
    # Not sorted: answers are worked into the text one after another, so their order is part of their meaning.
    return f"answers:{_digest(json.dumps(answers))}"


def _oldest_event() -> int:
    return int((time.time() - RETENTION_SECONDS) * 1000)
