"""Draws the rates side by side."""

from pathlib import Path

from matplotlib.figure import Figure

OURS, OTHERS, FLOOR = "#1f6fb2", "#9aa3ab", "#e3e6e9"


def draw(bars: list[tuple[str, float, str]], path: Path) -> None:
    labels, rates, colours = zip(*sorted(bars, key=lambda bar: bar[1]), strict=True)
    figure = Figure(figsize=(8, 0.8 + 0.36 * len(bars)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(labels, rates, color=colours), [f"{rate:.3g}" for rate in rates], padding=3)
    axes.set_xlabel("intents a second")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.08)
    figure.savefig(path, dpi=110)
