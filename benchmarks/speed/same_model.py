"""Our tuned model, prompts and grammars, sent straight to another engine. Only the engine's own time counts."""

import time

from benchmarks.speed import servers, work
from pipeline.blocks import Blocks
from pipeline.inference.converted import merged_folder
from pipeline.routing import Block


def on_vllm(*options: str) -> work.Run:
    with servers.vllm(*options) as url:
        settings = work.blocks().settings.model_copy(update={"engine": "vllm", "vllm_url": url})
        return work.run(Blocks(settings).load_all(), timed=Block.INFERENCE)


def on_llamacpp(count: int) -> float:
    """In 8 bits. It isn't asked for probabilities, which would slow it, and without which nothing is accepted."""
    model = merged_folder(work.blocks().settings)
    chosen = [requests for _, requests in work.requests().values()]

    def send(url: str, cases: list) -> None:
        bodies = [
            {"prompt": r.text, "grammar": r.grammar, "max_tokens": r.max_tokens, "temperature": 0}
            for requests in cases
            for r in requests
        ]
        servers.post_all(f"{url}/v1/completions", bodies)

    with servers.llamacpp(model, model.name, slots=16, context=512) as url:
        send(url, chosen[-4:])
        started = time.perf_counter()
        send(url, chosen[:count])
        return count / (time.perf_counter() - started)
