"""A trained model inside mctx's own search: python examples/stock_mctx.py [MODEL]"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import mctx

import tibgo_jax

model = tibgo_jax.load_model(sys.argv[1] if sys.argv[1:] else "pretrained")
game = model.game


def expand(params: None, key: jax.Array, actions: jax.Array, states: Any) -> tuple[mctx.RecurrentFnOutput, Any]:
    after = jax.vmap(game.step)(states, actions)
    opinion = model.predict(after)
    # The result is paid once, to the player who ended the game. Each move changes sides, so the discount is -1.
    reward = jax.vmap(game.outcome)(after) * game.to_play(states) * ~game.is_over(states)
    discount = jnp.where(game.is_over(after), 0.0, -1.0)
    return mctx.RecurrentFnOutput(
        reward=reward, discount=discount, prior_logits=opinion.logits, value=opinion.value
    ), after


@jax.jit
def search(key: jax.Array, states: Any) -> mctx.PolicyOutput:
    opinion = model.predict(states)
    root = mctx.RootFnOutput(prior_logits=opinion.logits, value=opinion.value, embedding=states)
    return mctx.gumbel_muzero_policy(None, key, root, expand, 32, invalid_actions=~jax.vmap(game.legal)(states))


found = search(jax.random.key(0), jax.vmap(game.init, axis_size=8)())
print("First moves:", found.action)
