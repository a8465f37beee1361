"""The settings that make learning cheaper, each on a case whose answer is known."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from boards import grid, play
from conftest import TINY
from endings import SEKI

from tibgo_jax import Game, Rules, load_config
from tibgo_jax.base.coordinates import BLACK, WHITE, to_vertex
from tibgo_jax.base.hardware import platforms
from tibgo_jax.config import LearnerConfig, ReplayConfig, SelfPlayConfig
from tibgo_jax.game import scoring
from tibgo_jax.networks.network import Network
from tibgo_jax.networks.packing import Packed
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, expected_lead
from tibgo_jax.search.policies import search
from tibgo_jax.training import learner, optimizers
from tibgo_jax.training.selfplay import actor, adjudication, examples, replay

GAME = Game(Rules.tibetan(5, komi=0, max_moves=30))
SETTLED = """
    . X O . .
    . X O O .
    X X X O .
    . O X O .
    . . X O O"""
OWNERS = """
    X X O O O
    X X O O O
    X X X O O
    X X X O O
    X X X O O"""


def batch(state, copies=1):
    return jax.tree.map(lambda field: jnp.stack([field] * copies), state)


def ring_of(games, config):
    """One board's games, each a list of Black's search values and then the score. Move n's policy is n + 1."""
    ring, add = replay.empty(GAME.rules, GAME.init(), SelfPlayConfig(boards=1), config), jax.jit(replay.add)
    score = batch(GAME.breakdown(GAME.init()))
    for *values, total in games:
        for index, value in enumerate(values):
            mover = (WHITE, BLACK)[index % 2]
            states, policy = batch(GAME.init().replace(to_play=jnp.int8(mover))), jnp.full((1, 26), ring.moves[0] + 1)
            ended = jnp.array([index == len(values) - 1 and total is not None])
            ring = add(
                ring, states, policy, jnp.array([value * mover]), ended, score.replace(total=jnp.array([total or 0.0]))
            )
    return ring


def targets(games, config):
    drawn = jax.jit(examples.sample, static_argnums=(0, 3, 4))(
        GAME, ring_of(games, config), jax.random.key(0), 200, config
    )
    return dict(zip(drawn.policy[:, 0].tolist(), drawn.value.tolist(), strict=True))


GAMES = [[0.5, -0.5, 0.25, 7.0], [1.0, 0.5, -3.0], [0.75, None]]


@pytest.mark.slow
def test_value_targets_mix_the_later_searches_of_their_own_game():
    assert targets(GAMES, ReplayConfig(moves_per_board=8, value_lambda=0.5)) == {
        1: -(0.5 / 2 - 0.5 / 4 + 0.25 / 8 + 1 / 8),
        2: -0.5 / 2 + 0.25 / 4 + 1 / 4,
        3: -(0.25 / 2 + 1 / 2),
        4: -(1 / 2 + 0.5 / 4 - 1 / 4),
        5: 0.5 / 2 - 1 / 2,
    }


def test_the_window_is_a_share_of_all_finished_positions():
    assert targets(GAMES, ReplayConfig(moves_per_board=8, window_share=0.5)).keys() == {3, 4, 5}


@pytest.mark.parametrize("mover", [BLACK, WHITE])
def test_a_settled_game_ends_with_the_expected_owners_unless_it_is_played_out(mover):
    config = SelfPlayConfig(boards=3, settled_doubt=0.1, play_out_every=3)
    ring, after = (
        replay.empty(GAME.rules, GAME.init(), config, ReplayConfig()),
        batch(GAME.set_up(grid(SETTLED), -mover), 3),
    )
    ownership = mover * grid(OWNERS).ravel() * jnp.array([[0.99], [0.99], [0.85]])
    judge = jax.jit(adjudication.adjudicate, static_argnums=(0, 4))
    end = judge(GAME.rules, after, ownership, ring, config)
    assert end.has_ended.tolist() == [False, True, False] and end.adjudicated.tolist() == [BLACK, 0, 0]
    assert end.score.total[1] == 1 and not end.is_checked.any()
    np.testing.assert_array_equal(end.score.ownership[1], grid(OWNERS))

    # Both pass with the white stone at B2 standing, and White wins.
    over = after.replace(is_over=jnp.ones(3, bool))
    end = judge(GAME.rules, over, ownership, ring.replace(adjudicated=jnp.int8([BLACK, WHITE, 0])), config)
    assert end.has_ended.all() and not end.adjudicated.any() and (end.score.total < 0).all()
    assert end.is_checked.tolist() == [True, True, False] and end.is_wrong.tolist() == [True, False, False]


