"""Every Redis key that the service uses.

With the default prefix:

    eni:intents                 stream   what publishers add; intake reads it in the group `intake`
    eni:events                  stream   CloudEvents, as JSON in the field `event`
    eni:intent:SOURCE:ID        hash     one intent's generations and their translations
    eni:celery:…                         Celery's own: a list for each queue, and the unacknowledged messages
"""

from dataclasses import dataclass
from urllib.parse import quote

INTAKE_GROUP = "intake"


@dataclass(frozen=True)
class Keys:
    prefix: str

    @property
    def intents(self) -> str:
        return f"{self.prefix}:intents"

    @property
    def events(self) -> str:
        return f"{self.prefix}:events"

    @property
    def celery(self) -> str:
        return f"{self.prefix}:celery:"

    def intent(self, source: str, intent_id: str) -> str:
        return f"{self.prefix}:intent:{quote(source, safe='')}:{intent_id}"
