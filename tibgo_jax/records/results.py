"""A game's result, as people write it in a record."""

import math
import re

from tibgo_jax.base.coordinates import DRAWS

# Not by time or forfeit, which say nothing of the board.
_WIN = re.compile(r"(b|black|w|white)\s*\+(?!\s*[tf])\s*([0-9]{1,5}(?:[.,][0-9]+)?)?.*", re.IGNORECASE)


def stated_ending(result: str) -> tuple[float, float]:
    """Black's result and margin; each is NaN where `result` does not state it."""
    if result.strip().lower() in DRAWS:
        return 0, 0
    if not (win := _WIN.fullmatch(result.strip())):
        return math.nan, math.nan
    sign = 1 if win[1][0] in "bB" else -1
    return sign, sign * float((win[2] or "nan").replace(",", "."))
