"""Targets as functions of the stored game, and exploration kept out of them."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from rings import GAME, GAMES, ring_of
from scipy import ndimage

from tibgo_jax import Game
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import ReplayConfig, SelfPlayConfig
from tibgo_jax.game import symmetries
from tibgo_jax.game.state import stack
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, random_actions
from tibgo_jax.training import settings  # noqa: F401  It makes configs pytrees.
from tibgo_jax.training.selfplay import actor, examples, replay

sample = jax.jit(examples.sample, static_argnums=(0, 3, 5))
HALVES = ReplayConfig(moves_per_board=8, value_lambda=0.5)


def drawn(ring, config, field="value"):
    batch = sample(GAME, ring, jax.random.key(0), 200, config, ())
    return dict(zip(batch.policy[:, 0].tolist(), getattr(batch, field).tolist(), strict=True))


def played(evaluate, config, search_config):
    start = actor.SelfPlay(
        stack([GAME.init()] * config.boards), replay.empty(GAME.rules, GAME.init(), config, HALVES), actor.Tally.zero()
    )
    run = functools.partial(actor.play, GAME, evaluate, config=config, search_config=search_config)
    return jax.jit(run)(jax.random.key(0), start).replay


def test_value_targets_mix_the_later_searches_of_their_own_game():
    assert drawn(ring_of(GAMES, HALVES), HALVES) == {
        1: -(0.5 / 2 - 0.5 / 4 + 0.25 / 8 + 1 / 8),
        2: -0.5 / 2 + 0.25 / 4 + 1 / 4,
        3: -(0.25 / 2 + 1 / 2),
        4: -(1 / 2 + 0.5 / 4 - 1 / 4),
        5: 0.5 / 2 - 1 / 2,
    }


def test_a_target_reads_on_where_the_ring_wraps():
    found = drawn(ring_of([[0.0] * 18 + [1.0]] * 2 + GAMES[:1], HALVES), HALVES)
    assert [found[37], found[38]] == [-(0.5 / 2 - 0.5 / 4 + 0.25 / 8 + 1 / 8), -0.5 / 2 + 0.25 / 4 + 1 / 4]


def test_the_window_is_a_share_of_all_finished_positions():
    assert drawn(ring_of(GAMES, HALVES), HALVES.replace(window_share=0.5)).keys() == {3, 4, 5}


@pytest.mark.parametrize(
    ("regret", "trace", "values", "counted"),
    [
        (np.inf, 0.5, [0, -0.5], False),
        (0.3, 0.5, [0, -0.5], False),
        (np.inf, 1, [0.5, -0.5], False),
        (0.3, 1, [-1, 1], True),
        (0.02, 0.5, [-0.28125, 0.0625], True),
    ],
)
def test_nothing_after_an_exploring_move_enters_the_targets_before_it(regret, trace, values, counted):
    config = HALVES.replace(value_lambda=trace)
    ring = ring_of(GAMES, config, {2: regret})
    found, clean = drawn(ring, config), drawn(ring_of(GAMES, config), config)
    assert found == clean | {1: values[0], 2: values[1]}
    assert drawn(ring, config, "is_counted") == {1: counted, 2: counted, 3: True, 4: True, 5: True}


@pytest.mark.slow
def test_the_stored_value_is_a_result_and_the_searched_values_are_utilities():
    def black_wins_from_behind(key, states):
        return Evaluation(jnp.zeros((2, 26)), 0.8 * states.to_play, -10.0 * states.to_play)

    ring = played(
        black_wins_from_behind, SelfPlayConfig(boards=2, moves=2), SearchConfig(simulations=8, score_share=0.25)
    )
    np.testing.assert_allclose(ring.value[:, :2], 0.8, atol=1e-3)
    move = examples.line_at(ring, HALVES, 0, 1).move()
    assert move.visits.sum() == 8 and move.visits[move.action] == move.visits.max()
    utility = (0.75 * 0.8 - 0.25 * 0.5) * move.state.to_play
    np.testing.assert_allclose(move.action_values, utility * (move.visits > 0), atol=1e-3)


@pytest.mark.slow
def test_half_of_the_opening_moves_are_random_and_are_marked():
    def single_minded(key, states):
        return Evaluation(jnp.broadcast_to(-100.0 * jnp.arange(26), (64, 26)), jnp.zeros(64))

    ring = played(single_minded, SelfPlayConfig(boards=64, moves=4, opening_moves=1), SearchConfig(simulations=4))
    first, second = ring.action[:, :2].T
    assert 16 < np.count_nonzero(first) < 48 and (second <= 1).all()
    np.testing.assert_array_equal(ring.regret[:, 0], np.where(first, np.inf, 0))
    assert not ring.regret[:, 1:].any()


@pytest.mark.slow
def test_a_turned_line_is_a_game_on_the_turned_board():
    def flat(key, states):
        return Evaluation(jnp.zeros((4, 26)), jax.random.uniform(key, (4,)))

    def later(game, line):
        now, then = line.move(), line.move(1)
        seen = [Game(game.rules, planes).observe for planes in ("rules", "knowledge")]
        views = [[observe(state) for observe in seen] for state in (game.step(now.state, now.action), then.state)]
        is_searched = (now.visits[now.action] > 0) & (now.policy[now.action] > 0)
        return (*views, is_searched, now.action), line.is_played[1]

    ring = played(flat, SelfPlayConfig(boards=4, moves=70), SearchConfig(simulations=4))
    batch = jax.device_get(sample(GAME, ring, jax.random.key(0), 300, HALVES, (Plugin("target", "later", later),)))
    goes_on = batch.weights["later"] > 0
    stepped, stored, is_searched, actions = jax.tree.map(lambda field: field[goes_on], batch.targets["later"])
    chex.assert_trees_all_equal(stepped, stored)
    assert 270 < goes_on.sum() < 300 and is_searched.all() and len(set(actions)) > 24


def test_an_action_turns_with_its_point():
    turned = jax.vmap(symmetries.turned_actions, (None, None, 0))(np.arange(-1, 26), 5, np.arange(8))
    assert (turned[:, 0] == -1).all()
    np.testing.assert_array_equal(turned[:, 1:], np.argsort(symmetries.table(5)))


def test_a_game_gives_the_chains_and_their_liberties():
    def move(states, key):
        return jax.vmap(GAME.step)(states, random_actions(key, states)), None

    states = jax.lax.scan(move, stack([GAME.init()] * 16), jax.random.split(jax.random.key(0), 20))[0]
    found = jax.jit(jax.vmap(lambda state: (GAME.stones(state), GAME.chains(state), GAME.liberties(state))))(states)
    for stones, chains, liberties in zip(*jax.device_get(found), strict=True):
        assert (chains[stones == 0] == -1).all() and not liberties[stones == 0].any()
        for colour in (1, -1):
            labels, count = ndimage.label(stones == colour)
            for chain in (labels == label + 1 for label in range(count)):
                np.testing.assert_array_equal(chains == chains[chain][0], chain)
                assert (liberties[chain] == np.sum(ndimage.binary_dilation(chain) & (stones == 0))).all()
