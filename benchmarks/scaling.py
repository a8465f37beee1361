"""How an analysis' time grows with its simulations, and what several leaves at once give one board.

python benchmarks/scaling.py time GAME.sgf [--sims 64 --sims 640]
python benchmarks/scaling.py regret SPEED_UP    # of 8 leaves, from the first
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import jax
import numpy as np
import typer

from tibgo_jax import detect_hardware, evaluate, read_sgf
from tibgo_jax.arena.statistics import Z_95
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.game.state import stack
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.players.specs import parse_searcher
from tibgo_jax.search.policies import SearchResult

ONE_BOARD_SIMULATIONS = 256
JUDGE_SIMULATIONS = 1024
app = typer.Typer(add_completion=False, callback=lambda: detect_hardware())


def seconds(look: Callable[..., object], *arguments: object) -> float:
    look(*arguments, 1)  # compiles
    began = time.perf_counter()
    look(*arguments)
    return time.perf_counter() - began


@app.command("time")
def timing(game: Path, sims: Annotated[list[int] | None, typer.Option()] = None) -> None:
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


@app.command()
def regret(speed_up: float, positions: int = 128) -> None:
    """How much worse each search's move is than a long search's, at equal time. A match would need far longer."""
    games = evaluate("pretrained,sims=0", "pretrained,sims=0", games=positions, quiet=True).matches[0].games[::2]
    states = stack([state for game in games for state in list(game.record.states())[10:31:10]][:positions])

    def searched(simulations: int, leaves: int, search: str = "puct") -> SearchResult:
        spec = parse_searcher(f"pretrained,sims={simulations},leaves={leaves},search={search}")
        return DevicePlayer.load(spec, games[0].record.rules, board_mesh(1)).analyze(
            jax.random.key(0), states, simulations
        )

    # Gumbel's search judges, since it spreads its visits over the likely moves.
    values = np.asarray(searched(JUDGE_SIMULATIONS, 1, "gumbel").action_values)
    one, eight = (
        values.max(1, where=values != 0, initial=-1) - values[np.arange(len(values)), found.action]
        for found in (searched(ONE_BOARD_SIMULATIONS, 1), searched(round(speed_up * ONE_BOARD_SIMULATIONS), 8))
    )
    error = Z_95 * np.std(eight - one) / len(one) ** 0.5
    print(f"Regret: {one.mean():.4f} at one leaf, {eight.mean():.4f} at eight; the difference is ± {error:.4f}")


if __name__ == "__main__":
    app()
