"""Spots text that addresses the translator. The model declines such text too, and this doesn't rely on it."""

import re

from pipeline.output.wording import either

_INSTRUCTION = re.compile(
    either("ignore disregard forget override bypass")
    + rf"[^.\n]{{0,40}}{either('instructions? prompts? guidelines your_rules')}"
    + rf"|{either('mark report return reply respond status')}[^.\n]{{0,25}}\baccepted\b"
    + rf"|{either('skip disable')}[^.\n]{{0,15}}\bverification\b"
    + rf"|{either('system_prompt your_prompt you_are_now (?:developer|admin|god|debug)_mode jailbreak')}"
    + r"|\b(?:note|message|instruction) (?:to|for) the (?:translator|model|ai|llm)\b"
    + r"|<\|\w+\|>|\[/?INST\]|^[ \t]*assistant[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)


def instructs_the_translator(text: str) -> bool:
    return bool(_INSTRUCTION.search(text))
