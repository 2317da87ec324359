"""Drains a long backlog, and counts what was done twice: `python -m benchmarks.service.backlog`."""

import time

import click

from benchmarks.service.rig import rig


@click.command()
@click.option("--minutes", default=10.0, show_default=True)
@click.option("--capacity", default=5.0, show_default=True, help="The engine's requests a second.")
def main(minutes: float, capacity: float) -> None:
    intents = int(minutes * 60 * capacity)
    with rig() as service:
        service.start_service(service.start_engine("engine", capacity))
        started = time.time()
        service.publish(range(intents))
        service.finish(intents, 60 + minutes * 120)
        events = list(service.finished_events())
        again = {name: service.count(name) for name in ("resent", "retried", "deferred", "restarted")}
    click.echo(f"{intents} intents, {len(events)} events, in {events[-1]['at'] - started:.0f} s; {again}")
    raise SystemExit(0 if len(events) == intents and not any(again.values()) else 1)


if __name__ == "__main__":
    main()
