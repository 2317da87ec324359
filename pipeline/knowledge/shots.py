"""Writes an approved example as a model must see it: its text marked as prompts are, and its policy in handles."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from llguidance import LLMatcher, LLTokenizer, grammar_from

from pipeline.language.names import Names
from pipeline.language.parser import parse_rules
from pipeline.language.printer import print_rule, quote
from pipeline.output.instructions import instructs_the_translator
from pipeline.output.reading import Reading
from pipeline.prompting.handles import HANDLE, handles
from pipeline.prompting.marking import marked_text
from pipeline.prompting.prompter import request
from pipeline.retrieval.parts import whole
from schemas.diagnostic import InputError
from schemas.mention import OR, Kind, Mention
from schemas.messages import MAX_INTENT_CHARACTERS, Example, GroundedIntent, Intent, Request, Shot

Words = tuple[str, ...]

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[(),]|[^\s(),]+')


class UnusableExampleError(ValueError):
    """Its message says why, for a person to read."""


class Worked(NamedTuple):
    grounded: GroundedIntent
    """In one part."""
    request: Request
    answer: str
    """As the model writes it, with its opening space. The request's grammar admits it."""

    @property
    def shot(self) -> Shot:
        return Shot(marked=marked_text(self.grounded, self.grounded.parts[0]), answer=self.answer.strip())


def in_handles(example: Example, ground: Callable[[Intent], GroundedIntent], names: Names) -> Worked:
    """`ground` is a `Retriever`'s. Raises `UnusableExampleError` if no model could give this policy for this text."""
    if len(example.text) > MAX_INTENT_CHARACTERS or instructs_the_translator(example.text):
        raise UnusableExampleError("its text would be rejected as an intent")
    grounded = ground(Intent(id="", text=example.text))
    grounded = grounded.model_copy(update={"parts": whole(grounded.text), "examples": ()})
    part = grounded.parts[0]
    marked, wanted = handles(grounded, part), _rules(example.policy, names)
    values = dict(_values(marked, names))
    rules = "; ".join(dict.fromkeys(" ".join(_swapped(rule, values)).replace(" ,", ",") for rule in wanted))
    unused = " ".join(handle for handle in dict.fromkeys(marked.values()) if handle not in HANDLE.findall(rules))
    answer = f" ignore {unused}; {rules}" if unused else f" {rules}"
    asked = request(grounded, part)
    if not _admits(asked.grammar, answer):
        raise UnusableExampleError("its policy has a name or a value that its text doesn't give")
    lines = Reading.of(grounded, part, answer).policy_lines()
    if lines is None or set(_rules("\n".join(lines), names)) != set(wanted):
        raise UnusableExampleError("its policy uses only a part of a value that its text gives")
    return Worked(grounded, asked, answer)


def _rules(policy: str, names: Names) -> list[Words]:
    try:
        return [_words(print_rule(rule), names) for rule in parse_rules(policy)]
    except InputError as error:
        raise UnusableExampleError(f"its policy doesn't parse: {error.diagnostics[0].message}") from None


def _words(text: str, names: Names) -> Words:
    """Canonical policy text, with each name as the inventory spells it."""

    def spelt(word: str) -> str:
        name = json.loads(word) if word.startswith('"') else word
        return quote(names.canonical(name)) if quote(name) == word else word

    return tuple(map(spelt, _WORD.findall(text)))


def _values(marked: dict[Mention, str], names: Names) -> Iterable[tuple[Words, str]]:
    for mention, handle in marked.items():
        if mention.value:
            for value in mention.value.split(OR) if mention.kind is Kind.WINDOW else [mention.value]:
                yield _words(value, names), handle


def _swapped(rule: Words, values: dict[Words, str]) -> Iterator[str]:
    while rule:
        value = max((value for value in values if rule[: len(value)] == value), key=len, default=rule[:1])
        # In lower case, a name such as E1 that no mention gives can't pass for a handle.
        yield values.get(value, rule[0].lower())
        rule = rule[len(value) :]


def _admits(grammar: str, answer: str) -> bool:
    matcher = LLMatcher(LLTokenizer("byte"), grammar_from("gbnf", grammar), log_level=0)
    return matcher.consume_tokens(list(answer.encode())) and matcher.is_accepting()
