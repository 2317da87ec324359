"""Settles which entry each name in a text means. A name that only resembles an entry's becomes a question."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rapidfuzz import fuzz
from rapidfuzz.process import extract

from pipeline.retrieval.index import Entry, NameIndex, Spelling, bag
from pipeline.retrieval.matching import Match, entries_of, loose_matches
from pipeline.retrieval.variants import Variants
from pipeline.retrieval.vocabulary import is_request_word, request_words
from pipeline.retrieval.words import Token, name_words, singular, units
from schemas.mention import Kind

MAX_CHOICES = 5
_GLUE = re.compile(r"[-_.]?")
_SPACE = re.compile(r"[ \t]+")
_AND = re.compile(r",? (?:and|or|&) (?:the )?|, ", re.IGNORECASE)
_NOTIFYING = re.compile(r"\b(?:notif|alert|pag|tell|inform|warn|mail|call|ping|wake|escalat)\w*(?: \w+){0,2} $", re.I)
_IN_THE_SAME = re.compile(r" (?:in|of|at|on) the same [A-Za-z]+")
_TELLING = frozenset(
    "non new old pre post ex former legacy test dev staging backup standby dr north south east west".split()
)
"""A name with one of these left out is another name: York, PCI."""
_ONE_OF_THEM = re.compile(r"$|[,.;!?]| (?:to|from|on|at|and|via|is|must|should)\b")
_AS_A_HOP = re.compile(r"\b(?:via|through|add|insert|remove|by|avoid\w*)(?: the| an?)? $", re.IGNORECASE)
_A_FUNCTION = re.compile(
    r"\b(?:add|insert) (?P<word>(?P<stem>[a-z]{4,})(?:ing|ion))(?= (?:for|to|from|between)\b)", re.I
)
_AFTER_AN_AMOUNT = re.compile(r"\d ?[\w/]+,? $")
_PLACE_NOUN = re.compile(r" (?:site|office|branch|slice|network|subnet|server|host|router|link|node)\b", re.I)


def overlaps(one: Match, start: int, end: int) -> bool:
    return one.start < end and start < one.end


class Linker:
    def __init__(self, index: NameIndex, variants: Variants, is_english: Callable[[str], bool]) -> None:
        self._index = index
        self._variants = variants
        self._is_english = is_english

    def link(self, text: str, words: Sequence[Token], exact: Iterable[Match]) -> tuple[list[Match], list[Match]]:
        """The names in the text, and the words that are a part of some name but too little to count as one."""
        matches = _longest([*exact, *loose_matches(text, words, self._index, self._variants)], words)
        matches = self._near_misses(text, words, matches)
        matches = self._distribute(text, matches)
        named: list[Match] = []
        hints = []
        for match in matches:
            settled = _referred_back(text, match, named) or (
                match if match.whole else self._complete(text, match, matches)
            )
            if settled is None or (settled is match and _is_one_of_a_group(text, match)):
                hints.append(replace(match, entries=_closest(text[match.start : match.end], match.entries)))
            else:
                named.append(_of_one_kind(text, settled))
        named = [match for match in named if not _is_a_figure_of_speech(text, match, named)]
        return [*named, *self._by_function(text, named)], hints

    def _by_function(self, text: str, named: Sequence[Match]) -> Iterator[Match]:
        """A middlebox called by what it does, where a hop is asked for: "add scrubbing" for the one scrubber."""
        for found in _A_FUNCTION.finditer(text):
            forms = (found["stem"].lower() + ending for ending in ("", "er", "or", "ing", "ion"))
            spellings = (s for form in forms for s in self._index.containing.get(form, ()) if s.units[-1] == form)
            boxes = entries_of(spelling for spelling in spellings if spelling.entry.kind is Kind.MIDDLEBOX)
            if boxes and not any(overlaps(match, *found.span("word")) for match in named):
                yield Match(*found.span("word"), boxes)

    def _near_misses(self, text: str, words: Sequence[Token], matches: list[Match]) -> list[Match]:
        """Grows each match over the words that make it a different name: "db" to "db-dev", "Arts" to "Arts annex"."""
        at = {t.start: m for m in matches for t in words if overlaps(m, t.start, t.end)}
        runs: list[list[Token]] = []
        for token in words:
            if runs and self._continues(text, runs[-1][-1], token, at):
                runs[-1].append(token)
            else:
                runs.append([token])
        found = []
        for run in runs:
            inside = list(dict.fromkeys(at[t.start] for t in run if t.start in at))
            start, end = run[0].start, run[-1].end
            if len(inside) == 1 and (inside[0].start, inside[0].end) == (start, end):
                found += inside
            elif inside or (run[-1].word.isdigit() and len(run) > 1 and len(run[0].word) > 1):
                like = self._resembling(text[start:end], inside)
                found += [Match(start, end, like, whole=any(m.whole for m in inside), missed=True)] * bool(like)
        return found

    def _continues(self, text: str, left: Token, right: Token, at: dict[int, Match]) -> bool:
        before, after = at.get(left.start), at.get(right.start)
        if before is not None and before is after:
            return True
        if before and after and before.whole and after.whole:
            # Two names with a hyphen between are a third, unless both are services: "HTTP-HTTPS".
            return text[left.end : right.start] in ("-", "_") and any(map(_is_endpoint, (before, after)))
        if _GLUE.fullmatch(text, left.end, right.start):
            loose = [t for t, match in ((left, before), (right, after)) if match is None]
            return all(t.word.isdigit() or len(t.word) == 1 or self._may_qualify(t) for t in loose) or not (
                before or after
            )
        if not _SPACE.fullmatch(text, left.end, right.start) or not any(map(_is_endpoint, (before, after))):
            return False
        if before and after:
            return _is_endpoint(before) and _is_endpoint(after)
        other = right if before else left
        in_names = singular(other.word) in self._index.words and not is_request_word(other.word)
        numbered = other is right and other.word in self._index.words and text[right.end : right.end + 1].isdigit()
        return in_names or numbered or (other is right and singular(other.word) in self._index.subdivisions)

    def _may_qualify(self, token: Token) -> bool:
        """ "-dev" makes another name of what it is joined to. "-only" and "-bound" don't."""
        return not is_request_word(token.word) or singular(token.word) in self._index.words

    def _resembling(self, written: str, inside: Iterable[Match]) -> tuple[Entry, ...]:
        entries = {entry for match in inside for entry in match.entries}
        stems = [singular(word) for word in name_words(written)]
        having = [self._index.containing.get(u) or self._index.numbered.get(u) for u in {*units(stems), *stems}]
        rarest: set[Spelling] = min(filter(None, having), key=len, default=set())
        entries.update(entries_of(rarest))
        return _closest(written, entries)

    def _distribute(self, text: str, matches: list[Match]) -> list[Match]:
        """Shares a plural over a list of owners: "the Arts and Law labs", "the labs of Arts and Law"."""
        matches = list(matches)
        for position, head in enumerate(matches):
            written = name_words(text[head.start : head.end])
            plurals = [singular(word) for word in written if singular(word) != word]
            shared = self._shared_words(head, plurals)
            if not shared:
                continue
            step = -1 if singular(written[-1]) in shared else 1
            for neighbour in range(position + step, len(matches) if step > 0 else -1, step):
                left, right = sorted((matches[neighbour - step], matches[neighbour]), key=lambda match: match.start)
                owner = matches[neighbour]
                spellings = self._index.bags.get(bag(owner.units + shared))
                if not (spellings and owner.whole and _AND.fullmatch(text, left.end, right.start)):
                    break
                matches[neighbour] = replace(owner, entries=entries_of(spellings))
        return matches

    def _shared_words(self, head: Match, plurals: list[str]) -> tuple[str, ...]:
        """What the name adds to its owner's, if the text has that in the plural and the inventory doesn't."""
        if head.whole and head.cost:
            for cut in range(len(head.units) - 1, 0, -1):
                if bag(head.units[:cut]) in self._index.bags and head.units[-1] in plurals:
                    return head.units[cut:]
        return ()

    def _complete(self, text: str, part: Match, others: Sequence[Match]) -> Match | None:
        """A part of a name is enough if another name in the text supplies the rest, or if it fits just one entry."""
        if part.missed:
            return None
        context = [set(other.units) for other in others if other.whole and len(other.units) > 1]
        completed = [
            spelling
            for entry in (part.entries if context else ())
            for spelling in self._index.spellings[entry]
            if (rest := set(spelling.units) - set(part.units)) and any(rest < beside for beside in context)
        ]
        written = text[part.start : part.end]
        distinctive = not all(map(self._is_english, name_words(written))) or any(map(str.isdigit, written))
        if len(entries := entries_of(completed)) == 1 and (distinctive or _is_paired(text, part, others)):
            same = _IN_THE_SAME.match(text, part.end)
            return replace(part, end=same.end() if same else part.end, entries=entries, whole=True)
        if len(part.entries) > 1 or part.cost or part.entries[0].kind is Kind.SERVICE:
            return None
        spellings = self._index.spellings[part.entries[0]]
        if any(_TELLING & (set(s.units) - set(part.units)) for s in spellings if set(part.units) < set(s.units)):
            return None
        proper = written[0].isupper() and not written.isupper() and bool(re.search(r"\w,? $", text[: part.start][-3:]))
        described = len(part.units) > 1 or bool(_PLACE_NOUN.match(text, part.end))
        enough = distinctive or proper or described or self._is_head(written, part)
        return replace(part, whole=True) if enough else None

    def _is_head(self, written: str, part: Match) -> bool:
        """ "Oslo" for depot-oslo, beside other depots, and "tills" for shop-tills."""
        for spelling in self._index.spellings[part.entries[0]]:
            if len(spelling.units) == 2 and spelling.units[1:] == part.units:
                fellows = self._index.containing[spelling.units[0]]
                if len(entries_of(islice(fellows, 20))) > 1 if written[0].isupper() else written.endswith("s"):
                    return True
        return False


