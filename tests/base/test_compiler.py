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


def test_an_option_that_the_user_gave_xla_is_left_to_them(monkeypatch):
    monkeypatch.setattr(compiler, "_is_known", lambda name, value: True)
    monkeypatch.setattr("jax.jit", lambda function, compiler_options: compiler_options)
    monkeypatch.setenv("XLA_FLAGS", "")
    ours = compiler.jit(abs, "cpu")
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=3")
    assert ours.keys() - compiler.jit(abs, "cpu").keys() == {"xla_backend_optimization_level"}


def test_several_hosts_keep_no_cache_even_on_gpus(monkeypatch):
    changes = {}
    monkeypatch.setattr(jax.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax.config, "update", changes.__setitem__)
    compiler.use_cache()
    assert changes == {"jax_enable_compilation_cache": False}
