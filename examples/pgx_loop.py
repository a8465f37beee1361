"""The game behind Pgx's interface, with Pgx's own helpers: python examples/pgx_loop.py"""

import jax
import pgx
from pgx.experimental import act_randomly, auto_reset

import tibgo_jax

env = tibgo_jax.pgx_env(tibgo_jax.Rules.tibetan(size=7))  # in place of pgx.make("go_9x9")
BOARDS = 64


def move(states: pgx.State, key: jax.Array) -> tuple[pgx.State, jax.Array]:
    action_key, step_key = jax.random.split(key)
    actions = act_randomly(action_key, states.legal_action_mask)
    states = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(step_key, BOARDS))
    return states, states.rewards


start = jax.vmap(env.init)(jax.random.split(jax.random.key(0), BOARDS))
_, rewards = jax.lax.scan(move, start, jax.random.split(jax.random.key(1), 200))
print("Games won by each player:", (rewards > 0).sum((0, 1)))
