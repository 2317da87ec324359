"""The ways in which the store says no to a request that is well formed."""

from schemas.diagnostic import Diagnostic, InputError


class StoreError(InputError):
    def __init__(self, status: int, code: str, message: str, *details: Diagnostic, hint: str | None = None) -> None:
        super().__init__(Diagnostic(code=code, message=message, hint=hint), *details)
        self.status = status


def missing(what: str) -> StoreError:
    return StoreError(404, "not-found", f"there is no {what}")


def forbidden(message: str) -> StoreError:
    return StoreError(403, "forbidden", message)


def conflict(code: str, message: str, *details: Diagnostic, hint: str | None = None) -> StoreError:
    return StoreError(409, code, message, *details, hint=hint)
