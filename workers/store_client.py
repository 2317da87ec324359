"""The typed client, with the routes of the policy store."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from schemas import store
from schemas.diagnostic import Diagnostic, InputError
from schemas.knowledge import MAX_LESSONS, Alias
from schemas.submissions import MAX_BODY_BYTES
from workers.client import Client

_PIECE_CHARACTERS = MAX_BODY_BYTES // 4 - 100
"""A character of JSON takes at most four bytes when it is put in a JSON string."""

Body = TypeVar("Body", bound=BaseModel)


class _Caller(BaseModel):
    role: str


class StoreClient(Client):
    answer_seconds = 900
    """An import analyses every rule before it answers."""

    def overview(self) -> store.Overview:
        return self.call(store.Overview, "/v1/store")

    def may_approve(self) -> bool:
        return self.call(_Caller, "/v1/caller").role != "submit"

    def plan(self, **change: Any) -> store.Preview:
        """Takes the fields of a `ChangeRequest`, of any size."""
        return self.call(store.Preview, "/v1/plans", self._request(change))

    def propose(self, **change: Any) -> store.Review:
        """Takes the fields of a `ChangeRequest`, of any size."""
        return self.call(store.Review, "/v1/proposals", self._request(change))

    def review(self, number: int) -> store.Review:
        return self.call(store.Review, f"/v1/proposals/{number}")

    def correct(self, number: int, policy: str) -> store.Review:
        return self.call(store.Review, f"/v1/proposals/{number}/correction", _body(store.Corrected, policy=policy))

    def approve(self, number: int, plan_id: str, aliases: Sequence[Alias] = (), example: bool = True) -> store.Entry:
        """`aliases` are those of the preview's `teaching` that the approver agrees to."""
        body = _body(store.Approval, plan_id=plan_id, aliases=aliases, example=example)
        return self.call(store.Entry, f"/v1/proposals/{number}/approval", body)

    def lessons(self) -> tuple[store.ShownLesson, ...]:
        """Newest first."""
        return self.call(store.Lessons, "/v1/lessons", limit=MAX_LESSONS).lessons

    def forget(self, id: str) -> store.LessonName:
        return self.call(store.LessonName, "/v1/lessons/forgotten", _body(store.LessonName, id=id))

    def reject(self, number: int, reason: str | None = None) -> store.Review:
        return self.call(store.Review, f"/v1/proposals/{number}/rejection", _body(store.Rejection, reason=reason))

    def dismiss(self, id: str, source: str | None = None, reason: str | None = None) -> store.Review:
        body = _body(store.Dismissal, translation={"id": id, "source": source}, reason=reason)
        return self.call(store.Review, "/v1/dismissals", body)

    def plan_rollback(self, to: int) -> store.Preview:
        return self.call(store.Preview, f"/v1/rollbacks/{to}")

    def roll_back(self, to: int | None, base: int, note: str | None = None) -> store.Entry:
        """`base` is the version in force. Without it, a request that is sent again would undo itself."""
        return self.call(store.Entry, "/v1/rollbacks", _body(store.Rollback, to=to, base=base, note=note))

    def export(self, version: int | None = None) -> store.Export:
        return self.call(store.Export, "/v1/active", version=version)

    def code(self, target: str, version: int | None = None, partial: bool = False) -> store.ActiveCode:
        return self.call(store.ActiveCode, "/v1/active/code", target=target, version=version, partial=partial)

    def rules(self, status: str = "active", search: str = "") -> Iterator[store.StoredRule]:
        offset = 0
        while rules := self.call(
            store.Rules, "/v1/rules", status=status, search=search, limit=100_000, offset=offset
        ).rules:
            yield from rules
            offset += len(rules)

    def entry(self, version: int) -> store.Entry:
        return self.call(store.Entry, f"/v1/history/{version}")

    def history(self, before: int | None = None) -> Iterator[store.Entry]:
        """Newest first."""
        while True:
            page = self.call(store.History, "/v1/history", limit=200, before=before)
            yield from page.entries
            if (before := page.next) is None:
                return

    def queue(self, state: str | None = None, order: store.QueueOrder = "newest") -> Iterator[store.QueueItem]:
        before = None
        while True:
            page = self.call(store.Queue, "/v1/queue", state=state, order=order, limit=200, before=before)
            yield from page.items
            if (before := page.next) is None:
                return

    def _request(self, fields: dict[str, Any]) -> store.ChangeRequest:
        request = _body(store.ChangeRequest, **fields)
        text = request.model_dump_json(exclude_none=True)
        if len(text) <= _PIECE_CHARACTERS:
            return request
        starts = range(0, len(text), _PIECE_CHARACTERS)
        if len(starts) > store.MAX_PIECES:
            message = f"the change has more than {store.MAX_PIECES * _PIECE_CHARACTERS:,} characters"
            raise InputError(Diagnostic(code="too-large", message=message))
        uploads = (store.Upload(text=text[start : start + _PIECE_CHARACTERS]) for start in starts)
        return store.ChangeRequest(pieces=tuple(self.call(store.Piece, "/v1/uploads", one).id for one in uploads))


def _body(model: type[Body], **fields: Any) -> Body:
    try:
        body = model.model_validate(fields)
        body.model_dump_json()
    except ValidationError as error:
        messages = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise InputError(*(Diagnostic(code="invalid", message=message) for message in messages)) from None
    except ValueError:
        raise InputError(Diagnostic(code="encoding", message="the text is not UTF-8")) from None
    return body
