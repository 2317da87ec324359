"""Finds entries by meaning: their names, aliases and descriptions as vectors in Qdrant."""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from qdrant_client import QdrantClient, models

from pipeline.language.names import Names
from pipeline.retrieval.embedder import Embedder
from pipeline.retrieval.index import Entry, labels
from pipeline.retrieval.words import name_words
from pipeline.settings import Settings

_NEIGHBOURS = 12


class Neighbour(NamedTuple):
    entry: Entry
    similarity: float
    described: bool
    """Whether it was the entry's description that matched. That is free text, so it only ever prompts a question."""


class MeaningIndex:
    def __init__(self, names: Names, embedder: Embedder, settings: Settings) -> None:
        self._embedder = embedder
        self._settings = settings
        self._lock = Lock()
        # Meaning can't tell row 4 from row 5, so labels that differ only in numbers share a point.
        points: dict[tuple[str, bool], list[Entry]] = {}
        for entry, spellings, description in labels(names):
            for text in (*spellings, *filter(None, [description])):
                phrase = " ".join(word for word in name_words(text) if not word.isdigit())
                points.setdefault((phrase, text is description), []).append(entry)
        self._points = list(points.items())
        phrases = [phrase for phrase, _ in points]
        self._collection = "eni-names-" + hashlib.sha256("\n".join([embedder.name, *phrases]).encode()).hexdigest()[:24]
        self._client = QdrantClient(location=settings.qdrant_url or ":memory:")
        self._fill(phrases)

    def _fill(self, phrases: list[str]) -> None:
        exists = self._client.collection_exists(self._collection)
        if exists and self._client.count(self._collection).count == len(phrases):
            return
        vectors = self._vectors(phrases)
        if not exists:
            shape = models.VectorParams(size=vectors.shape[1], distance=models.Distance.DOT)
            self._client.create_collection(self._collection, vectors_config=shape)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._client.upload_collection(self._collection, vectors, ids=range(len(phrases)), wait=True)

    def _vectors(self, phrases: list[str]) -> NDArray[np.float32]:
        path = self._settings.cache_dir / "vectors" / f"{self._collection}.npy"
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=path.parent, delete=False) as staged:
                np.save(staged, self._embedder.embed(phrases))
            Path(staged.name).replace(path)
        vectors: NDArray[np.float32] = np.load(path)
        return vectors

    def neighbours(self, phrases: Sequence[str]) -> list[list[Neighbour]]:
        """For each phrase, the nearest entries, each once and the nearest first."""
        queries = [models.QueryRequest(query=v.tolist(), limit=_NEIGHBOURS) for v in self._embedder.embed(phrases)]
        # Qdrant's local mode has no locks of its own.
        with self._lock:
            responses = self._client.query_batch_points(self._collection, queries)
        found = []
        for response in responses:
            nearest: dict[Entry, Neighbour] = {}
            for point in response.points:
                (_, described), entries = self._points[int(point.id)]
                for entry in entries[:_NEIGHBOURS]:
                    nearest.setdefault(entry, Neighbour(entry, point.score, described))
            found.append(list(nearest.values()))
        return found
