"""Works the answers to questions into an intent's text, which is then translated and verified like any other."""

import re
from collections.abc import Mapping

from schemas.messages import MAX_INTENT_CHARACTERS

AMOUNT = "amount"
"""The id of a question about a missing amount. Its answer is added to the text."""
INTENT = "intent"
"""The id of a question whose answer replaces the text. Any other id is the words that its answer replaces."""


def with_answers(text: str, answers: Mapping[str, str]) -> str:
    for question, answer in answers.items():
        if len(text) + len(answer) > 2 * MAX_INTENT_CHARACTERS:
            # Too long to be translated already. Each further answer could multiply it.
            return text + answer
        if question == INTENT:
            text = answer
        elif question == AMOUNT:
            text = f"{text.rstrip(' .!?')}, {answer}"
        elif words := question.split():
            pattern = r"\s+".join(map(re.escape, words))
            # Where the words stand alone, a longer name that holds them is left as it is.
            alone = re.split(rf"(?<![\w-]){pattern}(?![\w-]|[./:]\d)", text, flags=re.IGNORECASE)
            text = answer.join(alone if len(alone) > 1 else re.split(pattern, text, maxsplit=1, flags=re.IGNORECASE))
    return text
