"""Whether a model's win rates come true. docs/pretrained.md has the figures.

python benchmarks/calibration.py GAMES.sgf [--player pretrained,sims=0]    # games between equals, played to the end
"""

from pathlib import Path

import numpy as np
import typer
from komi import distinct_games

from tibgo_jax.arena.statistics import interval
from tibgo_jax.game import referee
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.specs import parse_searcher

MOVES = (4, 10, 20, 40)


def compared(win_rates: np.ndarray, leads: np.ndarray) -> str:
    scores = (1 + np.sign(leads)) / 2
    low, high = interval(scores[:, None].tolist())
    return f"is given {win_rates.mean():.1%}, and scores {scores.mean():.1%} ({low:.1%} to {high:.1%})"


def main(games: Path, player: str = "pretrained,sims=0") -> None:
    records = distinct_games(games)
    analyst = Analyst(parse_searcher(player), records[0].rules)
    histories = [list(record.states()) for record in records]
    for move in MOVES:
        reached = [states for states in histories if len(states) > move + 1]
        expected = np.array([each.win_rate for each in analyst.look_at_all([states[move] for states in reached])])
        leads = np.array([referee.score(records[0].rules, states[-1]).total for states in reached])
        favourite = compared(np.maximum(expected, 1 - expected), leads * (expected - 0.5))
        print(
            f"after move {move} of {len(reached)} games: Black {compared(expected, leads)}; its favourite {favourite}"
        )


if __name__ == "__main__":
    typer.run(main)
