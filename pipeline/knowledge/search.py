"""Hybrid search in Qdrant: texts by meaning and by their words, with the two rankings fused."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from threading import Lock
from typing import NamedTuple
from uuid import UUID
from zlib import crc32

import numpy as np
from qdrant_client import QdrantClient, models

from pipeline.retrieval.embedder import Embedder
from pipeline.retrieval.vectors import cached_vectors
from pipeline.retrieval.words import FUNCTION_WORDS, name_words, singular
from pipeline.settings import Settings

_CANDIDATES = 20
_BATCH = 256


class Hit(NamedTuple):
    position: int
    """Among the texts."""
    similarity: float
    """By meaning."""


class Collection:
    """Holds vectors and no text. A point's id comes from its text, so versions share points and none goes stale."""

    def __init__(self, kind: str, embedder: Embedder, settings: Settings) -> None:
        self.embedder, self._settings = embedder, settings
        self._name = f"eni-{kind}-1-{sha256(f'{embedder.name} {settings.redis_prefix}'.encode()).hexdigest()[:16]}"
        self._client = QdrantClient(location=settings.qdrant_url or ":memory:")
        self._present: set[str] = set()
        # Qdrant's local mode has no locks of its own.
        self._lock = Lock()

    def add(self, texts: dict[str, str]) -> None:
        """By id. Only what isn't there yet is embedded."""
        with self._lock, warnings.catch_warnings(action="ignore", category=UserWarning):
            wanted = [point for point in texts if point not in self._present]
            exists = self._client.collection_exists(self._name)
            if wanted and exists:
                self._present.update(str(p.id) for p in self._client.retrieve(self._name, wanted, with_payload=False))
            if not (wanted := [point for point in wanted if point not in self._present]):
                return
            vectors = cached_vectors(self.embedder, [texts[point] for point in wanted], self._settings.cache_dir)
            if not exists:
                dense = {"meaning": models.VectorParams(size=vectors.shape[1], distance=models.Distance.DOT)}
                self._client.create_collection(self._name, dense, {"words": models.SparseVectorParams()})
            for first in range(0, len(wanted), _BATCH):
                ids = wanted[first : first + _BATCH]
                both = {"meaning": vectors[first : first + _BATCH].tolist(), "words": [_sparse(texts[i]) for i in ids]}
                self._client.upsert(self._name, models.Batch.model_construct(ids=[*ids], vectors=both, payloads=None))
            self._present.update(wanted)

    def fused(self, dense: list[float], sparse: models.SparseVector, among: list[str] | None) -> dict[str, float]:
        """Ids, the best first, each with its similarity by meaning."""
        only = models.Filter(must=[models.HasIdCondition(has_id=[*among])]) if among else None
        searches = [
            models.Prefetch(query=dense, using="meaning", limit=_CANDIDATES, filter=only),
            models.Prefetch(query=sparse, using="words", limit=_CANDIDATES, filter=only),
        ]
        fusion = models.FusionQuery(fusion=models.Fusion.RRF)
        with self._lock:
            found = self._client.query_points(
                self._name, fusion, prefetch=searches, limit=2 * _CANDIDATES, with_vectors=["meaning"]
            )
        ranked = sorted(found.points, key=lambda point: (-point.score, str(point.id)))
        return {str(point.id): _similarity(dense, point) for point in ranked}


class HybridIndex:
    """One version's texts."""

    def __init__(self, collection: Collection, texts: Sequence[str]) -> None:
        self._collection = collection
        self._positions = {str(UUID(bytes=sha256(text.encode()).digest()[:16])): i for i, text in enumerate(texts)}
        self._counts = Counter(word for text in texts for word in content_words(text))
        collection.add({point: texts[position] for point, position in self._positions.items()})

    def search(self, text: str) -> list[Hit]:
        # Rarity is worked out here, as Qdrant's own would count the points of other versions.
        weights = {
            word: math.log(1 + len(self._positions) / self._counts[word])
            for word in content_words(text) & self._counts.keys()
        }
        query = self._collection.embedder.embed([text])[0].tolist(), _as_vector(weights)
        found = self._collection.fused(*query, None)
        if not found.keys() <= self._positions.keys():
            # A filter is slow, and is needed only where another version's or another site's points came up.
            found = self._collection.fused(*query, list(self._positions))
        return [Hit(self._positions[point], similarity) for point, similarity in found.items()]


def content_words(text: str) -> set[str]:
    return {singular(word) for word in name_words(text) if word not in FUNCTION_WORDS}


def _sparse(text: str) -> models.SparseVector:
    words = content_words(text)
    return _as_vector({word: len(words) ** -0.5 for word in words})


def _as_vector(weights: dict[str, float]) -> models.SparseVector:
    by_index = dict(sorted((crc32(word.encode()), weight) for word, weight in weights.items()))
    return models.SparseVector(indices=list(by_index), values=list(by_index.values()))


def _similarity(dense: list[float], point: models.ScoredPoint) -> float:
    assert isinstance(point.vector, dict)
    return float(np.dot(dense, np.array(point.vector["meaning"])))
