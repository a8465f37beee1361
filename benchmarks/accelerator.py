"""The first half hour on a new accelerator, in parts that need no network and should each take under nine minutes.

A part writes DIR/PART.json, and a training part also DIR/PART.safetensors. The status is 1 if a check fails.
"""

import argparse
import dataclasses
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import agreement
import jax
import tuning

import tibgo_jax
from tibgo_jax import UserError, load_config
from tibgo_jax.base.files import write_atomically, writing
from tibgo_jax.base.hardware import accelerators
from tibgo_jax.runs.folder import RunFolder, find_model
from tibgo_jax.tools.bench import suite

SIZES = {f"train-{size}": size for size in (9, 11, 17)}
BENCH_SECONDS = 500
# A rehearsal takes the accelerator's path through the code, at the least sizes.
SMALL = [
    *("network.width=8", "search.simulations=2", "selfplay.boards=16", "selfplay.moves=8", "learner.batch_size=16"),
    *("replay.warmup_per_board=1", "iterations=2", "match.games=2", "hardware.kernels=fused"),
]
TUNED_SIZES = [
    *("network.width=64", "search.simulations=16", "search.candidates=8", "selfplay.boards=4096", "selfplay.moves=4"),
    *("learner.batch_size=1024", "learner.updates=64", "replay.warmup_per_board=1"),
]
Result = dict[str, Any]


def agree(arguments: argparse.Namespace, scratch: Path) -> Result:
    boards = 32 if arguments.small else 128
    is_cpu = jax.default_backend() == "cpu"
    fastest = accelerators.fastest_precision(jax.devices()[0])
    precisions = list(agreement.LIMITS) if is_cpu else [agreement.EXACT, "float32", fastest]
    sizes = SMALL if arguments.small else ["selfplay.boards=1024", "learner.batch_size=256"]
    config = load_config("base", sizes).filled({"hardware.precision": precisions[-1]}).filled()
    parts = agreement.rules(boards), agreement.network(boards, precisions), agreement.resuming(config, scratch)
    checks = []
    for check in itertools.chain(*parts):
        print(
            f"{'ok' if check.passes else 'FAILED'}: {check.what}: {check.figure:.3g}, at most {check.limit}", flush=True
        )
        checks.append(dataclasses.asdict(check) | {"passes": check.passes})
    return {"passes": all(check["passes"] for check in checks), "checks": checks}


def bench(arguments: argparse.Namespace) -> Result:
    """A process for each comparison, so that one that runs out of time loses only its own rows."""
    deadline = time.monotonic() + BENCH_SECONDS
    reports = []
    failures = {}
    options = ["--rounds", "1", "--scale", "0.05"] if arguments.small else ["--rounds", "3"]
    for part in arguments.only or suite.PARTS:
        command = [
            sys.executable,
            "-c",
            "from tibgo_jax.cli.main import main; main()",
            "bench",
            part,
            "--json",
            *options,
        ]
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, timeout=deadline - time.monotonic(), check=True)
            reports.append(json.loads(done.stdout))
        except subprocess.TimeoutExpired:
            failures[part] = f"out of time: run it with --only {part}"
        except subprocess.CalledProcessError as error:
            failures[part] = f"status {error.returncode}"
    return {"passes": not failures, "failures": failures, "reports": reports}


def tune(arguments: argparse.Namespace, scratch: Path) -> Result:
    """The trials take turns: autotuning stalls beside any other work on the card."""
    jax.config.update("jax_enable_compilation_cache", False)
    precision = accelerators.fastest_precision(jax.devices()[0])
    config = load_config("base", [*(SMALL if arguments.small else TUNED_SIZES), *arguments.set])
    config = config.filled({"hardware.precision": precision}).filled()
    rows: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(["ours", *(arguments.only or tuning.TRIALS)]):
        timed, seconds = tuning.compiled(tuning.TRIALS[name], config)
        row = rows[name] = {"compile_seconds": seconds, **timed()}
        row["agrees"] = agreement.relative_error(row["loss"], rows["ours"]["loss"]) <= tuning.LOSS_LIMIT
        print(f"{name}:", ", ".join(f"{key} {value:.4g}" for key, value in row.items()), flush=True)
        save(arguments, {"passes": False, "trials": rows})  # in case it is cut short
    for minutes in (10, 60):
        played = {
            name: row["positions_per_second"] * (60 * minutes - row["compile_seconds"])
            for name, row in rows.items()
            if row["agrees"]
        }
        best = max(played, key=played.__getitem__, default=None)
        print(f"The best for {minutes} minutes: {best}, {tuning.TRIALS.get(best or '')}")
    return {"passes": all(row["agrees"] for row in rows.values()), "trials": rows}


