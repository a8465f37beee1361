"""How long to think, from the time settings and `time_left`. No JAX."""

import dataclasses
import math

_SAFETY = 0.7  # of the time there is: speed varies, and the answer has to travel
_FEWEST_MOVES_LEFT = 15


@dataclasses.dataclass(frozen=True)
class Clock:
    """One player's main time and byo-yomi. The default has no limit."""

    period: float = 0
    period_stones: int = 0
    seconds: float = math.inf  # left in main time, or in the period if `stones`
    stones: int = 0
    counts_periods: bool = False  # Japanese byo-yomi: each move has a period, and we never use one up

    @classmethod
    def start(cls, main: float, period: float, period_stones: int) -> "Clock":
        is_unlimited = period > 0 and period_stones == 0  # GTP's way to say so
        return cls() if is_unlimited or main == period == 0 else cls(period, period_stones, main)

    @property
    def is_running(self) -> bool:
        return not math.isinf(self.seconds)

    def told(self, seconds: float, stones: int) -> "Clock":
        """By `time_left`, which under Japanese byo-yomi gives the periods left in place of the stones."""
        return dataclasses.replace(self, seconds=seconds, stones=min(stones, 1) if self.counts_periods else stones)

    def allowance(self, empty_points: int) -> float:
        if self.stones:
            return _SAFETY * self.seconds / self.stones
        overtime = self.period / self.period_stones if self.period_stones else 0
        return _SAFETY * max(self.seconds / max(empty_points / 2, _FEWEST_MOVES_LEFT), overtime)

    def after_move(self, spent: float) -> "Clock":
        """Our own reckoning, for controllers that send no `time_left`."""
        seconds = self.seconds - spent
        stones = self.stones
        if not stones and seconds < 0 and self.period_stones:
            seconds = self.period + seconds
            stones = self.period_stones
        if stones == 1:
            return dataclasses.replace(self, seconds=self.period, stones=max(self.period_stones, 1))
        return dataclasses.replace(self, seconds=max(seconds, 0), stones=max(stones - 1, 0))
