"""A stored game, from one of its positions on. Every target is a function of one: see docs/extending.md."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.typing import ArrayLike

from tibgo_jax.game import symmetries
from tibgo_jax.game.state import State

HORIZON = 128  # moves of a game that a line shows, at most


class Move(struct.PyTreeNode):
    """A position, what the search found there for its own mover, and what was played. `P` is the number of points."""

    state: State
    action: jax.Array  # int32[]
    policy: jax.Array  # float32[P + 1]: the policy's target
    visits: jax.Array  # float32[P + 1]: 0 where no search is on record
    action_values: jax.Array  # float32[P + 1]: the utility, where visited

    def turned(self, symmetry: jax.Array) -> "Move":
        by_action = (
            symmetries.turned_points(each, symmetry) for each in (self.policy, self.visits, self.action_values)
        )
        action = symmetries.turned_actions(self.action, self.state.size, symmetry)
        return Move(symmetries.turned_state(self.state, symmetry), action, *by_action)


@dataclasses.dataclass(frozen=True)
class Line:
    """Values, the score and the owners are for the mover of its first position. `H` is at most `HORIZON`."""

    read: Callable[[jax.Array], Move]  # of the position so many moves on. It is lazy, since most are never read.
    is_played: jax.Array  # bool[H]: whether the game has a move so many moves on
    values: jax.Array  # float32[H]: there, the expected result of the search's best move
    explores: jax.Array  # bool[H]: there, another move was played: a random one, or one that was known to be worse
    result: jax.Array  # float32[]: +1 won, -1 lost, 0 drawn
    score: jax.Array  # float32[]
    ownership: jax.Array  # float32[P]: +1 the mover's, -1 the opponent's
    is_counted: jax.Array  # bool[]: whether the score and the owners are known

    def move(self, ahead: ArrayLike = 0) -> Move:
        """The position so many moves on, or the line's last."""
        return self.read(jnp.clip(ahead, 0, self.is_played.sum() - 1))

    def is_true(self, ahead: ArrayLike | None = None) -> jax.Array:
        """bool[]: whether best play led to the position so many moves on, or by default to a counted ending."""
        is_before = np.arange(len(self.explores)) < (HORIZON if ahead is None else ahead)
        is_there = self.is_counted if ahead is None else self.is_played.sum() > ahead
        return is_there & ~jnp.any(self.explores & self.is_played & is_before)

    def value(self, trace: ArrayLike) -> jax.Array:
        """float32[]: TD(λ). Each search's value has `trace` times the weight of the one before.

        The result has the rest. But an exploring move ends the line, and its search's value then stands for the result.
        """
        explores = self.explores & self.is_played
        is_followed = self.is_played & (jnp.cumsum(explores) == explores)
        last = jnp.where(explores.any(), jnp.sum(self.values, where=explores & is_followed), self.result)
        shares = is_followed * (1 - trace) * jnp.power(trace, np.arange(len(explores), dtype=np.float32))
        return jnp.sum(shares * self.values) + (1 - shares.sum()) * last

    def turned(self, symmetry: jax.Array) -> "Line":
        """The same game under one of the board's symmetries."""
        ownership = symmetries.turned_points(self.ownership, symmetry)
        return dataclasses.replace(self, read=lambda ahead: self.read(ahead).turned(symmetry), ownership=ownership)
