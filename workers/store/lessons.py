"""The lessons that approving a proposal would teach, and those that an approval does."""

from pipeline.tuning.scoring import meaning
from schemas.diagnostic import InputError
from schemas.knowledge import MAX_LESSONS, Alias
from schemas.messages import Example
from schemas.store import Approval, Change, Lessons, Provenance, ShownLesson, Teaching
from workers.ledger import knowledge
from workers.store.plans import plan_change
from workers.store.refusals import conflict
from workers.store.store import Store
from workers.store.teaching import teaching


def offered(store: Store, known: Provenance, change: Change) -> Teaching | None:
    origin, corrections, policy = known.origin, known.corrections, change.policy
    if origin is None or origin.text is None or policy is None:
        return None
    if any(one.took_offer for one in corrections) or (corrections and takes_offer(store, corrections[-1].was, policy)):
        return Teaching(note="The correction takes the plan's offer, which depends on the rules in force.")
    found = teaching(origin, corrections[0].was if corrections else policy, policy, store.in_force().names)
    most = MAX_LESSONS - (bool(found.example) + len(found.aliases) if found else 0)
    if found and store.redis.xlen(store.keys.lessons) > most and len(knowledge.lessons(store.ledger)) > most:
        return Teaching(note=f"There is no room: there can be {MAX_LESSONS:,} lessons.")
    return found


def takes_offer(store: Store, was: str, policy: str) -> bool:
    try:
        offer = plan_change(store.in_force(), Change(policy=was)).preview.plan.offer
    except InputError:
        return False
    return offer is not None and meaning(offer) <= meaning(policy)


def agreed(offer: Teaching | None, approval: Approval) -> tuple[Example | Alias, ...]:
    offer = offer or Teaching()
    if other := next((alias for alias in approval.aliases if alias not in offer.aliases), None):
        message = f'the plan does not offer to read "{other.words}" as {other.name}, so nothing was approved'
        raise conflict("not-offered", message)
    return (*([offer.example] if offer.example and approval.example else ()), *dict.fromkeys(approval.aliases))


def listing(store: Store, limit: int, offset: int) -> Lessons:
    known = [*reversed(knowledge.lessons(store.ledger).items())]
    shown = (ShownLesson(id=name, taught=one.taught, origin=one.origin) for name, one in known[offset : offset + limit])
    return Lessons(total=len(known), lessons=tuple(shown))
