"""What follows what. Both runners take their next step from here."""

from enum import StrEnum

from schemas.diagnostic import Diagnostic
from schemas.messages import Drafts, GroundedIntent, Intent, Message, Prompt, Revision, Status, Translation


class Block(StrEnum):
    RETRIEVAL = "retrieval"
    PROMPTING = "prompting"
    INFERENCE = "inference"
    OUTPUT = "output"

    @property
    def queue(self) -> str:
        return f"eni.{self}"


NEXT: dict[type[Message], Block] = {
    Intent: Block.RETRIEVAL,
    GroundedIntent: Block.PROMPTING,
    Revision: Block.PROMPTING,
    Prompt: Block.INFERENCE,
    Drafts: Block.OUTPUT,
}
"""The block that takes each message. A `Translation` goes to none: it is the end."""


def failed(intent_id: str, text: str, block: Block, error: Exception) -> Translation:
    """Where a message ends when its block raises."""
    diagnostic = Diagnostic(code=f"{block}-failed", message=f"{type(error).__name__}: {error}")
    explanation = f"The translator failed during {block}. The intent may be fine: try it again."
    return Translation(
        id=intent_id, text=text, status=Status.FAILED, explanation=explanation, diagnostics=(diagnostic,)
    )
