"""An accelerator compares where a CPU indexes, and finds the same."""

from types import SimpleNamespace

import chex
import jax
import numpy as np
import pytest

from tibgo_jax import Game, Rules, batched_search
from tibgo_jax.search import tables

AS_ON_AN_ACCELERATOR = SimpleNamespace(target=lambda: "gpu")
NODES, MOVES = np.int32([4, 0, 2**30, 2]), np.int32([1, 2, 0, 1])


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32])
@pytest.mark.parametrize("where", [NODES[0], NODES, (NODES[0], MOVES[0]), (NODES, MOVES)], ids=str)
def test_comparing_reads_and_writes_what_indexing_does(monkeypatch, dtype, where):
    rng = np.random.default_rng(0)
    array = rng.integers(-2, 3, (5, 3)).astype(dtype)
    nodes = where[0] if isinstance(where, tuple) else where

    def everything(array, where):
        read = tables.read(array, where)
        written = tables.write(array, where, ~read if dtype is bool else 7 - read)
        return read, written, tables.count(array.astype("i"), where)

    monkeypatch.setattr(tables, "platforms", AS_ON_AN_ACCELERATOR)
    assert "gather" not in (text := str(jax.make_jaxpr(everything)(array, where))) and "scatter" not in text
    read, *compared = jax.jit(everything)(array, where)
    monkeypatch.setattr(tables, "_MOST_COMPARISONS", 0)
    expected, *indexed = jax.jit(lambda *arrays: everything(*arrays))(array, where)
    np.testing.assert_array_equal(np.asarray(read)[nodes < 5], np.asarray(expected)[nodes < 5], strict=True)
    for found, wanted in zip(compared, indexed, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)
    assert (compared[0] != array).any()


@pytest.mark.slow
def test_a_search_that_compares_grows_the_same_tree(monkeypatch):
    game = Game(Rules.tibetan(5, max_moves=3))
    table = jax.random.normal(jax.random.key(0), (26, 27))

    def predict(states):
        row = table[states.recent_moves[:, 0]]
        return 2 * row[:, :-1], jax.numpy.tanh(row[:, -1])

    def search():
        states = jax.vmap(game.init, axis_size=8)()
        return jax.jit(lambda: batched_search(game, predict, jax.random.key(1), states, explore=True, simulations=16))()

    indexed = search()
    monkeypatch.setattr(tables, "platforms", AS_ON_AN_ACCELERATOR)
    chex.assert_trees_all_close(search(), indexed, atol=1e-6)
    assert indexed.tree.embeddings.state.is_over.any()
