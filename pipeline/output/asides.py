"""What may be left out of a policy: greetings, reasons, background, old values, and the box that enforces it."""

import re
from collections.abc import Iterator, Sequence

from pipeline.output.clauses import Clause
from pipeline.output.reading import Reading
from pipeline.output.wording import any_of, either
from pipeline.prompting.handles import HANDLE
from schemas.mention import Kind, Mention

_EXCEPTS = any_of("unless except* excluding exempt* apart_from other_than provided providing as_long_as but_only")
_NARROWS = re.compile(
    rf"\b(?:only|just) {either('if for when on from to in during those')}|\bonly$|^just the\b"
    rf"|^{either('but only until while also plus same once with without')}|^and(?! thank| maybe)\b"
    r"|^(?:if|when|whenever)\b(?! you| poss| conv| that's| it's)"
)
_COMMANDS = re.compile(
    r"^(?:(?:and|then|please|pls|also) )*"
    + either(
        "block deny allow permit limit cap throttle reserve prioriti[sz]e route notify page log encrypt mirror ban"
    )
)
_SETTING = re.compile(either("priority precedence vlan dscp asn? weight port ports") + r" (?:of |= ?)?N\d")
_NAMES_A_PARTY = re.compile(r"^(?:for|from|to|in|at|on|via|or|not) (?:the |all |our )?[\w'-]+(?: [\w'-]+)?$")
_AN_OCCASION = re.compile(r"^for the (?:[a-z-]+ )?(?:period|season|window|festival|event|exercise)$")
_CORRECTION = any_of(
    """sorry actually i_mean meant make_(?:that|it) no_wait hang_on scratch_that correction instead_of rather_than typo
    oops no(?=_,) wrong pardon"""
)
_OLD_VALUE = any_of(
    r"""not was were used_to previous* old current* raise* lower* increase* reduce* bump* too instead
    from_(?:\w+_)?[RVDPN]\d+"""
)
_ASKS_TOO = any_of("must should shall as_well too_?$ stays? remains? also may cannot")
_RETRACTS = re.compile(
    either(
        r"""never_?mind cancel_that hold_off (?:do_not|don't)_(?:apply|do|action|bother) (?:this|it|that)_expires
        forget_(?:it|about_it|I) (?:was|were)_going_to_(?:ask|request) no_need_(?:now|any_?more|after_all)
        (?:just|only)_(?:kidding|joking) (?:do_not|don't)_think_(?:they|it|we)_should meant_the_other_(?!way|dir)\w+"""
    )
    + r"|^(?:old rule|example):|^currently,? we\b[^.]*$",
    re.IGNORECASE,
)
_SECOND_THOUGHTS = re.compile(
    either(
        """(?:scratch|strike)_(?:that|this|it|the) second_thoughts? no,?_wait backwards swap_(?:them|those|that)
        (?<!and_the_)(?:other|wrong)_way_a?round"""
    ),
    re.IGNORECASE,
)
_WONDERS = re.compile(
    either("what_(?:would|will|happens|if) would_(?:it|that|anything)_(?:break|hurt|affect|matter) hypothetical*")
    + r"|^(?:why|who|which|when did|did|was|were|has|have|how (?:do|does|did|many|much))\b[^.?]*\?\s*$",
    re.IGNORECASE,
)
_PAST = any_of("was were had last ago since happened went got agreed approved raised reported said saw found did")
_RULE_VERBS = any_of(
    """block* den[yi]* allow* permit* forbid* prohibit* ban limit* cap caps capped throttl* restrict* quota reserv*
    guarantee* (?:de)?priorit* rout* balanc* notify page alert restart isolate redirect disable enable remove open drop
    let give grant stop keep hold send put add take lift raise bump set shut unable need needs must should shall may"""
)
_PRONOUNS = any_of("it its them they their that those there")
_STANDS_FOR_A_PARTY = re.compile(
    rf"{_RULE_VERBS.pattern} (?:what |all |anything )?(?:its|their|them|they|it (?:sends|takes|gets|pulls))\b",
    re.IGNORECASE,
)
_FOR_SOMEBODY = re.compile(
    r"\b(?:I|we) need \S+(?: access)? to (?!be\b)|\bsource:? (?:is )?(?:tb[cd]|to (?:follow|be)|unknown)"
    r"|\b(?:this|it) is for (?:the|our|an?) \w+(?:s|team)\b|\bneeds? access\W*[.,;]|\bfor the attached"
    r"|^(?!\w*ss:)[a-z]+s:",
    re.IGNORECASE,
)
_A_SOURCE_FIELD = re.compile(r"\b(?:source|src): *(?! |any|all|every|\*|0\.0)", re.IGNORECASE)
_EVERYONE = re.compile(either("any* all every* world public open"), re.IGNORECASE)
_SPARES_A_DIRECTION = re.compile(
    either(r"(?:up|down)loads?_(?:are|is|stays?|remains?)_(?:un\w+ed|fine|as|free|not)"), re.IGNORECASE
)
_NEXT_COMMAND = re.compile(rf"[.!] +{_RULE_VERBS.pattern}([^.!]*)", re.IGNORECASE)
_CARRIES_ON = re.compile(either("same too also as_well then that those these during it them likewise"), re.IGNORECASE)
_BOX = re.compile(r"fire ?wall|\bfw\b|filter|gateway|router|switch", re.IGNORECASE)


