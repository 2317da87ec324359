"""Our own ways in: the runner, the service and a cold command. And the least that the arithmetic could take."""

import json
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession, SessionOptions
from safetensors import safe_open

from benchmarks.service.queues import idle_milliseconds
from benchmarks.service.rig import ENI, Rig, rig
from benchmarks.speed import work
from pipeline.inference.converted import base_folder
from pipeline.inference.engine import load_engine
from pipeline.inference.int8_runtime import Int8Runtime

ROUNDS = 5


class Served(NamedTuple):
    in_process: work.Run
    rate: float
    idle: float
    queues: float
    """Milliseconds, both."""


def in_process_and_served() -> Served:
    """They take turns, so that a slow spell of the machine falls on both. Each has its median."""
    steps, texts = work.blocks().load_all(), [case.text for case in work.cases()]
    with rig(engine="embedded", inventory=work.INVENTORY) as service:
        service.start_service("http://127.0.0.1")
        _serve(service, "warm", work.WARM_UP)
        rounds = [(work.run(steps), _serve(service, str(number), texts)) for number in range(ROUNDS)]
        idle = [idle_milliseconds(service, {"id": f"idle-{n}", "text": text}) for n, text in enumerate(texts[:50])]
        if any(event["data"]["status"] == "failed" for event in service.finished_events()):
            raise RuntimeError("the service failed on some intents")
    runs, rates = zip(*rounds, strict=True)
    middle = sorted(runs, key=lambda run: run.rate)[ROUNDS // 2]
    return Served(middle, statistics.median(rates), *map(statistics.median, zip(*idle, strict=True)))


def _serve(service: Rig, name: str, texts: list[str]) -> float:
    before, started = service.count("finished"), time.perf_counter()
    service.send({"id": f"{name}-{number}", "text": text} for number, text in enumerate(texts))
    service.finish(before + len(texts), 600)
    return len(texts) / (time.perf_counter() - started)


def cold() -> tuple[float, float]:
    """The most seconds and gigabytes of `eni translate` on five intents, one of which needs the search by meaning."""
    seconds, memory = [], []
    for text in [work.WARM_UP[0], *(case.text for case in work.cases()[:4])]:
        # GNU time, because a child's peak memory counts its parent's until it has started.
        command = ["/usr/bin/time", "-f", "%e %M", *ENI, "translate", "--json", "--inventory", work.INVENTORY, text]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if json.loads(ended.stdout)["status"] == "failed":
            raise RuntimeError(ended.stdout)
        used = ended.stderr.split()
        seconds.append(float(used[-2]))
        memory.append(int(used[-1]) * 1024 / 1e9)
    return max(seconds), max(memory)


class Floor(NamedTuple):
    tokens: float
    """Of an intent's prompts and answers, those that the model has to read."""
    operations: float
    """For one token."""
    peak: float
    """8-bit operations a second."""

    @property
    def rate(self) -> float:
        return self.peak / self.operations / self.tokens


def floor() -> Floor:
    settings = work.blocks().settings
    base, requests = base_folder(settings), [r for _, requests in work.requests().values() for r in requests]
    with patch.object(Int8Runtime, "_run", autospec=True, side_effect=Int8Runtime._run) as run:
        load_engine(settings).generate(requests)
    tokens = sum(len(piece) for call in run.call_args_list for piece in call.args[1])
    with safe_open(base / "model.safetensors", "np") as weights:
        shapes = [weights.get_slice(name).get_shape() for name in weights.keys() if "_proj" in name]  # noqa: SIM118
    return Floor(tokens / len(work.cases()), 2 * sum(rows * columns for rows, columns in shapes), _peak())


def _peak(size: int = 1024, times: int = 200) -> float:
    """Of large products, on every core at once."""
    ends = [helper.make_tensor_value_info(*end, None) for end in (("a", TensorProto.UINT8), ("c", TensorProto.INT32))]
    weights = numpy_helper.from_array(np.ones((size, size), np.int8), "b")
    graph = helper.make_graph([helper.make_node("MatMulInteger", "ab", "c")], "peak", ends[:1], ends[1:], [weights])
    options = SessionOptions()
    options.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    session, given = InferenceSession(model.SerializeToString(), options), {"a": np.ones((size, size), np.uint8)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = time.perf_counter()
        list(pool.map(lambda _: session.run(None, given) and None, range(times)))
        return 2 * size**3 * times / (time.perf_counter() - started)
