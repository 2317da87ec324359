"""The ledger's counters, in Prometheus's format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from pipeline.routing import Block
from workers.ledger.drift import drift
from workers.ledger.scripts import Ledger
from workers.ledger.state import BUCKETS, WHOLE, counters, histogram, service_state

_COUNTERS = {
    "admitted": "Translations started.",
    "refused": "Messages that started none.",
    "resent": "Steps sent again because a lease ran out or a task was lost.",
    "retried": "Steps tried again because they raised.",
    "deferred": "Steps put aside for a while.",
    "restarted": "Translations begun again because a pinned version was gone.",
    "tokens": "Tokens that the model generated.",
    "read": "Intents in English that were translated for the first time.",
    "read_accepted": "Those of them that were accepted.",
    "read_unknown_words": "Those of them that had an unknown word or an unsettled name, outside their asides.",
}


def exposition(ledger: Ledger) -> bytes:
    return generate_latest(_Collector(ledger))


@dataclass(frozen=True)
class _Collector:
    ledger: Ledger

    def collect(self) -> Iterator[Metric]:
        state, counts = service_state(self.ledger), counters(self.ledger)
        depths = {"intake": state.unread} | {name: block.waiting for name, block in state.blocks.items()}
        workers = {name: block.workers for name, block in state.blocks.items()}
        yield _by(GaugeMetricFamily("eni_queue_depth", "Work that waits.", labels=["block"]), depths)
        yield _by(GaugeMetricFamily("eni_workers", "Live workers.", labels=["block"]), workers)
        yield GaugeMetricFamily("eni_unfinished", "Translations that have not finished.", state.unfinished)
        yield GaugeMetricFamily("eni_dead_letters", "Failed translations that can be replayed.", state.dead_letters)
        undelivered = GaugeMetricFamily("eni_undelivered_events", "Events yet to be taken.", labels=["subscriber"])
        yield _by(undelivered, state.undelivered)
        yield _by(CounterMetricFamily("eni_translations", "Translations finished.", labels=["status"]), state.finished)
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"eni_{name}", meaning, counts.get(name, 0))
        yield from _drift(self.ledger)
        steps = HistogramMetricFamily("eni_step_seconds", "Time that a block spent on a step.", labels=["block"])
        for block in Block:
            steps.add_metric([block], *_cumulative(counts, block))
        yield steps
        yield HistogramMetricFamily("eni_translation_seconds", "From receipt to finish.", *_cumulative(counts, WHOLE))


def _drift(ledger: Ledger) -> Iterator[Metric]:
    trends = dict(drift(ledger))
    shares = GaugeMetricFamily("eni_read_ratio", "Share of the intents in a window.", labels=["sign", "window"])
    for sign, trend in trends.items():
        for window, share in (("recent", trend.recent), ("usual", trend.usual)):
            if share.of:
                shares.add_metric([sign, window], share.count / share.of)
    yield shares
    shifted = GaugeMetricFamily("eni_read_shifted", "1 while the recent share is not the usual one.", labels=["sign"])
    yield _by(shifted, {sign: trend.shifted for sign, trend in trends.items()})


def _by(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, int]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family


def _cumulative(counts: dict[str, int], name: str) -> tuple[list[tuple[str, float]], float]:
    sizes, seconds = histogram(counts, name)
    return list(zip([*(str(float(bound)) for bound in BUCKETS), "+Inf"], accumulate(sizes), strict=True)), seconds
