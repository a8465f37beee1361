"""What each training method gains at equal time. Linux only. docs/methods.md has the figures.

python benchmarks/methods.py FOLDER [--seconds 75] [--games 256]

Every run has its own seed, one core to itself, and about half of the methods, chosen so that any two methods meet
equally often. Each is rated against one panel, and a method's gain is the mean rating of the runs with it less that of
those without. The same command again goes on where it stopped.
"""

import concurrent.futures
import functools
import itertools
import multiprocessing
import os
from pathlib import Path

import numpy as np
import typer
from scipy import stats

from tibgo_jax import detect_hardware, load_config
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.yaml_text import read_yaml
from tibgo_jax.runs.metrics import Metrics, metrics_so_far
from tibgo_jax.tools.runner import Runner

PLAN = read_yaml(Path(__file__).with_suffix(".yaml"))
SPARE_RUNS = 4  # at least, beyond one a method and one for the mean: their scatter gives the intervals
PANEL = (0.25, 0.5)  # runs of the whole recipe, with these shares of the time
PLAYER = "{},sims=8"


def design(methods: int) -> np.ndarray:
    """bool[runs, methods]: Plackett and Burman's orthogonal design, from the squares modulo a prime."""
    prime = next(each for each in (7, 11, 19, 23, 31) if each >= methods + SPARE_RUNS)
    first = np.isin(np.arange(prime), np.arange(prime) ** 2 % prime)
    return np.array([*(np.roll(first, shift) for shift in range(prime)), np.zeros(prime, bool)])[:, :methods]


def gains(has_method: np.ndarray, elo: np.ndarray) -> tuple[np.ndarray, float]:
    """Each method's gain, and the half width of their 95% intervals."""
    runs, methods = has_method.shape
    fitted, squares, *_ = np.linalg.lstsq(np.column_stack([np.ones(runs), has_method]), elo)
    spare = runs - methods - 1
    return fitted[1:], stats.t.ppf(0.975, spare) * 2 * np.sqrt(squares[0] / spare / runs)


def take_a_core(free: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {free.get()})


def train(runner: Runner, name: str, changes: list[str], seconds: float) -> str:
    """Until self-play and learning have taken `seconds`, without compilation. Returns the run as a player."""

    def is_done(metrics: Metrics) -> bool:
        return bool(metrics["seconds"] >= seconds)

    detect_hardware()
    if not any(map(is_done, metrics_so_far(runner.folder(name).path))):
        runner.train(name, load_config("cpu", PLAN["base"] + changes), callback=is_done)
    return PLAYER.format(runner.folder(name).path)


def rating(runner: Runner, panel: list[str], games: int, player: str) -> float:
    """In Elo, by its mean score against the panel."""
    detect_hardware()
    outcomes = [runner.match(player, each, MatchOptions(games=games, seed=seed)) for seed, each in enumerate(panel)]
    score = np.clip(np.mean([outcome["pairs"] for outcome in outcomes]), 1 / games, 1 - 1 / games)
    return float(400 * np.log10(score / (1 - score)))


def main(folder: Path, seconds: float = 75, games: int = 256) -> None:
    runner = Runner(folder)
    methods = PLAN["methods"]
    has_method = design(len(methods))
    changes = [itertools.chain(*itertools.compress(methods.values(), ~row)) for row in has_method]
    runs: list[tuple[str, list[str], float]] = [(f"panel-{share}", [], share * seconds) for share in PANEL]
    runs += [(f"run-{seed}", [f"seed={seed}", *own], seconds) for seed, own in enumerate(changes, 1)]
    context = multiprocessing.get_context("spawn")
    cores = os.sched_getaffinity(0)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with concurrent.futures.ProcessPoolExecutor(len(cores), context, take_a_core, (free,)) as pool:
        players = list(pool.map(functools.partial(train, runner), *zip(*runs, strict=True)))
        rate = functools.partial(rating, runner, players[: len(PANEL)], games)
        elo = np.array(list(pool.map(rate, players[len(PANEL) :])))
    by_method, error = gains(has_method, elo)
    print("Ratings:", *np.round(elo))
    for name, gain in zip(methods, by_method, strict=True):
        print(f"{name}: {gain:+.0f} ± {error:.0f} Elo")


if __name__ == "__main__":
    typer.run(main)