def is_aside(reading: Reading, clause: Clause, left: Sequence[Mention]) -> bool:
    """Of a clause that gives the rules nothing. `left` is its mentions that nothing else excuses."""
    if _EXCEPTS.search(clause.marked) and not (clause.is_reason and "exempt" in clause.marked):
        return False
    if clause.is_reason:
        return True
    if _NARROWS.search(clause.marked) or _COMMANDS.search(clause.marked) or _SETTING.search(clause.marked):
        return False
    words = re.findall(r"[a-z']+", clause.marked)
    definite = [mention for mention in left if mention.value or mention.choices]
    if any(mention.entry or mention.kind is Kind.ENDPOINT for mention in definite) and _ASKS_TOO.search(clause.marked):
        return False
    if clause.unknown and len(words) < 4 and not clause.mentions and _brackets_a_name(reading, clause):
        return False
    # "The tournament is on 11 June" may well be when the rule applies.
    if any(mention.kind is Kind.WINDOW for mention in definite) and not _PAST.search(clause.marked):
        return False
    if any(mention.kind is not Kind.NUMBER for mention in definite) and len(words) < 2:
        return any(mention.kind is Kind.CONTACT for mention in definite)
    if re.search(r"\b(?:that|it) N\d+$", clause.marked):
        return False
    if _AN_OCCASION.search(clause.marked) and all(" during " in rule for rule in reading.rules):
        return True
    # With nobody named in the rules, "Marketing: no games" would apply to everyone.
    heading = len(words) < 3 and reading.grounded.text.startswith(":", clause.end) and "#" not in clause.marked
    suggests = any(unknown.choices for unknown in clause.unknown)
    may_be_a_party = clause.unknown and (heading or _NAMES_A_PARTY.search(clause.marked))
    return not (may_be_a_party and (suggests or not reading.names_a_party))


def _brackets_a_name(reading: Reading, clause: Clause) -> bool:
    """ "Contractors (managed laptops)" are not all the contractors."""
    text = reading.grounded.text
    return not _PAST.search(clause.marked) and any(
        m.entry and text[m.end : clause.start] in (" (", "(") for m in reading.used_mentions
    )


