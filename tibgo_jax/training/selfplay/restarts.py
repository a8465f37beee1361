"""Some games begin where the last one took the network by surprise.

A group's death, a ladder, a seki or a bonus shows as a value that the next moves overturn. Playing on from there spends
self-play on what decides games, and gives that position a second result (after Go-Exploit: Trudeau and Bowling 2023).
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game import scoring
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.training.selfplay.replay import Replay

_COLOURS = np.array([[1], [-1]])
_AHEAD = 8  # moves: a value's error is how far it has changed by then
_RARE_SHARE = 0.75  # so a rare ending is met up to four times as often


def chances(rules: Rules, replay: Replay, config: SelfPlayConfig) -> jax.Array:
    """float32[B]: of restarting each board's last game, which are higher after a seki or a corner bonus."""
    owners = replay.ownership[jnp.arange(len(replay.games)), (replay.games - 1) % replay.slots]
    has_seki = (owners == 0).any(-1) & config.settle_borders  # without that guard, any border may be left open
    has_corners = jax.vmap(functools.partial(scoring.owns_corners, rules))(owners[:, None] == _COLOURS).any(-1)
    is_wipeout = jnp.abs(owners.sum(-1)) == rules.points
    is_rare = has_seki | (has_corners & ~is_wipeout & bool(rules.corner_bonus))
    return jnp.maximum(config.restart_share, _RARE_SHARE * (is_rare & (config.restart_share > 0)))


def surprising_positions(key: jax.Array, replay: Replay, max_moves: int) -> State:
    """[B]: for each board whose game has just ended, one of its positions, drawn by the square of its value's error."""
    boards = jnp.arange(len(replay.games))
    slots = (replay.stored - 1 - np.arange(max_moves)) % replay.slots  # from the last move backwards
    in_game = (np.arange(max_moves) < replay.stored) & (replay.game[:, slots] == replay.games[:, None] - 1)
    values = replay.value[:, slots].astype(jnp.float32)
    result = jnp.sign(replay.score[boards, (replay.games - 1) % replay.slots])
    later = jnp.concatenate([jnp.tile(result[:, None], _AHEAD), values], 1)[:, :max_moves]
    randoms = jnp.cumsum(jnp.isinf(replay.regret[:, slots]), 1)
    is_fair = randoms == jnp.pad(randoms, ((0, 0), (_AHEAD, 0)))[:, :max_moves]  # a random move is no surprise
    weights = jnp.cumsum(in_game * (is_fair * (values - later) ** 2 + 1e-6), 1)
    drawn = jnp.argmax(weights > jax.random.uniform(key, (len(boards), 1)) * weights[:, -1:], 1)
    return jax.tree.map(lambda ring: ring[boards, (replay.stored - 1 - drawn) % replay.slots], replay.states)
