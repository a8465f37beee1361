"""Drawing positions from the replay buffer, as lines and then as examples."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import ReplayConfig
from tibgo_jax.game import symmetries
from tibgo_jax.game.core import Game
from tibgo_jax.training.batches import Batch, example
from tibgo_jax.training.lines import HORIZON, Line, Move
from tibgo_jax.training.selfplay.replay import Replay

_MOST_REGRET = 0.1  # a searched move that gives up more of the utility is an exploring one


def sample(
    game: Game, replay: Replay, key: jax.Array, count: int, config: ReplayConfig, targets: tuple[Plugin, ...] = ()
) -> Batch:
    """Draws a batch, uniformly over the window's ready positions and the eight symmetries.

    Args:
        game: with the network's planes.
        replay: it must hold a position whose game has ended.
        key: for the positions and the symmetries.
        count: N, the examples wanted.
        config: the window, and the value target's λ.
        targets: those that users' losses bring.

    Returns:
        Planes and targets, [N].
    """
    position_key, symmetry_key = jax.random.split(key)
    finished = replay.moves - replay.waiting
    recent = jnp.ceil(config.window_share * finished).astype(jnp.int32)
    ends = jnp.cumsum(jnp.minimum(replay.ready, recent))
    drawn = jax.random.randint(position_key, (count,), 0, ends[-1])
    board = jnp.searchsorted(ends, drawn, side="right", method="compare_all")
    move = finished[board] - (ends[board] - drawn)

    def one(board: jax.Array, move: jax.Array, symmetry: jax.Array) -> Batch:
        return example(game, line_at(replay, config, board, move).turned(symmetry), config.value_lambda, targets)

    return jax.vmap(one)(board, move, jax.random.randint(symmetry_key, (count,), 0, symmetries.SYMMETRIES))


def line_at(replay: Replay, config: ReplayConfig, board: jax.Array, move: jax.Array) -> Line:
    """From one of a board's moves, counted over all its games. That move's game must have ended."""
    slot = move % replay.slots
    number = replay.game[board, slot]
    ending = board, number % replay.slots
    mover = replay.states.to_play[board, slot]
    games, values, regrets = (_onward(ring, board, slot) for ring in (replay.game, replay.value, replay.regret))

    def read(ahead: jax.Array) -> Move:
        stored = replay.states, replay.action, replay.policy, replay.searched
        state, action, policy, searched = jax.tree.map(lambda ring: ring[board, (slot + ahead) % replay.slots], stored)
        return Move(state, action.astype(jnp.int32), policy.astype(jnp.float32), *searched.by_action(len(policy)))

    return Line(
        read,
        is_played=(games == number) & (move + np.arange(len(games)) < replay.stored),
        values=values.astype(jnp.float32) * mover,
        # AlphaZero's own target, the result alone, takes any searched move for best play.
        explores=regrets > jnp.where(config.value_lambda < 1, _MOST_REGRET, 2),
        result=jnp.sign(replay.score[ending]) * mover,
        score=replay.score[ending] * mover,
        ownership=(replay.ownership[ending] * mover).astype(jnp.float32),
        is_counted=jnp.bool_(True),
    )


def _onward(ring: jax.Array, board: jax.Array, slot: jax.Array) -> jax.Array:
    """[H]: a board's entries from `slot` on, in slices, since a TPU is slow at reading them one by one."""
    count = min(HORIZON, ring.shape[1])
    start = jnp.minimum(slot, ring.shape[1] - count)
    wrapped = jnp.concatenate([lax.dynamic_slice(ring, (board, first), (1, count))[0] for first in (start, 0)])
    return lax.dynamic_slice_in_dim(wrapped, slot - start, count)
