"""The service's log: a JSON object a line, on standard error."""

import json
import logging
import re
from datetime import UTC, datetime

_FIELDS = ("source", "id", "generation", "status")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


class _Json(logging.Formatter):
    def __init__(self, process: str) -> None:
        super().__init__()
        self._process = process

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": self._process,
            "pid": record.process,
            # Libraries quote the URLs that they can't reach.
            "message": without_credentials(record.getMessage()),
        }
        line |= {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info:
            line["exception"] = without_credentials(self.formatException(record.exc_info))
        return json.dumps(line)


def start_logging(process: str, level: str) -> None:
    """Libraries stay at `warning`: below that they log each request, and a webhook's URL may be a secret."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(process))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("workers").setLevel(level.upper())
    logging.captureWarnings(True)
