"""Boxes back into the words of the language, with the names that the rules at hand use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from pipeline.language import ranges
from pipeline.language.analysis.boxes import ALL, SERVICE, Box, common, less, mirrored, only, service_texts, within
from pipeline.language.analysis.terms import Resolver, Term
from pipeline.language.analysis.times import time_boxes, time_windows
from pipeline.language.names import item_text
from pipeline.language.printer import print_window, quote
from pipeline.language.ranges import Ranges
from schemas import policy as tree
from schemas.policy import Name, Window

_Words = dict[str, Ranges]


def flow_texts(boxes: Iterable[Box], terms: Sequence[Term], resolver: Resolver) -> list[str]:
    """Flows with their windows, which together are just these boxes.

    Two things can't be written in a rule: `ip/89`, and `a & b` for what is in two entries of which one is unknown.
    """
    services, endpoints = _vocabulary(terms, resolver)
    say = cache(lambda is_end, spans: _say(is_end, spans, endpoints if is_end else services))
    times: dict[Box, list[Box]] = defaultdict(list)
    for box in boxes:
        times[only(box, 0, 1, 2)].append(only(box, 3, 4))
    texts = []
    while times:
        flow = next(iter(times))
        when = times.pop(flow)
        service, source, destination = (_side(flow, axis, *say(axis > 0, flow.spans[axis])) for axis in range(3))
        if times.get(back := mirrored(flow)) == when:
            del times[back]
            named = [end for end in (source, destination) if end != "any"]
            ends = f" between {source} and {destination}" if named[1:] else f" for {named[0]}"
        else:
            ends = f" from {source}" * (source != "any") + f" to {destination}" * (destination != "any")
        for window in windows_of(when, terms):
            texts.append(service + ends + (f" during {print_window(window)}" if window else ""))
    return texts


def windows_of(times: Sequence[Box], terms: Sequence[Term]) -> Iterable[Window | None]:
    for term in terms:
        written = time_boxes(term.rule.window)
        if {*times} == {*written} or (len(times) > 1 and within(times, written) and within(written, times)):
            return [term.rule.window]
    return time_windows(times)


def _vocabulary(terms: Sequence[Term], resolver: Resolver) -> tuple[_Words, _Words]:
    """The services and the endpoints that the rules name, the largest first."""
    words: tuple[_Words, _Words] = {}, {}
    seen = set()

    def learn(axis: int, is_name: bool, text: str) -> None:
        seen.add((axis, text))
        boxes = resolver.item(axis, is_name, text)
        if len(boxes) == 1 and not (boxes[0].inside or boxes[0].outside):
            words[axis != SERVICE][quote(text) if is_name else text] = boxes[0].spans[axis]
        elif entry := resolver.names.groups("endpoint" if axis else "service").get(text):
            for member in (member for member in entry.members if (axis, member) not in seen):
                learn(axis, True, member)

    for flow in (term.rule.flow for term in terms if isinstance(term.rule, tree.FlowRule)):
        for axis, selection in enumerate((flow.services, flow.source, flow.destination)):
            for item in selection.written:
                learn(axis, isinstance(item, Name), item_text(item))
    services, endpoints = (dict(sorted(each.items(), key=lambda word: -_size(word[1]))) for each in words)
    return services, endpoints


@lru_cache(maxsize=1024)
def _size(spans: Ranges) -> int:
    return sum(end - start for start, end in spans)


def _side(box: Box, axis: int, base: str, excepted: Sequence[str]) -> str:
    inside, outside = ([quote(name) for on, name in sorted(facts) if on == axis] for facts in box[1:])
    base = " & ".join([*inside, base] if base != "any" or not inside else inside)
    return f"{base} except {', '.join((*excepted, *outside))}" if excepted or outside else base


def _say(axis: int, spans: Ranges, words: _Words) -> tuple[str, tuple[str, ...]]:
    """What goes before `except`, and what after: the shortest that is found."""
    if spans == ALL.spans[axis]:
        return "any", ()
    if word := next((word for word, known in words.items() if known == spans), None):
        return word, ()
    shared = {word: common(known, spans) for word, known in words.items()}
    listed, rest = _cover(spans, {word: words[word] for word, part in shared.items() if part == words[word]})
    best: tuple[str | None, list[str], Ranges] = None, listed, rest
    foreign = {word: words[word] for word, part in shared.items() if not part}
    for base in (*(word for word in reversed(words) if shared[word] == spans), "any"):
        if (length := _length(*best[1:])) <= 1 + (best[0] is None):
            break
        excepted, rest = _cover(less(words.get(base, ALL.spans[axis]), spans), foreign)
        if _length(excepted, rest) < length:
            best = base, excepted, rest
    items = (*best[1], *_literals(axis, best[2]))
    return (best[0], items) if best[0] else (", ".join(items), ())


def _cover(wanted: Ranges, words: _Words) -> tuple[list[str], Ranges]:
    """Words for as much of `wanted` as they can say, and what is left."""
    chosen = []
    for word, spans in words.items():
        if part := common(spans, wanted):
            chosen.append(word)
            wanted = less(wanted, part)
    return chosen, wanted


def _length(words: Sequence[str], rest: Ranges) -> int:
    """Roughly how many items it takes. A name is better than a number."""
    return len(words) + 2 * len(rest) + sum((end - start).bit_count() - 1 for start, end in rest[:8])


def _literals(axis: int, spans: Ranges) -> Iterator[str]:
    if axis == SERVICE:
        return service_texts(spans)
    return (
        str(network.network_address if network.num_addresses == 1 else network) for network in ranges.networks(spans)
    )
