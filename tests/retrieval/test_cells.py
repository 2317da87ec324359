import numpy as np

from pipeline.retrieval import meaning
from pipeline.retrieval.cells import Cells
from pipeline.retrieval.retriever import Retriever
from schemas.messages import Intent


def test_a_close_match_has_the_rivals_that_a_full_scan_gives():
    vectors = np.random.default_rng(1).normal(size=(2_000, 16)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cells = Cells(vectors)
    for query in vectors[:20]:
        assert [row for row, _ in cells.nearest(query, 12)] == list(np.argsort(-vectors @ query)[:12])


def test_cells_link_and_offer_what_qdrant_does(museum, ground, monkeypatch):
    texts = ("Block SSH from the doctors", "Block SSH from the surgeons")
    expected = [ground(text) for text in texts]
    monkeypatch.setattr(meaning, "_SCANNED_UP_TO", 0)
    retriever = Retriever(museum)
    assert [retriever.ground(Intent(**dict(grounded.intent))) for grounded in expected] == expected
    assert expected[0].mentions[-1].value == "physicians"
