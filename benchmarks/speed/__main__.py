"""Every speed target, side by side in one run: `make speed`. It prints a table and draws a chart."""

from pathlib import Path

import click

from benchmarks.features import small_file_seconds
from benchmarks.linking import milliseconds_an_intent
from benchmarks.service.queues import beside_a_bare_chain
from benchmarks.speed import chart, ours, same_model, servers, usual

COMPILED = "vLLM, bfloat16, compiled"


def row(measure: str, measured: str, target: str, holds: bool) -> None:
    click.echo(f"| {measure} | {measured} | {target} | {'yes' if holds else 'NO'} |")


@click.command()
@click.option("--chart", "picture", type=click.Path(path_type=Path), default="build/speed.png", show_default=True)
@click.option("--sample", default=128, show_default=True, help="Intents for the slowest rivals.")
def main(picture: Path, sample: int) -> None:
    served, floor = ours.in_process_and_served(), ours.floor()
    own = served.in_process
    same = {"vLLM, float32": same_model.on_vllm(), COMPILED: same_model.on_vllm(*servers.QUICKEST)}
    same_rates = {name: run.rate for name, run in same.items()} | {"llama.cpp, 8 bits": same_model.on_llamacpp(sample)}
    larger = {COMPILED: usual.on_vllm(sample), "llama.cpp, 8 bits": usual.on_llamacpp(max(sample // 10, 1))}

    click.echo("| Measure | Measured | Target | Holds |\n| --- | --- | --- | --- |")
    rival = max(larger.values(), key=lambda run: run.rate)
    mine, theirs = own.score(sample), larger[COMPILED].score()
    better = mine.translated > theirs.translated and mine.wrongly_accepted <= theirs.wrongly_accepted
    ratio = own.rate / rival.rate
    measured = f"{ratio:.1f} times ({own.rate:.1f} and {rival.rate:.2f} a second)"
    row("Beside the usual approach", measured, "30 times, and more accurate", ratio >= 30 and better)
    ratio = own.rate / (best := max(same_rates.values()))
    row("Beside our model on the faster engine", f"{ratio:.1f} times ({best:.1f} a second)", "2 times", ratio >= 2)
    ratio = served.rate / own.rate
    row("The service beside the runner", f"{ratio:.0%} ({served.rate:.1f} a second)", "85%", ratio >= 0.85)
    instant, bare = beside_a_bare_chain()
    measured = f"{instant / bare:.2f} times ({instant:.0f} and {bare:.0f} a second)"
    row("With an instant engine, beside a bare Celery chain", measured, "a third", instant >= bare / 3)
    measured = f"{served.idle:.0f} ms, {served.queues:.0f} ms of it in queues"
    row("One intent on an idle service", measured, "300 ms, 30 ms", served.idle < 300 and served.queues < 30)
    seconds, memory = ours.cold()
    row("A cold `eni translate`", f"{seconds:.1f} s, {memory:.2f} GB", "4 s, 1.2 GB", seconds < 4 and memory < 1.2)
    small = small_file_seconds().values()
    measured = ", ".join(f"{seconds:.2f} s" for seconds in small)
    row("`eni check`, `decide`, `compile` on a small file", measured, "0.5 s", max(small) < 0.5)
    few, many = milliseconds_an_intent()
    measured = f"{many / few:.1f} times ({many:.1f} and {few:.1f} ms)"
    row("Grounding with 50,000 entries beside 500", measured, "3 times at most", many <= 3 * few)

    click.echo(f"\nOurs: {own.score()}\nOurs, on the usual approach's sample: {mine}")
    for model, runs in (("Our model", same), ("The usual approach", larger)):
        for name, run in runs.items():
            click.echo(f"{model} on {name}: {run.score()}")
    click.echo(
        f"The floor: {floor.tokens:.1f} tokens an intent, {floor.operations / 1e6:.0f} million operations a token and "
        f"{floor.peak / 1e9:.0f} billion a second allow {floor.rate:.0f} intents a second. "
        f"We reach {own.rate / floor.rate:.0%}."
    )
    bars = [
        ("The arithmetic alone", floor.rate, chart.FLOOR),
        ("eni, in process", own.rate, chart.OURS),
        ("eni, through Redis and four workers", served.rate, chart.OURS),
        *((f"Our model on {name}", rate, chart.OTHERS) for name, rate in same_rates.items()),
        *((f"1.7B few-shot on {name}", run.rate, chart.OTHERS) for name, run in larger.items()),
    ]
    picture.parent.mkdir(parents=True, exist_ok=True)
    chart.draw(bars, picture)


if __name__ == "__main__":
    main()
