"""Whole games as arrays on the device, and examples from them."""

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.training.batches import Batch


class Endings(struct.PyTreeNode):
    result: jax.Array  # float32[G]: +1 won, -1 lost, 0 drawn
    margin: jax.Array  # float32[G]
    ownership: jax.Array  # int8[G, P]
    is_counted: jax.Array  # bool[G]: if not, the owners mean nothing, and the margin is 0 unless it was stated

    def for_mover(self, colour: jax.Array) -> "Endings":
        """Of one game, from Black's side."""
        return Endings(self.result * colour, self.margin * colour, self.ownership * colour, self.is_counted)


class Examples(struct.PyTreeNode):
    states: State  # [N]
    action: jax.Array  # int32[N]: the move that was played
    ending: Endings  # [N], from the mover's side
    policy: jax.Array | None = None  # float32[N, P + 1] and float32[N]: targets in place of the action and the result
    value: jax.Array | None = None


class Games(struct.PyTreeNode):
    """`N` positions of `G` games."""

    states: State  # [N]
    action: jax.Array  # int32[N]
    game: jax.Array  # int32[N]
    endings: Endings  # [G], from Black's side
    policy: jax.Array | None = None  # as in `Examples`
    value: jax.Array | None = None

    def take(self, rows: jax.Array) -> Examples:
        def example(row: jax.Array) -> Examples:
            state, policy, value = jax.tree.map(lambda field: field[row], (self.states, self.policy, self.value))
            ending = jax.tree.map(lambda field: field[self.game[row]], self.endings)
            return Examples(state, self.action[row], ending.for_mover(state.to_play), policy, value)

        return jax.vmap(example)(rows)


def network_batch(game: Game, examples: Examples, weight: jax.Array | float = 1.0) -> Batch:
    """The policy's target is the search's, or else the move that was played, times `weight`."""
    legal = jax.vmap(game.legal)(examples.states)
    policy = jax.nn.one_hot(examples.action, legal.shape[1]) if examples.policy is None else examples.policy * legal
    return Batch(
        planes=jax.vmap(game.observe)(examples.states),
        legal=legal,
        policy=policy * jnp.reshape(weight, (-1, 1)),
        value=examples.ending.result if examples.value is None else examples.value,
        score=examples.ending.margin,
        ownership=examples.ending.ownership.astype(jnp.float32),
        is_counted=examples.ending.is_counted,
    )
