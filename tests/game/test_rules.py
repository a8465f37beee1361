import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from boards import breakdown, forbidden, grid, legal, outcome, play, position, step, vertices

from tibgo_jax import Game, Rules, UserError
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import symmetries
from tibgo_jax.game.planes import PLANE_NAMES

TWO_FOR_ONE = """
    O X X . X
    . O O X .
    . . . . .
    . . . . .
    . . . . ."""
INSIDE_THE_EYE = """
    X X X . O
    O O O O O
    X X X X X
    . . . . .
    . . . . ."""
SNAPBACK = """
    X . O X .
    O O O X .
    X X X X .
    . . . . .
    . . . . ."""
KO = """
    . X O . .
    X O . O .
    . X O . .
    . . . . .
    . . . . ."""
CAPTURES = [
    (TWO_FOR_ONE, "D5", {"B5", "C5"}, "C5"),
    (INSIDE_THE_EYE, "D5", {"A5", "B5", "C5"}, "B5"),
    (SNAPBACK, "B5", {"A5"}, "A5"),
]


@pytest.mark.parametrize("colour", [WHITE, BLACK])
@pytest.mark.parametrize(("diagram", "capture", "banned", "reply"), CAPTURES)
def test_the_ban_closes_every_captured_point_for_one_turn(diagram, capture, banned, reply, colour):
    game = Game(Rules.tibetan(5))
    state = play(game, game.set_up(grid(diagram) * -colour, colour), capture)
    assert forbidden(game, state) == banned
    assert reply not in forbidden(game, play(game, state, "pass A1"))
    assert reply not in forbidden(game, play(game, state, "E1 A1"))


@pytest.mark.parametrize(("diagram", "capture", "banned", "reply"), CAPTURES)
def test_ordinary_go_allows_those_replies(diagram, capture, banned, reply):
    game, state = position(diagram, WHITE, Rules.chinese)
    assert reply not in forbidden(game, play(game, state, capture))


@pytest.mark.parametrize("rules", [Rules.tibetan, Rules.chinese])
def test_a_ko_cannot_be_retaken_at_once(rules):
    game, state = position(KO, BLACK, rules)
    state = play(game, state, "C4")
    assert forbidden(game, state) == {"B4", "A5"}  # A5 is suicide
    assert forbidden(game, play(game, state, "A1 E1")) == {"A5"}


@pytest.mark.parametrize(
    ("diagram", "area", "groups", "corners", "centre", "total"),
    [
        (". X . X .\n X X X X X\n X O O O X\n X O . O X\n . X X X .", [19, 5], [1, 1], 20, 0, 35),
        (". X . X .\n X X X X X\n X X X X X\n X O O O X\n X O . O X", [19, 6], [1, 1], 20, 5, 39),
        (". X . O .\n X . X O .\n X X X O O\n O O O O .\n . O . O .", [8, 16], [1, 1], 0, 0, -7),
        ("\n".join([". X O . O X .", "X X O O O X X"] * 3 + [". X O . O X ."]), [28, 21], [2, 1], 20, 0, 27),
    ],
)
def test_score_diagrams(diagram, area, groups, corners, centre, total):
    game, state = position(diagram, WHITE)
    score = breakdown(game, state)
    assert (score.area.tolist(), score.groups.tolist()) == (area, groups)
    assert (score.corners.tolist(), score.centre.tolist()) == ([corners, 0], [centre, 0])
    assert score.total == total
    # With the colours swapped, only komi keeps its sign.
    assert breakdown(game, game.set_up(-grid(diagram), WHITE)).total == 2 - total


def test_ownership_leaves_shared_regions_to_nobody():
    game, state = position(". X . O .\n X . X O .\n X X X O O\n O O O O .\n . O . O .", WHITE)
    expected = grid("X X . O O\n X X X O O\n X X X O O\n O O O O O\n O O O O O")
    np.testing.assert_array_equal(breakdown(game, state).ownership, expected)


def test_the_centre_pays_only_with_the_corners_and_only_on_odd_boards():
    game, state = position("O . . . .\n . . . . .\n . . X . .\n . . . . .\n . . . . .", WHITE)
    assert breakdown(game, state).centre.tolist() == [0, 0]
    even = Game(Rules.tibetan(6))
    assert breakdown(even, play(even, even.init(), "A1")).total == -(36 + 20 - 1) + 1


def test_an_empty_board_is_nobodys():
    game = Game(Rules.chinese(9))
    assert breakdown(game, game.init()).total == -7.5


def test_each_different_symbol_counts_once_in_any_orientation():
    symbols = [{"name": "hook", "shape": "X X X\nX . ?"}, {"name": "block", "shape": "XX\nXX"}]
    diagram = """
        X X . . . O O
        . X . . . O O
        O X . . . . .
        . . . . . . O
        X . . . . . O
        X X X . . O O
        . . . . . . ."""
    game, state = position(diagram, WHITE, symbols=symbols)
    assert breakdown(game, state).symbols.tolist() == [8, 16]


