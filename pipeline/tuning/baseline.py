"""Each case's verdict at one time, to hold a later model or template to."""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Literal

from pipeline.tuning.scoring import Gold, Verdict
from schemas.frozen import Frozen
from schemas.messages import Intent, Translation

_BEST_FIRST = (Verdict.RIGHT, Verdict.ASKED, Verdict.LOST, Verdict.WRONG)
_IDS_SHOWN = 5


class Judged(Frozen):
    digest: str
    """Of the intent and its right answers."""
    verdict: Verdict


class Baseline(Frozen):
    version: Literal[1] = 1
    setup: dict[str, str]
    """What gave the verdicts: the model, the template and so on."""
    cases: dict[str, Judged]


def digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:12]


def case_digest(intent: Intent, gold: Gold) -> str:
    return digest([intent.text, intent.answers, sorted(gold.accept), gold.may_ask])


def versions(translations: Sequence[Translation]) -> dict[str, str]:
    """With two tiers there may be two of each."""
    return {
        part: ", ".join(sorted({version for one in translations if (version := getattr(one, part))}))
        for part in ("model", "template")
    }


def other_cases(baseline: Baseline, digests: Mapping[str, str]) -> Iterator[str]:
    """How these cases differ from those that the baseline is of."""
    known = baseline.cases
    for how, ids in (
        ("not in the baseline", [case for case in digests if case not in known]),
        ("only in the baseline", [case for case in known if case not in digests]),
        ("edited since", [case for case in digests if case in known and known[case].digest != digests[case]]),
    ):
        if ids:
            more = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
            yield f"{how}: {', '.join(ids[:_IDS_SHOWN])}{more}"


def worse_in(one: Baseline, other: Baseline) -> list[str]:
    """The cases whose verdict is worse in `one`. A gain elsewhere makes up for none of them."""
    return [case for case, judged in one.cases.items() if _rank(judged) > _rank(other.cases[case])]


def changes(before: Baseline, now: Baseline) -> dict[str, tuple[str, str]]:
    """Of the parts that the earlier one recorded."""
    pairs = {part: (version or "none", now.setup.get(part) or "none") for part, version in before.setup.items()}
    return {part: pair for part, pair in pairs.items() if pair[0] != pair[1]}


def _rank(judged: Judged) -> int:
    return _BEST_FIRST.index(judged.verdict)
