"""Throughput with 1 inference worker and with 4, at default settings: `python -m benchmarks.service.scaling`.

There is a simulated engine for each worker. Time runs from the first intent published to the last event.
"""

import time

import click

from benchmarks.service.rig import rig


def throughput(workers: int, shared: bool, intents: int, capacity: float) -> float:
    with rig() as service:
        urls = [service.start_engine(f"engine{number}", capacity) for number in range(workers)]
        service.start_service(*([",".join(urls)] * workers if shared else urls))
        started = time.time()
        service.publish(range(intents))
        service.finish(intents, 60 + 2 * intents / capacity)
        return intents / (max(event["at"] for event in service.finished_events()) - started)


@click.command()
@click.option("--intents", default=1200, show_default=True)
@click.option("--capacity", default=10.0, show_default=True, help="Requests a second, for each engine.")
def main(intents: int, capacity: float) -> None:
    one = throughput(1, False, intents, capacity)
    click.echo(f"1 worker                          {one:5.1f} a second")
    for shared, label in ((False, "each on its own engine"), (True, "each on all four")):
        four = throughput(4, shared, intents, capacity)
        click.echo(f"4 workers, {label:22} {four:5.1f} a second, {four / one:.2f} times")


if __name__ == "__main__":
    main()
