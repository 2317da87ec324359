"""What a strategy is made of.

A strategy is a generator. It yields the questions of one step, is sent their trials, and returns its finding. It does
nothing else, so any worker can bring it to where it was by sending it the trials that the message carries.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace

from pipeline.prompting.grammar import answer_grammar
from pipeline.prompting.handles import handles
from pipeline.prompting.templates import Wording
from schemas.messages import GroundedIntent, Part, Trial

SHOTS = 5
RULES = "Rules:"


@dataclass(frozen=True)
class Ask:
    """One call to the model, before it is put into words."""

    grounded: GroundedIntent
    part: Part
    wording: Wording = Wording.INTENT
    values: Mapping[str, str] = field(default_factory=dict)
    """For the wording's fields, besides the intent."""
    lead: str = RULES
    """What the answer is made to start with. Only rules are verified."""
    form: str = "policy"
    """The rest of the answer: GBNF over the rules of the answer grammar."""
    shots: int = 0
    shots_of: Part | None = None
    """The part that the examples should be like, if not this one."""
    skills: bool = False
    thinking: bool = False
    """Whether the examples show their verbs and roles before their rules."""
    after: "tuple[Ask, str] | None" = None
    """The question that this one follows in the same chat, and its answer."""
    seed: int = 0
    """With one, the answer is sampled."""

    @property
    def handles(self) -> list[str]:
        return list(dict.fromkeys(handles(self.grounded, self.part).values()))

    @property
    def grammar(self) -> str:
        return answer_grammar(frozenset(self.handles), f'"{self.lead}" {self.form}')

    def then(self, answer: str, wording: Wording, lead: str = RULES, form: str = "policy", **values: str) -> "Ask":
        return replace(self, after=(self, answer), wording=wording, lead=lead, form=form, values=values, seed=0)


@dataclass(frozen=True)
class Finding:
    ask: Ask
    trial: Trial
    confidence: float
    searched: bool = False
    """Whether verification helped to find it. Passing verification then says less about it."""


Steps = Generator[list[Ask], list[Trial], Finding]


def once(ask: Ask) -> Steps:
    [trial] = yield [ask]
    return Finding(ask, trial, trial.probability)
