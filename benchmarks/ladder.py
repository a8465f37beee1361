"""The players on one Elo scale, with their time for a move. docs/arena.md has the method.

python benchmarks/ladder.py FOLDER    # plays the matches of ladder.yaml that FOLDER lacks, then times each player
"""

import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import typer

from tibgo_jax import Game, detect_hardware, evaluate
from tibgo_jax.arena import ratings
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.statistics import interval, mean_score
from tibgo_jax.arena.tournament import load_player
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.base.yaml_text import read_yaml
from tibgo_jax.drawing.text import score_with_interval
from tibgo_jax.game.state import stack
from tibgo_jax.players.player import LiveGame
from tibgo_jax.players.specs import parse_player
from tibgo_jax.records.record import Record
from tibgo_jax.tools.runner import Outcome, Runner

PLAN = read_yaml(Path(__file__).with_suffix(".yaml"))
TIMED_EVERY = 8  # moves of one game


def rate(players: Sequence[str], outcomes: Mapping[tuple[str, str], Outcome], anchor: str) -> ratings.Ratings:
    """One Elo scale for matches by (first, second). Its term for moving first is Black's."""
    pairs = [
        [
            ratings.Outcome.of((players.index(first), players.index(second)), is_black, score)
            for is_black, score in zip((True, False), pair, strict=True)
        ]
        for (first, second), outcome in outcomes.items()
        for pair in outcome["distinct"]
        if len(pair) == 2
    ]
    return ratings.fit(pairs, len(players), players.index(anchor))


def seconds_a_move(name: str, record: Record) -> float:
    """One board at a time, as against a person. The first move is not timed: it compiles."""
    player = load_player(parse_player(name), Game(record.rules), board_mesh(1))
    states = list(record.states())
    times = []
    for at in (0, *range(TIMED_EVERY // 2, len(record.moves), TIMED_EVERY)):
        game = LiveGame(0, 1, record.moves[:at])
        arguments = jax.random.key(at), stack([states[at]]), [game]
        began = time.perf_counter()
        player.choose(*arguments)
        times.append(time.perf_counter() - began)
        player.leave(game)
    return statistics.fmean(times[1:])


def main(folder: Path, timed: bool = True) -> None:
    detect_hardware()
    outcomes = {}
    for seed, (first, second, games) in enumerate(PLAN["matches"]):
        outcomes[first, second] = found = Runner(folder).match(first, second, MatchOptions(games=games, seed=seed))
        score = score_with_interval(mean_score(found["pairs"]), list(interval(found["pairs"], found["distinct"])))
        print(f"| `{first}` | `{second}` | {games} | {score} |", flush=True)
    players = list(dict.fromkeys(name for pair in outcomes for name in pair))
    fit = rate(players, outcomes, PLAN["anchor"])
    record = evaluate("pretrained,sims=0", "patterns,sims=0", games=1, quiet=True).matches[0].games[0].record
    for elo, error, name in sorted(zip(fit.elo, fit.errors, players, strict=True), reverse=True):
        speed = f" {1000 * seconds_a_move(name, record):.1f} |" if timed else ""
        print(f"| `{name}` | {elo:.0f} ± {error:.0f} |{speed}", flush=True)


if __name__ == "__main__":
    typer.run(main)
