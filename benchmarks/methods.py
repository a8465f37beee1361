"""What each training method gains at equal time. Linux only. docs/methods.md has the figures.

python benchmarks/methods.py FOLDER GROUP [--seconds 240]

Every run has its own seed, one core to itself, and about half of the group's methods, chosen so that
any two methods meet equally often. The runs are rated against each other, and a method's gain is the
mean rating of the runs with it less that of those without. The same command again goes on where it stopped.
"""

import concurrent.futures
import functools
import multiprocessing
import os
from pathlib import Path

import numpy as np
import typer
from ladder import rate
from scipy import stats

from tibgo_jax import detect_hardware, load_config
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.yaml_text import read_yaml
from tibgo_jax.runs.metrics import Metrics, metrics_so_far
from tibgo_jax.tools.runner import Runner

PLAN = read_yaml(Path(__file__).with_suffix(".yaml"))
SPARE_RUNS = 4  # at least, beyond one a method and one for the mean: their scatter gives the intervals
OPPONENTS = (1, 2, 5)  # each run plays those so many places on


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


def train(runner: Runner, name: str, changes: list[str], seconds: float) -> None:
    """Until self-play and learning have taken `seconds`. Compilation does not count."""

    def is_done(metrics: Metrics) -> bool:
        return bool(metrics["seconds"] >= seconds)

    if not any(map(is_done, metrics_so_far(runner.folder(name).path))):
        detect_hardware()
        runner.train(name, load_config("cpu-resnet", PLAN["base"] + changes), callback=is_done)


def ratings(runner: Runner, names: list[str], games: int) -> np.ndarray:
    players = [f"{runner.folder(name).path},sims=16" for name in names]
    pairings = [
        (player, players[(place + step) % len(names)]) for step in OPPONENTS for place, player in enumerate(players)
    ]
    outcomes = {pair: runner.match(*pair, MatchOptions(games=games, seed=seed)) for seed, pair in enumerate(pairings)}
    return np.array(rate(players, outcomes, players[0]).elo)


def main(folder: Path, group: str, seconds: float = 240, games: int = 64) -> None:
    runner = Runner(folder)
    methods = PLAN["groups"][group]
    has_method = design(len(methods))
    names = [f"{group}-{number}" for number in range(len(has_method))]
    context = multiprocessing.get_context("spawn")
    cores = os.sched_getaffinity(0)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with concurrent.futures.ProcessPoolExecutor(len(cores), context, take_a_core, (free,)) as pool:
        changes = [
            [f"seed={seed}", *(change for sides, on in zip(methods.values(), row, strict=True) for change in sides[on])]
            for seed, row in enumerate(has_method.tolist())
        ]
        list(pool.map(functools.partial(train, runner, seconds=seconds), names, changes))
    detect_hardware()
    by_method, error = gains(has_method, ratings(runner, names, games))
    for name, gain in zip(methods, by_method, strict=True):
        print(f"{name}: {gain:+.0f} ± {error:.0f} Elo")


if __name__ == "__main__":
    typer.run(main)
