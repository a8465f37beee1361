"""Which stones are dead, and which live in seki. The same position always gets the same verdict."""

import dataclasses
import functools

import jax
import numpy as np
from scipy import ndimage

from tibgo_jax.base import coordinates
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import moves, scoring
from tibgo_jax.game.core import Game, bare_game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State, stack
from tibgo_jax.networks.network import Arrays
from tibgo_jax.search import life, patterns

PLAYOUTS = 64  # each colour begins half of them
_DEAD = 0.2  # the opponent's mean ownership of a dead chain: it ends as theirs three times in five
_SURE_TO_LIVE = 0.8
_LEAST_OPEN = 4  # points of a region that are not dame
_LEAST_FILLED = 1 / 3  # of a board that may be finished


@dataclasses.dataclass(frozen=True, eq=False)
class Verdict:
    dead: np.ndarray  # bool[P]
    seki: np.ndarray  # bool[P]: living stones beside a point that nobody can fill
    is_settled: bool  # without its dead stones, all but the dame is enclosed


def judge(rules: Rules, state: State) -> Verdict:
    return _verdict(rules.size, rules.recapture, np.asarray(state.stones, np.int8).tobytes())


def dead_stones(rules: Rules, state: State, *, has_ended: bool) -> np.ndarray:
    """bool[P]. In a game that has not ended, none is dead unless the board looks finished."""
    return judge(rules, state).dead if has_ended or looks_finished(rules, state) else np.zeros(rules.points, bool)


def looks_finished(rules: Rules, state: State) -> bool:
    return bool(np.mean(np.asarray(state.stones) != 0) >= _LEAST_FILLED) and judge(rules, state).is_settled


def final_owners(rules: Rules, key: jax.Array, states: State) -> np.ndarray:
    """int8[B, P]: who owns each point after one playout from each position."""
    return np.asarray(_final_owners(bare_game(rules.size, rules.recapture), patterns.shipped(), key, states))


def chains_of(state: State, points: np.ndarray) -> np.ndarray:
    """bool[P]: the stones of the chains that hold any of `points`, bool[P]."""
    has_stone = np.asarray(state.stones) != 0
    names = np.asarray(state.chains)
    return has_stone & np.isin(names, names[points & has_stone])


@functools.lru_cache(maxsize=256)
def _verdict(size: int, recapture: str, board: bytes) -> Verdict:
    stones = np.frombuffer(board, np.int8)
    starts = [jax.device_get(moves.set_up(stones.tolist(), colour)) for colour in coordinates.COLOUR_NAMES]
    game = bare_game(size, recapture)
    names = starts[0].chains
    owners = final_owners(game.rules, jax.random.key(0), stack(starts * (PLAYOUTS // 2)))
    ownership = owners.mean(0)
    is_neutral = (owners == 0).mean(0) > 0.5
    chain_means = np.bincount(names, ownership * stones)[names] / np.bincount(names)[names]
    dead = _with_open_ground_cleared(stones.reshape(size, size), chain_means.reshape(size, size))
    beside_neutral = np.array([is_neutral[coordinates.neighbours(point, size)].any() for point in range(size**2)])
    is_settled = not _open_ground(np.where(dead, 0, stones).reshape(size, size))
    return Verdict(dead, chains_of(starts[0], beside_neutral) & ~dead, is_settled)


def _with_open_ground_cleared(stones: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """bool[P]: the dead stones. `strength` is the mean ownership of each stone's chain, from its own side.

    Playouts let many a dead group live. But people stop only when all but the dame is enclosed, so where both colours
    border open ground, the weaker is dead unless it is sure to live.
    """
    dead = (strength < -_DEAD) & (stones != 0)
    if np.mean(stones != 0) < _LEAST_FILLED:
        return dead.ravel()
    for region in _open_ground(np.where(dead, 0, stones)):
        living = np.where(dead, 0, stones)
        border = ndimage.binary_dilation(region) & (living != 0)
        if len(np.unique(living[border])) < 2:  # an earlier region has settled this one
            continue
        weaker, stronger = sorted((BLACK, WHITE), key=lambda colour: strength[border & (living == colour)].mean())
        # The ground, with all of the weaker side's that it leads to, up to the walls of the stronger.
        pocket = ndimage.binary_propagation(region, mask=living != stronger) & (living == weaker)
        if strength[pocket].max() < _SURE_TO_LIVE:
            dead |= pocket
    return dead.ravel()


def _open_ground(stones: np.ndarray) -> list[np.ndarray]:
    """The empty regions that border both colours, and are more than dame. Each is bool[size, size]."""
    black, white = (ndimage.binary_dilation(stones == colour) for colour in (BLACK, WHITE))
    numbers, count = ndimage.label(stones == 0)
    regions = (numbers == number for number in range(1, count + 1))
    shared = [region for region in regions if black[region].any() and white[region].any()]
    return [region for region in shared if np.sum(region & ~(black & white)) >= _LEAST_OPEN]


@functools.partial(jax.jit, static_argnums=0)
def _final_owners(game: Game, params: Arrays, key: jax.Array, states: State) -> jax.Array:
    ends = life.played_out(game, params, key, states)
    return jax.vmap(lambda stones: scoring.ownership(stones).ravel())(ends.stones)
