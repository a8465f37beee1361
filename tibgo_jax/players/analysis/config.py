"""The defaults and limits of a review and of a report. No JAX."""

import math

from tibgo_jax.base.errors import UserError

MISTAKES = 5  # that a review lists
MOST_MOVES = 1500  # of a game that is analysed, or shown in the browser
REPORT_RUNGS = 6  # saved models of a run that are rated
REPORT_GAMES = 32  # in each pairing
_BATCH_STEP = 16  # boards: a CPU's vector
_MOST_CELLS = 200_000_000  # nodes × points in all trees at once: some gigabytes


def check_fits(positions: int, simulations: int, points: int) -> int:
    """Refuses a search of so many positions at once that would take too much memory. Returns its padded batch."""
    boards = 1 if positions == 1 else _BATCH_STEP * math.ceil(positions / _BATCH_STEP)
    if simulations > (most := _MOST_CELLS // (boards * points)):
        raise UserError(f"{positions} positions at once leave memory for sims={most} at most")
    return boards
