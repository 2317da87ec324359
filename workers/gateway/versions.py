"""Routes for what is in force, what has been, and going back."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import AfterValidator
from redis import RedisError

from pipeline.output.targets import TARGETS
from schemas.store import MAX_NUMBER, ActiveCode, Entry, Export, History, Overview, Preview, Rollback, Rules
from workers.gateway.access import Approver, Submitter
from workers.gateway.context import Context, Service
from workers.gateway.problems import documented
from workers.store import forms
from workers.store.activation import roll_back
from workers.store.plans import plan_rollback

router = APIRouter(prefix="/v1", tags=["versions"], responses=documented(404, 409))


def _known_target(target: str) -> str:
    if target not in TARGETS:
        raise HTTPException(422, f"target: use one of {', '.join(TARGETS)}")
    return target


Limit = Annotated[int, Query(ge=1, le=200)]
Before = Annotated[int | None, Query(ge=0, le=MAX_NUMBER)]
Target = Annotated[str, AfterValidator(_known_target), Query(json_schema_extra={"enum": [*TARGETS]})]
Partial = Annotated[bool, Query(description="Leave out, and list, the rules whose verb the target doesn't have.")]
Which = Annotated[int | None, Query(ge=0, le=MAX_NUMBER, description="By default, the version in force.")]
Number = Annotated[int, Path(ge=0, le=MAX_NUMBER)]


@router.get("/store")
def overview(_: Submitter, service: Service) -> Overview:
    """The version in force, its guards, and whether the inventory has changed since."""
    service.admission.refresh_inventory()
    return service.store.overview()


@router.get("/active")
def active(_: Submitter, service: Service, version: Which = None) -> Export:
    """A version's policies, guards and inventory."""
    return forms.export(service.store.version(version))


@router.get("/active/code")
def active_code(
    target: Target, _: Submitter, service: Service, version: Which = None, partial: Partial = False
) -> ActiveCode:
    """A version in a target's form, with the inventory that it pins. A rule that the target can't express is a 422."""
    return forms.code_in(service.store.version(version), target, partial)


@router.get("/rules")
def list_rules(
    _: Submitter,
    service: Service,
    status: Literal["active", "retired"] = "active",
    search: Annotated[str, Query(max_length=200, description="Words that the rule or its policy's name has.")] = "",
    limit: Annotated[int, Query(ge=1, le=100_000)] = 200,
    offset: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
) -> Rules:
    """Rules, newest first, each with the versions that brought it in and retired it."""
    return forms.rules_of(service.store.in_force(), status == "retired", search, limit, offset)


@router.get("/history")
def history(_: Approver, service: Service, limit: Limit = 50, before: Before = None) -> History:
    """Every version, newest first. It is only ever added to."""
    return service.store.history(limit, before)


@router.get("/history/{version}")
def history_entry(version: Number, _: Approver, service: Service) -> Entry:
    """One version, with every rule that it added and removed."""
    return service.store.entry(version)


@router.get("/rollbacks/{version}")
def plan_a_rollback(version: Number, _: Approver, service: Service) -> Preview:
    """What rolling back to a version would do."""
    return plan_rollback(service.store.in_force(), service.store.version(version)).preview


@router.post("/rollbacks", responses=documented(400, 413, 415))
def rollback(request: Rollback, caller: Approver, service: Service) -> Entry:
    """Put an earlier version's rules and inventory in force, as a new version. The guards stay, and must hold."""
    return settled(service, roll_back(service.store, caller, request))


def settled(service: Context, entry: Entry) -> Entry:
    """The version is in force and announced already. The answer waits for its index, so that the next plan doesn't."""
    with suppress(RedisError):
        service.store.prepare()
    return entry
