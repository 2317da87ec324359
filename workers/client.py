"""Publishes intents to the service and waits for their translations."""

import json
import time
from collections import deque
from collections.abc import Iterable, Iterator

from schemas.diagnostic import Diagnostic
from schemas.messages import Intent, Status, Translation
from workers.records import Records
from workers.wire import RefusalError, read_submission

WINDOW = 256
"""Intents published and not yet answered, so that one large file doesn't hold up other publishers."""

POLL_SECONDS = 0.05


class Client:
    def __init__(self, records: Records, source: str, timeout: float) -> None:
        self._records, self._source, self._timeout = records, source, timeout

    def translate(self, intents: Iterable[Intent]) -> Iterator[Translation]:
        """One translation for each intent, in order. A repeat gives the one that the service already has.

        Raises TimeoutError when the next one takes longer than the timeout.
        """
        published: deque[Intent | Translation] = deque()
        for intent in intents:
            published.append(self._publish(intent))
            if len(published) == WINDOW:
                yield self._wait(published.popleft())
        yield from map(self._wait, published)

    def _publish(self, intent: Intent) -> Intent | Translation:
        values = {"id": intent.id, "text": intent.text, "source": self._source, "answers": json.dumps(intent.answers)}
        fields = {name.encode(): value.encode() for name, value in values.items()}
        try:
            read_submission(fields)
        except RefusalError as refusal:
            return _refused(intent, refusal)
        self._records.redis.xadd(self._records.keys.intents, dict(fields.items()))
        return intent

    def _wait(self, published: Intent | Translation) -> Translation:
        if isinstance(published, Translation):
            return published
        deadline = time.monotonic() + self._timeout
        try:
            while (translation := self._records.result(self._source, published)) is None:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"no translation of intent {published.id!r} came in {self._timeout:g} s")
                time.sleep(POLL_SECONDS)
        except RefusalError as refusal:
            return _refused(published, refusal)
        return translation


def _refused(intent: Intent, refusal: RefusalError) -> Translation:
    return Translation(
        id=intent.id,
        text=intent.text,
        status=Status.REJECTED,
        explanation="The service refused this intent.",
        diagnostics=(Diagnostic(code="refused", message=str(refusal)),),
    )
