"""Replay buffers whose contents are made up."""

import functools

import jax
import jax.numpy as jnp

from tibgo_jax import Game, Rules
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.training.selfplay import examples, replay

GAME = Game(Rules.tibetan(5, komi=0, max_moves=30))
GAMES = [[0.5, -0.5, 0.25, 7.0], [1.0, 0.5, -3.0], [0.75, None]]


def ring_of(games, config, regrets=(), weights=()):
    """One board's games, each a list of Black's search values and then the score. Move n's policy is n + 1."""
    ring, add = replay.empty(GAME.rules, GAME.init(), SelfPlayConfig(boards=1), config), jax.jit(replay.add)
    searched = replay.Searched.of(jnp.zeros(26), jnp.zeros(26))
    for *values, total in games:
        for index, value in enumerate(values):
            number = int(ring.moves[0]) + 1
            state = GAME.init().replace(to_play=jnp.int8((WHITE, BLACK)[index % 2]))
            regret, weight = dict(regrets).get(number, 0.0), dict(weights).get(number, 1)
            turn = replay.Turn(state, 0, jnp.full(26, number), searched, value, regret, weight)
            has_ended = index == len(values) - 1 and total is not None
            score = GAME.breakdown(state).replace(total=total or 0.0)
            ring = add(ring, *jax.tree.map(lambda field: jnp.asarray(field)[None], (turn, has_ended, score)))
    return ring


@functools.partial(jax.jit, static_argnames=("count", "config", "targets"))
def sample(ring, count, config, targets=(), seed=0):
    return examples.sampler(GAME, ring, count, config, targets)(jax.random.key(seed))
