"""Routes for what approved corrections have taught. Lessons hold the words of everybody's intents."""

from typing import Annotated

from fastapi import APIRouter, Query

from schemas.knowledge import MAX_LESSONS
from schemas.store import MAX_NUMBER, LessonName, Lessons
from workers.gateway.access import Approver
from workers.gateway.context import Service
from workers.gateway.problems import documented
from workers.ledger import knowledge
from workers.store.lessons import listing
from workers.store.refusals import missing

router = APIRouter(prefix="/v1", tags=["lessons"])


@router.get("/lessons")
def list_lessons(
    _: Approver,
    service: Service,
    limit: Annotated[int, Query(ge=1, le=MAX_LESSONS)] = 200,
    offset: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
) -> Lessons:
    """Examples and aliases, newest first."""
    return listing(service.store, limit, offset)


@router.post("/lessons/forgotten", responses=documented(400, 404, 413, 415))
def forget_lesson(lesson: LessonName, _: Approver, service: Service) -> LessonName:
    """Forget a lesson, from the next intent on. No rule in force changes."""
    if not knowledge.forget(service.ledger, lesson.id):
        raise missing(f"lesson {lesson.id}")
    return lesson
