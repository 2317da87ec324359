"""What a corrected translation can teach. A correction of how it was read can; a change of what was asked can't."""

import re
from collections.abc import Iterator

from pipeline.knowledge.shots import UnusableExampleError, Worked, in_handles
from pipeline.language.names import Names
from pipeline.language.printer import quote
from pipeline.output.verifier import judge
from pipeline.prompting.site_verbs import is_rare
from pipeline.retrieval.answers import AMOUNT, INTENT, with_answers
from pipeline.retrieval.vocabulary import is_request_word
from pipeline.retrieval.words import name_words, singular, tokens, units
from pipeline.tuning.scoring import meaning
from schemas.knowledge import MAX_ALIAS_CHARACTERS, Alias
from schemas.mention import Kind, Mention
from schemas.messages import Draft, Example, GroundedIntent, Intent, Status
from schemas.store import Origin, Teaching
from schemas.submissions import Span
from workers.store.ranking import PHRASE_WORDS

_SYNONYMS = {
    "allow": "permit",
    "deny": "block drop",
    "limit": "cap throttle",
    "reserve": "guarantee",
    "prioritize": "prioritise",
    "deprioritize": "deprioritise",
} | dict.fromkeys(("route", "ensure", "notify", "remove"), "")
_VERBS = {word: verb for verb, others in _SYNONYMS.items() for word in (verb, *others.split())}
"""Plain verbs of English, each with the language's own."""
_ARTICLE = re.compile(r"^(?:the|our|an?) ", re.IGNORECASE)
_NAME = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s(),]+')


def teaching(origin: Origin, draft: str, policy: str, names: Names) -> Teaching | None:
    """None if the translation was right, and sure of it, at the first try."""
    is_corrected = meaning(draft, exact=True) != meaning(policy, exact=True)
    if not origin.text or not origin.grounded_text:
        return None
    if not (is_corrected or origin.answers or origin.status is Status.NEEDS_REVIEW):
        return None
    spans = [(origin.grounded_text[span.start : span.end], span) for span in origin.mentions]
    meant = (*_answered(origin, spans), *_relinked(spans, draft, policy))
    aliases = tuple(dict.fromkeys(filter(None, (_alias(words, value, policy, names) for words, value in meant))))
    try:
        corrected = _worked(origin, policy, names)
        if _overrules_a_plain_verb(origin.grounded_text, draft, policy):
            raise UnusableExampleError("its policy does something other than its verb says")
        if is_corrected and _objections(corrected) - _forgiven(origin, draft, names):
            raise UnusableExampleError("its policy leaves out or goes against a part of its text")
    except UnusableExampleError as error:
        return Teaching(aliases=aliases, note=f"The correction changes what was asked: {error}.")
    # Any other answer may have taken a condition out, or put a name in, which the words as typed must not come to mean.
    others = {asked: said for asked, said in origin.answers.items() if not _is_for_a_verb(origin.text, asked, said)}
    return Teaching(example=Example(text=with_answers(origin.text, others), policy=policy.strip()), aliases=aliases)


def _overrules_a_plain_verb(text: str, draft: str, policy: str) -> bool:
    """Whether the intent opens with a verb that the draft took at its word, and the correction has no such rule."""
    verb = _VERBS.get(next((token.word for token in tokens(text) if token.word != "please"), ""))
    rule = re.compile(rf"^\s*{verb}\b", re.IGNORECASE | re.MULTILINE)
    return bool(verb and rule.search(draft) and not rule.search(policy))


def _is_for_a_verb(text: str, asked: str, said: str) -> bool:
    """Whether the answer only puts a plain verb in the place of a word that the model wasn't taught."""
    typed, answered = ([token.word for token in tokens(one)] for one in (text, with_answers(text, {asked: said})))
    swap = _only_swap(typed, answered)
    return bool(swap and swap[0].isalpha() and not is_request_word(swap[0]) and swap[1] in _VERBS)


def _only_swap(before: list[str], after: list[str]) -> tuple[str, str] | None:
    swaps = {pair for pair in zip(before, after, strict=False) if pair[0] != pair[1]}
    return swaps.pop() if len(before) == len(after) and len(swaps) == 1 else None


def _worked(origin: Origin, policy: str, names: Names) -> Worked:
    """On the mentions that the reviewer was shown, so the gateway needs no retrieval of its own."""
    text = origin.grounded_text or ""
    mentions = tuple(
        Mention(start=s.start, end=s.end, kind=Kind[s.kind.upper()], value=s.value) for s in origin.mentions
    )
    grounded = GroundedIntent(intent=Intent(id=origin.id, text=text), text=text, mentions=mentions)
    return in_handles(Example(text=text, policy=policy), lambda _: grounded, names)


def _objections(worked: Worked) -> set[str]:
    draft = Draft(text=worked.answer, logprobs=(), complete=True)
    verdict = judge(worked.grounded, worked.grounded.parts[0], draft)
    return {question.text for question in verdict.questions} | {doubt.message for doubt in verdict.doubts}


def _forgiven(origin: Origin, draft: str, names: Names) -> set[str]:
    """What verification held against the draft too is about the text, and not about the correction."""
    try:
        return _objections(_worked(origin, draft, names)) & {doubt.message for doubt in origin.diagnostics}
    except UnusableExampleError:
        return set()


def _answered(origin: Origin, spans: list[tuple[str, Span]]) -> Iterator[tuple[str, str]]:
    """Words that were asked about, each with the one value that was given for them."""
    values = {_bare(words).casefold(): span.value for words, span in spans}
    for asked, said in origin.answers.items():
        is_placed = asked not in (AMOUNT, INTENT) and with_answers(origin.text or "", {asked: said}) != origin.text
        if is_placed and (value := values.get(_bare(said).casefold())):
            yield asked, value


def _relinked(spans: list[tuple[str, Span]], draft: str, policy: str) -> Iterator[tuple[str, str]]:
    """The words behind a name, where the correction only puts another name in its place."""
    swap = _only_swap(_NAME.findall(draft), _NAME.findall(policy))
    if swap and swap[1] not in (span.value for _, span in spans):
        yield from ((words, swap[1]) for words, span in spans if span.value == swap[0])


def _alias(words: str, value: str, policy: str, names: Names) -> Alias | None:
    """Never for an address or an amount, nor for everyday words or those that already name an entry."""
    words, entry = _bare(words), names.find(value.strip('"'))
    if entry is None or not {value, quote(entry.name)} & {*_NAME.findall(policy)}:
        return None
    is_phrase = words[:1].isalpha() and len(words.split()) <= PHRASE_WORDS and len(words) <= MAX_ALIAS_CHARACTERS
    forms = (name_words(words), units(name_words(words)))
    spellings = {words, *(f"{gap.join(form)}{plural}" for form in forms for gap in " -_" for plural in ("", "s"))}
    if not is_phrase or re.search(r"[/:]", words) or any(map(names.find, spellings)):
        return None
    # As an alias, "everyone" would narrow every later rule that has it, and nobody would be asked.
    if not any(is_rare(singular(word)) and is_rare(word) for word in name_words(words)):
        return None
    return Alias(words=words, name=entry.name)


def _bare(words: str) -> str:
    return _ARTICLE.sub("", " ".join(words.split()))
