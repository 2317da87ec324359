"""Reads a request for a change, which may have come in pieces because it is larger than one body may be."""

from hashlib import sha256
from typing import Any

from pydantic import ValidationError

from pipeline.language.inventory import parse_inventory
from schemas.diagnostic import Diagnostic, InputError
from schemas.inventory import Inventory
from schemas.store import Change, ChangeRequest
from workers.gateway.access import Caller, Role
from workers.ledger.admission import problems
from workers.store.refusals import forbidden, missing
from workers.store.rules import read, write
from workers.store.store import Store

UPLOAD_SECONDS = 600


def upload(store: Store, text: str) -> str:
    piece = sha256(text.encode()).hexdigest()
    store.redis.set(store.keys.upload + piece, text, ex=UPLOAD_SECONDS)
    return piece


def whole(store: Store, request: ChangeRequest) -> ChangeRequest:
    if request.pieces is None:
        return request
    texts: Any = store.redis.mget([store.keys.upload + piece for piece in request.pieces])
    if None in texts:
        raise missing(f"such upload; one is kept for {UPLOAD_SECONDS // 60} minutes")
    try:
        request = ChangeRequest.model_validate_json(b"".join(texts))
    except ValidationError as error:
        raise InputError(*(Diagnostic(code="invalid", message=one) for one in problems(error.errors()))) from None
    if request.pieces is not None:
        raise InputError(Diagnostic(code="invalid", message="pieces can't name other pieces"))
    return request


def change_of(store: Store, caller: Caller, request: ChangeRequest, service_inventory: Inventory) -> Change:
    """The guards of an export are left out if they are those in force, so that anybody can import it again."""
    guards = None if request.guards is None else write(read(request.guards, "guards"))
    inventory = service_inventory if request.service_inventory else None
    if request.inventory is not None:
        is_json = request.inventory.lstrip("\ufeff \t\r\n").startswith("{")
        inventory = parse_inventory(request.inventory, "inventory.json" if is_json else "inventory.yaml")
    if guards == store.in_force().guards and (request.policies, inventory) != (None, None):
        guards = None
    if guards is not None and not caller.may(Role.ADMIN):
        raise forbidden(f"changing the guards needs the role admin, and the key's is {caller.role}")
    return Change(policy=request.policy, policies=request.policies, guards=guards, inventory=inventory)
