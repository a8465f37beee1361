"""The forms of the rules that suit accelerators, each held to a plain one."""

import functools
import re
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import scipy.ndimage

from tibgo_jax import Game, Rules
from tibgo_jax.base.hardware import compiler
from tibgo_jax.game import bitboards, indexing, knowledge, symmetries
from tibgo_jax.search.evaluators import random_actions

GAME = Game(Rules.tibetan(7), "knowledge")


def hard_boards(size):
    rng = np.random.default_rng(size)
    rows, columns = np.indices((size, size))
    rings = np.maximum(abs(rows - size // 2), abs(columns - size // 2)) % 2 == 0
    comb = (rows % 2 == 0) | (columns == rows // 2 % 2 * (size - 1))
    shapes = [rings, ~rings, comb, comb.T, (rows + columns) % 2 == 0, rows >= 0, rows < 0]
    return np.concatenate([shapes, rng.random((2000, size, size)) < rng.random((2000, 1, 1))])


@pytest.mark.parametrize("flood", [bitboards.flood_by_growing, bitboards.flood_by_shrinking])
@pytest.mark.parametrize("size", [5, 19])
def test_a_flood_reaches_what_scipy_does(size, flood):
    boards = hard_boards(size)
    seeds = boards & (np.random.default_rng(0).random(boards.shape) < 2 / size**2)
    seeds[:7, -1, -1] = boards[:7, -1, -1]
    with jax.disable_jit():  # a CPU would take long to compile an accelerator's steps
        found = bitboards.unpack(flood(bitboards.pack(seeds), bitboards.pack(boards)))
    expected = [scipy.ndimage.binary_propagation(each, mask=board) for each, board in zip(seeds, boards, strict=True)]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("size", [5, 19])
def test_shrinking_counts_the_parts_that_labelling_finds(size):
    boards = hard_boards(size)
    counted = jax.jit(lambda boards: bitboards.count_parts(bitboards.pack(boards)))(boards)
    np.testing.assert_array_equal(counted, [scipy.ndimage.label(board)[1] for board in boards])


def test_turning_a_board_is_permuting_its_points():
    turned = jax.vmap(symmetries.turned, (None, 0))(np.arange(25).reshape(5, 5), np.arange(8))
    np.testing.assert_array_equal(turned.reshape(8, 25), symmetries.table(5)[:, :-1])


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
    used = []
    monkeypatch.setattr(indexing, "platforms", SimpleNamespace(target=lambda: used.append(1) or "tpu"))
    with jax.default_matmul_precision("highest"):  # any other setting of JAX's has the rules' own `jit`s traced anew
        jax.tree.map(np.testing.assert_array_equal, jax.jit(functools.partial(random_games))(), indexed)
    assert len(used) >= 15


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "indexes"), [("tpu", False), ("cuda", True)])
def test_a_tpu_gets_rules_and_planes_without_gathers_and_scatters(platform, indexes):
    states = jax.vmap(GAME.init, axis_size=16)()
    jitted = compiler.jit(move, platform.replace("cuda", "gpu"))
    text = jax.export.export(jitted, platforms=[platform])(states, np.zeros(16, np.int32)).mlir_module()
    assert bool(re.search(r"stablehlo\.(gather|scatter)", text)) == indexes
