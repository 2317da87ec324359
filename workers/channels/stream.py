"""Intake from the Redis stream."""

import time

from schemas.submissions import MAX_BODY_BYTES, Ticket
from workers.channels.groups import read_group
from workers.keys import INTAKE_GROUP
from workers.ledger.admission import Admission, Arrival, RefusalError, read_json, read_ticket

SUBMITTER = "stream"
"""Redis doesn't say which of its users added an entry."""
RECOVER_SECONDS = 5
_FLAGS = {b"true": True, b"1": True, b"false": False, b"0": False}


class StreamIntake:
    def __init__(self, admission: Admission) -> None:
        self._admission, self._ledger = admission, admission.ledger
        self._recover_at = 0.0

    def take(self) -> None:
        """Deals with one batch of entries, waiting up to a second for it."""
        # What another intake has in hand may be taken too. That is harmless: an entry is recorded or refused once.
        recovering = time.monotonic() >= self._recover_at
        entries = read_group(self._ledger.redis, self._ledger.keys.intents, INTAKE_GROUP, unacknowledged=recovering)
        if recovering and not entries:
            self._recover_at = time.monotonic() + RECOVER_SECONDS
        arrivals = []
        for entry, raw in entries:
            fields = {name.decode(errors="replace"): value for name, value in raw.items()}
            try:
                arrivals.append(Arrival(read_entry(fields), entry))
            except RefusalError as refusal:
                self._admission.refuse(SUBMITTER, fields, str(refusal), entry)
        if arrivals:
            # Never held back: the entries are in Redis's memory already, and an urgent one may be behind them.
            self._admission.admit(arrivals, bounded=False)


def read_entry(fields: dict[str, bytes]) -> Ticket:
    if sum(map(len, fields.values())) > MAX_BODY_BYTES:
        raise RefusalError(f"the entry is larger than {MAX_BODY_BYTES:,} bytes")
    # Every field is a string here. These two are not elsewhere.
    typed: dict[str, object] = {}
    if "answers" in fields:
        typed["answers"] = read_json(fields["answers"], "answers")
    if "urgent" in fields:
        typed["urgent"] = _FLAGS.get(fields["urgent"].lower(), fields["urgent"])
    return read_ticket(SUBMITTER, {**fields, **typed})
