"""Search on positions whose answer is known, with an evaluator that knows nothing of Go."""

import functools

import chex
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest
from boards import grid, play, vertices

from tibgo_jax import Game, Rules
from tibgo_jax.base.coordinates import BLACK, WHITE, to_action, to_vertex
from tibgo_jax.game.state import stack
from tibgo_jax.players.options import ModelOptions
from tibgo_jax.search import evaluators, policies
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation
from tibgo_jax.search.policies import search
from tibgo_jax.search.reading import best_line, mean_result, outlooks
from tibgo_jax.search.tree import Expander

GAME = Game(Rules.tibetan(5, komi=0, max_moves=10))
SEARCHES = [
    SearchConfig(algorithm=algorithm, simulations=96, candidates=26, moves_per_node=moves)
    for algorithm in ("gumbel", "puct")
    for moves in (None, 16)
] + [ModelOptions(sims=96, moves=None).config]
each_search = pytest.mark.parametrize(
    "config", SEARCHES, ids=lambda c: f"{c.algorithm}-{c.moves_per_node}-{c.untried_penalty}"
)
each_colour = pytest.mark.parametrize("colour", [BLACK, WHITE])


def ignorant(key, states):
    """It even prefers occupied points, so only the mask keeps the search off them."""
    return Evaluation(jnp.pad(5.0 * (states.stones != 0), ((0, 0), (0, 1))), jnp.zeros(len(states.to_play)))


def opinionated(key, states):
    noise = jnp.sin(states.stones @ jnp.sqrt(jnp.arange(25.0 * 27)).reshape(25, 27) + jnp.arange(27) ** 2)
    return Evaluation(2 * noise[:, :26], noise[:, 26])


@functools.cache
def searcher(config, explore=False, evaluate=ignorant):
    return jax.jit(lambda key, states: search(GAME, evaluate, key, states, config, explore=explore))


def batch(state, copies=1):
    return jax.tree.map(lambda field: jnp.stack([field] * copies), state)


def searched(config, state, explore=False):
    """The result for one board, after checking every edge of its tree."""
    found = jax.tree.map(lambda a: np.asarray(a[0]), searcher(config, explore)(jax.random.key(0), batch(state)))
    nodes = found.tree.embeddings
    allowed = np.take_along_axis(np.asarray(jax.vmap(GAME.legal)(nodes.state)), nodes.moves, -1)
    assert not found.tree.children_visits[~allowed].any() and not nodes.state.forfeited.any()
    closed = ~np.asarray(GAME.legal(state))
    assert not found.policy[closed].any() and not found.visits[closed].any()
    assert found.policy.sum() == pytest.approx(1) and found.visits.sum() == config.simulations
    return found


def start(diagram, colour, opponent_plays="", moves_left=10):
    """X is `colour`, which is to play after the opponent's move, if there is one."""
    state = GAME.set_up(grid(diagram) * colour, -colour if opponent_plays else colour)
    return play(GAME, state, opponent_plays).replace(move_count=jnp.int32(10 - moves_left))


AHEAD = """
    . . X O .
    . . X O .
    X X X O O
    . . X O .
    . . X O ."""


@pytest.mark.slow
@each_search
@each_colour
def test_finds_the_capture_that_wins(config, colour):
    diagram = """
        . X O O O
        . X O O O
        . X O O O
        . X O O .
        . X O O O"""
    found = searched(config, start(diagram, colour, moves_left=1))
    assert to_vertex(found.action, 5) == "E2" and found.policy.argmax() == found.action
    assert found.action_values[found.action] == 1


@each_search
@each_colour
def test_passes_to_win(config, colour):
    found = searched(config, start(AHEAD, colour, "pass"))
    assert to_vertex(found.action, 5) == "pass" and found.action_values[-1] == 1
    assert best_line(found.tree, 25) == [25]


@each_search
@each_colour
def test_does_not_pass_to_lose(config, colour):
    found = searched(config, start(AHEAD.translate(str.maketrans("XO", "OX")), colour, "pass"))
    assert to_vertex(found.action, 5) != "pass" and found.action_values[-1] == -1
    assert found.policy[-1] < found.prior[-1]


@pytest.mark.slow
@each_search
@each_colour
@pytest.mark.parametrize("explore", [False, True])
def test_never_tries_a_banned_recapture(config, colour, explore):
    snapback = """
        X . O X .
        O O O X .
        X X X X .
        O O O O O
        . O . O ."""
    state = start(snapback, colour, "B5", moves_left=1)
    assert searched(config, state, explore).visits[to_action("A5", 5)] == 0
    # Without the ban, that recapture is the one move that wins.
    unbanned = state.replace(banned=jnp.zeros(25, bool))
    assert to_vertex(searched(config, unbanned).action, 5) == "A5"


