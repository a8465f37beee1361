"""Drawing positions from the replay buffer, and making their planes and targets."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from tibgo_jax.game import Game
from tibgo_jax.rules import symmetries
from tibgo_jax.training.config import ReplayConfig
from tibgo_jax.training.replay import SURE, Replay

_HORIZON = 128  # moves ahead whose search values may enter a target


class Batch(struct.PyTreeNode):
    """Targets are from the mover's side."""

    planes: jax.Array  # bool[N, size, size, planes]
    legal: jax.Array  # bool[N, P + 1]
    policy: jax.Array  # float32[N, P + 1]
    value: jax.Array  # float32[N]: +1 won, -1 lost, 0 drawn; or mixed with the searches' values
    score: jax.Array  # float32[N]
    ownership: jax.Array  # float32[N, P]: +1 the mover's, -1 the opponent's


def sample(game: Game, replay: Replay, key: jax.Array, count: int, config: ReplayConfig) -> Batch:
    """Uniform over the window's ready positions, of which there must be one, and over the eight symmetries."""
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

    value, owners = jnp.sign(replay.score[result]), replay.ownership[result].astype(jnp.float32)
    onward = move + np.arange(_HORIZON)  # this move and the later ones
    slots = onward % replay.slots
    in_game = (onward < replay.moves[board]) & (replay.game[board, slots] == replay.game[board, slot])
    if replay.value is not None:
        value = _mixed(value, replay.value[board, slots], in_game, config.value_lambda)
    if replay.expected_owners is not None:
        # A position's own expectation came before its search, and so has nothing to teach.
        later = replay.expected_owners[board, slots[1:]] / SURE
        owners = _mixed(owners, later, in_game[1:], config.ownership_lambda)

    example = Batch(
        planes=game.observe(state),
        legal=game.legal(state),
        policy=replay.policy[board, slot].astype(jnp.float32),
        value=value * state.to_play,
        score=replay.score[result] * state.to_play,
        ownership=owners * state.to_play,
    )
    return turned(example, symmetry)


def _mixed(final: jax.Array, expected: jax.Array, in_game: jax.Array, fading: float) -> jax.Array:
    """TD(λ): each later expectation has λ times the weight of the one before, and the game's end has the rest."""
    shares = (1 - fading) * fading ** np.arange(len(expected), dtype=np.float32)
    return final + (shares * in_game) @ (expected - final)


def turned(example: Batch, symmetry: jax.Array) -> Batch:
    """One example, without the batch axis, under one of the board's symmetries."""
    planes = example.planes
    actions = symmetries.permutations(len(planes))[symmetry]
    return example.replace(
        planes=planes.reshape(-1, planes.shape[-1])[actions[:-1]].reshape(planes.shape),
        legal=example.legal[actions],
        policy=example.policy[actions],
        ownership=example.ownership[actions[:-1]],
    )
