"""Keeps each text's vector on disk, so that a change to an inventory or a document embeds only what is new."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.retrieval.embedder import Embedder

_FILE = "by-text-1.sqlite"
_SAVED_AT_ONCE = 4096
_PATIENCE = 120
"""Seconds to wait for another process that is writing."""


def cached_vectors(embedder: Embedder, texts: Sequence[str], cache_dir: Path) -> NDArray[np.float32]:
    """The cache holds digests and vectors, never a text, so sites can share it."""
    folder = cache_dir / "vectors"
    folder.mkdir(parents=True, exist_ok=True)
    digests = {text: sha256(f"{embedder.name}\n{text}".encode()).digest()[:16] for text in texts}
    with closing(sqlite3.connect(folder / _FILE, timeout=_PATIENCE)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        rows = (
            (text, cache.execute("SELECT vector FROM vectors WHERE digest = ?", [digest]).fetchone())
            for text, digest in digests.items()
        )
        known: dict[str, bytes] = {text: row[0] for text, row in rows if row}
        new = [text for text in digests if text not in known]
        for first in range(0, len(new), _SAVED_AT_ONCE):
            batch = new[first : first + _SAVED_AT_ONCE]
            known.update(zip(batch, (vector.tobytes() for vector in embedder.embed(batch)), strict=True))
            with cache:
                cache.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?)", ((digests[t], known[t]) for t in batch)
                )
    return np.frombuffer(b"".join(known[text] for text in texts), np.float32).reshape(len(texts), -1)
