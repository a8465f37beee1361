"""Drawing positions from the replay buffer, as lines and then as examples."""

from collections.abc import Callable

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


def sampler(
    game: Game, replay: Replay, count: int, config: ReplayConfig, targets: tuple[Plugin, ...] = ()
) -> Callable[[jax.Array], Batch]:
    """Draws batches from the window's ready positions, by their weights, each under a random symmetry.

    Args:
        game: with the network's planes.
        replay: it must hold a position whose game has ended.
        count: N, the examples in a batch.
        config: the window, and the value target's λ.
        targets: those that users' losses bring.

    Returns:
        A function from a key to planes and targets, [N]. Make it outside the loop that calls it.
    """
    finished = replay.moves - replay.waiting
    recent = jnp.minimum(replay.ready, jnp.ceil(config.window_share * finished).astype(jnp.int32))
    ages = (finished[:, None] - 1 - np.arange(replay.slots)) % replay.slots
    slot_ends = jnp.cumsum(replay.weight * (ages < recent[:, None]), 1, jnp.int32)
    board_ends = jnp.cumsum(slot_ends[:, -1])

    def one(drawn: jax.Array, symmetry: jax.Array) -> Batch:
        board = jnp.sum(board_ends <= drawn)
        slot = jnp.sum(slot_ends[board] - slot_ends[board, -1] <= drawn - board_ends[board])
        line = line_at(replay, config, board, finished[board] - 1 - ages[board, slot])
        return example(game, line.turned(symmetry), config.value_lambda, targets)

    def sample(key: jax.Array) -> Batch:
        limits = jnp.stack([board_ends[-1], symmetries.SYMMETRIES])
        return jax.vmap(one)(*jax.random.randint(key, (count, 2), 0, limits).T)

    return sample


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
