"""What the library leaves alone in its user's process."""

import os
import subprocess
import sys

import jax.numpy as jnp
import pytest

from tibgo_jax import register_network
from tibgo_jax.base import plugins
from tibgo_jax.base.hardware import compiler

SCRIPT = """
import os, jax, tibgo_jax
before = dict(jax.config.values), os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")
tibgo_jax.evaluate("random", "random", games=2, rules=tibgo_jax.Rules.tibetan(5), quiet=True)
assert (dict(jax.config.values), os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")) == before
tibgo_jax.detect_hardware()
assert jax.config.values["jax_compilation_cache_dir"]
"""


@pytest.mark.slow
def test_only_detect_hardware_changes_a_setting():
    unset = "JAX_NUM_CPU_DEVICES", "XLA_PYTHON_CLIENT_PREALLOCATE"
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("is_registered", [False, True])
def test_wide_vectors_never_apply_beside_a_users_network(monkeypatch, is_registered):
    monkeypatch.setattr(plugins, "_REGISTRY", plugins._Registry())
    if is_registered:
        register_network("mine", lambda planes, width, depth, rngs: None)
    monkeypatch.setattr(compiler, "_is_known", lambda name, value: True)
    monkeypatch.setattr("jax.jit", lambda function, compiler_options: compiler_options)
    assert ("xla_cpu_prefer_vector_width" in compiler.jit(jnp.arctan, "cpu")) == (not is_registered)
