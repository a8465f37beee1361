"""Compiling a workload for the mesh, and timing several in turn."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import Mesh, NamedSharding

from tibgo_jax.base.hardware import compiler, memory, starting
from tibgo_jax.base.hardware.devices import BY_BOARD, EVERYWHERE, board_mesh, platform_of

Timed = tuple[str, Sequence[float]]  # a name, and its rate in each round


@dataclasses.dataclass
class Workload:
    """A compiled `(shared, by_board) -> (by_board, anything by board)`. Each run goes on from the last."""

    name: str
    units: int  # of work in one run
    compiled: Any
    shared: Any
    by_board: Any
    device_bytes: int

    def seconds(self, runs: int = 1) -> float:
        began = time.perf_counter()
        for _ in range(runs):
            self.by_board, _ = jax.block_until_ready(self.compiled(self.shared, self.by_board))
        return (time.perf_counter() - began) / runs


@dataclasses.dataclass(frozen=True)
class Bench:
    mesh: Mesh
    rounds: int
    seconds: float  # of each workload in each round, at least
    scale: float = 1  # on every number of boards
    is_tuned: bool = True  # whether all sides get our compiler options for a CPU, or JAX's own

    @classmethod
    def here(cls, rounds: int, scale: float = 1) -> "Bench":
        """On all of this process's devices."""
        starting.for_training()
        return cls(board_mesh(jax.local_device_count()), rounds, seconds=0.5, scale=scale)

    @property
    def platform(self) -> str:
        return platform_of(self.mesh)

    def boards(self, count: int) -> int:
        return self.mesh.size * math.ceil(count * self.scale / self.mesh.size)

    def batch(self, on_a_core: int) -> int:
        """Enough boards to keep every device busy."""
        return self.boards(self.mesh.size * (on_a_core if self.platform == "cpu" else 1024))

    def workload(self, name: str, units: int, run: Callable[..., Any], shared: Any, by_board: Any) -> Workload:
        """Every workload gets the same mesh and the same compiler options."""
        options_for = self.platform if self.is_tuned else "any"
        jitted = compiler.sharded(run, self.mesh, options_for, (EVERYWHERE, BY_BOARD), BY_BOARD, donate_argnums=1)
        shared = jax.device_put(shared, NamedSharding(self.mesh, EVERYWHERE))
        by_board = jax.device_put(by_board, NamedSharding(self.mesh, BY_BOARD), may_alias=False)
        compiled = jitted.lower(shared, by_board).compile()
        return Workload(name, units, compiled, shared, by_board, memory.needed(compiled, self.mesh))

    def rates(self, workloads: Sequence[Workload]) -> list[list[float]]:
        """Units a second, [workload][round]. They take turns, so that a noisy spell falls on all alike."""
        runs = [math.ceil(self.seconds / min(each.seconds(), each.seconds())) for each in workloads]  # warms up
        rounds = [
            [each.units / each.seconds(count) for each, count in zip(workloads, runs, strict=True)]
            for _ in range(self.rounds)
        ]
        return [list(column) for column in zip(*rounds, strict=True)]

    def compare(self, what: str, unit: str, ours: Workload, *others: Workload) -> list[dict[str, Any]]:
        """A row for each of the others."""
        own, *theirs = self.rates([ours, *others])
        return [
            row(what, unit, (ours.name, own), (other.name, rates), ours.device_bytes)
            for other, rates in zip(others, theirs, strict=True)
        ]


def row(what: str, unit: str, ours: Timed, theirs: Timed, device_bytes: int | None) -> dict[str, Any]:
    return {
        "what": what,
        "unit": unit,
        "form": ours[0],
        "rate": spread(ours[1]),
        "beside": theirs[0],
        "beside_rate": spread(theirs[1]),
        "ratio": spread([a / b for a, b in zip(ours[1], theirs[1], strict=True)]),
        "device_bytes": device_bytes,
    }


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values)}
