"""Who is calling, and what they may do. A route asks for a `Submitter`, an `Approver` or an `Admin`."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from schemas.diagnostic import Diagnostic, InputError
from schemas.submissions import owns

MIN_KEY_CHARACTERS = 16
_CHANNELS = ("local", "stream", "amqp")
_SELF = "+self"


class Role(StrEnum):
    """Each may do all that those before it may."""

    SUBMIT = "submit"
    APPROVE = "approve"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    authenticated: bool = True
    """False where no keys are in use, so that callers can't be told apart."""
    approves_own: bool = False
    """Whether it may approve what it submitted, which a key's role says by ending in `+self`."""

    def may(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def sees(self, source: str) -> bool:
        return self.may(Role.APPROVE) or owns(self.name, source)


LOCAL = Caller("local", Role.ADMIN, authenticated=False, approves_own=True)
"""Whoever calls a gateway that has no keys, and so listens only on loopback."""

Keyring = dict[bytes, Caller]
"""By the digest of the key, so that the time a look-up takes says nothing about any key."""


def read_keyring(setting: str | None) -> Keyring:
    keyring: Keyring = {}
    for number, entry in enumerate(re.split(r"[,\s]+", setting.strip(", \t\r\n")) if setting else (), 1):
        name, role, key = [*entry.split(":", 2), "", ""][:3]
        role, approves_own = role.removesuffix(_SELF), role.endswith(_SELF)
        if not re.fullmatch(r"[A-Za-z0-9_.@-]{1,64}", name) or role not in set(Role):
            raise _bad_key(number, f"it is not NAME:ROLE:KEY, with a role of {', '.join(Role)}")
        if approves_own and role == Role.SUBMIT:
            raise _bad_key(number, f"{_SELF} goes with a role that can approve")
        if name in _CHANNELS:
            raise _bad_key(number, f"the name {name} is taken by a channel")
        if not re.fullmatch(rf"[!-~]{{{MIN_KEY_CHARACTERS},}}", key):
            raise _bad_key(number, f"a key is at least {MIN_KEY_CHARACTERS} ASCII characters")
        if _digest(key) in keyring:
            raise _bad_key(number, "an earlier entry has the same key")
        keyring[_digest(key)] = Caller(name, Role(role), approves_own=approves_own)
    return keyring


def _digest(key: str) -> bytes:
    return sha256(key.encode()).digest()


def _bad_key(number: int, problem: str) -> InputError:
    hint = "`openssl rand -hex 24` makes a good key."
    return InputError(Diagnostic(code="bad-setting", message=f"ENI_API_KEYS, entry {number}: {problem}", hint=hint))


_bearer = HTTPBearer(auto_error=False, description="A key from ENI_API_KEYS. With none set, none is needed.")


def _with_role(role: Role) -> Callable[..., Awaitable[Caller]]:
    async def caller(
        request: Request, shown: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Caller:
        keyring: Keyring = request.app.state.keyring
        if not keyring:
            return LOCAL
        known = keyring.get(_digest(shown.credentials)) if shown else None
        if known is None:
            raise HTTPException(401, "give an API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"})
        if not known.may(role):
            raise HTTPException(403, f"this needs the role {role}, and the key's is {known.role}")
        return known

    return caller


Submitter = Annotated[Caller, Depends(_with_role(Role.SUBMIT))]
Approver = Annotated[Caller, Depends(_with_role(Role.APPROVE))]
Admin = Annotated[Caller, Depends(_with_role(Role.ADMIN))]
