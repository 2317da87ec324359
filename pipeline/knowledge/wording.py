"""The words by which a document hedges, narrows or withdraws what it says. They only ever cause a question."""

import re

from pipeline.output.wording import any_of, either
from pipeline.retrieval.words import joined, name_words, singular

_OUTDATED = """old older former* previous* legacy obsolete outdated deprecated supersed* retired archived historic*
    withdrawn no_longer used_to propos* draft* planned future upcoming new tentative* temporar* trial wrong incorrect
    do_not_use not_in_use myths?"""
_SEASONAL = r"winter summer spring autumn season* holidays? term-time semester ramadan christmas easter"

SETS_APART = any_of(
    rf"""{_OUTDATED} {_SEASONAL} except* exclu* unless only not until before after since if when during examples?
    upload* download* uplink downlink weekends? weekdays? (?:19|20)\d\d"""
)
"""In a heading, or the line that introduces a list."""
NARROWS = any_of(
    rf"""{_OUTDATED.replace(" new ", " ")} {_SEASONAL} except* exclu* unless appl(?:y|ies|icable) valid differ*
    var(?:y|ies) earlier later longer shorter half halved double* twice reduc* extend* lower* rais* clos(?:e|es|ed)
    shuts? suspend* changed will_change counts? apart_from other_than aside_from subject_to depend* expire* part_of
    included"""
)
"""In a sentence beside a definition, or about its term."""
HEDGES = any_of(
    r"""not n't never no only but also too as_well however instead until since from_now was were will includ* add* join*
    left leaves? mov* remov* drop* each per shared total ends? starts? begins? opens? finish*"""
)
"""Likewise, where the sentence has the term as its subject or names an entry."""
LEANS_BACK = re.compile(
    r"\W*"
    + either(
        """this(?!_(?:runbook|document|page|glossary|guide|section)) that these those they their it its but however
        except* only also plus and or not no note nb n.b caveat warning important update otherwise unless though
        although all_of_(?:these|them|this) none"""
    )
)
POINTS_ELSEWHERE = re.compile(
    r"\W*"
    + either(
        """see contact ask owner owned_by maintained_by source defined_(?:in|by) (?:approved|agreed|set)_by
        (?:last_)?reviewed questions for_(?:details|more|questions)"""
    )
)
"""The only kind of sentence that may follow the value in a glossary's entry."""
OF_THE_WHOLE_FILE = re.compile(
    either(r"(?:all|these)_(?:\w+_)?(?:times|hours|rates|definitions|terms|values|figures) times_(?:are|in|below|here)")
    + r"|\btime ?zone\b|^status ?:|\bthis (?:runbook|document|page|glossary|guide|file) (?:is|was|has|applies|only)\b"
)
_COMMANDS = any_of(
    """allow* permit* block* deny denied drop* limit* cap caps capped throttl* reserv* guarante* route routed
    (?:de)?prioriti* ensure remove* not no never except* only unless without max maximum min minimum"""
)
"""No term may hold one, or a passage could take a verb or a "not" out of an intent."""
A_LIMIT = re.compile(r"(?<=\w )(?:cap|limit)s?$", re.IGNORECASE)
"""In "guest cap" it is a noun. Such a term counts only after an article, and only as an amount."""

_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\ba\.k\.a\.)(?<![ap]\.m\.) (?=[\"“]?\w)"
    r"|(?<=[ap]\.m\.) (?=[A-Z][a-z]+(?<!day) [a-z])"
)


def plain(text: str) -> str:
    """Without Markdown's marks. A lone asterisk stays, as it points to a footnote."""
    text = re.sub(r"\[([^\[\]]{1,200})\]\([^()\s]{0,500}\)", r"\1", text)
    text = re.sub(r"(?<![\w*])([*_])(?=\w)([^*_\n]{1,200})(?<=\S)\1(?![\w*])", r"\2", re.sub(r"\*\*|__|`", "", text))
    return " ".join(re.sub(r"<br ?/?>", ", ", text).replace("’", "'").split())


def sentences(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(text) if text else []


def holds_a_command(term: str) -> bool:
    return bool(_COMMANDS.search(A_LIMIT.sub("", term).lower()))


def key(term: str) -> str:
    """The same in any case, spacing or number."""
    return joined(map(singular, name_words(term)))
