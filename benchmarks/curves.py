"""Elo against minutes of training, as a picture. Needs matplotlib. docs/methods.md shows it.

python benchmarks/curves.py RUN... [--out docs/curves.svg]
"""

from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import typer

from tibgo_jax import evaluate, read_metrics


def main(
    runs: Annotated[list[Path], typer.Argument()],
    out: Path = Path("docs/curves.svg"),
    anchor: str = "pretrained,sims=16",
    rungs: int = 7,
    games: int = 64,
    seed: int = 0,
) -> None:
    players = [f"{run},sims=16" for run in runs]
    ladder = evaluate(*players, anchor, ladder=rungs, anchor=anchor, games=games, seed=seed).summary()["ratings"]
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for run in runs:
        minutes = {f"{run}@{row['iteration']},sims=16": row["seconds"] / 60 for row in read_metrics(run)}
        points = [(minutes[each["player"]], each["elo"], each["error"]) for each in ladder if each["player"] in minutes]
        axes.errorbar(*zip(*points, strict=True), marker="o", capsize=3, label=run.name)
    axes.axhline(0, color="grey", linestyle="--", label=anchor)
    axes.set(xlabel="Minutes of self-play and learning", ylabel="Elo at 16 simulations", xlim=(0, None))
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(out, metadata={"Date": None} if out.suffix == ".svg" else None)


if __name__ == "__main__":
    typer.run(main)
