"""The forms of the rules that suit accelerators, each held to a plain one."""

import functools
import re

import jax
import numpy as np
import pytest
import scipy.ndimage

from tibgo_jax import Game, Rules
from tibgo_jax.game import bitboards, indexing, knowledge
from tibgo_jax.search.evaluators import random_actions

GAME = Game(Rules.tibetan(7), "knowledge")


@pytest.mark.parametrize("size", [5, 19])
def test_shrinking_counts_the_parts_that_labelling_finds(size):
    rng = np.random.default_rng(size)
    rows, columns = np.indices((size, size))
    rings = np.maximum(abs(rows - size // 2), abs(columns - size // 2)) % 2 == 0
    comb = (rows % 2 == 0) | (columns == rows // 2 % 2 * (size - 1))
    shapes = [rings, ~rings, comb, comb.T, (rows + columns) % 2 == 0, rows >= 0, rows < 0]
    boards = np.concatenate([shapes, rng.random((2000, size, size)) < rng.random((2000, 1, 1))])
    counted = jax.jit(lambda boards: bitboards.count_parts(bitboards.pack(boards)))(boards)
    np.testing.assert_array_equal(counted, [scipy.ndimage.label(board)[1] for board in boards])


def move(states, actions):
    states = jax.vmap(GAME.step)(states, actions)
    return states, [jax.vmap(view)(states) for view in (GAME.observe, GAME.outcome, knowledge.gives_stones_away)]


def random_games():
    def step(states, key):
        return move(states, random_actions(key, states))

    start = jax.vmap(GAME.init, axis_size=16)()
    return jax.lax.scan(step, start, jax.random.split(jax.random.key(0), GAME.rules.max_moves))


@pytest.mark.slow
def test_comparing_in_place_of_indexing_plays_the_same_games(monkeypatch):
    indexed = jax.jit(functools.partial(random_games))()
    monkeypatch.setattr(indexing, "_by_platform", lambda indexed, compared, *arrays: compared(*arrays))
    jax.tree.map(np.testing.assert_array_equal, jax.jit(functools.partial(random_games))(), indexed)


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "indexes"), [("tpu", False), ("cuda", True)])
def test_a_tpu_gets_rules_and_planes_without_gathers_and_scatters(platform, indexes):
    states = jax.vmap(GAME.init, axis_size=16)()
    text = jax.export.export(jax.jit(move), platforms=[platform])(states, np.zeros(16, np.int32)).mlir_module()
    assert bool(re.search(r"stablehlo\.(gather|scatter)", text)) == indexes
