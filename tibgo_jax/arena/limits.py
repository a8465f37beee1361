"""What matches need of memory, reckoned before anything compiles. No JAX."""

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup
from tibgo_jax.base.errors import UserError
from tibgo_jax.game.rules import Rules
from tibgo_jax.search.config import SearchConfig

TREES_BYTES = 4e9  # of all the boards that are searched at once, by default: on a CPU, or on each accelerator
_RECORDS_BYTES = 4e9
_COPIES = 3  # of a tree, while a simulation updates it


def check_records_fit(lineup: Lineup, options: MatchOptions) -> None:
    """Every game is kept, for the intervals and for `--sgf`."""
    most = int(_RECORDS_BYTES / (1000 + 8 * lineup.rules.max_moves) / len(lineup.pairings))
    if options.games > most:
        raise UserError(
            f"the records of {options.games:,} games a match would take over {_RECORDS_BYTES / 1e9:.0f} GB on this "
            f"board: play at most {most:,}, and more with another --seed"
        )


def tree_bytes(search: SearchConfig, rules: Rules) -> int:
    """For one board. A node holds a state, its path, and six numbers for each move that it lists."""
    listed = min(search.listed_moves or rules.points, rules.points)
    return _COPIES * (search.simulations + 1) * (6 * rules.points + 26 * (listed + 1) + 272)
