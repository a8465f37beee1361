"""How an analysis' time grows with its simulations, and what several leaves at once give one board.

python benchmarks/scaling.py GAME.sgf [--sims 64 --sims 640]
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax import detect_hardware, read_sgf
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.specs import parse_searcher

ONE_BOARD_SIMULATIONS = 256


def seconds(look: Callable[..., object], *arguments: object) -> float:
    look(*arguments, 1)  # compiles
    began = time.perf_counter()
    look(*arguments)
    return time.perf_counter() - began


def main(game: Path, sims: Annotated[list[int] | None, typer.Option()] = None) -> None:
    detect_hardware()
    record = read_sgf(game)[0]
    states = list(record.states())
    for count in sims or (64, 640, 320, 3200):
        analyst = Analyst(parse_searcher(f"pretrained,sims={count}"), record.rules)
        print(f"{len(states)} positions, {count} simulations: {seconds(analyst.look_at_all, states):.1f} s", flush=True)
    for leaves in (1, 8):
        analyst = Analyst(parse_searcher(f"pretrained,sims={ONE_BOARD_SIMULATIONS},leaves={leaves}"), record.rules)
        times = [seconds(analyst.look, state) for state in states[: len(states) // 2 : 4]]
        print(
            f"one board, {leaves} at once: {ONE_BOARD_SIMULATIONS * len(times) / sum(times):,.0f} simulations a second"
        )


if __name__ == "__main__":
    typer.run(main)