def _longest(matches: list[Match], words: Sequence[Token]) -> list[Match]:
    chosen: list[Match] = []
    for match in sorted(matches, key=lambda m: (not m.whole, m.start - m.end, m.cost, m.start)):
        clashes = [other for other in chosen if overlaps(other, match.start, match.end)]
        if clashes and (match.whole or not _says_more(match, clashes, words)):
            continue
        chosen = [other for other in chosen if other not in clashes] + [match]
    return sorted(chosen, key=lambda match: match.start)


def _says_more(part: Match, clashes: list[Match], words: Sequence[Token]) -> bool:
    """ "Arts exam" is a part of a longer name, and must not be read as "Arts"."""
    if not all(other.whole and part.start <= other.start and other.end <= part.end for other in clashes):
        return False
    extra = (t for t in words if overlaps(part, t.start, t.end) and not any(overlaps(c, *t[:2]) for c in clashes))
    return any(not is_request_word(token.word) for token in extra)


def _is_a_figure_of_speech(text: str, match: Match, others: Sequence[Match]) -> bool:
    """Names that are everyday words here: "ping the duty engineer", "FTP servers", "5 GB per hr", "hi team"."""
    word = text[match.start : match.end].lower()
    if word == "ping":
        contacts = (o for o in others if _is_of(Kind.CONTACT, o) and o.start > match.end)
        pinged = any(text[match.end : contact.start].lower() in (" ", " the ") for contact in contacts)
        return pinged or text[match.end :].lower().startswith(" time")
    if singular(word) == "server":
        return any(_is_of(Kind.SERVICE, other) and other.end + 1 == match.start for other in others)
    if word in ("max", "min", "maximum", "minimum"):
        written_plainly = text[match.start : match.end].islower()
        beside_an_amount = _AFTER_AN_AMOUNT.search(text[: match.start][-16:]) or text[match.end :][1:2].isdigit()
        return written_plainly and bool(beside_an_amount)
    if word == "hr":
        return text[: match.start].lower().endswith(("per ", "b/"))
    return bool(match.cost) and _is_of(Kind.SERVICE, match) and word in request_words()


