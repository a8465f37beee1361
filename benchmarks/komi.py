"""Which komi would have balanced some games between equals. docs/pretrained.md has the figures.

python benchmarks/komi.py GAMES.sgf    # from `tibgo eval PLAYER PLAYER --sgf`
"""

from pathlib import Path

import numpy as np
import typer

from tibgo_jax import read_sgf
from tibgo_jax.arena.statistics import interval
from tibgo_jax.game import referee
from tibgo_jax.records.record import Record


def distinct_games(games: Path) -> list[Record]:
    """A player against itself may play a pair's opening the same way twice, and that is one game."""
    return list({record.events: record for record in read_sgf(games)}.values())


def main(games: Path, lowest: int = -12, highest: int = 2) -> None:
    """Counts the same final boards at each komi. The players knew only the one that they played under."""
    records = distinct_games(games)
    leads = np.array([referee.score(each.rules, each.state()).total + each.rules.komi for each in records])
    print(f"{len(leads)} distinct games; Black's median lead before komi is {np.median(leads):+g}")
    for komi in range(lowest, highest + 1):
        scores = (1 + np.sign(leads - komi)) / 2
        low, high = interval(scores[:, None].tolist())
        print(f"komi {komi:+d}: Black scores {scores.mean():.0%} ({low:.0%} to {high:.0%})")


if __name__ == "__main__":
    typer.run(main)
