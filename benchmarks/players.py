"""Players on one Elo scale, with their time for a move. docs/classic.md has the figures.

python benchmarks/players.py FOLDER play [--only N]    # the matches of players.yaml that FOLDER lacks
python benchmarks/players.py FOLDER time               # with nothing else running
python benchmarks/players.py FOLDER show
"""

import json
import statistics
import time
import zlib
from pathlib import Path
from typing import Any

import jax
import typer

from tibgo_jax import Game, Rules, evaluate
from tibgo_jax.api import run_lineup
from tibgo_jax.arena import ratings
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.arena.players import LiveGame
from tibgo_jax.arena.results import distinct
from tibgo_jax.arena.specs import parse_player
from tibgo_jax.arena.tournament import load_player
from tibgo_jax.hardware.devices import board_mesh
from tibgo_jax.rules.state import stack
from tibgo_jax.views.text import score_with_interval
from tibgo_jax.yaml_text import read_yaml

PLAN = read_yaml(Path(__file__).with_suffix(".yaml"))
MATCHES = PLAN["matches"]
PLAYERS = list(dict.fromkeys(["random", *(name for match in MATCHES for name in match[:2])]))
RULES = Rules.tibetan(9)
TIMED_EVERY = 8  # moves of one game


def file_of(folder: Path, match: list[Any]) -> Path:
    return folder / f"{zlib.crc32(json.dumps(match).encode()):08x}.json"


def play(folder: Path, only: list[int]) -> None:
    for number, (first, second, games) in enumerate(MATCHES):
        file = file_of(folder, MATCHES[number])
        if not file.exists() and (number in only or not only):
            # All games at once keeps them in step, so that no playout waits for a much longer one.
            batch = None if "gnugo" in first + second else min(games, 200) // 2
            options = MatchOptions(games=games, seed=int(file.stem, 16), batch=batch)
            (match,) = run_lineup(line_up([first, second], rules=RULES), options, quiet=True).matches
            pairs = [[(game.colour, game.score) for game in pair] for pair in distinct(match.pairs)]
            file.write_text(json.dumps(match.summary() | {"pairs": pairs}))
            print(f"{first} against {second}: {match.score:.1%}", flush=True)
            jax.clear_caches()


def seconds_a_move(folder: Path) -> None:
    """One board at a time, as against a person. The first move is not timed: it compiles."""
    record = evaluate("pretrained,sims=0", "patterns,sims=0", games=1, quiet=True).matches[0].games[0].record
    states, seconds = list(record.states()), {}
    for name in PLAYERS:
        player, times = load_player(parse_player(name), Game(RULES), board_mesh(1)), []
        for at in (0, *range(TIMED_EVERY // 2, len(record.moves), TIMED_EVERY)):
            game, board, key = LiveGame(0, 1, record.moves[:at]), stack([states[at]]), jax.random.key(at)
            began = time.perf_counter()
            player.choose(key, board, [game])
            times.append(time.perf_counter() - began)
            player.leave(game)
        seconds[name] = statistics.fmean(times[1:])
    (folder / "seconds.json").write_text(json.dumps(seconds))


def show(folder: Path) -> None:
    pairs = []
    for match in MATCHES:
        found, sides = json.loads(file_of(folder, match).read_text()), [PLAYERS.index(name) for name in match[:2]]
        score = score_with_interval(found["score"], found["interval"])
        print(f"| `{match[0]}` | `{match[1]}` | {found['games']} | {score} |")
        pairs += [
            [ratings.Outcome.of(sides, colour == RULES.first_colour, score) for colour, score in pair]
            for pair in found["pairs"]
        ]
    fit = ratings.fit(pairs, len(PLAYERS), PLAYERS.index(PLAN["anchor"]))
    seconds = json.loads((folder / "seconds.json").read_text())
    for elo, error, name in sorted(zip(fit.elo, fit.errors, PLAYERS, strict=True), reverse=True):
        print(f"| `{name}` | {elo:.0f} ± {error:.0f} | {1000 * seconds[name]:.1f} |")


def main(folder: Path, step: str, only: list[int] | None = None) -> None:
    folder.mkdir(exist_ok=True)
    {"play": lambda folder: play(folder, only or []), "time": seconds_a_move, "show": show}[step](folder)


if __name__ == "__main__":
    typer.run(main)
