"""Finds entries by meaning: their names, aliases and descriptions as vectors in Qdrant."""

import hashlib
import warnings
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

from pipeline.language.names import Names
from pipeline.retrieval.cells import Cells, Vectors
from pipeline.retrieval.embedder import Embedder
from pipeline.retrieval.index import Entry, labels
from pipeline.retrieval.vectors import cached_vectors
from pipeline.retrieval.words import name_words
from pipeline.settings import Settings

_NEIGHBOURS = 12
_SCANNED_UP_TO = 4_000
"""Points. With no server, more than these are searched by cells."""


class Neighbour(NamedTuple):
    entry: Entry
    similarity: float
    described: bool
    """Whether it was the entry's description that matched. That is free text, so it only ever prompts a question."""


class MeaningIndex:
    def __init__(self, names: Names, embedder: Embedder, settings: Settings) -> None:
        self._embedder = embedder
        # Meaning can't tell row 4 from row 5, so labels that differ only in numbers share a point.
        points: dict[tuple[str, bool], list[Entry]] = {}
        for entry, spellings, description in labels(names):
            for text in (*spellings, *filter(None, [description])):
                phrase = " ".join(word for word in name_words(text) if not word.isdigit())
                points.setdefault((phrase, text is description), []).append(entry)
        self._points = list(points.items())
        phrases = [phrase for phrase, _ in points]
        self._space: Cells | _Collection
        if settings.qdrant_url or len(phrases) <= _SCANNED_UP_TO:
            self._space = _Collection(phrases, embedder, settings)
        else:
            self._space = Cells(cached_vectors(embedder, phrases, settings.cache_dir))

    def neighbours(self, phrases: Sequence[str]) -> list[list[Neighbour]]:
        """For each phrase, the nearest entries, each once and the nearest first."""
        found = []
        for vector in self._embedder.embed(phrases):
            nearest: dict[Entry, Neighbour] = {}
            for point, similarity in self._space.nearest(vector, _NEIGHBOURS):
                (_, described), entries = self._points[point]
                for entry in entries[:_NEIGHBOURS]:
                    nearest.setdefault(entry, Neighbour(entry, similarity, described))
            found.append(list(nearest.values()))
        return found


class _Collection:
    def __init__(self, phrases: list[str], embedder: Embedder, settings: Settings) -> None:
        # It is slow to import.
        from qdrant_client import QdrantClient, models

        self._name = "eni-names-" + hashlib.sha256("\n".join([embedder.name, *phrases]).encode()).hexdigest()[:24]
        self._client = QdrantClient(location=settings.qdrant_url or ":memory:")
        self._lock = Lock()
        exists = self._client.collection_exists(self._name)
        if exists and self._client.count(self._name).count == len(phrases):
            return
        vectors = cached_vectors(embedder, phrases, settings.cache_dir)
        if not exists:
            shape = models.VectorParams(size=vectors.shape[1], distance=models.Distance.DOT)
            self._client.create_collection(self._name, vectors_config=shape)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._client.upload_collection(self._name, vectors, ids=range(len(phrases)), wait=True)

    def nearest(self, query: Vectors, limit: int) -> list[tuple[int, float]]:
        # Qdrant's local mode has no locks of its own.
        with self._lock:
            points = self._client.query_points(self._name, query.tolist(), limit=limit).points
        return [(int(point.id), point.score) for point in points]
