"""What each training method gains at equal time. Linux only. docs/methods.md has the figures.

python benchmarks/methods.py FOLDER [ARM]... [--seconds 150] [--seed 2]

Every run has one core to itself. Two runs of the base come first; then each arm of methods.yaml
trains as long, and plays both. The same command again goes on where it stopped.
"""

import concurrent.futures
import dataclasses
import json
import multiprocessing
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from tibgo_jax import evaluate, read_metrics
from tibgo_jax.config import with_overrides
from tibgo_jax.launch import plan
from tibgo_jax.settings import read_yaml

PLAN = read_yaml(Path(__file__).with_suffix(".yaml"))
BASE_SEEDS = (0, 1)


def take_a_core(free: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {free.get()})


def train(run: Path, changes: list[str], seed: int, seconds: float) -> None:
    """Until self-play and learning have taken `seconds`. Compilation does not count."""
    from tibgo_jax import trainer
    from tibgo_jax.hardware import compiler

    def is_done() -> bool:
        rows = read_metrics(run) if (run / "metrics.jsonl").exists() else []
        return bool(rows) and rows[-1]["seconds"] >= seconds

    compiler.use_cache()
    config = with_overrides({"seed": seed, "match": {"every": 0}}, PLAN["base"] + changes)
    for _ in trainer.train(plan(config, run), is_done):
        pass


def judge(folder: Path, arm: str, seed: int, seconds: float, games: int) -> dict[str, Any]:
    run, result = folder / f"{arm}-{seed}", folder / f"{arm}-{seed}.json"
    if not result.exists():
        train(run, PLAN["arms"][arm], seed, seconds)
        first, second = (
            evaluate(
                f"{run},sims=16", f"{folder}/base-{base},sims=16", games=games // 2, seed=base, quiet=True
            ).matches[0]
            for base in BASE_SEEDS
        )
        later = (dataclasses.replace(game, number=game.number + 2 * games) for game in second.games)
        both = dataclasses.replace(first, games=(*first.games, *later))
        row = {"arm": arm, "score": both.score, "interval": both.interval, "games": read_metrics(run)[-1]["games"]}
        result.write_text(json.dumps(row))
    return json.loads(result.read_text())


def main(
    folder: Path,
    arms: Annotated[list[str] | None, typer.Argument()] = None,
    seconds: float = 150,
    seed: int = 2,
    games: int = 256,
) -> None:
    context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with concurrent.futures.ProcessPoolExecutor(len(cores), context, take_a_core, (free,)) as pool:
        for base in [pool.submit(train, folder / f"base-{each}", [], each, seconds) for each in BASE_SEEDS]:
            base.result()
        for job in [pool.submit(judge, folder, arm, seed, seconds, games) for arm in arms or PLAN["arms"]]:
            row = job.result()
            low, high = row["interval"]
            print(f"{row['arm']}: {row['score']:.0%} ({low:.0%} to {high:.0%}); {row['games']:,} games", flush=True)


if __name__ == "__main__":
    typer.run(main)
