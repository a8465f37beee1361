"""Which stones are dead, and whether anything is left to play for. X is Black."""

import jax
import numpy as np
import pytest
from boards import grid, position, vertices
from conftest import SAMPLES
from endings import ENDING, SEKI

from tibgo_jax import Game, Rules, read_sgf
from tibgo_jax.base.coordinates import BLACK, WHITE, to_action
from tibgo_jax.game import moves, referee
from tibgo_jax.game.point_sets import grid_of
from tibgo_jax.search import enclosures, finishing, life

# Black lives below. White's eye space, and whatever is in it, is the top row.
WALL = "\nO O O O O O X . X\nX X X X X X X X X" + "\n. X . X . X . X X\nX X X X X X X X X" * 3


def verdict_of(diagram, to_play=BLACK, **changes):
    game, state = position(diagram, to_play, **changes)
    return life.judge(game.rules, state)


@pytest.mark.parametrize("recapture", ["ban", "ko"])
def test_a_move_on_sets_of_points_is_the_games_own(recapture):
    rules, points, random = Rules.chinese(5, recapture=recapture, max_moves=9999), grid_of(5), np.random.default_rng(0)
    state, captures = jax.device_get(Game(rules).init()), 0
    for _ in range(1000):
        mover, stones = int(state.to_play), np.asarray(state.stones)
        own, other = points.pack(stones == mover), points.pack(stones == -mover)
        tried = {
            action: points.play(own, other, points.pack(np.arange(25) == action), recapture)
            for action in np.flatnonzero((stones == 0) & ~state.banned).tolist()
        }
        legal = [action for action, after in tried.items() if after]
        assert legal == np.flatnonzero(referee.legal(referee.turn_of(state, mover))[:-1]).tolist()
        action = int(random.choice(legal)) if legal else 25
        state = jax.device_get(referee.play(rules, state, mover, action))
        if legal:
            expected = state.stones == mover, state.stones == -mover, state.banned
            np.testing.assert_array_equal([points.unpack(each) for each in tried[action]], expected)
            captures += bool(state.banned.any())
    assert captures > 3


@pytest.mark.parametrize(
    ("top", "first", "recapture", "is_captured"),
    [
        ("O O O . . O X X X", True, "ko", True),
        ("O O O . . O X X X", False, "ko", True),  # two points are one eye
        ("O O . . . O X X X", True, "ko", True),
        ("O O . . . O X X X", False, "ko", False),  # three go to whoever moves first
        ("O . . . . O X X X", True, "ko", False),
        ("O O . X X O X X X", False, "ko", True),
        ("O . X X . O X X X", True, "ko", True),  # a third stone is given up, and the throw-in kills
        ("O . X X . O X X X", True, "ban", False),  # but it has to wait
        (". X X X . O X X X", True, "ko", False),  # four in a row leave two eyes
    ],
)
def test_an_eye_space_is_read_to_the_end(top, first, recapture, is_captured):
    stones, points = grid(top + WALL).ravel(), grid_of(9)
    black, white = points.pack(stones > 0), points.pack(stones < 0)
    zone = points.flood(white, ~black | points.pack(np.arange(81) < 5))
    fight = enclosures.Fight(points, recapture, zone, points.flood(points.pack(np.arange(81) == 9), white), 5000)
    assert fight.is_captured(black, white, 0, attacker_first=first) is is_captured


def test_a_reading_that_is_too_long_gives_no_answer():
    stones, points = grid(". . . . . O X X X" + WALL).ravel(), grid_of(9)
    black, white = points.pack(stones > 0), points.pack(stones < 0)
    answers = [
        enclosures.Fight(points, "ko", points.flood(white, ~black), white, most).is_captured(
            black, white, 0, attacker_first=True
        )
        for most in (2, 5000)
    ]
    assert answers == [None, False]


def test_a_shape_that_kills_in_ordinary_go_is_a_seki_under_the_ban(monkeypatch):
    monkeypatch.delattr(finishing, "final_owners")  # such a board needs no playout
    diagram = "O . X X . O X X X" + WALL
    tibetan, ordinary = (verdict_of(diagram, recapture=each) for each in ("ban", "ko"))
    assert not tibetan.dead.any() and {"C9", "D9", "A8"} < vertices(tibetan.seki)
    assert np.flatnonzero(tibetan.worth_playing(counts_dame=True)).tolist() == [81]
    np.testing.assert_array_equal(ordinary.dead, grid(diagram).ravel() < 0)  # and not the two stones inside


def test_an_unsettled_group_goes_to_the_mover_and_is_left_to_play_for():
    diagram = "O O . . . O X X X" + WALL
    attacked, defended = (verdict_of(diagram, colour) for colour in (BLACK, WHITE))
    assert attacked.dead.sum() == 9 and not defended.dead.any()
    assert vertices(attacked.contested) == vertices(defended.contested) == {"C9", "D9", "E9"}


def test_only_area_scoring_has_dame_to_play():
    diagram = ENDING.replace(". . . . X O O . .", ". . . . X . O . .")
    verdict = verdict_of(diagram, WHITE, rules=Rules.chinese)
    assert np.flatnonzero(verdict.worth_playing(counts_dame=True)).tolist() == [to_action("F9", 9)]
    assert np.flatnonzero(verdict.worth_playing(counts_dame=False)).tolist() == [81] and verdict.dame_lead == -1


def test_an_opening_is_all_left_to_play_for():
    rules = Rules.tibetan()
    assert life.judge(rules, Game(rules).init()).worth_playing(counts_dame=True).sum() == 78


def test_a_capture_may_begin_in_ones_own_false_eye():
    (record,) = read_sgf(SAMPLES / "one-eye.sgf")
    state = referee.turn_of(record.state(), WHITE)
    allowed = life.judge(record.rules, state).for_capturing()
    assert "A1" in vertices(allowed[:-1]) and not {"C1", "J9"} & vertices(allowed[:-1]) and not allowed[-1]


def test_a_match_takes_off_what_is_dead_unless_the_game_stopped_early():
    rules = Rules.tibetan()
    assert vertices(life.left_standing(rules, grid(ENDING).ravel())) == {"C4", "C3", "D2", "D1"}
    for stones in (grid(SEKI).ravel(), np.asarray(moves.set_up(rules.starting_stones, WHITE).stones)):
        assert not life.left_standing(rules, stones).any()


def test_the_shared_liberty_of_a_seki_with_large_eyes_is_no_dame():
    """Whoever fills it has two liberties left, and dies."""
    rows = ["..XX.OO..", "XXXXXOOOO", "OOOOOXXXX", *["....OX..."] * 2, "OOOOOXXXX", *["....OX..."] * 3]
    verdict = verdict_of("\n".join(map(" ".join, rows)))
    assert not verdict.dead.any() and not verdict.dame_lead and {"C9", "F9"} < vertices(verdict.seki)
    assert np.flatnonzero(verdict.worth_playing(counts_dame=True)).tolist() == [81]


def test_a_stone_that_only_a_dead_group_can_take_is_not_fought_over():
    (record,) = read_sgf(SAMPLES / "one-eye.sgf")
    assert not any(life.judge(record.rules, record.state(moves)).contested.any() for moves in range(62, 71))
