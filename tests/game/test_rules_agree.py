"""Seeded random games, compared move by move with two independent implementations."""

import jax
import numpy as np
import pgx.go
import pytest
from boards import breakdown, legal, outcome, step
from reference import ReferenceGame

from tibgo_jax import Game, Rules

SYMBOLS = [{"name": "hook", "shape": "XXX\nX.?"}, {"name": "cross", "shape": ".X.\nXXX\n.X."}]


def random_action(rng, mask):
    points = np.flatnonzero(mask[:-1])
    return int(rng.choice(points)) if len(points) and rng.random() > 0.03 else len(mask) - 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "games"),
    [
        (Rules.tibetan(5), 40),
        (Rules.tibetan(6, symbols=SYMBOLS, group_tax=2, komi=0.5), 15),
        (Rules.tibetan(9, symbols=SYMBOLS), 6),
        (Rules.tibetan(17), 1),
        (Rules.chinese(5), 40),
        (Rules.chinese(8), 6),
        (Rules.chinese(19), 1),
    ],
    ids=str,
)
def test_agrees_with_the_reference(rules, games):
    game, rng, captures = Game(rules), np.random.default_rng(rules.size), 0
    for _ in range(games):
        state, reference = game.init(), ReferenceGame(rules)
        while not reference.is_over():
            assert not state.is_over
            mask = reference.legal()
            assert legal(game, state).tolist() == mask
            action = random_action(rng, mask)
            state = step(game, state, action)
            reference.play(action)
            captures += len(reference.captured)
            score = breakdown(game, state)
            np.testing.assert_array_equal(game.stones(state), reference.grid(reference.board))
            np.testing.assert_array_equal(score.ownership, reference.grid(reference.owners()))
            assert (float(score.total), int(state.to_play)) == (reference.score(), reference.to_play)
        assert state.is_over and outcome(game, state) == np.sign(reference.score())
    assert captures > 20


@pytest.mark.slow
@pytest.mark.parametrize(("size", "games"), [(5, 40), (9, 10)])
def test_ordinary_go_agrees_with_pgx(size, games):
    from pgx._src.games.go import _count_scores  # Pgx publishes only the winner

    game, env, rng = Game(Rules.chinese(size)), pgx.go.Go(size=size), np.random.default_rng(size)
    pgx_step, pgx_areas = jax.jit(env.step), jax.jit(lambda state: _count_scores(state._x, size))
    compared = 0
    for _ in range(games):
        ours, theirs = game.init(), env.init(jax.random.key(0))
        black = int(theirs.current_player)
        while not theirs.terminated:
            mask = np.asarray(legal(game, ours))
            np.testing.assert_array_equal(mask, theirs.legal_action_mask)
            action = random_action(rng, mask)
            ours, theirs = step(game, ours, action), pgx_step(theirs, action)
            areas = pgx_areas(theirs)
            assert breakdown(game, ours).total == areas[0] - areas[1] - 7.5
        if not theirs._x.is_psk:  # Pgx ends a game on a repeated position; we play on
            assert ours.is_over and outcome(game, ours) == theirs.rewards[black]
            compared += 1
    assert compared > games / 2
