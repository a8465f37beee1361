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
from tibgo_jax.game import indexing
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.scoring import Score
from tibgo_jax.game.state import State

KEPT_MOVES = 9  # of a search's root: a whole list of the usual length, with its pass
USUAL_WEIGHT = 32  # of a searched position, on average


class Searched(struct.PyTreeNode):
    """A search's most visited moves."""

    actions: jax.Array  # int16[KEPT_MOVES]
    visits: jax.Array  # uint16[KEPT_MOVES]: 0 for a place that is not used
    values: jax.Array  # float16[KEPT_MOVES]: the mover's utility

    @classmethod
    def of(cls, visits: jax.Array, action_values: jax.Array) -> "Searched":
        """From one board's, each [P + 1]."""
        most, actions = lax.top_k(visits.astype(jnp.float32), KEPT_MOVES)
        return cls(actions, jnp.minimum(most, 2**16 - 1), indexing.take(action_values, actions))

    def by_action(self, count: int) -> tuple[jax.Array, jax.Array]:
        """The visits and the values, each float32[count]; 0 for a move that is not kept."""
        is_at = (self.actions == jnp.arange(count)[:, None]) & (self.visits > 0)
        return jnp.sum(is_at * self.visits, 1, jnp.float32), jnp.sum(is_at * self.values, 1, jnp.float32)


class Turn(struct.PyTreeNode):
    """One move of each board, as the replay's fields of these names have it."""

    states: State
    action: jax.Array
    policy: jax.Array
    searched: Searched
    value: jax.Array
    regret: jax.Array
    weight: jax.Array


class Replay(struct.PyTreeNode):
    """`B` boards, each with a ring of `S` slots."""

    # By move, in slot `move % S`.
    states: State  # [B, S]
    action: jax.Array  # int16[B, S]
    policy: jax.Array  # float16[B, S, P + 1]: all 0 for a move that was not searched
    searched: Searched  # [B, S]
    value: jax.Array  # float16[B, S]: Black's expected result after the search's best move
    regret: jax.Array  # float16[B, S]: the utility that `action` gives up beside that move; infinite for a random one
    weight: jax.Array  # uint8[B, S]: a position is drawn in proportion to it, which is at least 1
    game: jax.Array  # int32[B, S]: how many games the board had finished before this one
    # By game, in slot `game % S`. Every game has a move, so a result outlives its positions.
    score: jax.Array  # float32[B, S]: Black minus White
    ownership: jax.Array  # int8[B, S, P]
    # Counters.
    moves: jax.Array  # int32[B]: ever stored
    games: jax.Array  # int32[B]: ever finished
    waiting: jax.Array  # int32[B]: the newest positions, whose game goes on
    adjudicated: jax.Array | None  # int8[B]: the winner named when that game seemed settled, else 0
    komi_votes: jax.Array | None  # float32[B]: their mean is the fair `extra_komi`; kept only if the komi varies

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
        action=jnp.zeros(shape, jnp.int16),
        policy=jnp.zeros((*shape, points + 1), jnp.float16),
        searched=Searched(*(jnp.zeros((*shape, KEPT_MOVES), kind) for kind in (jnp.int16, jnp.uint16, jnp.float16))),
        value=jnp.zeros(shape, jnp.float16),
        regret=jnp.zeros(shape, jnp.float16),
        weight=jnp.zeros(shape, jnp.uint8),
        game=jnp.zeros(shape, jnp.int32),
        score=jnp.zeros(shape, jnp.float32),
        ownership=jnp.zeros((*shape, points), jnp.int8),
        moves=jnp.zeros(boards, jnp.int32),
        games=jnp.zeros(boards, jnp.int32),
        waiting=jnp.zeros(boards, jnp.int32),
        adjudicated=jnp.zeros(boards, jnp.int8) if selfplay.settled_doubt else None,
        komi_votes=None if state.extra_komi is None else jnp.zeros(boards, jnp.float32),
    )


def add(replay: Replay, turn: Turn, ended: jax.Array, score: Score) -> Replay:
    """Stores one move of every board. `score` matters only where the move `ended` the game."""
    boards = jnp.arange(len(ended))

    def by_move(ring: jax.Array, values: jax.Array) -> jax.Array:
        return lax.dynamic_update_index_in_dim(ring, values.astype(ring.dtype), replay.stored % replay.slots, 1)

    def by_game(ring: jax.Array, values: jax.Array) -> jax.Array:
        return ring.at[boards, replay.games % replay.slots].set(values, unique_indices=True)

    return replay.replace(
        **{name: jax.tree.map(by_move, getattr(replay, name), new) for name, new in vars(turn).items()},
        game=by_move(replay.game, replay.games),
        score=by_game(replay.score, score.total),
        ownership=by_game(replay.ownership, score.ownership.reshape(len(ended), -1)),
        moves=replay.moves + 1,
        games=replay.games + ended,
        waiting=jnp.where(ended, 0, replay.waiting + 1),
    )
