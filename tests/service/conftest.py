import json

import pytest


@pytest.fixture
def events(records):
    """Reads every event so far, as a subscriber would."""
    return lambda: [json.loads(fields[b"event"]) for _, fields in records.redis.xrange(records.keys.events)]