@pytest.mark.parametrize(
    ("size", "white", "black"),
    [
        (9, "C7 G3", "G7 C3"),
        (11, "C9 J3", "J9 C3"),
        (17, "C15 L15 P11 P3 G3 C7", "G15 P15 P7 L3 C3 C11"),
        (19, "C17 R3", "R17 C3"),
        (5, "", ""),
    ],
)
def test_starting_stones(size, white, black):
    game = Game(Rules.tibetan(size))
    state = game.init()
    assert vertices(game.stones(state) == WHITE) == set(white.split())
    assert vertices(game.stones(state) == BLACK) == set(black.split())
    assert game.to_play(state) == WHITE


def test_starting_stones_can_be_captured():
    game = Game(Rules.tibetan(5, black_stones=["A1"], white_stones=["A2"]))
    assert vertices(game.stones(play(game, game.init(), "B1"))) == {"A2", "B1"}


def test_two_passes_end_the_game_and_it_absorbs_further_steps():
    game = Game(Rules.tibetan(5))
    state = play(game, game.init(), "pass C3 pass")
    assert not game.is_over(state) and outcome(game, state) == 0
    state = play(game, state, "pass")
    assert game.is_over(state) and outcome(game, state) == BLACK
    assert vertices(legal(game, state)) == {"pass"}
    chex.assert_trees_all_equal(play(game, state, "A1 C3 pass"), state)


def test_the_move_limit_ends_the_game_and_zero_is_a_draw():
    game = Game(Rules.tibetan(5, max_moves=2, komi=0))
    state = play(game, game.init(), "B2 D4")
    assert game.is_over(state) and outcome(game, state) == 0


@pytest.mark.parametrize("action", [2 * 9 + 2, -1, 82, 2**16 + 3], ids=["occupied", "negative", "over", "huge"])
def test_an_illegal_action_loses_and_leaves_the_board(action):
    game = Game(Rules.tibetan(9, komi=100))
    state = step(game, game.init(), action)
    assert game.is_over(state) and outcome(game, state) == BLACK
    np.testing.assert_array_equal(game.stones(state), game.stones(game.init()))
    assert outcome(game, play(game, state, "pass")) == BLACK


def test_planes():
    game, state = position(TWO_FOR_ONE, BLACK)
    planes = game.observe(play(game, state, "pass D5"))
    assert planes.shape == (5, 5, 36)
    found = {name: vertices(planes[..., i]) for i, name in enumerate(PLANE_NAMES) if planes[..., i].any()}
    everywhere = vertices(np.ones(25))
    assert found == {
        "own_stones_0": {"E5", "D4"},
        "own_stones_1": {"E5", "D4", "B5", "C5"},
        "own_stones_2": {"E5", "D4", "B5", "C5"},
        "opponent_stones_0": {"A5", "B4", "C4", "D5"},
        "opponent_stones_1": {"A5", "B4", "C4"},
        "opponent_stones_2": {"A5", "B4", "C4"},
        "move_1": {"D5"},
        "pass_2": everywhere,
        "banned": {"B5", "C5"},
        "black_to_play": everywhere,
        "board": everywhere,
        "corners": {"A1", "A5", "E1", "E5"},
        "centre": {"C3"},
    }


def test_symmetries_are_eight_distinct_views_that_keep_the_pass():
    table = symmetries.table(5)
    assert {table[k].tolist().index(1) for k in range(8)} == {1, 3, 5, 9, 15, 19, 21, 23}
    assert (table[:, -1] == 25).all()


def test_a_vmapped_step_traces_once():
    game = Game(Rules.tibetan(7))
    stepper = jax.jit(jax.vmap(chex.assert_max_traces(game.step, n=1)))
    states = jax.vmap(lambda _: game.init())(jnp.arange(3))
    for first in (0, 3):
        states = stepper(states, first + jnp.arange(3))
    assert states.move_count.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 4}, "size: should be greater than or equal to 5"),
        ({"black_stones": ["K3"]}, "K3 is off the 9×9 board"),
        ({"black_stones": ["I3"]}, "not a vertex"),
        ({"black_stones": ["C7"]}, "two starting stones on C7"),
        ({"black_stones": ["A1"], "white_stones": ["A2", "B1"]}, "the chain at A1 has no liberty"),
        ({"symbols": [{"name": "a", "shape": "XO"}]}, "not 'O'"),
        ({"symbols": [{"name": "a", "shape": "XX\nX"}]}, "equally long"),
        ({"symbols": [{"name": "a", "shape": "X" * 10}]}, "does not fit"),
        ({"symbols": [{"name": "a", "shape": "X."}, {"name": "b", "shape": ".\nX"}]}, "same shape"),
        ({"komi": float("nan")}, "finite"),
        ({"kommi": 1}, "did you mean 'komi'"),
    ],
)
def test_impossible_rules_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        Rules.tibetan(**changes)


def test_resizing_keeps_a_variant_and_moves_the_standard_stones():
    assert Rules.tibetan(9, komi=3).resized(17) == Rules.tibetan(17, komi=3)
