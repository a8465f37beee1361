"""The long versions of the fault tests. Linux only. docs/runs.md has their figures.

python benchmarks/survival.py kills FOLDER [--count 50]
python benchmarks/survival.py soak FOLDER [--minutes 60]
"""

import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import typer

from tibgo_jax import read_metrics
from tibgo_jax.runs.folder import SAVING, find_model, is_whole
from tibgo_jax.runs.models import read_model

ROOT = Path(__file__).parent.parent
app = typer.Typer(add_completion=False)


def start(config: Path | str, run: Path, *arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, ROOT / "train.py", config, "--run-dir", run, *arguments]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)


def iterations(run: Path) -> int:
    return len(read_metrics(run)) if (run / "metrics.jsonl").exists() else 0


def outcome(run: Path) -> tuple[list[dict[str, object]], dict[str, bytes]]:
    """Every metric but the timings, and the bits of the weights."""
    model = read_model(find_model(str(run)))
    rows = [{key: value for key, value in row.items() if "second" not in key} for row in read_metrics(run)]
    return rows, {name: array.tobytes() for name, array in {**model.params, **model.batch_stats}.items()}


@app.command()
def kills(folder: Path, count: int = 50, seed: int = 0) -> None:
    """SIGKILLs a run again and again, then compares it with one left alone."""
    config = ROOT / "tests" / "tiny.yaml"
    rng = random.Random(seed)
    killed = folder / "killed"
    alone = folder / "alone"
    in_a_save = 0
    for _ in range(count):
        before = iterations(killed)
        process = start(config, killed, "--iterations", 10**6)
        if rng.random() < 0.2:
            time.sleep(rng.uniform(0, 8))  # while it starts, restores or compiles
        else:
            while iterations(killed) <= before and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 1.5))
        if process.poll() is not None:
            sys.exit(f"the trainer stopped by itself, with status {process.returncode}")
        process.kill()
        process.wait()
        in_a_save += any(not is_whole(marker.with_suffix("")) for marker in killed.glob(f"checkpoints/*{SAVING}"))
    total = iterations(killed) + 2
    for run in (killed, alone):
        if start(config, run, "--iterations", total).wait():
            sys.exit(f"{run} did not finish")
    is_same = outcome(killed) == outcome(alone)
    print(f"{count} kills, {in_a_save} leaving a half-written checkpoint; {total} iterations; identical: {is_same}")
    sys.exit(not is_same)


@app.command()
def soak(folder: Path, minutes: float = 60) -> None:
    """Trains `smoke`, with its matches and a checkpoint every ten seconds, and watches memory and disk."""
    process = start("smoke", folder, "--minutes", minutes, "--set", "checkpoints.every_seconds=10")
    samples = []
    while process.poll() is None:
        if resident := re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            samples.append(int(resident[1]) * 1024 / 1e6)
        time.sleep(1)
    sixths = [samples[i * len(samples) // 6 : (i + 1) * len(samples) // 6] for i in range(6)]
    print("median MB resident in each sixth:", *(round(statistics.median(part)) for part in sixths))
    disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{iterations(folder)} iterations; {disk / 1e6:.1f} MB on disk; status {process.returncode}")
    sys.exit(process.returncode)


if __name__ == "__main__":
    app()