@pytest.mark.parametrize("mover", [BLACK, WHITE])
def test_a_seki_is_kept_and_played_out(mover):
    game = Game(Rules.tibetan(9))
    state = game.set_up(grid(SEKI), mover)
    owners = -mover * 0.99 * jnp.where(np.arange(81) < 54, WHITE, BLACK)[None]
    for keep_sekis, open_moves in ((False, {"B9", "F9", "pass"}), (True, {"pass"})):
        config = SelfPlayConfig(boards=1, settled_doubt=0.1, keep_sekis=keep_sekis)
        ring = replay.empty(game.rules, state, config, ReplayConfig(moves_per_board=1)).replace(games=jnp.int32([1]))
        end = jax.jit(adjudication.adjudicate, static_argnums=(0, 4))(game.rules, batch(state), owners, ring, config)
        allowed = jax.jit(actor.guarded_moves, static_argnums=0)(config, state)
        assert {to_vertex(int(action), 9) for action in np.flatnonzero(allowed)} == open_moves
        assert end.has_ended[0] != keep_sekis


def test_a_lead_smaller_than_the_doubt_is_not_adjudicated():
    config = SelfPlayConfig(boards=2, settled_doubt=0.1)
    ring, after = (
        replay.empty(GAME.rules, GAME.init(), config, ReplayConfig()),
        batch(GAME.set_up(grid(SETTLED), WHITE), 2),
    )
    end = adjudication.adjudicate(GAME.rules, after, jnp.full((2, 1), 0.95) * grid(OWNERS).ravel(), ring, config)
    assert not end.has_ended.any() and not end.adjudicated.any()


@pytest.mark.slow
@pytest.mark.parametrize(("share", "move"), [(0, "E1"), (0.3, "B1")])
def test_the_score_decides_among_moves_that_all_win(share, move):
    def sure_of_a_win(key, states):
        logits = jnp.zeros((1, 26)).at[:, 24].set(0.02)
        return Evaluation(logits, 1.0 * states.to_play, 1.0 * states.to_play * states.stones.sum(-1))

    state = play(GAME, GAME.init(), "A1 A2 pass")
    config = SearchConfig(simulations=24, candidates=24, moves_per_node=None, score_share=share, rescale_values=False)
    found = jax.jit(lambda: search(GAME, sure_of_a_win, jax.random.key(0), batch(state), config))()
    assert to_vertex(int(found.action[0]), 5) == move


@pytest.mark.parametrize("size", [5, 6])
def test_the_lead_expected_from_sure_owners_is_the_score(size):
    game, rng = Game(Rules.tibetan(size, group_tax=0, komi=2.5)), np.random.default_rng(0)
    owners, movers = rng.choice([BLACK, WHITE], (200, size**2)), rng.choice([BLACK, WHITE], 200)
    scores = jax.jit(jax.vmap(functools.partial(scoring.score, game.rules)))(owners.astype(np.int8))
    assert scores.corners.any(0).all() and scores.centre.any() == size % 2
    states = batch(game.init(), 200).replace(to_play=movers)
    np.testing.assert_allclose(expected_lead(game.rules, owners * movers[:, None], states), scores.total * movers)


@pytest.mark.slow
@pytest.mark.parametrize(("lead_in_value", "stored"), [(True, 0.75 * 0.8 - 0.25 * 0.5), (False, 0.8)])
def test_the_stored_value_keeps_or_drops_the_leads_share(lead_in_value, stored):
    def black_wins_from_behind(key, states):
        return Evaluation(jnp.zeros((2, 26)), 0.8 * states.to_play, -10.0 * states.to_play)

    config = SelfPlayConfig(boards=2, moves=2, lead_in_value=lead_in_value)
    ring = replay.empty(GAME.rules, GAME.init(), config, ReplayConfig(value_lambda=0.9))
    search_config = SearchConfig(simulations=8, score_share=0.25)
    run = functools.partial(actor.play, GAME, black_wins_from_behind, config=config, search_config=search_config)
    end = jax.jit(run)(jax.random.key(0), actor.SelfPlay(batch(GAME.init(), 2), ring, actor.Tally.zero()))
    np.testing.assert_allclose(end.replay.value[:, :2], stored, atol=1e-3)


