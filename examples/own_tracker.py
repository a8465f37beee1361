"""Each iteration's metrics to another tracker, and a stop of your own: python examples/own_tracker.py [CONFIG]

The tracker here is an SQLite file. For Weights & Biases, pass `callback=wandb.log`.
"""

import contextlib
import sqlite3
import sys

import tibgo_jax

tibgo_jax.detect_hardware()
with contextlib.closing(sqlite3.connect("tracked.db")) as tracker:
    tracker.execute("CREATE TABLE IF NOT EXISTS metrics (iteration, name, value)")

    def log(metrics: dict) -> bool:
        rows = [(metrics["iteration"], name, value) for name, value in metrics.items() if isinstance(value, float)]
        tracker.executemany("INSERT INTO metrics VALUES (?, ?, ?)", rows)
        tracker.commit()
        return metrics["updates"] >= 8  # True saves the run and stops it

    tibgo_jax.train(sys.argv[1] if sys.argv[1:] else "smoke", "runs/tracked", callback=log)
