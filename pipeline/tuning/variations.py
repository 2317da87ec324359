"""Changes to a training sentence whose effect on its answer is known."""

import re
from random import Random

from pipeline.prompting.grammar import Refusal
from pipeline.prompting.handles import HANDLE
from pipeline.tuning.networks import lexicon
from pipeline.tuning.sentences import ASIDE, CHOICE, SLOT, Sentence

_TICKETS = (
    "[[CHG0012345: ]]{}",
    "[[Ticket 4471 - ]]{}",
    "{}[[ (ticket 982)]]",
    "{}[[, ref INC-20417]]",
    "[[#3318 ]]{}",
)
_ALWAYS = (" at all times", " always", " 24/7", " anytime", " every day", ", no time limits", " from now on", " daily")


def vary(sentence: Sentence, other: Sentence, random: Random) -> Sentence:
    """`other` may be joined on as a second sentence."""
    sentence, other = _choose(sentence, random), _choose(other, random)
    if not sentence.declined:
        if random.random() < 0.1:
            sentence = _listed(sentence, random)
        if random.random() < 0.12:
            sentence = _timed(sentence, random)
        if random.random() < 0.06:
            sentence = _unsayable(sentence, random)
    if random.random() < 0.06:
        sentence = _joined(sentence, other, random)
    if random.random() < 0.15:
        sentence = _with_aside(sentence, random)
    text = sentence.text
    if random.random() < 0.3:
        text = text.rstrip(".") + random.choice(("", "."))
    if random.random() < 0.15:
        text = (
            re.sub(r"\bthe (?=\{)", "", text) if "the {" in text else re.sub(r"(?<=[a-z] )\{(?=[UHZ])", "the {", text)
        )
    return Sentence(text, sentence.answer)


def _choose(sentence: Sentence, random: Random) -> Sentence:
    text = CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), sentence.text)
    if random.random() < 0.25:
        # Unless a pronoun or the answer leans on them, a sentence is as good without its asides.
        bare = ASIDE.sub(" ", text).strip()
        if set(HANDLE.findall(sentence.answer)) <= set(SLOT.findall(bare)) and not sentence.declined:
            text = bare
    return Sentence(text, sentence.answer)


def _is_one_clause(sentence: Sentence) -> bool:
    return ";" not in sentence.answer and not re.search(r"\[\[|[.?!\n:] |\n|[?)]$", sentence.text)


def _listed(sentence: Sentence, random: Random) -> Sentence:
    """One name becomes two or three."""
    if not sentence.answer.startswith(("allow", "deny", "ensure", "prioritize", "deprioritize", "route")):
        return sentence
    slots = re.findall(r"(?:^\w+|from|to|for|except) ([SUHZLA]\d)\b(?!,)", sentence.answer)
    slots = [slot for slot in slots if sentence.text.count(slot) == 1 and " via " + slot not in sentence.answer]
    if not slots or re.search(r"\b(?:it|its|and|or)\b", sentence.text):
        return sentence
    slot = random.choice(slots)
    items = [slot, *(f"{slot[0]}{number}" for number in range(7, random.choice((8, 8, 8, 9, 10))))]
    if any(item in sentence.text for item in items[1:]):
        return sentence
    *rest, last = (f"{{{item}}}" for item in items)
    written = ", ".join(rest) + random.choice((" and ", " and ", " and ", ", and ", ", ", " & ", "/", " + ")) + last
    return Sentence(sentence.text.replace(f"{{{slot}}}", written), sentence.answer.replace(slot, ", ".join(items)))


def _timed(sentence: Sentence, random: Random) -> Sentence:
    if "during" in sentence.answer or "{W" in sentence.text or not _is_one_clause(sentence):
        return sentence
    if re.search(r"always|time|24|ever|day|daily|clock|remove|now|permanent", f"{sentence.text} {sentence.answer}"):
        return sentence
    text, draw = sentence.text.rstrip("."), random.random()
    if draw < 0.25:
        return sentence if "quota" in sentence.answer else Sentence(text + random.choice(_ALWAYS), sentence.answer)
    if draw < 0.33:
        return Sentence(f"{{W8}}, {text} {{W9}}", f"{sentence.answer} during W8 W9")
    if draw < 0.45 and (gaps := [m.start() for m in re.finditer(r"(?<=\}) (?:from|to|for) (?:the )?\{[UHZL]", text)]):
        gap = random.choice(gaps)
        return Sentence(f"{text[:gap]} {{W9}}{text[gap:]}", f"{sentence.answer} during W9")
    form = random.choice(("{} {{W9}}", "{} {{W9}}", "{}, {{W9}}", "{{W9}}, {}", "{}. {{W9}} only.", "{} ({{W9}})"))
    return Sentence(form.format(text), f"{sentence.answer} during W9")


def _unsayable(sentence: Sentence, random: Random) -> Sentence:
    """The same request with one more thing in it, which no rule may drop."""
    if not _is_one_clause(sentence):
        return sentence
    parties = [slot for slot in SLOT.findall(sentence.text) if slot[0] in "UHZ" and slot in sentence.answer]
    draw = random.random()
    if parties and draw < 0.55:
        slot = f"{{{random.choice(parties)}}}"
        if draw < 0.25:
            return Sentence(
                sentence.text.replace(slot, f"{random.choice(lexicon('adjectives'))} {slot}"), Refusal.UNSUPPORTED
            )
        stranger = random.choice(("{X9}", "{X9}", f"{slot} and {{X9}}", f"{{X9}} and {slot}", f"{slot} except {{X9}}"))
        return Sentence(sentence.text.replace(slot, stranger), Refusal.NAME)
    if "{S1}" in sentence.text and "S1" in sentence.answer and draw < 0.7:
        return Sentence(sentence.text.replace("{S1}", random.choice(("{Y9}", "{S1} and {Y9}"))), Refusal.NAME)
    return Sentence(sentence.text.rstrip(".") + random.choice(lexicon("conditions")), Refusal.UNSUPPORTED)


def _joined(first: Sentence, second: Sentence, random: Random) -> Sentence:
    """Two requests in one message. If either must be declined, all of it is."""
    both = (first, second)
    if not all(map(_is_one_clause, both)) or len(first.text + second.text) > 150:
        return first
    if any(
        s.answer in (Refusal.CHATTER, Refusal.NAME, Refusal.MEANING) or (not s.declined and "{" not in s.text)
        for s in both
    ):
        return first
    if max(slot[1] for slot in SLOT.findall(first.text + second.text + "{A1}")) > "3":
        return first

    def shifted(text: str) -> str:
        return HANDLE.sub(lambda slot: slot[0] if slot[0] == "I1" else f"{slot[0][0]}{int(slot[0][1]) + 3}", text)

    form = random.choice(("{}. {}.", "{}. {}", "{}. Also, {}", "{}; {}", "{}\n{}", "1) {} 2) {}", "- {}\n- {}"))
    refusal = next((s.answer for s in both if s.declined), None)
    text = form.format(first.text.rstrip("."), shifted(second.text).rstrip("."))
    return Sentence(text, refusal or f"{first.answer}; {shifted(second.answer)}")


def _with_aside(sentence: Sentence, random: Random) -> Sentence:
    draw = random.random()
    if draw < 0.2:
        return Sentence(random.choice(_TICKETS).format(sentence.text), sentence.answer)
    if draw < 0.55 or sentence.text.endswith(("]]", "?")):
        return Sentence(f"[[{random.choice(lexicon('openers'))}]] {sentence.text}", sentence.answer)
    return Sentence(f"{sentence.text.rstrip('.')}[[{random.choice(lexicon('reasons'))}]]", sentence.answer)
