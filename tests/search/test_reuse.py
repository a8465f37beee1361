"""Several leaves at once, and going on from a tree."""

import functools

import jax
import numpy as np
import pytest
from boards import play
from test_search import GAME, opinionated

from tibgo_jax.game.state import stack
from tibgo_jax.search import reading, reuse
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.policies import search

pytestmark = pytest.mark.slow
START = jax.device_get(play(GAME, GAME.init(), "B2 C3 D4"))


def searcher(**settings):
    config = SearchConfig(**settings)
    jitted = jax.jit(functools.partial(search, GAME, opinionated, jax.random.key(0), config=config))

    def search_one(state, kept=None, budget=None):
        found = jitted(stack([state]), kept=jax.tree.map(lambda field: field[None], kept), budget=budget)
        return jax.tree.map(lambda field: field[0], jax.device_get(found))

    shapes = jax.eval_shape(jitted, stack([START])).tree
    return search_one, jax.tree.map(lambda shape: np.zeros(shape.shape[1:], shape.dtype), shapes)


def check_adds_up(tree):
    """Each node holds the position that its move makes, and the mean of the values at and below it."""
    for node in np.flatnonzero(tree.node_visits):
        visits, children = tree.children_visits[node], tree.children_index[node]
        np.testing.assert_array_equal(visits, tree.node_visits[children] * (children >= 0))
        below = visits @ (tree.children_rewards[node] + tree.children_discounts[node] * tree.children_values[node])
        total = tree.raw_values[node] * (tree.node_visits[node] - visits.sum()) + below
        assert tree.node_values[node] == pytest.approx(total / tree.node_visits[node], abs=1e-5)
        for index in np.flatnonzero(visits):
            assert tree.embeddings.state.recent_moves[children[index], 0] == tree.embeddings.moves[node, index]
            assert tree.embeddings.state.move_count[children[index]] == tree.embeddings.state.move_count[node] + 1


def test_a_search_that_goes_on_finds_what_a_longer_one_does():
    search_one, like = searcher(algorithm="puct", simulations=60)
    blank = reuse.blank(like, 80)
    whole = search_one(START)
    first = search_one(START, blank, 20)
    second = search_one(START, reuse.subtree(first.tree, START, 40), 40)
    np.testing.assert_array_equal(second.visits, whole.visits)
    np.testing.assert_allclose(second.action_values, whole.action_values, atol=1e-6)


def test_leaves_in_groups_and_kept_subtrees_lose_no_visit_and_no_value():
    search_one, like = searcher(simulations=50, leaves=8)
    found = search_one(START, reuse.blank(like, 120), 50)
    assert found.visits.sum() == 50 and np.count_nonzero(found.tree.node_visits) > 40  # few were the same leaf twice
    check_adds_up(found.tree)

    after = jax.device_get(GAME.step(START, found.action))
    further = search_one(after, reuse.subtree(found.tree, after, 50), 50)
    assert further.visits.sum() == found.visits[found.action] - 1 + 50 > 55
    check_adds_up(further.tree)

    pruned = reuse.subtree(further.tree, after, 100)
    assert np.count_nonzero(pruned.node_visits) == 20
    outlooks, whole = reading.outlooks(pruned), reading.outlooks(further.tree)
    assert outlooks and all(result == pytest.approx(whole[move][0], abs=1e-5) for move, (result, _) in outlooks.items())
    assert search_one(after, pruned, 50).tree.node_visits[0] == further.tree.node_visits[0] + 50

    elsewhere = jax.device_get(play(GAME, GAME.init(), "A1"))
    assert search_one(elsewhere, reuse.subtree(further.tree, elsewhere, 50), 50).visits.sum() == 50
