"""How long the console's routes and pages take, on a store and a queue of a usual size and of ten times that.

    python -m benchmarks.console [--no-browser] [SCALE...]

At scale 1 there are 1,000 rules, 100 versions, 100 proposals, 100 lessons and 1,000 translations. Half of the
translations have been dealt with, and those are the newest. They are copies of a few that went through real workers.
"""

import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from random import Random
from statistics import median
from typing import Any

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.analysis import GUARDS, company
from benchmarks.service.rig import Rig, intent, rig
from benchmarks.store import approvable_rules, timed
from schemas.knowledge import Lesson
from schemas.messages import Example
from schemas.submissions import Submission
from workers.keys import translation_name
from workers.ledger.knowledge import teach
from workers.store.versions import Step
from workers.store_client import StoreClient

ROUTES = (
    "state",
    "store",
    "drift",
    "queue",
    "queue?order=teaching",
    "intents",
    "proposals",
    "rules?limit=100",
    "rules?limit=100&search=server-12",
    "history",
    "history/1",
    "lessons",
    "active",
    "active/code?target=json",
    "active/code?target=python",
)
PAGES = {"queue": "section.card", "active": "pre.code >> nth=1", "history": "section.card", "lessons": "td"}
REPEATS = 5


def fill(deployment: Rig, client: StoreClient, scale: int) -> None:
    _translations(deployment, client, 1_000 * scale)
    rules = approvable_rules(Random(scale), 1_000 * scale)
    review = client.propose(policies={"all.eni": rules}, guards=GUARDS, inventory=company().model_dump_json())
    for _ in range(2):
        assert review.preview
        client.approve(review.proposal.number, review.preview.plan_id)
        review = client.propose(policy=f"policy p priority 999 {{ allow tcp/{review.proposal.number} from server-1 }}")
    _versions(deployment, 100 * scale)
    for number in range(100 * scale):
        client.propose(policy=f"deny tcp/{1024 + number} from server-1 to server-2")
        teach(deployment.ledger, Lesson(taught=Example(text=intent(number), policy="deny ssh")))


def _translations(deployment: Rig, client: StoreClient, count: int) -> None:
    redis, keys = deployment.ledger.redis, deployment.ledger.keys
    texts = [intent(1), *(intent(1).replace("passengers", party) for party in ("bosuns", "quillmen", "stokers"))]
    [*client.translate(Submission(id=str(number), text=text) for number, text in enumerate(texts))]
    records: list[Any] = [redis.hgetall(keys.translation + translation_name("local", str(n), 1)) for n in range(4)]
    start = time.time_ns() // 1000 - count
    with redis.pipeline(transaction=False) as pipeline:
        for number in range(count):
            record, name = records[max(number % 12 - 8, 0)], translation_name("local", f"copy-{number}", 1)
            pipeline.hset(keys.translation + name, mapping=record | ({"proposal": 1} if number > count / 2 else {}))
            for key in (keys.finished, keys.status + record[b"status"].decode()):
                pipeline.zadd(key, {name: start + number})
            pipeline.lpush(keys.signs, "a")
        pipeline.ltrim(keys.signs, 0, 2_199)
        pipeline.execute()


def _versions(deployment: Rig, count: int) -> None:
    """Copies of the last, which take its rule out and put it back."""
    redis, keys = deployment.ledger.redis, deployment.ledger.keys
    last: Any = redis.lindex(keys.steps, -1)
    entry: Any = redis.lindex(keys.history, -1)
    step = Step.model_validate_json(last)
    for number in range(3, count + 1):
        step = step.model_copy(update={"id": str(number), "added": step.removed, "removed": step.added})
        redis.rpush(keys.steps, step.model_dump_json())
        redis.rpush(keys.history, entry.replace(b'"version":2', b'"version":%d' % number))
    redis.hset(keys.store, mapping={"version": count, "id": step.id})


def report(name: str, work: Callable[[], object]) -> None:
    first, *later = (timed(work)[1] * 1000 for _ in range(1 + REPEATS))
    print(f"  {name:44} first {first:6.0f} ms, then {median(later):7.1f} ms", flush=True)


def time_pages(url: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()

        def load(view: str) -> None:
            page.goto("about:blank")
            page.goto(f"{url}/#/{view}")
            page.locator(f"main >> {PAGES[view]}").first.wait_for()

        for view in PAGES:
            report(f"the page {view}, to its content", partial(load, view))


def measure(scale: int, in_browser: bool) -> None:
    with rig(fsync="no") as deployment, StoreClient(deployment.url) as client, httpx.Client(timeout=300) as http:
        deployment.start_service(deployment.start_engine("engine", 0))
        fill(deployment, client, scale)
        print(f"scale {scale}: {client.overview().rules:,} rules")
        for route in ROUTES:
            report(route, partial(lambda path: http.get(f"{deployment.url}/v1/{path}").raise_for_status(), route))
        if in_browser:
            time_pages(deployment.url)


if __name__ == "__main__":
    for size in [int(word) for word in sys.argv[1:] if word.isdigit()] or (1, 10):
        measure(size, "--no-browser" not in sys.argv)
