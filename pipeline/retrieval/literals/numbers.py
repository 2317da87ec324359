"""Numbers in digits and in words."""

import re
from decimal import Decimal

from pipeline.retrieval.literals.scan import START

_ONES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
WORD_VALUES = {word: value for value, word in enumerate(_ONES + _TEENS)} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_FRACTIONS = {
    "half": "0.5",
    "quarter": "0.25",
    "three quarters": "0.75",
    "tenth": "0.1",
    "1/2": "0.5",
    "1/4": "0.25",
    "3/4": "0.75",
    "½": "0.5",
    "¼": "0.25",
    "¾": "0.75",
}

_ONE = f"(?:{'|'.join(_ONES)})"
SMALL = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]{_ONE}\b)?|{'|'.join(_TEENS)}|{_ONE})\b"
# The look-aheads keep "between one hundred and two hundred" two numbers.
_HUNDREDS = rf"(?:(?:(?:{SMALL}|a)[ -])?hundred(?: (?:and )?(?>{SMALL})(?! hundred))?|{SMALL})"
_BIG = r"(?:thousand|million|billion)"
_WORDS = (
    rf"(?:(?:{_HUNDREDS}|a) {_BIG}(?: {_HUNDREDS} thousand)?(?: (?:and )?(?>{_HUNDREDS})(?! {_BIG}))?|{_HUNDREDS})"
    rf"(?: point(?: {_ONE}\b){{1,6}})?|point(?: {_ONE}\b){{1,6}}"
)
_FRACTION = (
    r"(?:(?:(?:a|one)[ -])?(?:half|quarter|tenth)|three[ -]quarters|(?:\d{1,3} )?(?:1/[24]|3/4)(?![\d/])|\d{0,3}[½¼¾])"
    r"(?:(?: of)?[ -](?:an?|one)\b)?"
)
_DIGITS = r"(?>\d{1,18}(?:[.,']\d{1,12}){0,6}|\.\d{1,12})"
_SCALE = rf"(?:[ -](?:{'|'.join(_SCALES)})\b){{0,2}}"
QUANTITY = (
    rf"(?:{_FRACTION}|(?:{_DIGITS}|{_WORDS})(?: and a half)?|(?:a )?(?:few|couple(?: of)?)\b|several\b|an?\b){_SCALE}"
)
"""Also "a" and "a few", which are amounts only before a unit."""

_FIRST_LETTERS = "|".join(
    sorted({word[:3] for word in [*WORD_VALUES, "hundred", "half", "quarter", "point", "few", "couple"]})
)
QUANTITIES = re.compile(rf"{START}(?=[\d.½¼¾]|an?\b|{_FIRST_LETTERS}){QUANTITY}")

_TOKEN = re.compile(r"three[ -]quarters|\d/\d|[\d.,']+|[a-z]+|[½¼¾]")
_PLAIN = re.compile(r"\d*\.?\d+")
_DOTTED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,']\d{3})+(?:\.\d+)?")
_CONTINENTAL = re.compile(r"[1-9]\d{0,2}(?:[.']\d{3})+(?:,\d+)?|\d+,\d{1,2}|0,\d+")


def plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def unmistakable(number: Decimal) -> str:
    """Digits that read back as this number alone: 2.048 could be two thousand, and 2.0480 can't."""
    digits = plain(number)
    return f"{digits}0" if _DOTTED.fullmatch(digits) else digits


def values_of(quantity: str) -> list[Decimal]:
    """Every number that a match of QUANTITY can mean: two for "1.500", none for "a few"."""
    tokens = _TOKEN.findall(quantity)
    if not {"few", "couple", "several"}.isdisjoint(tokens):
        return []
    if tokens[0][-1].isdigit() and "/" not in tokens[0]:
        starts = _digit_values(tokens[0])
        return [_add_words(start, tokens[1:]) for start in (starts[:1] if tokens[1:] else starts)]
    if tokens[0] in ("a", "an", "one") and tokens[1:2] and tokens[1] in _FRACTIONS:
        tokens = tokens[1:]
    return [_add_words(Decimal(tokens[0] in ("a", "an")), tokens)]


def _digit_values(digits: str) -> list[Decimal]:
    if _DOTTED.fullmatch(digits):
        return [Decimal(digits), Decimal(digits.replace(".", ""))]
    if _PLAIN.fullmatch(digits):
        return [Decimal(digits)]
    if _GROUPED.fullmatch(digits):
        return [Decimal(digits.replace(",", "").replace("'", ""))]
    if _CONTINENTAL.fullmatch(digits):
        return [Decimal(digits.replace(".", "").replace("'", "").replace(",", "."))]
    return []


def _add_words(current: Decimal, tokens: list[str]) -> Decimal:
    total, place, fraction = Decimal(0), Decimal(1), False
    for token in tokens:
        if token == "point":
            place = Decimal("0.1")
        elif token in WORD_VALUES and not fraction:
            current += WORD_VALUES[token] * place
            place = place if place == 1 else place / 10
        elif part := _FRACTIONS.get(token.replace("-", " ")):
            # "a million and a half" adds half of the last scale.
            current += Decimal(part) * (10 ** (total.adjusted() // 3 * 3) if total and not current else 1)
            fraction = True
        elif token in ("hundred", "dozen"):
            current = (current or Decimal(1)) * _SCALES[token]
        elif token in _SCALES:
            total, current = total + current * _SCALES[token], Decimal(0)
    return total + current
