"""Reads the literals of an intent as people write them: addresses, ports, amounts, times and references.

A misread value is the worst fault, so a reader in doubt gives a mention with a question and no value.
"""

import datetime

from pipeline.retrieval.literals.addresses import read_addresses
from pipeline.retrieval.literals.amounts import read_data_amounts, read_measures, skip_periods
from pipeline.retrieval.literals.ports import read_ports
from pipeline.retrieval.literals.references import read_references, skip_list_markers
from pipeline.retrieval.literals.scan import Scan
from pipeline.retrieval.literals.windows import read_windows
from schemas.mention import Mention

__all__ = ["read_literals"]


def read_literals(text: str, today: datetime.date) -> list[Mention]:
    """The literals of `text`, in order and never overlapping. `today` settles dates that have no year."""
    scan = Scan(text)
    # The most distinctive forms go first: what one reader takes, the later ones can't see.
    if scan.has_digits:
        skip_list_markers(scan)
    read_references(scan)
    read_addresses(scan)
    if scan.has_digits:
        read_ports(scan)
    read_data_amounts(scan)
    skip_periods(scan)
    read_windows(scan, today)
    read_measures(scan)
    return sorted(scan.mentions, key=lambda mention: mention.start)
