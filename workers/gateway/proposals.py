"""Routes that plan changes, and take them from proposal to approval."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query

from schemas import store as bodies
from schemas.store import MAX_NUMBER, ActiveCode, Change, ChangeRequest, Entry, Preview, Review, TranslationName
from schemas.submissions import Record
from workers.gateway.access import Approver, Caller, Submitter
from workers.gateway.context import Context, Service
from workers.gateway.intents import find
from workers.gateway.problems import documented
from workers.gateway.versions import Before, Limit, Partial, Target, settled
from workers.store import activation, proposals, queue, requests
from workers.store.forms import code_after
from workers.store.plans import plan_change

router = APIRouter(prefix="/v1", tags=["proposals"], responses=documented(404, 409))

Number = Annotated[int, Path(ge=1, le=MAX_NUMBER)]
New = Annotated[bool, Query(description="Only the rules that the change brings in.")]
_BODY = documented(400, 413, 415)


@router.post("/plans", responses=_BODY)
def plan(request: ChangeRequest, caller: Submitter, service: Service) -> Preview:
    """What a change would do. Nothing is recorded."""
    return proposals.preview(service.store, caller, *_asked(service, caller, request))


@router.post("/plans/code", responses=_BODY)
def planned_code(
    request: ChangeRequest,
    target: Target,
    caller: Submitter,
    service: Service,
    partial: Partial = False,
    new: New = False,
) -> ActiveCode:
    """What would be in force after a change, in a target's form. Nothing is recorded."""
    change, _ = _asked(service, caller, request)
    return code_after(plan_change(service.store.in_force(), change), target, partial, new)


@router.post("/proposals", responses=_BODY | documented(429))
def propose(request: ChangeRequest, caller: Submitter, service: Service) -> Review:
    """Propose a change. It is not in force until it is approved. A repeat gives the proposal that there already is."""
    store = service.store
    request = requests.whole(store, request)
    if request.translation:
        number = proposals.adopt(store, _record(service, caller, request.translation), request.note)
    else:
        number = proposals.propose(store, caller, _change(service, caller, request), request.note)
    return proposals.review(store, caller, number)


@router.post("/uploads", responses=_BODY)
def upload(body: bodies.Upload, _: Submitter, service: Service) -> bodies.Piece:
    """Keep one piece of a change that is too large for one body, for ten minutes."""
    return bodies.Piece(id=requests.upload(service.store, body.text))


@router.get("/queue")
def review_queue(
    caller: Submitter,
    service: Service,
    state: Literal["proposed", "accepted", "needs_review", "needs_clarification"] | None = None,
    order: Annotated[
        bodies.QueueOrder, Query(description="`teaching` has first what would teach the most.")
    ] = "newest",
    limit: Limit = 50,
    before: Before = None,
) -> bodies.Queue:
    """What waits for a person: proposals, and translations from every channel that have a draft or a question."""
    page = queue.most_teaching_first if order == "teaching" else queue.newest_first
    return page(service.store, caller, state, limit, before)


@router.post("/dismissals", responses=_BODY)
def dismiss(body: bodies.Dismissal, caller: Submitter, service: Service) -> Review:
    """Take a translation out of the queue. It is kept as a rejected proposal."""
    number = proposals.dismiss(service.store, caller, _record(service, caller, body.translation), body.reason)
    return proposals.review(service.store, caller, number)


@router.get("/proposals")
def list_proposals(
    caller: Submitter,
    service: Service,
    status: bodies.ProposalStatus = "proposed",
    limit: Limit = 50,
    before: Before = None,
) -> bodies.Proposals:
    """List proposals. A key with the role submit sees only its own."""
    return proposals.listing(service.store, caller, status, limit, before)


@router.get("/proposals/{number}")
def review(number: Number, caller: Submitter, service: Service) -> Review:
    """A proposal, with its plan against the version that is in force now."""
    return proposals.review(service.store, caller, number)


@router.get("/proposals/{number}/code")
def proposed_code(
    number: Number, target: Target, caller: Submitter, service: Service, partial: Partial = False, new: New = False
) -> ActiveCode:
    """What would be in force after a proposal, in a target's form."""
    _, change = proposals.load_open(service.store, caller, number)
    return code_after(plan_change(service.store.in_force(), change), target, partial, new)


@router.post("/proposals/{number}/correction", responses=_BODY)
def correct(number: Number, body: bodies.Corrected, caller: Submitter, service: Service) -> Review:
    """Put other rules in a proposal's place. The caller becomes its submitter."""
    proposals.correct(service.store, caller, number, body.policy)
    return proposals.review(service.store, caller, number)


@router.post("/proposals/{number}/approval", responses=_BODY)
def approve(number: Number, body: bodies.Approval, caller: Approver, service: Service) -> Entry:
    """Put a proposal in force. A plan that is stale or not approvable is a 409, and the caller's own is a 403."""
    return settled(service, activation.approve(service.store, caller, number, body))


@router.post("/proposals/{number}/rejection", responses=_BODY)
def reject(number: Number, body: bodies.Rejection, caller: Submitter, service: Service) -> Review:
    """Reject a proposal, or withdraw one's own."""
    proposals.reject(service.store, caller, number, body.reason)
    return proposals.review(service.store, caller, number)


def _asked(service: Context, caller: Caller, request: ChangeRequest) -> tuple[Change, Record | None]:
    """The change, and the translation that it is the draft of."""
    request = requests.whole(service.store, request)
    if request.translation:
        record = _record(service, caller, request.translation)
        return proposals.draft_of(record), record
    return _change(service, caller, request), None


def _record(service: Context, caller: Caller, name: TranslationName) -> Record:
    return find(service, caller, name.source, name.id, name.generation)


def _change(service: Context, caller: Caller, request: ChangeRequest) -> Change:
    return requests.change_of(service.store, caller, request, service.names()[1].inventory)
