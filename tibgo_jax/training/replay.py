"""The replay buffer: a ring of positions for each board, on the device.

A position is stored as its state, not its planes, with the number of its game. A game's result is
stored once, under that number, so nothing is filled in afterwards: when a game ends, its positions
simply become eligible. Rings belong to boards, so the buffer shards any way that the boards do.
"""

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.game import Game
from tibgo_jax.rules import symmetries
from tibgo_jax.rules.scoring import Score
from tibgo_jax.rules.state import State


class Replay(struct.PyTreeNode):
    """`B` boards, each with a ring of `S` slots."""

    # By move, in slot `move % S`.
    states: State  # [B, S]
    policy: jax.Array  # float16[B, S, P + 1]
    game: jax.Array  # int32[B, S]: how many games the board had finished before this one
    # By game, in slot `game % S`. Every game has a move, so a result outlives its positions.
    score: jax.Array  # float32[B, S]: Black minus White
    ownership: jax.Array  # int8[B, S, P]
    # Counters.
    moves: jax.Array  # int32[B]: ever stored
    games: jax.Array  # int32[B]: ever finished
    waiting: jax.Array  # int32[B]: the newest positions, whose game goes on

    @property
    def slots(self) -> int:
        return self.game.shape[1]

    @property
    def ready(self) -> jax.Array:
        """int32[B]: positions whose game has ended."""
        return jnp.minimum(self.moves, self.slots) - self.waiting


class Batch(struct.PyTreeNode):
    """Targets are from the mover's side."""

    planes: jax.Array  # bool[N, size, size, planes]
    legal: jax.Array  # bool[N, P + 1]
    policy: jax.Array  # float32[N, P + 1]
    value: jax.Array  # float32[N]: +1 won, -1 lost, 0 drawn
    score: jax.Array  # float32[N]
    ownership: jax.Array  # float32[N, P]: +1 the mover's, -1 the opponent's


def empty(game: Game, boards: int, moves_per_board: int) -> Replay:
    # The longest game fits on top of the window, so no position is overwritten while it waits.
    shape, points = (boards, moves_per_board + game.rules.max_moves), game.rules.points
    return Replay(
        states=jax.tree.map(lambda field: jnp.zeros(shape + field.shape, field.dtype), jax.eval_shape(game.init)),
        policy=jnp.zeros((*shape, points + 1), jnp.float16),
        game=jnp.zeros(shape, jnp.int32),
        score=jnp.zeros(shape, jnp.float32),
        ownership=jnp.zeros((*shape, points), jnp.int8),
        moves=jnp.zeros(boards, jnp.int32),
        games=jnp.zeros(boards, jnp.int32),
        waiting=jnp.zeros(boards, jnp.int32),
    )


def add(replay: Replay, states: State, policy: jax.Array, ended: jax.Array, score: Score) -> Replay:
    """Stores one move of every board. `score` matters only where the move `ended` the game."""
    boards = jnp.arange(len(ended))

    def put(ring: jax.Array, count: jax.Array, values: jax.Array) -> jax.Array:
        return ring.at[boards, count % replay.slots].set(values.astype(ring.dtype), unique_indices=True)

    return Replay(
        states=jax.tree.map(lambda ring, field: put(ring, replay.moves, field), replay.states, states),
        policy=put(replay.policy, replay.moves, policy),
        game=put(replay.game, replay.moves, replay.games),
        score=put(replay.score, replay.games, score.total),
        ownership=put(replay.ownership, replay.games, score.ownership.reshape(len(ended), -1)),
        moves=replay.moves + 1,
        games=replay.games + ended,
        waiting=jnp.where(ended, 0, replay.waiting + 1),
    )


def sample(game: Game, replay: Replay, key: jax.Array, count: int) -> Batch:
    """Uniform over the ready positions, of which there must be one, and over the eight symmetries."""
    position_key, symmetry_key = jax.random.split(key)
    ends = jnp.cumsum(replay.ready)
    drawn = jax.random.randint(position_key, (count,), 0, ends[-1])
    board = jnp.searchsorted(ends, drawn, side="right")
    slot = (replay.moves[board] - replay.waiting[board] - (ends[board] - drawn)) % replay.slots
    symmetry = jax.random.randint(symmetry_key, (count,), 0, symmetries.SYMMETRIES)
    return jax.vmap(lambda *where: _example(game, replay, *where))(board, slot, symmetry)


def _example(game: Game, replay: Replay, board: jax.Array, slot: jax.Array, symmetry: jax.Array) -> Batch:
    state = jax.tree.map(lambda ring: ring[board, slot], replay.states)
    result = board, replay.game[board, slot] % replay.slots
    score = replay.score[result] * state.to_play
    actions = symmetries.permutations(game.rules.size)[symmetry]
    planes = game.observe(state)
    return Batch(
        planes=planes.reshape(game.rules.points, -1)[actions[:-1]].reshape(planes.shape),
        legal=game.legal(state)[actions],
        policy=replay.policy[board, slot][actions].astype(jnp.float32),
        value=jnp.sign(score),
        score=score,
        ownership=(replay.ownership[result] * state.to_play)[actions[:-1]].astype(jnp.float32),
    )