def passed_over(reading: Reading) -> Iterator[str]:
    """Reasons to doubt that what the draft leaves out is beside the point."""
    text = reading.grounded.text
    if _RETRACTS.search(text) or _WONDERS.search(text):
        yield "The intent withdraws, postpones or only asks about something."
    if (thought := _SECOND_THOUGHTS.search(text)) and not _is_replaced(reading, thought):
        yield "The intent takes something back, and the draft may not."
    unsourced = any(re.match(r"allow(?!.* (?:from|for|between) )", rule) for rule in reading.rules)
    if unsourced and (_A_SOURCE_FIELD.search(text) or (_FOR_SOMEBODY.search(text) and not _EVERYONE.search(text))):
        yield "The intent is for someone who has no name in it, and the draft is for everyone."
    if _SPARES_A_DIRECTION.search(text) and any(re.match("limit .* for ", rule) for rule in reading.rules):
        yield "The intent spares one direction, and the draft limits both."
    if _spreads_a_time(reading):
        yield "The draft gives one sentence's time to the next."
    parties = [mention for mention in reading.handles if mention.kind is Kind.ENDPOINT]
    used = [mention for mention in parties if mention in reading.used_mentions]
    if used and parties[0] is not used[0] and _STANDS_FOR_A_PARTY.search(text, parties[0].end, used[0].start):
        yield f'The intent refers back to "{reading.grounded.words(parties[0])}", and the draft leaves that out.'


def _spreads_a_time(reading: Reading) -> bool:
    """ "Block SSH on Sundays. Block FTP." has a time for one rule, where "Sundays only." has it for all."""
    times = [mention for mention in reading.used_mentions if mention.kind is Kind.WINDOW]
    if len(reading.rules) < 2 or not times or not all(" during " in rule for rule in reading.rules):
        return False
    text = reading.grounded.text
    in_a_command = _RULE_VERBS.search(re.split(r"[.!] ", text[: times[-1].start].lower())[-1])
    following = _NEXT_COMMAND.match(text, times[-1].end)
    return bool(in_a_command and following and not _CARRIES_ON.search(following[1]))


def _is_replaced(reading: Reading, thought: re.Match[str]) -> bool:
    """Whether the draft drops something said before the second thought, or the thought only opens the message."""
    earlier = {handle for mention, handle in reading.handles.items() if mention.start < thought.start()}
    return not earlier or bool(earlier & reading.ignored)


def is_background(clause: Clause, clauses: Sequence[Clause]) -> bool:
    """Whether it only brings up something that another clause acts on: "The tills are phoning home. Block them"."""
    if len(clause.marked.split()) < 4 or any(p.search(clause.marked) for p in (_RULE_VERBS, _EXCEPTS, _NARROWS)):
        return False
    own = set(HANDLE.findall(clause.marked))
    return any(
        own <= set(HANDLE.findall(other.marked)) or (other.start > clause.start and _PRONOUNS.search(other.marked))
        for other in clauses
        if _RULE_VERBS.search(other.marked)
    )


def is_excused(reading: Reading, mention: Mention, clause: Clause, clauses: Sequence[Clause]) -> bool:
    """Of a mention that the rules don't use."""
    if any(handle.startswith(mention.kind) for handle in reading.used):
        index = clauses.index(clause)
        near = " , ".join(other.marked for other in clauses[max(0, index - 1) : index + 3])
        is_amount = not mention.entry and mention.kind not in (Kind.ENDPOINT, Kind.SERVICE)
        if _CORRECTION.search(near) or (is_amount and _OLD_VALUE.search(near)):
            return True
    if mention.kind is Kind.NUMBER and re.search(rf"\ball {reading.handles[mention]} (?:of the )?E\d", clause.marked):
        return True
    return not any(" via " in rule for rule in reading.rules) and _enforces(reading, mention, clause)


def _enforces(reading: Reading, mention: Mention, clause: Clause) -> bool:
    handle = reading.handles[mention]
    if re.search(rf"\b(?:via|through|from|to|behind|past) (?:the |an? )?{handle}\b", clause.marked):
        return False
    placed = re.search(rf"\b(?:at|on|by|in) (?:the )?{handle}\b", clause.marked)
    is_a_box = bool(_BOX.search(mention.value or ""))
    if mention.kind is Kind.MIDDLEBOX:
        return is_a_box or bool(placed)
    # A router is one place among many. Leaving it out of a rule that names no party would widen the rule.
    return mention.kind is Kind.ENDPOINT and bool(placed) and is_a_box and reading.names_a_party
