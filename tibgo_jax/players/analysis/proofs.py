"""What the rules alone say of a position's chains. It runs on the host; masks are bool[P]."""

import jax
import numpy as np
from scipy import ndimage

from tibgo_jax.game.core import bare_game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.search import ladders, life

_is_caught = jax.jit(ladders.is_caught, static_argnums=0)


def parts(points: np.ndarray) -> list[np.ndarray]:
    """The connected ones, largest first."""
    numbers, count = ndimage.label(_grid(points))
    return sorted((numbers.ravel() == number for number in range(1, count + 1)), key=lambda part: -part.sum())


def beside(points: np.ndarray) -> np.ndarray:
    return ndimage.binary_dilation(_grid(points)).ravel() & ~points


def chain_at(state: State, stone: int) -> np.ndarray:
    return life.chains_of(state, np.arange(state.size**2) == stone)


def liberties(state: State, chain: np.ndarray) -> np.ndarray:
    return beside(chain) & (np.asarray(state.stones) == 0)


def is_laddered(rules: Rules, state: State, stone: int) -> bool:
    """Whether the mover's chain at `stone` is in atari, and dies however it runs."""
    is_hunted = state.stones[stone] == state.to_play and state.in_atari[stone]
    return bool(is_hunted and _is_caught(bare_game(rules.size, rules.recapture), state, stone))


def forbidden_retake(state: State) -> int | None:
    """Where ordinary Go would let the mover take the stones that have just captured, and the ban does not."""
    last = int(state.recent_moves[0])
    if not np.any(state.banned) or not state.in_atari[last]:
        return None
    chain = chain_at(state, last)
    is_ko = chain.sum() == np.sum(state.banned) == 1
    return None if is_ko else int(liberties(state, chain).argmax())


def _grid(points: np.ndarray) -> np.ndarray:
    return points.reshape(round(len(points) ** 0.5), -1)
