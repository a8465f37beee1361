"""The public parts: a loaded model, the search, records from actions, and functions as players."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from boards import play

from tibgo_jax import Game, Record, Rules, UserError, batched_search, evaluate, load_model
from tibgo_jax.game.state import stack

GAME = Game(Rules.tibetan(5))


@pytest.mark.slow
def test_a_model_predicts_on_its_own_board_or_another(trained):
    model = load_model(trained, size=7)
    assert load_model(trained).game == GAME and model.game == Game(Rules.tibetan(7))
    states = stack([model.game.init(), play(model.game, model.game.init(), "D4")])
    opinion = jax.jit(model.predict)(states)
    np.testing.assert_array_equal(opinion.logits > -1e8, jax.vmap(model.game.legal)(states))
    assert opinion.value.shape == opinion.lead.shape == (2,) and opinion.ownership.shape == (2, 49)
    for wrong, message in ((model.game.init(), "one batch"), (stack([GAME.init()]), "of a 5×5 board")):
        with pytest.raises(UserError, match=message):
            model.predict(wrong)


def test_pretrained_is_the_model_nearest_the_size():
    model = load_model(size=19)
    assert (model.game.rules, model.spec.model.rules) == (Rules.tibetan(19), Rules.tibetan(17))
    with pytest.raises(UserError, match="rollouts has no network"):
        load_model("rollouts")


@pytest.mark.slow
def test_the_search_takes_any_function_of_states():
    def indifferent(states):
        return jnp.zeros((len(states.to_play), 26)), jnp.zeros(len(states.to_play))

    states = stack([play(GAME, GAME.init(), "pass")])
    found = batched_search(GAME, indifferent, jax.random.key(0), states, simulations=9, candidates=9)
    assert found.action[0] == 25 and found.action_values[0, 25] == 1 and found.visits.sum() == 9
    with pytest.raises(UserError, match=r"should return logits and values of shapes \(\(1, 26\), \(1,\)\)"):
        batched_search(GAME, lambda states: indifferent(states)[::-1], jax.random.key(0), states)
    with pytest.raises(UserError, match="did you mean 'simulations'"):
        batched_search(GAME, indifferent, jax.random.key(0), states, simulation=9)


def test_a_record_is_made_from_actions():
    record = Record.from_actions(GAME.rules, jnp.array([12, 25, 25, 3, -1]), black="a")
    assert ([move.colour for move in record.moves], record.result, record.black) == ([-1, 1, -1], "W+48", "a")
    assert Record.from_actions(GAME.rules, []).result == ""
    for actions, message in (
        ([12, 12], "move 2: Black C3 is illegal"),
        ([26], "26 is no action"),
        ([[1]], "one game's"),
    ):
        with pytest.raises(UserError, match=message):
            Record.from_actions(GAME.rules, actions)


@pytest.mark.slow
def test_a_function_sees_the_komi_once_and_an_action_off_the_board_voids_its_game():
    game = Game(Rules.tibetan(5, komi=3))

    def passes_at_komi_three(key, states):
        return jnp.where(game.komi(states) == 3, 25, -1)

    players = passes_at_komi_three, lambda states: jnp.where(states.move_count == 0, 99, 25)
    (match,) = evaluate(*players, games=2, rules=game.rules, opening_moves=0, quiet=True).matches
    assert [played.failure for played in match.games] == ["<lambda> played the action 99, which is illegal", None]


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (lambda: 0, r"test_loaded.py, line \d+: the player '<lambda>' is called with \(key, states\)"),
        (lambda states: states.to_play * 1.0, r"should return an action for each board, int\[1\], not float32\[1\]"),
        (3, "a player is a name"),
    ],
    ids=["signature", "type", "number"],
)
def test_a_player_that_does_not_fit_is_told_why(player, message):
    with pytest.raises(UserError, match=message):
        evaluate(player, "random", games=2, rules=GAME.rules, quiet=True)
