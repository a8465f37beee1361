"""What the rules alone say of a position's chains. It runs on the host; masks are bool[P]."""

import jax
import numpy as np
from scipy import ndimage

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game.core import bare_game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records import judge
from tibgo_jax.search import ladders

_is_caught = jax.jit(ladders.is_caught, static_argnums=0)


def parts(points: np.ndarray) -> list[np.ndarray]:
    """The connected ones, largest first."""
    numbers, count = ndimage.label(_grid(points))
    return sorted((numbers.ravel() == number for number in range(1, count + 1)), key=lambda part: -part.sum())


def beside(points: np.ndarray) -> np.ndarray:
    return ndimage.binary_dilation(_grid(points)).ravel() & ~points


def chain_at(state: State, stone: int) -> np.ndarray:
    return judge.chains_of(state, np.arange(state.size**2) == stone)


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


def beyond_capture(state: State) -> tuple[np.ndarray, np.ndarray]:
    """The stones that live though their owner never moves again, and the eyes that they do it with (Benson 1976).

    The ban only takes moves from the attacker, so this holds under it too.
    """
    stones = np.asarray(state.stones)
    alive, eyes = np.zeros((2, len(stones)), bool)
    for colour in (BLACK, WHITE):
        chains = parts(stones == colour)
        reach = [beside(chain) for chain in chains]
        regions = parts(stones != colour)
        walls = [{i for i, near in enumerate(reach) if np.any(near & region)} for region in regions]
        # A region is an eye of each chain that has all its empty points for liberties.
        served = [
            {i for i in wall if reach[i][region & (stones == 0)].all()}
            for region, wall in zip(regions, walls, strict=True)
        ]
        living = set(range(len(chains)))
        while True:
            sound = [at for at, wall in enumerate(walls) if wall <= living and served[at]]
            if living == (living := {i for i in living if sum(i in served[at] for at in sound) >= 2}):
                break
        for i in living:
            alive |= chains[i]
        for at in sound:
            eyes |= regions[at]
    return alive, eyes


def _grid(points: np.ndarray) -> np.ndarray:
    return points.reshape(round(len(points) ** 0.5), -1)