@pytest.mark.slow
def test_half_of_the_opening_moves_are_random():
    def single_minded(key, states):
        return Evaluation(jnp.broadcast_to(-100.0 * jnp.arange(26), (64, 26)), jnp.zeros(64))

    config = SelfPlayConfig(boards=64, moves=4, opening_moves=1)
    start = actor.SelfPlay(
        batch(GAME.init(), 64), replay.empty(GAME.rules, GAME.init(), config, ReplayConfig()), actor.Tally.zero()
    )
    run = functools.partial(actor.play, GAME, single_minded, config=config, search_config=SearchConfig(simulations=4))
    end = jax.jit(run)(jax.random.key(0), start)
    second, first = end.states.recent_moves[:, 2], end.states.recent_moves[:, 3]
    assert 16 < np.count_nonzero(first) < 48 and (second <= 1).all()


def test_muon_sees_wide_kernels_as_stacked_matrices_and_gives_them_back():
    config = load_config(TINY, ["network.name=resnet", "network.width=8", "network.depth=2"]).network
    weights = jax.device_get(Network(config, 5, 36).init(0))
    packed = learner.start(weights, LearnerConfig(optimizer="muon")).weights
    assert sorted(stack.shape for stack in packed.params[1:]) == [(1, 16, 8), (1, 16, 64), (1, 324, 8), (4, 72, 8)]
    chex.assert_trees_all_equal(packed.unpack(), jax.jit(Packed.unpack)(packed), weights)


@pytest.mark.parametrize("is_one_stack", [False, True])
def test_our_muon_is_optaxs(monkeypatch, is_one_stack):
    if is_one_stack:
        monkeypatch.setattr(platforms, "target", lambda: "gpu")
    rng = np.random.default_rng(0)
    params, *grads = ([rng.normal(size=shape).astype("f") for shape in (7, (2, 20, 8), (1, 9, 12))] for _ in range(4))
    stacked = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
    theirs = optax.contrib.muon(
        0.1,
        weight_decay=0.2,
        adam_weight_decay=0.2,
        muon_weight_dimension_numbers=lambda _: [None, stacked, stacked],
        consistent_rms=0.2,
    )
    ours = optimizers.optimizer(LearnerConfig(optimizer="muon", learning_rate=0.1, weight_decay=0.2, gradient_clip=99))

    def changes(rule):
        each = jax.tree.map(lambda *parts: np.stack(parts), *grads)
        return jax.lax.scan(lambda state, grad: rule.update(grad, state, params)[::-1], rule.init(params), each)[1]

    chex.assert_trees_all_close(*(jax.jit(changes, static_argnums=0)(rule) for rule in (ours, theirs)), atol=1e-5)


@pytest.mark.slow
def test_the_weights_that_play_are_a_running_average():
    network = Network(load_config(TINY, ["network.name=resnet"]).network, 5, 36)
    config, settings = LearnerConfig(averaged_updates=4, learning_rate=0.1), ReplayConfig(moves_per_board=8)

    @jax.jit
    def update(start, ring):
        return learner.update(network, start, examples.sample(GAME, ring, jax.random.key(0), 8, settings), config)[0]

    start = learner.start(network.init(0), config)
    after = update(start, ring_of(GAMES, settings))
    expected = jax.tree.map(lambda old, new: 0.75 * old + 0.25 * new, start.weights, after.weights)
    chex.assert_trees_all_close(after.playing, expected, atol=1e-6)
    playing, latest = (each.unpack() for each in jax.device_get((after.playing, after.weights)))
    assert np.abs(playing.params["stem.kernel"] - latest.params["stem.kernel"]).max() > 0.05


def test_a_false_eye_may_be_filled_to_capture_what_looks_like_a_seki():
    game = Game(Rules.tibetan(9))
    board = grid("""
        . X O O . O . O .
        X X O O O O O X X
        X O O O O O X X X
        . X O O O X X X .
        X X X X O O X X X
        X X O O O O O X X
        X X X O O . O X O
        . X X X O O . O O
        X X . X X X O . O""")
    state = game.set_up(np.reshape(board, (9, 9)), -1)
    allowed = jax.jit(actor.guarded_moves, static_argnums=0)(SelfPlayConfig(keep_sekis=True), state)
    assert allowed[6] and not allowed[4] and not allowed[6 * 9 + 5]  # G9 is false; E9 and F3 are true eyes
