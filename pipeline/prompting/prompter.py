"""The prompting block: one short prompt and one grammar for each part, or the next step of a search."""

from pipeline.prompting.chat import chat_request
from pipeline.prompting.grammar import answer_grammar
from pipeline.prompting.handles import handles
from pipeline.prompting.marking import marked_text
from pipeline.prompting.site_verbs import with_site_verbs
from pipeline.prompting.strategies import opened, pending
from pipeline.prompting.templates import TEMPLATE, TUNED_TEXT, load_templates
from pipeline.settings import Settings
from schemas.diagnostic import Diagnostic
from schemas.messages import GroundedIntent, Intent, Part, Prompt, Request, Revision, Search, Status, Tier, Translation

NO_GENERAL_MODEL = Diagnostic(
    code="no-general-model",
    message="A strategy is a way to prompt the general model, and there is none.",
    hint="Set ENI_GENERAL_MODEL, or leave the strategy out.",
)


class Prompter:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._templates = settings, load_templates(settings.templates)

    def __call__(self, message: GroundedIntent | Revision) -> Prompt | Translation:
        if isinstance(message, Revision) and message.search:
            return self._next_step(message.grounded, message.attempt, message.search)
        settings, tuned = self._settings, prompt(message)
        grounded, intent = tuned.grounded, tuned.grounded.intent
        if not settings.general_model:
            return _rejected(intent, NO_GENERAL_MODEL) if intent.strategy else tuned
        search = Search(
            strategy=intent.strategy or settings.strategy, repairs=settings.repairs, budget=settings.max_calls
        )
        if settings.tuned:
            return tuned.model_copy(update={"search": search})
        begun = opened(search, list(range(len(grounded.parts))))
        if grounded.parts and not begun:
            problem = f"This has {len(grounded.parts)} parts, and ENI_MAX_CALLS allows {search.budget} model calls."
            return _rejected(intent, Diagnostic(code="too-many-parts", message=problem, hint="Send fewer at once."))
        return self._next_step(grounded, tuned.attempt, begun or search)

    def _next_step(self, grounded: GroundedIntent, attempt: int, search: Search) -> Prompt:
        return Prompt(
            grounded=grounded,
            requests=tuple(chat_request(ask, self._templates) for asks in pending(grounded, search) for ask in asks),
            template=self._templates.version,
            attempt=attempt,
            tier=Tier.GENERAL,
            search=search,
        )


def prompt(message: GroundedIntent | Revision) -> Prompt:
    """For the tuned model."""
    if isinstance(message, Revision):
        grounded, attempt = message.grounded, message.attempt
    else:
        grounded, attempt = with_site_verbs(message), 0
    requests = tuple(request(grounded, part) for part in grounded.parts)
    return Prompt(grounded=grounded, requests=requests, template=TEMPLATE, attempt=attempt)


def request(grounded: GroundedIntent, part: Part) -> Request:
    marked = handles(grounded, part)
    return Request(
        text=TUNED_TEXT.format(intent=f" {marked_text(grounded, part)}"),
        grammar=answer_grammar(frozenset(marked.values())),
        max_tokens=min(40 + 16 * len(marked), 600),
    )


def _rejected(intent: Intent, why: Diagnostic) -> Translation:
    return Translation(
        id=intent.id, text=intent.text, status=Status.REJECTED, explanation=why.message, diagnostics=(why,)
    )
