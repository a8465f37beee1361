"""How often `tibgo score` names GNU Go's winner, in its games against itself. docs/formats.md has the figures.

python benchmarks/judging.py FOLDER --size 9 --games 100 [--seed 0]    # games already in FOLDER are not played again
"""

import contextlib
import dataclasses
from pathlib import Path

import numpy as np
import typer
from scipy.stats import binomtest

from tibgo_jax import Rules, read_sgf, write_sgf
from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, to_action
from tibgo_jax.base.hardware import starting
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.specs import find_gnugo
from tibgo_jax.records import counting
from tibgo_jax.records.record import Counting, Move, Record
from tibgo_jax.records.results import stated_ending

PLAYING_LEVEL = 1
SCORING_LEVEL = 10


def play(size: int, seed: int) -> Record:
    """By territory for an odd seed, and by area for an even one. Its result is GNU Go's `final_score`."""
    rules, flag = (
        (Rules.chinese(size, 6.5), "--japanese-rules") if seed % 2 else (Rules.chinese(size), "--chinese-rules")
    )
    command = [find_gnugo(), "--mode", "gtp", flag, "--never-resign", "--seed", str(seed + 1)]
    moves: list[Move] = []
    with contextlib.closing(GtpClient(command, timeout=600)) as engine:
        for line in (f"boardsize {size}", f"komi {rules.komi}", f"level {PLAYING_LEVEL}"):
            engine.send(line)
        while [move.action for move in moves[-2:]] != [rules.points] * 2:
            colour = BLACK * (-1) ** len(moves)
            moves.append(Move(colour, to_action(engine.send("genmove", COLOUR_NAMES[colour]), size)))
        engine.send(f"level {SCORING_LEVEL}")
        result = engine.send("final_score")
    return Record(rules, tuple(moves), result=result, counting=Counting("territory" if seed % 2 else "area"))


def main(folder: Path, size: int = 9, games: int = 100, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = {each: folder / f"{size}x{size}-{each}.sgf" for each in range(seed, seed + games)}
    for each, file in files.items():
        if not file.exists():
            write_sgf(file, [play(size, each)])
    starting.for_playing()
    records = list({record.events: record for file in files.values() for record in read_sgf(file)}.values())
    theirs = np.array([stated_ending(record.result)[1] for record in records])
    standing = [dataclasses.replace(record, counting=None) for record in records]
    for name, counted in (("Judged", records), ("As they stand", standing)):
        ours = np.array([counting.count(record).lead for record in counted])
        agrees = np.sign(ours) == np.sign(theirs)
        low, high = binomtest(int(agrees.sum()), len(agrees)).proportion_ci(method="wilson")
        print(
            f"{name}: the same winner in {agrees.sum()} of {len(records)} distinct games ({low:.0%} to {high:.0%}); "
            f"the same margin in {np.sum(ours == theirs)}, and within 2 points in {np.sum(abs(ours - theirs) <= 2)}"
        )


if __name__ == "__main__":
    typer.run(main)
