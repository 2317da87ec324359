"""Nearest vectors in a large set, in memory. Qdrant's local mode scans them all, which a server doesn't."""

import math

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_ROUNDS = 4
_SAMPLED_PER_CELL = 40
_SEARCHED = 12
"""Cells, the nearest first."""
_EXACT_FROM = 0.8
"""A match this close may become a link, so its rivals are sought everywhere."""


class Cells:
    """The vectors grouped around centres, by k-means."""

    def __init__(self, vectors: Vectors) -> None:
        count = math.isqrt(len(vectors))
        sample = np.random.default_rng(0).permutation(len(vectors))[: count * _SAMPLED_PER_CELL]
        centres = vectors[sample[:count]]
        for _ in range(_ROUNDS):
            membership = np.eye(count, dtype=np.float32)[(vectors[sample] @ centres.T).argmax(axis=1)]
            sums = centres + membership.T @ vectors[sample]
            centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        cell = (vectors @ centres.T).argmax(axis=1)
        self._centres, self._ids = centres, cell.argsort(kind="stable")
        self._vectors = vectors[self._ids]
        self._starts = np.searchsorted(cell[self._ids], range(count + 1))

    def nearest(self, query: Vectors, limit: int) -> list[tuple[int, float]]:
        """Each one's row and similarity, the nearest first."""
        cells = np.einsum("ij,j", self._centres, query).argsort()[-_SEARCHED:]
        found = self._among([slice(self._starts[cell], self._starts[cell + 1]) for cell in cells], query, limit)
        return found if found and found[0][1] < _EXACT_FROM else self._among([slice(None)], query, limit)

    def _among(self, rows: list[slice], query: Vectors, limit: int) -> list[tuple[int, float]]:
        # For so little work, einsum is quicker than waking the threads of a matrix product.
        scores = np.concatenate([np.einsum("ij,j", self._vectors[some], query) for some in rows])
        ids = np.concatenate([self._ids[some] for some in rows])
        best = np.argpartition(scores, -limit)[-limit:] if len(scores) > limit else range(len(scores))
        return sorted(((int(ids[i]), float(scores[i])) for i in best), key=lambda found: (-found[1], found[0]))