def _referred_back(text: str, match: Match, earlier: Sequence[Match]) -> Match | None:
    """After "the clean lab", "the lab" is that one, even where there is an entry for all the labs."""
    word = text[match.start : match.end].lower()
    if (match.whole and not match.cost) or not text[: match.start].lower().endswith(("the ", "that ", "this ")):
        return None
    meant = {m.entries for m in earlier if not m.missed and name_words(text[m.start : m.end])[1:][-1:] == [word]}
    return Match(match.start, match.end, meant.pop()) if len(meant) == 1 else None


def _is_one_of_a_group(text: str, match: Match) -> bool:
    """ "The printer" isn't all the printers."""
    word, name = text[match.start : match.end].lower(), match.entries[0].name.lower()
    definite = text[: match.start].lower().endswith(("the ", "that ", "this "))
    place = text[: match.start].lower().endswith("in the ")
    return definite and not place and name != word == singular(name) and bool(_ONE_OF_THEM.match(text, match.end))


def _is_paired(text: str, part: Match, others: Sequence[Match]) -> bool:
    gaps = (text[min(o.end, part.end) : max(o.start, part.start)] for o in others if o.whole)
    return any(gap in (" to ", " to the ") or _AND.fullmatch(gap) for gap in gaps)


def _is_of(kind: Kind, match: Match | None) -> bool:
    return match is not None and any(entry.kind is kind for entry in match.entries)


def _is_endpoint(match: Match | None) -> bool:
    return _is_of(Kind.ENDPOINT, match)


def _of_one_kind(text: str, match: Match) -> Match:
    """One name may be a subnet and a contact, or a host and a middlebox. The words before it tell which is meant."""
    kinds = {entry.kind for entry in match.entries}
    if len(kinds) == 1:
        return match
    before = text[: match.start][-60:]
    signs = ((Kind.CONTACT, _NOTIFYING), (Kind.MIDDLEBOX, _AS_A_HOP))
    meant = {kind for kind, sign in signs if kind in kinds and sign.search(before)}
    meant = meant or kinds - {Kind.CONTACT, Kind.MIDDLEBOX} or kinds
    return replace(match, entries=tuple(entry for entry in match.entries if entry.kind in meant))


def _closest(written: str, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    names = {entry: entry.name.casefold() for entry in sorted(entries)}
    ranked = extract(written.casefold(), names, scorer=fuzz.ratio, limit=MAX_CHOICES)
    return tuple(entry for _, _, entry in ranked)
