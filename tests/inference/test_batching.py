import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pipeline.inference.batching import Batcher


def test_calls_that_arrive_during_a_batch_become_the_next_one():
    batches, started, release = [], Event(), Event()

    def double(items):
        batches.append(sorted(items))
        started.set()
        release.wait()
        return [2 * item for item in items]

    batcher = Batcher(double)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(batcher, [1])]
        started.wait()
        calls += [pool.submit(batcher, items) for items in ([2, 3], [], [4])]
        while batcher._waiting.qsize() < 3:
            time.sleep(0.01)
        release.set()
    assert [call.result() for call in calls] == [[2], [4, 6], [], [8]]
    assert batches == [[1], [2, 3, 4]]


def test_a_batch_that_raises_does_not_stop_the_next():
    batcher = Batcher(lambda items: [1 / item for item in items])
    with pytest.raises(ZeroDivisionError):
        batcher([0])
    assert batcher([4]) == [0.25]
