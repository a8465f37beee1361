"""Why a move was a mistake, on diagrams. X is Black, who is to play."""

import numpy as np
import pytest
from boards import position, vertices

from tibgo_jax.base.coordinates import BLACK, to_action, to_vertices
from tibgo_jax.players.analysis.reasons import why
from tibgo_jax.search import life

EMPTY = "\n. . . . . . ."
ATARI = """
    . . . . . . .
    . . . . . . .
    . . O O . . .
    . O X X . . .
    . . O O . . .
    . . . . . . .
    . . . . . . ."""
# White's atari at D4 drives C4 down to the corner.
LADDER = """
    . . . . . . .
    . . . . . . .
    . . O . . . .
    . O X . . . .
    . O . . . . .
    . . . . . . .
    . . . . . . ."""
# Black's three at C1 would capture D1 at E1, and be left with one liberty.
SNAPBACK = (
    EMPTY * 4
    + """
    . . O O O . .
    . O X X X O .
    . O X O . O ."""
)
TWO_EYES = (
    """
    . X . X O . .
    X X X X O . .
    O O O O O . ."""
    + EMPTY * 4
)
THREE_IN_A_ROW = (
    """
    . . . X O . .
    X X X X O . .
    O O O O O . ."""
    + EMPTY * 4
)


def swapped(diagram):
    return diagram.translate(str.maketrans("XO", "OX"))


def owners(black="", others=0.0, sure=0.9):
    """Black is sure of those points."""
    found = np.full(49, others)
    found[[to_action(vertex, 7) for vertex in black.split()]] = sure
    return found


def reasons(diagram, played, better, after_played=None, after_better=None, **changes):
    game, state = position(diagram, BLACK, **changes)
    lines = [[to_action(vertex, 7) for vertex in line.split()] for line in (played, better)]
    found = why(game.rules, state, (lines[0], after_played), (lines[1], after_better))
    return [(reason.kind, reason.text, " ".join(to_vertices(reason.points, 7))) for reason in found]


def test_stones_left_in_atari():
    text = "A1 leaves the two stones at C4 in atari, and White captures at E4."
    assert reasons(ATARI, "A1 E4", "E4 A1") == [("capture", text, "C4 D4")]
    chances = " Their chance to live is 5%, and 95% after E4."
    assert reasons(ATARI, "A1 E4", "E4 A1", owners("C4 D4", sure=-0.9), owners("C4 D4"))[0][1] == text + chances
    # Black may own the points again in the end, which is no chance for the stones.
    assert reasons(ATARI, "A1 E4", "E4 A1", owners("C4 D4", sure=0.8), owners("C4 D4", sure=0.1))[0][1] == text


def test_stones_that_were_lost_anyway_are_no_reason():
    assert reasons(ATARI, "A1 E4", "G7 E4") == []
    assert reasons(ATARI, "A1 E4", "G7 A1", owners("C4 D4", sure=-0.9), owners("C4 D4", sure=-0.8)) == []


def test_a_capture_that_was_missed():
    assert reasons(swapped(ATARI), "A1 E4", "E4") == [
        ("capture", "A1 misses the capture of the two stones at C4, at E4.", "C4 D4")
    ]
    assert reasons(swapped(ATARI), "A1 G7", "E4", owners("C4 D4"), owners("C4 D4")) == []  # they cannot run
    assert "chance" not in reasons(swapped(ATARI), "A1 E4", "E4", owners("C4 D4", sure=-0.9), owners("C4 D4"))[0][1]


@pytest.mark.slow
def test_ladders():
    assert reasons(LADDER, "A7 D4", "D4") == [
        ("ladder", "A7 lets White catch the stone at C4 in a ladder, from D4.", "C4")
    ]
    assert (
        reasons(swapped(LADDER), "pass", "D4")[0][1]
        == "Passing misses a ladder, from D4, that catches the stone at C4."
    )
    running = LADDER.replace("O X . .", "O X O .")
    assert reasons(running, "C3", "F6") == [
        ("ladder", "C3 runs in vain: the stone at C4 cannot escape the ladder.", "C4")
    ]
    broken = running.rpartition("\n")[0] + "\n. . . X X . ."
    assert reasons(broken, "C3", "F6") == []


def test_the_ban_is_named_where_ordinary_go_would_take_back():
    (_, missed, _), ban = reasons(SNAPBACK, "A7", "E1")
    assert missed == "A7 misses the capture of the stone at D1, at E1."
    assert ban == ("ban", "The ban keeps White from taking back at once at D1, as ordinary Go would allow.", "D1")
    assert [kind for kind, *_ in reasons(SNAPBACK, "A7", "E1", recapture="ko")] == ["capture"]
    ko = EMPTY * 5 + "\n. . X O . . .\n. X O . O . ."
    assert [kind for kind, *_ in reasons(ko, "A7", "D1")] == ["capture"]


