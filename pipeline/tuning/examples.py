"""Turns training sentences into prompts and answers, through the same retrieval and prompting as a real intent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from pipeline.prompting.handles import HANDLE, handles
from pipeline.prompting.prompter import request
from pipeline.retrieval.parts import whole
from pipeline.settings import Settings
from pipeline.tuning.networks import Network
from pipeline.tuning.sentences import CHOICE, Sentence
from pipeline.tuning.variations import vary
from schemas.mention import Kind, Mention
from schemas.messages import GroundedIntent, Intent, Request

_NETWORKS = 150
_PIECE = re.compile(r"(\{[A-Z]\d\}|\[\[|\]\])")


@dataclass(frozen=True)
class Example:
    network: Network
    grounded: GroundedIntent
    request: Request
    answer: str


def examples(
    sentences: Sequence[Sentence], seed: int, settings: Settings, networks: int | None = None
) -> Iterator[Example]:
    """Endless, and the same for the same seed. In each round, a sentence with several choices has two turns."""
    random = Random(seed)
    made_up = [Network(random, settings) for _ in range(networks or _NETWORKS)]
    turns = [*sentences, *(sentence for sentence in sentences if len(CHOICE.findall(sentence.text)) > 1)]
    while True:
        for sentence in random.sample(turns, len(turns)):
            varied = vary(sentence, random.choice(sentences), random)
            attempts = (example(varied, random.choice(made_up), random) for _ in range(3))
            if found := next(filter(None, attempts), None):
                yield found


def example(sentence: Sentence, network: Network, random: Random) -> Example | None:
    """None if the words drawn for the slots didn't ground as the sentence meant them."""
    text, slots, asides = _fill(sentence, network, random)
    grounded = network.retriever.ground(Intent(id="", text=text))
    grounded = grounded.model_copy(update={"parts": whole(text)})
    marked = handles(grounded, grounded.parts[0])
    found = {slot: _mention_at(span, marked) for slot, span in slots.items()}
    meant = {marked[mention] for mention in found.values() if mention}
    by_chance = [m for m in marked if marked[m] not in meant and not any(m.start in aside for aside in asides)]
    settled = [mention.value for mention in found.values() if mention]
    if any(not _fits(slot, mention) for slot, mention in found.items()) or len(set(settled)) < len(settled):
        return None
    # To the model a vague time is a mention like any other. Verification asks about it, and the model must not.
    if by_chance and not sentence.answer.startswith("reject"):
        return None
    answer = sentence.answer if sentence.declined else _answer(sentence, found, marked)
    return Example(network, grounded, request(grounded, grounded.parts[0]), f" {answer}")


def _fill(sentence: Sentence, network: Network, random: Random) -> tuple[str, dict[str, tuple[int, int]], list[range]]:
    text, opened = "", None
    words: dict[str, str] = {}
    slots: dict[str, tuple[int, int]] = {}
    asides = []
    for piece in _PIECE.split(sentence.text):
        if piece == "[[":
            opened = len(text)
        elif piece == "]]":
            asides.append(range(opened or 0, len(text)))
        elif _PIECE.fullmatch(piece):
            slot = piece[1:-1]
            words.setdefault(
                slot, network.fill(slot, random, loosely=f"to {{{slot}}}" not in sentence.text.replace("the ", ""))
            )
            slots[slot] = (len(text), len(text) + len(words[slot]))
            text += words[slot]
        else:
            text += piece
    return text, slots, asides


def _mention_at(span: tuple[int, int], marked: dict[Mention, str]) -> Mention | None:
    return next((mention for mention in marked if mention.start < span[1] and span[0] < mention.end), None)


def _fits(slot: str, mention: Mention | None) -> bool:
    if slot[0] in "XY" or mention is None:
        return slot[0] in "XY" and mention is None
    return mention.value is not None and mention.kind == (Kind.ENDPOINT if slot[0] in "UHZLGAI" else slot[0])


def _answer(sentence: Sentence, found: dict[str, Mention | None], marked: dict[Mention, str]) -> str:
    handle_of = {slot: marked[mention] for slot, mention in found.items() if mention}
    rules = HANDLE.sub(lambda slot: handle_of[slot[0]], sentence.answer)
    rules = re.sub(r" (?:from|to|for) any(?! except)", "", re.sub(r"\s*\)", " )", re.sub(r"\(\s*", "( ", rules)))
    ignored = " ".join(handle for handle in dict.fromkeys(marked.values()) if handle not in HANDLE.findall(rules))
    return f"ignore {ignored}; {rules}" if ignored else rules
