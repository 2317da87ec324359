"""Each process's memory as intents go through, in MB: `python -m benchmarks.service.memory`.

Ours is resident memory, and Redis's is `used_memory`, which grows until retention is reached.
"""

from typing import Any

import click
import psutil

from benchmarks.service.rig import intent, rig
from pipeline.routing import Block
from schemas.submissions import Submission
from workers.client import Client

LOT = 500


@click.command()
@click.option("--intents", default=20_000, show_default=True)
@click.option("--retention", default=5_000, show_default=True, help="ENI_RETENTION_COUNT.")
def main(intents: int, retention: int) -> None:
    names = ["gateway", *Block]
    click.echo("".join(f"{name:>11}" for name in ["intents", *names, "redis"]))
    with rig(retention_count=retention) as service, Client(service.url) as client:
        service.start_service(service.start_engine("engine", 0))
        for done in range(LOT, intents + 1, LOT):
            numbers = range(done - LOT, done)
            service.publish(numbers[::2])
            receipts = client.submit_many([Submission(id=str(n), text=intent(n)) for n in numbers[1::2]])
            client.wait(receipts[-1])
            service.finish(done, 300)
            if done % max(intents // 10, LOT) == 0:
                redis: Any = service.ledger.redis.info("memory")
                sizes = [psutil.Process(service.processes[name].pid).memory_info().rss for name in names]
                click.echo(f"{done:11}" + "".join(f"{size / 1e6:11.1f}" for size in [*sizes, redis["used_memory"]]))


if __name__ == "__main__":
    main()
