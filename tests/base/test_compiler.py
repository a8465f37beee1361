"""Our compiler options. CI runs this file on the oldest JAX too."""

import jax
import numpy as np
import pytest

from tibgo_jax import Game, Rules
from tibgo_jax.base.hardware import compiler
from tibgo_jax.game import moves


@pytest.mark.parametrize("shards", [0, 1000], ids=["many threads", "one thread"])
def test_a_small_loop_over_the_rules_compiles_with_their_barriers(shards):
    states = jax.vmap(Game(Rules.tibetan(5)).init, axis_size=3)()
    looped = compiler.jit(lambda each: jax.lax.map(moves.legal, each), "cpu", shards)
    assert np.array_equal(looped(states), jax.vmap(moves.legal)(states))
