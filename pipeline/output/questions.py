"""Questions whose answers complete a translation. `pipeline.retrieval.answers` says what their ids do."""

from collections.abc import Sequence

from pipeline.prompting.grammar import Refusal
from pipeline.retrieval.answers import AMOUNT, INTENT
from schemas.mention import Kind, Mention, Unknown
from schemas.messages import GroundedIntent, Part, Question, Translation

_REPHRASE = {
    Refusal.NAME: "Who or what is this about? Say it again with a name from the inventory, or an address.",
    Refusal.TIME: "When should this apply? Say it again with days, clock times or dates.",
    Refusal.MEANING: "This can be read in more than one way, or contradicts itself. How else can you put it?",
    Refusal.UNSUPPORTED: "The policy language can't say all of this. How else can you put it?",
    Refusal.CHATTER: "This asks for no policy. What rule should it give?",
}


def about_mention(grounded: GroundedIntent, mention: Mention) -> Question:
    text = f"{mention.question} {_offer(mention.choices)}" if mention.entry else mention.question
    return Question(id=grounded.words(mention), text=text or "", choices=mention.choices)


def about_words(grounded: GroundedIntent, words: Unknown) -> Question:
    written = grounded.words(words).strip()
    ask = _offer(words.choices) if words.choices else "What should stand in its place?"
    return Question(id=written, text=f'Nothing in the policy accounts for "{written}". {ask}', choices=words.choices)


def about_part(grounded: GroundedIntent, part: Part, ask: str) -> Question:
    if len(grounded.parts) == 1:
        return Question(id=INTENT, text=ask)
    own = [span for span in part.spans if not all(span in other.spans for other in grounded.parts)] or part.spans
    written = grounded.text[own[0][0] : own[-1][1]] if own[0] == part.spans[0] else grounded.text[slice(*own[-1])]
    return Question(id=written, text=f'"{written}": {ask}')


def about_refusal(grounded: GroundedIntent, part: Part, refusal: Refusal) -> list[Question]:
    """As specific as the text allows: about a mention, then about words, then about the whole part."""
    mentions = [mention for mention in grounded.mentions if part.holds(mention.start)]
    unknown = [words for words in grounded.unknown if part.holds(words.start)]
    if refusal is not Refusal.CHATTER and (unsettled := [m for m in mentions if m.value is None]):
        return [about_mention(grounded, mention) for mention in unsettled]
    suggested = [words for words in unknown if words.choices]
    if refusal is not Refusal.CHATTER and (near := [words for words in suggested if _is_cited(grounded, words)]):
        return [about_words(grounded, words) for words in near]
    if refusal is Refusal.NAME and (strangers := suggested or unknown * (len(unknown) == 1)):
        return [_about_name(grounded.words(words), words.choices) for words in strangers]
    if refusal is Refusal.AMOUNT:
        return [_about_amount(grounded, part, mentions)]
    return [about_part(grounded, part, _REPHRASE[refusal])]


def is_specific(grounded: GroundedIntent, question: Question) -> bool:
    """Whether it has choices or is about a defined term, so that its answer may well give a policy."""
    return bool(question.choices) or any(citation.words == question.id for citation in grounded.citations)


def _is_cited(grounded: GroundedIntent, words: Unknown) -> bool:
    return any(citation.words == grounded.words(words) for citation in grounded.citations)


def without_idle_citations(grounded: GroundedIntent, result: Translation) -> Translation:
    """A passage that is merely near some words helps with a question about them, and bears on no policy."""
    if not result.policy or not result.citations:
        return result
    unread = {*map(grounded.words, grounded.unknown), *(grounded.words(m) for m in grounded.mentions if not m.value)}
    return result.model_copy(update={"citations": tuple(c for c in result.citations if c.words not in unread)})


def _about_name(written: str, choices: tuple[str, ...]) -> Question:
    return Question(id=written, text=f'"{written}" names no one entry. {_offer(choices)}', choices=choices)


def _about_amount(grounded: GroundedIntent, part: Part, mentions: Sequence[Mention]) -> Question:
    for mention in mentions:
        written = grounded.words(mention)
        if mention.kind is Kind.NUMBER:
            return Question(id=written, text=f'"{written}" of what? Give it with its unit, such as "{written} Mbps".')
        if mention.kind is Kind.VOLUME:
            choices = tuple(f"{mention.value} per {period}" for period in ("hour", "day", "week", "month"))
            return Question(id=written, text=f'"{written}" in what period?', choices=choices)
    ask = 'Which rate, volume or threshold? For example "20 Mbps", "5 GB a day" or "above 80%".'
    if len(grounded.parts) == 1:
        return Question(id=AMOUNT, text=ask)
    return about_part(grounded, part, "An amount is missing. Say it again with its rate, volume or threshold.")


def _offer(choices: Sequence[str]) -> str:
    if not choices:
        return "Which entry or address is meant?"
    return f"Did you mean {' or '.join(filter(None, [', '.join(choices[:-1]), choices[-1]]))}?"
