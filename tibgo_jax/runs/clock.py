"""A run's time, against `minutes` and `total_minutes`. No JAX."""

import dataclasses
import math
import time
from typing import Self

from tibgo_jax.config import RunConfig
from tibgo_jax.runs.metrics import Metrics


@dataclasses.dataclass(frozen=True)
class Clock:
    began: float  # this start, by `time.monotonic`
    before: float  # seconds of earlier starts, up to the checkpoint that this one goes on from
    limit: float  # seconds of this start
    total_limit: float

    @classmethod
    def resumed(cls, config: RunConfig, began: float, last: Metrics) -> Self:
        """`last` is the line of the iteration from which the run goes on."""
        before = last.get("elapsed_seconds") or last.get("seconds") or 0.0
        return cls(began, before, 60 * (config.minutes or math.inf), 60 * (config.total_minutes or math.inf))

    @property
    def was_spent(self) -> bool:
        return self.before >= self.total_limit

    def seconds(self) -> float:
        """Of this start."""
        return time.monotonic() - self.began

    def elapsed(self) -> float:
        """Of all starts."""
        return self.before + self.seconds()

    def is_spent(self) -> bool:
        """Only once the total has passed, so that a start after this one finds nothing left to do."""
        return self.elapsed() >= self.total_limit

    def is_late(self, needed: float) -> bool:
        """Whether this start has less than `needed` seconds left."""
        return self.seconds() + needed > self.limit

    def seconds_left(self) -> float:
        return max(0.0, min(self.limit - self.seconds(), self.total_limit - self.elapsed()))
