"""The rules on the host, one move at a time: an illegal move is an error that says why."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from tibgo_jax.base.coordinates import COLOUR_NAMES, neighbours, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.game import moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules, without_komi, without_start
from tibgo_jax.game.scoring import Score
from tibgo_jax.game.state import State

legal = jax.jit(moves.legal)
_breakdown = jax.jit(Game.breakdown, static_argnums=0)


class IllegalMoveError(UserError):
    """Names the colour, the vertex and the reason."""


@jax.jit
def turn_of(state: State, colour: ArrayLike) -> State:
    """The position with `colour` to play, even out of turn or after the game's end."""
    # The ban binds the player whose stones were taken, not the one who took them.
    banned = state.banned & (state.to_play == colour)
    return state.replace(is_over=np.False_, to_play=jnp.asarray(colour, jnp.int8), banned=banned)


def play(rules: Rules, state: State, colour: int, action: int) -> State:
    before = turn_of(state, colour)
    after = _stepper(rules.size, rules.recapture, rules.max_moves)(before, action)
    if after.forfeited:
        move = f"{COLOUR_NAMES[colour]} {to_vertex(action, rules.size)}"
        raise IllegalMoveError(f"{move} is illegal: {_reason(rules, before, action)}")
    return after


def score(rules: Rules, state: State) -> Score:
    """As the board stands. Games that differ in their start or komi share one compilation."""
    found = jax.device_get(_breakdown(Game(_scoring_only(rules)), state))
    return found.replace(total=found.total - np.float32(rules.komi), komi=np.float32(rules.komi))


def result_text(lead: float) -> str:
    """Black's lead as SGF and GTP write it: B+3, W+0.5 or 0."""
    return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"


@functools.lru_cache(maxsize=64)
def _scoring_only(rules: Rules) -> Rules:
    return without_komi(without_start(rules)).replace(max_moves=1)


@functools.cache
def _stepper(size: int, recapture: str, max_moves: int) -> Callable[[State, int], State]:
    """Keyed by what a move depends on, so that records with other komi share one compilation."""
    return jax.jit(Game(Rules.chinese(size, recapture=recapture, max_moves=max_moves)).step)


def _reason(rules: Rules, state: State, action: int) -> str:
    stones = np.asarray(state.stones)
    if stones[action]:
        return "the point is occupied"
    if not legal(state.replace(banned=np.zeros(rules.points, bool)))[action]:
        return "it is suicide"
    last = int(state.recent_moves[0])
    # It is ko when a lone stone, which took exactly one, would itself be taken.
    is_lone = all(stones[point] != stones[last] for point in neighbours(last, rules.size))
    if np.sum(state.banned) == 1 and is_lone and state.in_atari[last]:
        return "it retakes a ko at once"
    return "the ban closes a point where the last move captured (it would be legal in ordinary Go)"
