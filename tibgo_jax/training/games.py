"""Whole games as arrays on the device, and examples from them."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from tibgo_jax.base.plugins import Plugin
from tibgo_jax.game import moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.training.batches import Batch, example
from tibgo_jax.training.lines import HORIZON, Line, Move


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


class Games(struct.PyTreeNode):
    """`N` positions of `G` games."""

    states: State  # [N]
    action: jax.Array  # int32[N]
    game: jax.Array  # int32[N]
    endings: Endings  # [G], from Black's side
    policy: jax.Array | None = None  # float32[N, P + 1] and float32[N]: targets in place of the action and the result
    value: jax.Array | None = None
    is_random: jax.Array | None = None  # bool[N]: moves that are known to be no player's choice

    def take(self, rows: jax.Array) -> Examples:
        states, action = jax.tree.map(lambda field: field[rows], (self.states, self.action))
        return Examples(states, action, jax.vmap(self._ending)(rows))

    def line(self, row: jax.Array) -> Line:
        """From one position, through the rows after it that are of its game. Its values are the given targets."""
        rows = row + np.arange(HORIZON)
        mover = self.states.to_play[row]
        ending = self._ending(row)
        values = ending.result if self.value is None else self.value[rows] * self.states.to_play[rows] * mover

        def read(ahead: jax.Array) -> Move:
            stored = self.states, self.action, self.policy
            state, action, policy = jax.tree.map(lambda field: field[row + ahead], stored)
            legal = moves.legal(state)
            policy = jax.nn.one_hot(action, len(legal)) if policy is None else policy * legal
            return Move(state, action, policy, jnp.zeros_like(policy), jnp.zeros_like(policy))

        return Line(
            read,
            is_played=(rows < len(self.game)) & (self.game[rows] == self.game[row]),
            values=jnp.broadcast_to(values, HORIZON),
            explores=jnp.zeros(HORIZON, bool) if self.is_random is None else self.is_random[rows],
            result=ending.result,
            score=ending.margin,
            ownership=ending.ownership.astype(jnp.float32),
            is_counted=ending.is_counted,
        )

    def _ending(self, row: jax.Array) -> Endings:
        """Of a position's game, from its mover's side."""
        return jax.tree.map(lambda field: field[self.game[row]], self.endings).for_mover(self.states.to_play[row])


def network_batch(
    game: Game, games: Games, rows: jax.Array, symmetries: jax.Array | None = None, targets: tuple[Plugin, ...] = ()
) -> Batch:
    """The examples of those rows, each under its symmetry. `targets` are users' own."""

    def one(row: jax.Array, symmetry: jax.Array | None) -> Batch:
        line = games.line(row)
        return example(game, line if symmetry is None else line.turned(symmetry), 0.0, targets)

    games = jax.tree.map(jnp.asarray, games)
    return jax.vmap(one)(rows, symmetries).replace(auxiliary=None)  # those targets need self-play's searches
