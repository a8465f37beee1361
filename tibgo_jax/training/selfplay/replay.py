"""The replay buffer: a ring of positions for each board, on the device.

A position is stored as its state, not its planes, with the number of its game. A game's result is
stored once, under that number, so nothing is filled in afterwards: when a game ends, its positions
simply become eligible. Rings belong to boards, so the buffer shards any way that the boards do.
"""

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax

from tibgo_jax.config import ReplayConfig, SelfPlayConfig
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.scoring import Score
from tibgo_jax.game.state import State


class Replay(struct.PyTreeNode):
    """`B` boards, each with a ring of `S` slots."""

    # By move, in slot `move % S`.
    states: State  # [B, S]
    policy: jax.Array  # float16[B, S, P + 1]
    game: jax.Array  # int32[B, S]: how many games the board had finished before this one
    value: jax.Array | None  # float16[B, S]: the search's, for Black; kept only if targets use it
    # By game, in slot `game % S`. Every game has a move, so a result outlives its positions.
    score: jax.Array  # float32[B, S]: Black minus White
    ownership: jax.Array  # int8[B, S, P]
    # Counters.
    moves: jax.Array  # int32[B]: ever stored
    games: jax.Array  # int32[B]: ever finished
    waiting: jax.Array  # int32[B]: the newest positions, whose game goes on
    adjudicated: jax.Array | None  # int8[B]: the winner named when that game seemed settled, else 0

    @property
    def slots(self) -> int:
        return self.game.shape[1]

    @property
    def stored(self) -> jax.Array:
        """int32[]: `moves`, which is the same on every board. So a move's slot is a slice of all the rings."""
        return self.moves[0]

    @property
    def ready(self) -> jax.Array:
        """int32[B]: positions whose game has ended."""
        return jnp.minimum(self.moves, self.slots) - self.waiting


def empty(rules: Rules, state: State, selfplay: SelfPlayConfig, config: ReplayConfig) -> Replay:
    """For positions shaped like `state`."""
    # The longest game fits on top of the window, so no position is overwritten while it waits.
    boards = selfplay.boards
    points = rules.points
    shape = boards, config.moves_per_board + rules.max_moves
    return Replay(
        states=jax.tree.map(lambda field: jnp.zeros(shape + field.shape, field.dtype), state),
        policy=jnp.zeros((*shape, points + 1), jnp.float16),
        game=jnp.zeros(shape, jnp.int32),
        value=jnp.zeros(shape, jnp.float16) if config.value_lambda < 1 else None,
        score=jnp.zeros(shape, jnp.float32),
        ownership=jnp.zeros((*shape, points), jnp.int8),
        moves=jnp.zeros(boards, jnp.int32),
        games=jnp.zeros(boards, jnp.int32),
        waiting=jnp.zeros(boards, jnp.int32),
        adjudicated=jnp.zeros(boards, jnp.int8) if selfplay.settled_doubt else None,
    )


def add(replay: Replay, states: State, policy: jax.Array, value: jax.Array, ended: jax.Array, score: Score) -> Replay:
    """Stores one move of every board. `value` is the mover's; `score` matters only where the move `ended` the game."""
    boards = jnp.arange(len(ended))

    def by_move(ring: jax.Array, values: jax.Array) -> jax.Array:
        return lax.dynamic_update_index_in_dim(ring, values.astype(ring.dtype), replay.stored % replay.slots, 1)

    def by_game(ring: jax.Array, values: jax.Array) -> jax.Array:
        return ring.at[boards, replay.games % replay.slots].set(values, unique_indices=True)

    return replay.replace(
        states=jax.tree.map(by_move, replay.states, states),
        policy=by_move(replay.policy, policy),
        game=by_move(replay.game, replay.games),
        value=None if replay.value is None else by_move(replay.value, value * states.to_play),
        score=by_game(replay.score, score.total),
        ownership=by_game(replay.ownership, score.ownership.reshape(len(ended), -1)),
        moves=replay.moves + 1,
        games=replay.games + ended,
        waiting=jnp.where(ended, 0, replay.waiting + 1),
    )
