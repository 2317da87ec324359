"""Runs the blocks in this process, with no servers."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from pipeline.batches import attempt
from pipeline.blocks import Step
from pipeline.routing import NEXT, Block, failed
from schemas.messages import Intent, Message, Translation

CHUNK = 512
"""Intents in progress at once: enough to fill the engine's batches, few enough that results keep coming."""


def translate(intents: Iterable[Intent], steps: Mapping[Block, Step]) -> Iterator[Translation]:
    """One translation for each intent, in order."""
    remaining = iter(intents)
    while chunk := list(islice(remaining, CHUNK)):
        yield from _translate_chunk(chunk, steps)


def _translate_chunk(intents: list[Intent], steps: Mapping[Block, Step]) -> list[Translation]:
    messages: list[Message] = list(intents)
    while any(type(message) in NEXT for message in messages):
        for block in Block:
            due = [i for i, message in enumerate(messages) if NEXT.get(type(message)) is block]
            for i, result in zip(due, attempt(steps[block], [messages[i] for i in due]), strict=True):
                intent = intents[i]
                messages[i] = failed(intent.id, intent.text, block, result) if isinstance(result, Exception) else result
    return [message for message in messages if isinstance(message, Translation)]