@each_search
@each_colour
def test_sees_the_opponents_reply(config, colour):
    diagram = """
        X X X O .
        X X X O O
        . O X O .
        X X O O O
        X X X X ."""
    # Each side has one move left, and only taking B3 saves the upper chain.
    found = searched(config, start(diagram, colour, moves_left=2))
    assert to_vertex(found.action, 5) == "A3"
    # With no share for the lead, Black's mean result below a move is the value that the search backed up.
    results = {action: colour * result for action, (result, _) in outlooks(found.tree).items()}
    assert results == pytest.approx(
        {action: found.action_values[action] for action in np.flatnonzero(found.visits)}, abs=1e-5
    )
    assert colour * jax.jit(mean_result)(found.tree, found.action) == pytest.approx(results[int(found.action)])


@pytest.mark.slow
def test_over_all_moves_the_gumbel_policy_is_mctxs_own():
    states, key = batch(play(GAME, GAME.init(), "B2 C3")), jax.random.key(0)
    ours = searcher(SearchConfig(simulations=24, candidates=8, moves_per_node=None), False, opinionated)(key, states)
    expander, root = Expander(GAME, opinionated, GAME.legal, None), opinionated(key, states)
    stock = mctx.gumbel_muzero_policy(
        None,
        key,
        mctx.RootFnOutput(prior_logits=root.logits, value=root.value, embedding=expander.node(states, root)[0]),
        expander,
        24,
        invalid_actions=~jax.vmap(GAME.legal)(states),
        max_num_considered_actions=8,
        gumbel_scale=0.0,
    )
    assert ours.action == stock.action
    np.testing.assert_allclose(ours.policy, stock.action_weights, atol=1e-6)


def single_minded(key, states):
    """So sure of its first move that the tree is one long line."""
    return Evaluation(50 * opinionated(key, states).logits, jnp.zeros(len(states.to_play)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "evaluate", "max_moves"),
    [("gumbel", opinionated, 10), ("puct", opinionated, 10), ("puct", single_minded, 200)],
    ids=["gumbel", "puct", "too deep"],
)
def test_our_simulations_find_what_mctxs_do(algorithm, evaluate, max_moves, monkeypatch):
    monkeypatch.setattr(policies, "MAX_DEPTH", 12)
    game, config = Game(GAME.rules.replace(max_moves=max_moves)), SearchConfig(algorithm=algorithm, simulations=150)
    lines = ["B2", "B2 C3 pass", "B2 C3 D2 A1 E5 C4 B4", "A1 A2 A3 A4 B1 B2 B3 B4 C1", "pass pass"]
    states = stack([play(GAME, GAME.init(), line) for line in lines])
    ours, stock = (
        jax.jit(functools.partial(search, game, evaluate, config=config, stock=each))(jax.random.key(0), states)
        for each in (False, True)
    )
    np.testing.assert_array_equal(ours.visits, stock.visits)
    chex.assert_trees_all_close(ours.replace(tree=None), stock.replace(tree=None), atol=1e-6)
    is_live = (stock.tree.node_visits > 0) & ~stock.tree.embeddings.state.is_over
    for field in ("parents", "node_visits", "children_index", "children_visits", "node_values"):
        np.testing.assert_allclose(getattr(ours.tree, field)[is_live], getattr(stock.tree, field)[is_live], atol=1e-6)
    # Some nodes were reached again, at the end of a game or at the greatest depth, and nothing grew below them.
    assert (ours.tree.node_visits[:4] == 0).any()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
def test_a_short_list_keeps_the_pass_and_lets_exploration_reach_every_move(algorithm):
    config = SearchConfig(algorithm=algorithm, simulations=4, moves_per_node=3)
    state = play(GAME, GAME.init(), "B2 C3")
    found = searcher(config, True)(jax.random.key(0), batch(state, 512))
    assert (found.tree.embeddings.moves[:, :, -1] == 25).all()
    assert vertices(found.visits.sum(0)[:-1]) == vertices(GAME.legal(state)[:-1])
    if algorithm == "gumbel":
        assert ((found.policy > 0) == GAME.legal(state)).all()


@pytest.mark.slow
def test_a_budget_cuts_the_search_short():
    run = jax.jit(
        lambda budget: search(GAME, ignorant, jax.random.key(0), batch(GAME.init()), SEARCHES[1], budget=budget)
    )
    assert [int(run(budget).visits.sum()) for budget in (5, 1000)] == [5, 96]


@pytest.mark.slow
def test_the_random_player_is_uniform_keeps_its_eyes_and_passes_last():
    diagram = """
        . X . X O
        X X X X O
        O O O O O
        . O . . O
        O O O O ."""
    state = GAME.set_up(grid(diagram), BLACK)
    counts = np.bincount(evaluators.random_actions(jax.random.key(0), batch(state, 1000)), minlength=26)
    assert vertices(counts) == {"C2", "D2"} and 440 < counts.max() < 560
    assert evaluators.random_actions(jax.random.key(0), batch(play(GAME, state, "C2 D2"))) == 25
