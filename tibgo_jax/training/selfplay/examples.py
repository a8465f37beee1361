"""Drawing positions from the replay buffer, and making their planes and targets."""

import jax
import jax.numpy as jnp
import numpy as np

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
    board = jnp.searchsorted(ends, drawn, side="right")
    move = finished[board] - (ends[board] - drawn)
    symmetry = jax.random.randint(symmetry_key, (count,), 0, symmetries.SYMMETRIES)
    return jax.vmap(lambda *where: _example(game, replay, config, *where))(board, move, symmetry)


def _example(
    game: Game, replay: Replay, config: ReplayConfig, board: jax.Array, move: jax.Array, symmetry: jax.Array
) -> Batch:
    slot = move % replay.slots
    state = jax.tree.map(lambda ring: ring[board, slot], replay.states)
    result = board, replay.game[board, slot] % replay.slots

    value = jnp.sign(replay.score[result])
    if replay.value is not None:
        onward = move + np.arange(_HORIZON)  # this move and the later ones
        slots = onward % replay.slots
        in_game = (onward < replay.moves[board]) & (replay.game[board, slots] == replay.game[board, slot])
        # TD(λ): each search's value has λ times the weight of the one before, and the result has the rest.
        shares = (1 - config.value_lambda) * config.value_lambda ** np.arange(_HORIZON, dtype=np.float32)
        value += jnp.sum(shares * (replay.value[board, slots] - value), where=in_game)

    example = Batch(
        planes=game.observe(state),
        legal=game.legal(state),
        policy=replay.policy[board, slot].astype(jnp.float32),
        value=value * state.to_play,
        score=replay.score[result] * state.to_play,
        ownership=(replay.ownership[result] * state.to_play).astype(jnp.float32),
    )
    return augmented(example, symmetry)
