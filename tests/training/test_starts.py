"""How self-play's games begin: with a varied komi, or at a surprise in the last game. And a run's early stages."""

import functools
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from boards import grid
from conftest import TINY

from tibgo_jax import Game, Rules, load_config, train
from tibgo_jax.config import ReplayConfig, SelfPlayConfig
from tibgo_jax.game import knowledge
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.training.selfplay import actor, komi, replay, restarts
from tibgo_jax.training.selfplay.iteration import Iteration, Program

GAME = Game(Rules.tibetan(5, max_moves=30), "komi")
BOARDS = 2000
OWNERS = "X X X O O\n" * 5


def after_games(values, score, owners=OWNERS):
    """Every board has played a game of one move at komi -1, and then one with these values, at komi 2."""
    start = GAME.init().replace(extra_komi=jnp.float32(0))
    ring = replay.empty(
        GAME.rules, start, SelfPlayConfig(boards=BOARDS), ReplayConfig(moves_per_board=8, value_lambda=0.9)
    )
    count = 1 + len(values)
    return ring.replace(
        states=ring.states.replace(
            move_count=ring.states.move_count.at[:, 1:count].set(100 + np.arange(len(values))),
            extra_komi=ring.states.extra_komi.at[:, 1:count].set(3),
        ),
        game=ring.game.at[:, 1:count].set(1),
        value=ring.value.at[:, :count].set(np.array([-1, *values], np.float16)),
        score=ring.score.at[:, 1].set(score),
        ownership=ring.ownership.at[:, 1].set(grid(owners).ravel().astype(np.int8)),
        moves=ring.moves + count,
        games=ring.games + 2,
    )


def next_starts(ring, **settings):
    return jax.jit(functools.partial(actor._next_starts, GAME, config=SelfPlayConfig(**settings)))(
        jax.random.key(0), ring
    )


def test_the_komi_spreads_round_the_mean_of_the_boards_votes():
    ring = after_games([0, 0], 5).replace(komi_votes=jnp.where(np.arange(BOARDS) % 2, 1.0, 7.0))
    drawn = next_starts(ring, komi_spread=2).extra_komi
    assert drawn.mean() == pytest.approx(4, abs=0.2) and abs(drawn - 4).mean() == pytest.approx(2, abs=0.2)
    assert (drawn % 0.5 == 0).all()


@pytest.mark.parametrize("lead", [-20.0, 3.0, 24.0])
def test_the_fair_komi_goes_to_the_lead_at_the_start_however_far(lead):
    @jax.jit
    def voted(votes, key):
        states = jax.vmap(GAME.init, axis_size=64)().replace(move_count=jnp.arange(64) % 2)
        values = jnp.where(states.move_count == 0, jnp.tanh((lead - komi.draw(key, votes, 4)) / 4), 1)
        return jnp.roll(komi.voted(votes, states, values, 4), 1), votes.mean()

    means = jax.lax.scan(voted, jnp.zeros(64), jax.random.split(jax.random.key(0), 200))[1]
    assert means[100:].mean() == pytest.approx(lead, abs=1.5)


def test_a_value_that_a_random_move_overturned_is_no_surprise():
    ring = after_games([-1] * 5 + [0] * 10 + [1] * 10, 5)
    starts = next_starts(ring.replace(regret=ring.regret.at[:, 5].set(jnp.inf)), restart_share=0.4)
    assert set(starts.move_count.tolist()) == {0, *range(107, 115)}


def test_a_game_restarts_shortly_before_its_value_was_overturned_and_keeps_its_komi():
    starts = next_starts(after_games([-1] * 15 + [1] * 10, 5), komi_spread=2, restart_share=0.4)
    is_restart = starts.move_count > 0
    assert is_restart.mean() == pytest.approx(0.4, abs=0.04) and (starts.extra_komi[is_restart] == 3).all()
    assert set(starts.move_count[is_restart].tolist()) == set(range(107, 115))


@pytest.mark.parametrize(
    ("rows", "share"),
    [
        (["X X X O O"] * 4 + ["X X . O O"], 0.75),
        (["O O O O O"] * 2 + ["O X X X O"] * 2 + ["O O O O O"], 0.75),
        (["X X X X X"] * 4 + ["X X X O O"], 0.25),
        (["X X X X X"] * 5, 0.25),
    ],
    ids=["seki", "corner bonus", "three corners", "whole board"],
)
def test_a_rare_ending_is_restarted_more_often(rows, share):
    ring = after_games([0, 0], 5, "\n".join(rows))
    assert (restarts.chances(GAME.rules, ring, SelfPlayConfig(restart_share=0.25)) == share).all()


def test_an_open_border_is_no_seki_where_players_may_leave_one():
    ring = after_games([0, 0], 5, "X X . O O\n" * 5)
    assert (restarts.chances(GAME.rules, ring, SelfPlayConfig(restart_share=0.25, settle_borders=False)) == 0.25).all()


def test_a_states_own_komi_counts_as_the_rules_does():
    other = Game(GAME.rules.replace(komi=6), "komi")
    state = GAME.init().replace(extra_komi=jnp.float32(7))
    assert GAME.score(state) == other.score(other.init()) == GAME.score(GAME.init()) - 7
    np.testing.assert_array_equal(GAME.observe(state), other.observe(other.init()))
    assert (GAME.observe(state)[..., knowledge.KOMI_PLANE] == 6 / 8).all()  # White moves first, and is given it


@pytest.mark.slow
def test_a_run_passes_through_its_stages_and_records_a_change_of_simulations(tmp_path, monkeypatch):
    used = []

    def compile_stage(program):
        """Compiles as the tiny run does, whose program other tests have cached, and notes which stage is called."""
        simulations = program.config.search.simulations
        compiled.append((simulations, threading.current_thread() is threading.main_thread()))

        class Noted(Iteration):
            def __call__(self, state):
                used.append(simulations)
                return super().__call__(state)

        return Noted(**vars(real(Program(load_config(TINY), program.mesh, program.platform))))

    real, compiled = Program.compile, []
    monkeypatch.setattr(Program, "compile", compile_stage)
    config = load_config(TINY, ["search.simulations=16", "selfplay.doubling_iterations=2", "iterations=3"])
    train(config, tmp_path / "run")
    train(config.replace(iterations=5), tmp_path / "run")
    train(config.with_values({"iterations": 6, "search.simulations": 12}), tmp_path / "run")
    assert used == [4, 4, 8, 8, 16, 12]
    assert compiled == [(4, True), (8, False), (8, True), (16, False), (12, True)]  # later ones in the background
    assert RunFolder(tmp_path / "run").manifest()["starts"][-1]["changes"]["search.simulations"] == ["16", "12"]