def train(arguments: argparse.Namespace, scratch: Path) -> Result:
    size = SIZES[arguments.part]
    run = scratch / "run"
    changes = [
        f"rules.size={size}",
        f"minutes={arguments.minutes}",
        *(SMALL if arguments.small else []),
        *arguments.set,
    ]
    metrics = tibgo_jax.train(load_config("base", changes), run, init_from=arguments.init_from)
    model = Path(shutil.copyfile(find_model(str(run)), arguments.out / f"{stem(arguments)}.safetensors"))
    config = RunFolder(run).config()
    result = {"config": config and config.model_dump(mode="json"), "metrics": metrics}
    save(arguments, result | {"passes": False})  # in case the match is cut short
    games, simulations = (2, 0) if arguments.small else (200, 16)
    match = tibgo_jax.evaluate(f"{model},sims={simulations}", f"pretrained,sims={simulations}", games=games).summary()
    return result | {"passes": not match["matches"][0]["failures"], "match": match}


def run_part(arguments: argparse.Namespace) -> Result:
    if arguments.part == "bench":  # JAX must not start here: it would take the device from the children
        return bench(arguments)
    if tibgo_jax.detect_hardware() == "cpu" and not arguments.small:
        raise UserError("JAX finds no accelerator. To rehearse on the CPU, add --small")
    with tempfile.TemporaryDirectory() as scratch:
        result = {"agree": agree, "tune": tune}.get(arguments.part, train)(arguments, Path(scratch))
    return {"device": jax.devices()[0].device_kind, "devices": jax.device_count(), **result}


def stem(arguments: argparse.Namespace) -> str:
    return "-".join([arguments.part, *(arguments.only or [])])


def save(arguments: argparse.Namespace, result: Result) -> None:
    heading = {"part": arguments.part, "small": arguments.small, "jax": jax.__version__}
    write_atomically(arguments.out / f"{stem(arguments)}.json", json.dumps(heading | result, indent=1).encode())


def main(arguments: argparse.Namespace) -> bool:
    known = {"bench": set(suite.PARTS), "tune": set(tuning.TRIALS)}.get(arguments.part, set())
    if unknown := set(arguments.only or []) - known:
        raise UserError(f"{arguments.part} has no {min(unknown)}")
    if earlier := sorted(arguments.out.glob(f"{stem(arguments)}.*")):
        raise UserError(f"{earlier[0]} exists: choose another --out")
    with writing(arguments.out):
        arguments.out.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    result = run_part(arguments)
    seconds = round(time.monotonic() - began)
    save(arguments, {"seconds": seconds, **result})
    print(f"{arguments.part} {'passed' if result['passes'] else 'FAILED'} in {seconds} s: see {arguments.out}")
    return bool(result["passes"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["agree", "tune", "bench", *SIZES])
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--small", action="store_true", help="rehearse at the least sizes, as on a CPU")
    parser.add_argument(
        "--only", action="append", choices=[*suite.PARTS, *tuning.TRIALS], help="bench, tune: this alone"
    )
    parser.add_argument("--minutes", type=float, default=5, help="train: before the match")
    parser.add_argument("--init-from", metavar="MODEL", help="train: on from these weights, such as pretrained")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="train, tune: a change to `base`"
    )
    try:
        sys.exit(0 if main(parser.parse_args()) else 1)
    except UserError as error:
        parser.exit(2, f"error: {error}\n")
