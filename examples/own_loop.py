"""Games from a loop of your own, as SGF; and a function as a player: python examples/own_loop.py [MODEL]"""

import sys
from typing import Any

import jax
import jax.numpy as jnp

import tibgo_jax

tibgo_jax.detect_hardware()
source = sys.argv[1] if sys.argv[1:] else "pretrained"
model = tibgo_jax.load_model(f"{source},sims=0")  # in `evaluate` it plays by its policy alone
game = model.game


def move(states: Any, key: jax.Array) -> tuple[Any, jax.Array]:
    found = tibgo_jax.batched_search(game, model.predict, key, states, explore=True, simulations=8)
    return jax.vmap(game.step)(states, found.action), found.action


keys = jax.random.split(jax.random.key(0), game.rules.max_moves)
ends, actions = jax.lax.scan(move, jax.vmap(game.init, axis_size=4)(), keys)
records = [tibgo_jax.Record.from_actions(game.rules, each, black="mine", white="mine") for each in actions.T]
tibgo_jax.write_sgf("own-loop.sgf", records, overwrite=True)
print("Results:", [record.result for record in records])


def centre_first(states: Any) -> jax.Array:
    """The legal point nearest the centre."""
    rows, columns = jnp.divmod(jnp.arange(game.rules.size**2 + 1), game.rules.size)
    distance = jnp.hypot(rows - game.rules.size // 2, columns - game.rules.size // 2).at[-1].set(99)  # the pass is last
    return jnp.argmin(jnp.where(jax.vmap(game.legal)(states), distance, jnp.inf), -1)


tournament = tibgo_jax.evaluate(model, centre_first, games=8)
