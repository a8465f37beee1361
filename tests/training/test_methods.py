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
from rings import GAMES, ring_of, sample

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
from tibgo_jax.training.selfplay import adjudication, replay, turns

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
        allowed = jax.jit(turns.guarded_moves, static_argnums=0)(config, state)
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
        return learner.update(network, start, sample(ring, 8, settings), config)[0]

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
    allowed = jax.jit(turns.guarded_moves, static_argnums=0)(SelfPlayConfig(keep_sekis=True), state)
    assert allowed[6] and not allowed[4] and not allowed[6 * 9 + 5]  # G9 is false; E9 and F3 are true eyes
