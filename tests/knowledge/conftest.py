import pytest

from pipeline.knowledge.library import Library
from pipeline.knowledge.passages import passages
from pipeline.retrieval.retriever import Retriever
from schemas.knowledge import Knowledge
from schemas.messages import Intent


@pytest.fixture(scope="session")
def retriever(museum):
    return Retriever(museum)


@pytest.fixture
def read(retriever):
    """Grounds an intent with one document, and with no search."""

    def with_document(document, text, **answers):
        knowledge = Knowledge(passages=tuple(passages("terms.md", document)))
        return Library(retriever, knowledge).read(Intent(id="1", text=text, answers=answers))

    return with_document