def test_life_and_death_as_the_network_expects_it():
    group = "D7 A6 B6 C6 D6"
    lives, dies = owners(group), owners(group, sure=-0.8)
    text = "G1 lets the five stones at D7 be captured. Their chance to live is 10%, and 95% after B7."
    assert reasons(THREE_IN_A_ROW, "G1 B7", "B7", dies, lives) == [("death", text, group)]
    assert reasons(THREE_IN_A_ROW, "G1 B7", "B7", owners(group, sure=0), lives) == []  # not clear
    (short,) = reasons(ATARI, "A1 G7", "E4", owners("C4 D4", sure=-0.9), owners("C4 D4"))
    assert short[1].startswith("A1 lets the two stones at C4 be captured, with only one liberty left. Their")
    text = "G1 lets the five stones at D7 live: after B7 they are beyond capture."
    text += " Their chance to live is 90%, and 5% after B7."
    assert reasons(swapped(THREE_IN_A_ROW), "G1 B7", "B7", dies, lives) == [("escape", text, group)]


def test_the_rules_overrule_a_network_that_fears_for_living_stones():
    group = "B7 D7 A6 B6 C6 D6"
    assert reasons(TWO_EYES, "G1 G2", "G2", owners(group, sure=-0.9), owners(group)) == []
    assert reasons(swapped(TWO_EYES), "G1 G2", "G2", owners(group, sure=-0.9), owners(group)) == []


def test_an_eye_that_is_filled():
    ((kind, text, _),) = reasons(TWO_EYES, "A7", "G1")
    assert (kind, text) == (
        "eye",
        "A7 fills an eye of the six stones at B7, which were alive beyond capture and no longer are.",
    )
    three_eyes = ". X . X . X O\nX X X X X X O\nO O O O O O O" + EMPTY * 4
    assert (
        reasons(three_eyes, "A7", "G1")[0][1]
        == "A7 gains nothing: the nine stones at B7 were already alive beyond capture."
    )


def test_the_corner_bonus():
    four, three = owners("A7 G7 A1 G1", sure=0.98), owners("A7 G7 A1", sure=0.98)
    text = "D4 gives up the corner bonus. Black's chance of all four is 49%, and 96% after F2."
    assert reasons(EMPTY * 7, "D4", "F2", three, four) == []  # an even chance of the fourth is not clear
    three[48] = -0.8
    assert reasons(EMPTY * 7, "D4", "F2", three, four) == [("corners", text.replace("49%", "10%"), "A7 G7 A1 G1")]
    assert reasons(EMPTY * 7, "D4", "F2", -four, -three)[0][1].startswith("D4 lets White win the corner bonus. White's")
    assert reasons(EMPTY * 7, "D4", "F2", three, four, corner_bonus=0) == []


def test_the_group_tax():
    diagram = EMPTY * 2 + "\n. . . O . . .\nX X X . X X X\n. . . O . . ." + EMPTY * 2
    cut = owners("A4 B4 C4 E4 F4 G4", others=-0.9)
    joined = owners("A4 B4 C4 D4 E4 F4 G4", others=-0.9)
    text = "Passing costs 2 points of group tax: Black is expected to have 2 to White's 1, and 1 to 2 after D4."
    assert reasons(diagram, "pass D4", "D4", cut, joined) == [("groups", text, "")]
    assert reasons(diagram, "pass D4", "D4", cut / 2, joined / 2) == []  # too early to count


def test_a_reason_that_leaves_most_of_the_loss_unexplained_is_not_given():
    def kinds(diagram, played, better, points_lost):
        game, state = position(diagram, BLACK)
        lines = [([to_action(vertex, 7) for vertex in line.split()], owned) for line, owned in (played, better)]
        return [reason.kind for reason in why(game.rules, state, *lines, points_lost)]

    diagram = EMPTY * 2 + "\n. . . O . . .\nX X X . X X X\n. . . O . . ." + EMPTY * 2
    cut, joined = (("pass D4", owners("A4 B4 C4 E4 F4 G4", -0.9)), ("D4", owners("A4 B4 C4 D4 E4 F4 G4", -0.9)))
    assert [kinds(diagram, cut, joined, lost) for lost in (3, 22)] == [["groups"], []]
    taken = "A1 E4", owners("C4 D4", sure=-0.9)
    assert [kinds(ATARI, taken, ("E4 A1", owners("C4 D4")), lost) for lost in (7, 22)] == [["capture"], []]
    assert kinds(ATARI, taken, ("E4 A1", owners("C4 D4", others=0.5)), 22) == ["capture"]  # with the ground round them


def test_a_pass_that_ends_the_game():
    game, state = position(ATARI, BLACK)
    passed = state.replace(recent_moves=np.full(7, 49, np.int16))
    (reason,) = why(game.rules, passed, ([49], None), ([to_action("E4", 7)], None))
    assert reason.text == "Passing ends the game, while there was still E4 to play."


@pytest.mark.parametrize(
    ("top", "alive"),
    [
        (". X . X O . .\nX X X X O . .", "B7 D7 A6 B6 C6 D6"),
        (". . . X O . .\nX X X X O . .", ""),  # one eye
        (". X . X O . .\nX X X O O . .", ""),  # D7 can be captured, so C7 is false
        (". X O . X O .\nX X X X X O .", "B7 E7 A6 B6 C6 D6 E6"),  # a stone in an eye changes nothing
        (". X . X O . .\nX . X X O . .", ""),
    ],
    ids=["two eyes", "one", "false", "prisoner", "open"],
)
def test_stones_alive_beyond_capture(top, alive):
    _, state = position(f"{top}\nO O O O O . ." + EMPTY * 4, BLACK)
    assert vertices(life.beyond_capture(state)[0]) == set(alive.split())
