"""The game behind Pgx's interface."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest
from pgx.go import Go

from tibgo_jax import Rules, UserError, pgx_env

pytestmark = pytest.mark.slow


def test_it_passes_pgxs_own_test(monkeypatch):
    # Its random player asks for axis 1 of one board's moves, which JAX refuses, for Pgx's own games too.
    def act_randomly(key, legal):
        return jax.random.categorical(key, jnp.log(legal.astype(float)))

    monkeypatch.setattr(sys.modules["pgx._src.api_test"], "act_randomly", jax.jit(act_randomly))
    pgx.api_test(pgx_env(Rules.tibetan(5)), 2)


def test_ordinary_go_is_seen_and_paid_as_in_pgxs_own():
    envs = pgx_env(Rules.chinese(5)), Go(size=5)
    ours, theirs = (env.init(jax.random.key(0)) for env in envs)
    steps = [jax.jit(env.step) for env in envs]
    blacks = ours.current_player, theirs.current_player
    for action in (1, 0, 5, 12, 25, 25):  # with a capture
        ours, theirs = steps[0](ours, action), steps[1](theirs, action)
        np.testing.assert_array_equal(ours.observation, theirs.observation)
        np.testing.assert_array_equal(ours.legal_action_mask, theirs.legal_action_mask)
        assert (ours.terminated, ours.rewards[blacks[0]]) == (theirs.terminated, theirs.rewards[blacks[1]])
    assert ours.rewards[blacks[0]] == envs[0].game.outcome(ours.game_state) == -1
    assert pgx_env("chinese").game.rules == Rules.chinese()
    with pytest.raises(UserError, match="not 9"):
        pgx_env(9)
    assert pgx_env(planes="knowledge").observation_shape == (9, 9, 24)
