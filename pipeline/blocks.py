"""The four blocks, bound to one inventory and one model. A process loads only those that it runs."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from pipeline.inference.engine import infer, load_engines
from pipeline.knowledge.precedents import Precedents, held_to_precedent
from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names
from pipeline.output.tiers import decide
from pipeline.prompting.prompter import Prompter
from pipeline.routing import Block
from pipeline.second_tier import with_optional_second_tier
from pipeline.settings import Settings
from schemas.knowledge import Knowledge
from schemas.messages import Message

if TYPE_CHECKING:
    from pipeline.retrieval.retriever import Retriever

Step = Callable[[Sequence[Any]], Sequence[Message]]
"""A block at work: for each message that it takes, the message that it gives."""


class Blocks:
    def __init__(self, settings: Settings, names: Names | None = None, knowledge: Knowledge | None = None) -> None:
        """With no `names` or no `knowledge`, they come from the files that the settings name."""
        self.settings, self._names, self._knowledge = settings, names, knowledge

    @cached_property
    def names(self) -> Names:
        return self._names or Names(load_inventory(self.settings.inventory))

    @cached_property
    def knowledge(self) -> Knowledge:
        if self._knowledge or not self.settings.knowledge:
            return self._knowledge or Knowledge()
        from pipeline.knowledge.files import read_knowledge

        return read_knowledge(self.settings.knowledge_paths)

    @cached_property
    def retriever(self) -> "Retriever":
        # Imported here so that the other blocks' processes don't load the embedder's libraries.
        from pipeline.retrieval.retriever import Retriever

        return Retriever(self.names, self.settings)

    def retrieval(self, knowledge: Knowledge) -> Step:
        """Steps for different knowledge share the inventory's indexes."""
        if knowledge == Knowledge():
            return _each(self.retriever.ground)
        from pipeline.knowledge.library import Library

        return _each(Precedents(Library(self.retriever, knowledge)).ground)

    def load(self, block: Block) -> Step:
        """A fault in the set-up, such as a missing model, is raised here and not by the step."""
        match block:
            case Block.RETRIEVAL:
                return self.retrieval(self.knowledge)
            case Block.PROMPTING:
                return _each(Prompter(self.settings))
            case Block.INFERENCE:
                return with_optional_second_tier(partial(infer, engines=load_engines(self.settings)))
            case Block.OUTPUT:
                return _each(lambda drafts: held_to_precedent(decide(drafts, self.names), drafts.prompt.grounded))

    def load_all(self) -> dict[Block, Step]:
        return {block: self.load(block) for block in Block}


def _each(function: Callable[[Any], Message]) -> Step:
    return lambda messages: [function(message) for message in messages]
