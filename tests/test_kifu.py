"""Adding to an SGF game without losing any of it."""

import pytest
from sgfmill import sgf

from tibgo_jax import Rules, UserError
from tibgo_jax.formats import sgf_text
from tibgo_jax.formats.kifu import Kifu
from tibgo_jax.formats.record import Record
from tibgo_jax.rules.coordinates import BLACK, to_action, to_vertices

BRANCHED = r"""(;SZ[5]CA[GBK]RE[B+R]GN[藏棋]C[at the root]
    ;B[aa]C[a \] and a \\]TR[aa](;W[bb]C[main](;B[cc];C[a note of its own])(;B[dd]C[deep]))(;W[ee]C[side];B[ed]))"""


def lines(kifu):
    """Every line of the tree, main line first, as another reader sees it."""

    def below(node, before):
        here = before + [node.get_raw(name).decode() or "pass" for name in "BW" if node.has_property(name)]
        return [line for child in node for line in below(child, here)] or [" ".join(here)]

    return below(sgf.Sgf_game.from_bytes(kifu.text.encode()).get_root(), [])


def test_the_text_keeps_comments_variations_and_unknown_properties():
    kifu = Kifu.parse(Kifu.parse(BRANCHED).text)
    assert lines(kifu) == ["aa bb cc", "aa bb dd", "aa ee ed"]
    assert [kifu.comment(at) for at in range(4)] == ["at the root", "a ] and a \\", "main", "a note of its own"]
    assert all(part in kifu.text for part in ("CA[UTF-8]", "GN[藏棋]", "TR[aa]", "C[deep]", "C[side]", "RE[B+R]"))
    assert "GBK" not in kifu.text
    plain = Kifu.parse("(;SZ[5];B[aa])").text
    assert Kifu.parse(plain).text == plain


def test_a_move_in_the_middle_turns_the_rest_into_a_variation():
    kifu = Kifu.parse(BRANCHED).played(1, to_action("A1", 5))
    assert lines(kifu) == ["aa ae", "aa bb cc", "aa bb dd", "aa ee ed"]
    assert not kifu.is_over and kifu.record.result == ""
    assert Kifu.parse(kifu.text).undone_to(1).text == Kifu.parse(BRANCHED).text


def test_an_undo_keeps_the_turn():
    assert Kifu.parse("(;SZ[5];W[aa])").undone_to(0).played(0, 1).record.moves[0].colour == -BLACK


def test_two_passes_write_the_result_and_an_undo_takes_it_away():
    kifu = Kifu.of(Record(Rules.tibetan(9))).played(0, 81).played(1, 81)
    assert kifu.record.result == "B+1" and kifu.record.rules == Rules.tibetan(9)
    with pytest.raises(UserError, match="the game is over"):
        kifu.played(2, 40)
    assert kifu.undone_to(1).resigned(BLACK).record.result == "W+R"
    assert lines(kifu.undone_to(1).played(1, 0)) == ["pass aa"]


@pytest.mark.parametrize(
    ("at", "action", "message"), [(1, 0, "occupied"), (1, 26, "not a move"), (4, 9, "no position")]
)
def test_a_bad_move_is_refused(at, action, message):
    with pytest.raises(UserError, match=message):
        Kifu.parse(BRANCHED).played(at, action)


def test_moves_that_share_a_node_keep_their_order_and_can_be_taken_back_alone():
    kifu = Kifu.parse(Kifu.parse("(;SZ[5]W[aa];W[bb]B[cc]AB[ee])").text)
    assert to_vertices([move.action for move in kifu.record.moves], 5) == ["A5", "B4", "C3"]
    assert kifu.undone_to(0).record.rules.size == 5
    assert kifu.undone_to(1).states[-1].stones[[0, 6, 24]].tolist() == [-1, 0, 1]


def test_annotations_come_after_what_was_there():
    kifu = Kifu.parse(BRANCHED).annotated({1: "new [text]", 3: "last"}, {1: [4, 25, 9]})
    assert lines(kifu) == ["aa bb cc", "aa bb dd", "aa ee ed", "aa ea pass eb"]
    assert Kifu.parse(kifu.text).comment(1) == "a ] and a \\\n\nnew [text]"


@pytest.mark.parametrize(
    ("game", "declared"),
    [
        ("(;C[CA[GBK\\]];B[aa])", "(;C[CA[GBK\\]]CA[UTF-8];B[aa])"),
        ("( ;AB[aa]\n[bb] CA [gb2312]SZ[9])", "( ;AB[aa]\n[bb]CA[UTF-8]SZ[9])"),
        ("(;)", "(;CA[UTF-8])"),
    ],
)
def test_only_the_roots_own_charset_is_changed(game, declared):
    assert sgf_text.declared_utf8(game) == declared
