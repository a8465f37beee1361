"""Traced programs on disk. A new `jit` of the same function stands for a new process."""

import jax
import numpy as np
import pytest

from tibgo_jax import register_network
from tibgo_jax.base import plugins
from tibgo_jax.base.hardware import compiler, traces

X = np.arange(3.0, dtype="f")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives the result, and whether the function was traced for it."""
    monkeypatch.setattr(plugins, "_REGISTRY", plugins._Registry())
    monkeypatch.setattr(traces, "_PACKAGE", tmp_path)
    monkeypatch.setattr(traces, "IMPORTED_AT", np.inf)
    (tmp_path / "code.py").write_text("one")

    def run(factor=2, x=X):
        traced = []

        def scale(arrays):
            traced.append(True)
            return {"scaled": factor * arrays["x"], "nothing": None}

        found = compiler.jit(scale, "cpu", identity=(tmp_path, factor))({"x": x})
        assert found["nothing"] is None and np.array_equal(found["scaled"], factor * x)
        return bool(traced)

    return run


def test_a_program_is_traced_once_for_each_identity_and_shape(run):
    assert [run(), run(), run(3), run(x=X[:2]), run(3)] == [True, False, True, True, False]


def test_other_code_or_other_settings_of_jax_trace_anew(run, tmp_path):
    assert run()
    with jax.default_matmul_precision("highest"):
        assert run()
    (tmp_path / "code.py").write_text("two")
    assert [run(), run()] == [True, False]


def test_nothing_is_kept_or_used_once_the_code_has_changed_under_the_process(run, monkeypatch):
    assert run()
    monkeypatch.setattr(traces, "IMPORTED_AT", 0)
    assert run() and run(3) and run(3)


def test_nothing_is_used_beside_a_users_code(run):
    assert run()
    register_network("mine", lambda planes, width, depth, rngs: None)
    assert run()


def test_a_damaged_trace_is_made_again(run, tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "_folder", lambda: tmp_path / "traces")
    assert run()
    (path,) = (tmp_path / "traces").iterdir()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert [run(), run()] == [True, False]


def test_only_the_newest_are_kept(run, tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "_folder", lambda: tmp_path / "traces")
    monkeypatch.setattr(traces, "_KEPT", 2)
    assert all(map(run, range(4))) and len(list((tmp_path / "traces").iterdir())) == 2
