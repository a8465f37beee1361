"""Random play with the legal mask, the planes and the outcome at every step."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.search.evaluators import choose_uniformly
from tibgo_jax.tools.bench.timing import Bench, Workload

_STEPS = 16  # in one run


def ours(bench: Bench, size: int, boards: int) -> Workload:
    game = Game(Rules.tibetan(size))

    def step(key: jax.Array, states: Any) -> tuple[Any, jax.Array, jax.Array, jax.Array]:
        states = jax.vmap(game.step)(states, choose_uniformly(key, jax.vmap(game.legal)(states)))
        return states, game.is_over(states), jax.vmap(game.observe)(states), jax.vmap(game.outcome)(states)

    return _random_play(bench, "tibgo-jax", step, game.init(), boards)


def pgx(bench: Bench, size: int, boards: int) -> Workload:
    import pgx.go

    env = pgx.go.Go(size=size)

    def step(key: jax.Array, states: Any) -> tuple[Any, jax.Array, jax.Array, jax.Array]:
        states = jax.vmap(env.step)(states, choose_uniformly(key, states.legal_action_mask))
        return states, states.terminated, states.observation, states.rewards

    return _random_play(bench, "Pgx", step, env.init(jax.random.key(0)), boards)


def restart(ended: jax.Array, fresh: Any, states: Any) -> Any:
    return jax.vmap(lambda is_over, state: jax.tree.map(lambda a, b: jnp.where(is_over, a, b), fresh, state))(
        ended, states
    )


def repeat(state: Any, boards: int) -> Any:
    return jax.tree.map(lambda field: jnp.broadcast_to(field, (boards, *jnp.shape(field))), state)


def keys(bench: Bench) -> jax.Array:
    """One for each shard."""
    return jax.random.split(jax.random.key(0), bench.mesh.size)


def _random_play(bench: Bench, name: str, step: Callable[..., Any], fresh: Any, boards: int) -> Workload:
    def run(fresh: Any, by_board: Any) -> tuple[Any, None]:
        def advance(carry: Any, _: None) -> tuple[Any, None]:
            key, step_key = jax.random.split(carry[0][0])
            # The planes and outcomes are carried, so that every step has to write them.
            states, ended, planes, outcomes = step(step_key, carry[1])
            return (
                key[None],
                restart(ended, fresh, states),
                *lax.optimization_barrier((planes, outcomes)),
            ), None

        return lax.scan(advance, by_board, length=_STEPS)

    states = repeat(fresh, boards)
    outputs = [jnp.zeros(shape.shape, shape.dtype) for shape in jax.eval_shape(step, jax.random.key(0), states)[2:]]
    return bench.workload(name, boards * _STEPS, run, fresh, (keys(bench), states, *outputs))
