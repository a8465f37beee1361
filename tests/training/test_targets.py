"""Targets as functions of the stored game, and exploration kept out of them."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from rings import GAME, GAMES, ring_of, sample
from scipy import ndimage

from tibgo_jax import Game
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import ReplayConfig, SelfPlayConfig
from tibgo_jax.game import symmetries
from tibgo_jax.game.state import stack
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.loading import plain_network
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, random_actions
from tibgo_jax.training import batches
from tibgo_jax.training.selfplay import actor, examples, replay
from tibgo_jax.training.settings import PlaySettings

HALVES = ReplayConfig(moves_per_board=8, value_lambda=0.5)


def drawn(ring, config, field="value"):
    batch = sample(ring, 200, config)
    return dict(zip(batch.policy[:, 0].tolist(), getattr(batch, field).tolist(), strict=True))


def played(evaluate, config, search_config, replay_config=HALVES):
    start = actor.SelfPlay(
        stack([GAME.init()] * config.boards), replay.empty(GAME.rules, GAME.init(), config, HALVES), actor.Tally.zero()
    )
    run = functools.partial(actor.play, GAME, evaluate, settings=PlaySettings(search_config, config, replay_config))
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
    batch = jax.device_get(sample(ring, 300, HALVES, (Plugin("target", "later", later),)))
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


def test_positions_are_drawn_by_their_weights():
    batch = sample(ring_of(GAMES, HALVES, weights={1: 200, 3: 100, 5: 100, 6: 255}), 4000, HALVES)
    counts = np.bincount(batch.policy[:, 0].astype(int), minlength=7)[1:]
    assert counts == pytest.approx([1990, 10, 995, 10, 995, 0], abs=90) and counts[5] == 0  # its game goes on


def test_the_auxiliary_targets_are_the_next_policy_a_softer_one_and_nearer_values():
    ring = ring_of(GAMES, HALVES, {2: np.inf})
    policy = jnp.zeros(26).at[jnp.array([12, 25])].set(jnp.array([16, 1]) / 17)
    found = [
        batches.example(GAME, examples.line_at(each, HALVES, 0, move), 0.5).auxiliary
        for each, move in ((ring, 0), (ring, 1), (ring, 2), (ring.replace(policy=0 * ring.policy + policy), 3))
    ]
    assert [each.reply[0] for each in found[:3]] == [2, 0, 0]  # the others are before a random move, and at the end
    assert found[3].soft[12] / found[3].soft[25] == pytest.approx(2, 1e-3)
    assert found[3].values.tolist() == pytest.approx([-1, -(0.3 + 0.21 / 2 - 0.49), -(0.02 + 0.0196 / 2 - 0.98**2)])


@pytest.mark.slow
def test_only_searched_moves_teach_the_policy_and_surprising_ones_weigh_more():
    def unsure(key, states):
        return Evaluation(jnp.zeros((32, 26)), jax.random.uniform(key, (32,)) * (np.arange(32) < 16))

    config = SelfPlayConfig(boards=32, moves=24, searched_share=0.5, earliest_pass=2)
    ring = played(unsure, config, SearchConfig(simulations=4), HALVES.replace(surprise_share=0.5))
    is_searched = np.asarray(ring.searched.visits[0, :24].any(-1))
    assert 6 < is_searched.sum() < 18
    np.testing.assert_allclose(ring.policy[:, :24].sum(-1), np.tile(is_searched, (32, 1)), atol=0.01)
    weights = np.asarray(ring.weight[:, :24], float)
    assert (weights[:, ~is_searched] == 10).all() and weights[:, is_searched].mean() == pytest.approx(32, abs=1)
    assert np.median(weights[16:, is_searched]) == 16  # where all values are equal, a search leaves the policy alone


def test_the_value_of_dense_heads_follows_the_count_and_the_komi_before_it_has_learned():
    config = NetworkConfig(name="resnet", planes="komi", heads="dense", width=4, depth=1)
    network = plain_network(config, GAME.rules)
    blank = jax.tree.map(jnp.zeros_like, network.init(0))
    owning_all = blank.replace(params=blank.params | {"heads.points.bias": jnp.array([0, 20.0, 0, 0])})
    states = stack([GAME.init().replace(extra_komi=np.float32(komi)) for komi in (-30, -25, -24, 0)])
    values = jax.jit(network.predict)(owning_all, jax.vmap(Game(GAME.rules, "komi").observe)(states)).value
    np.testing.assert_allclose(values, np.tanh(np.array([-5, 0, 1, 25]) / 2), atol=1e-4)  # White moves first
