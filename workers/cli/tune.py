"""`eni tune`: trains an adapter."""

from pathlib import Path

import click


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="runs/adapter", show_default=True)
@click.option("--steps", type=click.IntRange(min=1), default=5000, show_default=True, help="Of about 16 examples each.")
@click.option("--seed", default=0, show_default=True)
@click.option("--learning-rate", type=click.FloatRange(min=0, min_open=True), default=1e-3, show_default=True)
@click.option("--start-from", type=click.Path(exists=True, file_okay=False), help="An adapter to train further.")
@click.option("--fast", is_flag=True, help="Compile the model and use bfloat16. It needs a C++ compiler.")
def tune(out: Path, steps: int, seed: int, learning_rate: float, start_from: str | None, fast: bool) -> None:
    """Train an adapter on generated examples. The same command resumes an interrupted run."""
    from pipeline.settings import load_settings
    from pipeline.tuning.training import Recipe, train

    losses: list[float] = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % 50 == 0 or step == steps:
            click.echo(f"step {step}/{steps}: loss {sum(losses) / len(losses):.4f}", err=True)
            losses.clear()

    train(Recipe(steps, seed, learning_rate, start_from), out, load_settings(), report, fast)
    click.echo(f"The adapter is in {out}. Set ENI_ADAPTER to use it.")
