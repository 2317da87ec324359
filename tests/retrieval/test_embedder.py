from random import Random

import numpy as np

from pipeline.retrieval.embedder import load_embedder
from pipeline.settings import Settings


def test_each_text_gets_its_own_vector_whatever_it_is_embedded_with():
    embedder, random = load_embedder(Settings().embedder), Random(1)
    words = "east wing printers guest lobby cameras of the old depot".split()
    texts = [" ".join(random.choices(words, k=random.randrange(40))) for _ in range(150)]
    alone = np.concatenate([embedder.embed([text]) for text in texts])
    assert np.allclose(embedder.embed(texts), alone, atol=1e-4)
