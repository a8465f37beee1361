"""Drawing positions from the replay buffer, and making their planes and targets."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.config import ReplayConfig
from tibgo_jax.game import symmetries
from tibgo_jax.game.core import Game
from tibgo_jax.training.batches import Batch, augmented
from tibgo_jax.training.selfplay.replay import Replay

_HORIZON = 128  # moves ahead whose search values may enter a target


def sample(game: Game, replay: Replay, key: jax.Array, count: int, config: ReplayConfig) -> Batch:
    """Draws a batch, uniformly over the window's ready positions and the eight symmetries.

    Args:
        game: with the network's planes.
        replay: it must hold a position whose game has ended.
        key: for the positions and the symmetries.
        count: N, the examples wanted.
        config: the window, and the value target's λ.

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
    symmetry = jax.random.randint(symmetry_key, (count,), 0, symmetries.SYMMETRIES)
    return jax.vmap(lambda *where: _example(game, replay, config, *where))(board, move, symmetry)


def _example(
    game: Game, replay: Replay, config: ReplayConfig, board: jax.Array, move: jax.Array, symmetry: jax.Array
) -> Batch:
    slot = move % replay.slots
    state = jax.tree.map(lambda ring: ring[board, slot], replay.states)
    game_number = replay.game[board, slot]
    result = board, game_number % replay.slots

    value = jnp.sign(replay.score[result])
    if replay.value is not None:
        slots, games, values = _onward(replay, board, slot)
        ahead = (slots - slot) % replay.slots
        in_game = (slots >= 0) & (ahead < _HORIZON) & (move + ahead < replay.stored) & (games == game_number)
        # TD(λ): each search's value has λ times the weight of the one before, and the result has the rest.
        shares = (1 - config.value_lambda) * config.value_lambda ** ahead.astype(jnp.float32)
        value += jnp.sum(shares * (values - value), where=in_game)

    example = Batch(
        planes=game.observe(state),
        legal=game.legal(state),
        policy=replay.policy[board, slot].astype(jnp.float32),
        value=value * state.to_play,
        score=replay.score[result] * state.to_play,
        ownership=(replay.ownership[result] * state.to_play).astype(jnp.float32),
    )
    return augmented(example, symmetry)


def _onward(replay: Replay, board: jax.Array, slot: jax.Array) -> tuple[jax.Array, ...]:
    """Slots that include the horizon from `slot` on, with their games and values. A repeated slot is given as -1.

    They are two slices, the second for where the ring wraps, since a TPU is slow at reading entries one by one.
    """
    count = min(_HORIZON, replay.slots)
    start = jnp.minimum(slot, replay.slots - count)
    steps = np.arange(count)

    def read(ring: jax.Array) -> jax.Array:
        return jnp.concatenate([lax.dynamic_slice(ring, (board, first), (1, count))[0] for first in (start, 0)])

    assert replay.value is not None
    return jnp.concatenate([start + steps, jnp.where(steps < start, steps, -1)]), read(replay.game), read(replay.value)
