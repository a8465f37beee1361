"""Adding to an SGF game without losing any of it."""

import pytest
from conftest import SAMPLES
from sgfmill import sgf

from tibgo_jax import Rules, UserError
from tibgo_jax.base.coordinates import BLACK, WHITE, to_action, to_vertices
from tibgo_jax.drawing.markup import Mark
from tibgo_jax.records import sgf_text
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.records.opened_tree import OpenedGameTree
from tibgo_jax.records.record import Record

BRANCHED = r"""(;SZ[5]CA[GBK]RE[B+R]GN[藏棋]C[at the root]
    ;B[aa]C[a \] and a \\]TR[aa](;W[bb]C[main](;B[cc];C[a note of its own])(;B[dd]C[deep]))(;W[ee]C[side];B[ed]))"""


def lines(tree):
    """Every line of the tree, main line first, as another reader sees it."""

    def below(node, before):
        here = before + [node.get_raw(name).decode() or "pass" for name in "BW" if node.has_property(name)]
        return [line for child in node for line in below(child, here)] or [" ".join(here)]

    return below(sgf.Sgf_game.from_bytes(tree.text.encode()).get_root(), [])


def test_the_text_keeps_comments_variations_and_unknown_properties():
    tree = GameTree.parse(GameTree.parse(BRANCHED).text)
    assert lines(tree) == ["aa bb cc", "aa bb dd", "aa ee ed"]
    assert [tree.comment(at) for at in range(4)] == ["at the root", "a ] and a \\", "main", "a note of its own"]
    assert all(part in tree.text for part in ("CA[UTF-8]", "GN[藏棋]", "TR[aa]", "C[deep]", "C[side]", "RE[B+R]"))
    assert "GBK" not in tree.text and "TIME[12]" in GameTree.parse("(;SZ[5];B[aa]time[12])").text
    plain = GameTree.parse("(;SZ[5];B[aa])").text
    assert GameTree.parse(plain).text == plain


def test_a_move_in_the_middle_turns_the_rest_into_a_variation():
    tree = GameTree.parse(BRANCHED).played(1, to_action("A1", 5))
    assert lines(tree) == ["aa ae", "aa bb cc", "aa bb dd", "aa ee ed"]
    assert not tree.is_over and tree.record.result == ""
    assert GameTree.parse(tree.text).undone_to(1).text == GameTree.parse(BRANCHED).text


def test_an_undo_brings_back_a_game_that_another_reply_had_replaced():
    tree = GameTree.parse("(;SZ[5]RE[W+R];B[aa];W[bb];B[cc];W[dd])")
    replayed = tree.played(0, 0).played(1, 3)
    assert lines(replayed) == ["aa da", "aa bb cc dd"] and replayed.undone_to(0).text == tree.text


def test_a_move_that_begins_a_variation_follows_it():
    assert lines(GameTree.parse(BRANCHED).played(1, 24)) == ["aa ee ed", "aa bb cc", "aa bb dd"]
    opened = OpenedGameTree.along(BRANCHED)
    assert opened.played(1, 24).text == opened.text and opened.played(1, 24).record.moves[2].action == 19


def test_an_undo_keeps_the_turn():
    assert GameTree.parse("(;SZ[5];W[aa])").undone_to(0).played(0, 1).record.moves[0].colour == -BLACK


def test_two_passes_write_the_result_and_an_undo_takes_it_away():
    tree = GameTree.of(Record(Rules.tibetan(9))).played(0, 81).played(1, 81)
    assert tree.record.result == "B+1" and tree.record.rules == Rules.tibetan(9)
    with pytest.raises(UserError, match="the game is over"):
        tree.played(2, 40)
    assert tree.undone_to(1).resigned(BLACK).record.result == "W+R"
    assert lines(tree.undone_to(1).played(1, 0)) == ["pass aa"]


@pytest.mark.parametrize(
    ("at", "action", "message"), [(1, 0, "occupied"), (1, 26, "not a move"), (4, 9, "no position")]
)
def test_a_bad_move_is_refused(at, action, message):
    with pytest.raises(UserError, match=message):
        GameTree.parse(BRANCHED).played(at, action)


def test_moves_that_share_a_node_keep_their_order_and_can_be_taken_back_alone():
    tree = GameTree.parse(GameTree.parse("(;SZ[5]W[aa];W[bb]B[cc]AB[ee])").text)
    assert to_vertices([move.action for move in tree.record.moves], 5) == ["A5", "B4", "C3"]
    assert tree.undone_to(0).record.rules.size == 5
    assert tree.undone_to(1).states[-1].stones[[0, 6, 24]].tolist() == [-1, 0, 1]


def test_annotations_come_after_what_was_there():
    tree = GameTree.parse(BRANCHED).annotated({1: "new [text]", 3: "last"}, {1: [4, 25, 9]})
    assert lines(tree) == ["aa bb cc", "aa bb dd", "aa ee ed", "aa ea pass eb"]
    assert GameTree.parse(tree.text).comment(1) == "a ] and a \\\n\nnew [text]"


@pytest.mark.parametrize(
    ("game", "declared"),
    [
        ("(;C[CA[GBK\\]白];B[aa])", "(;C[CA[GBK\\]白]CA[UTF-8];B[aa])"),
        ("( ;AB[aa]\n[bb] ca [gb2312]SZ[9])", "( ;AB[aa]\n[bb]CA[UTF-8]SZ[9])"),
        ("(SZ[9];B[aa])", "(SZ[9];B[aa])"),
    ],
)
def test_round_one_game_of_a_file_only_the_charsets_change(game, declared):
    collection = sgf_text.Collection.split(f"first {game} second (;SZ[5]) third {game} last")
    assert collection.around(2) == (f"first {declared} second ", f" third {declared} last")


def reopened(tree):
    """As the page sends it back."""
    return OpenedGameTree.along(tree.text, **tree.line)


def test_moves_on_an_opened_record_are_a_variation_and_only_they_can_be_undone():
    record = OpenedGameTree.along(BRANCHED)
    for at in range(4):
        with pytest.raises(UserError, match="only your own"):
            record.undone_to(at)
    assert record.played(1, to_action("B4", 5)) is record

    tried = reopened(reopened(record.played(1, 20)).played(2, 21))
    assert lines(tried) == ["aa bb cc", "aa bb dd", "aa ee ed", "aa ae be"] and "RE[B+R]" in tried.text
    assert (tried.moves, tried.recorded_moves, tried.is_over) == (3, 1, False)
    other = reopened(tried.played(2, 22))
    assert lines(other)[3:] == ["aa ae be", "aa ae ce"] and other.undone_to(2).text == tried.text
    with pytest.raises(UserError, match="only your own"):
        tried.undone_to(0)
    back = reopened(reopened(tried.undone_to(2)).undone_to(1))
    assert (back.text, back.record, back.line) == (record.text, record.record, record.line)

    ended = reopened(record.played(2, 25).played(3, 25))
    assert ended.is_over and ended.count and GameTree.parse(ended.text).record == record.record


def test_play_beyond_an_opened_records_end_leaves_its_main_line_as_it_was():
    record = OpenedGameTree.along("(;SZ[5];B[aa])")
    longer = reopened(record.played(1, 6))
    assert lines(longer) == ["aa", "aa bb"] and longer.undone_to(1).text == record.text
    assert [each.name for each in longer.branches(1)] == ["The record's end", "White B4"]


def test_an_opened_records_marks_are_corrected_or_disputed_without_losing_them():
    record = OpenedGameTree.along("(;SZ[5]KM[0]RE[B+25]AB[ca:ce];W[aa];B[];W[]TB[aa])")
    marked = reopened(record.toggled(0))
    assert (record.count.lead, marked.count.lead, marked.record.result) == (25, 14, "B+25") and "TB[aa]" in marked.text
    assert reopened(marked.toggled(0)).count.lead == 25 and marked.undone_to(3).text == record.text
    disputed = reopened(reopened(marked.resumed(BLACK)).played(3, 1))
    assert not disputed.is_over and GameTree.parse(disputed.text).record == marked.record
    assert disputed.undone_to(3).text == record.text


VARIATIONS = (
    "(;SZ[5]RE[B+R];B[aa]TR[aa:ba][zz]LB[cc:A\\:1]AR[aa:ee](;W[bb];B[cc])(;W[dd](;B[ee])(;B[ed]))(;AB[ea];W[ae]))"
)


def test_a_variation_is_followed_without_changing_the_record():
    main = OpenedGameTree.along(VARIATIONS)
    assert main.branches(0) == [] and [each.is_followed for each in main.branches(1)] == [True, False, False]
    assert [each.move and each.move.action for each in main.branches(1)] == [6, 18, None]
    side = main.along_branch(main.branches(1)[1])
    deeper = side.along_branch(side.branches(2)[1])
    assert [move.action for move in deeper.record.moves] == [0, 18, 19] and deeper.text == main.text
    assert (deeper.is_over, main.is_over) == (False, True)  # the result is the main line's
    again = OpenedGameTree.along(deeper.text, **deeper.line)
    assert again.record == deeper.record and again.along_branch(again.branches(1)[0]).record == main.record


def test_a_resigned_record_is_played_on_in_a_variation():
    main = OpenedGameTree.along(VARIATIONS)
    longer = main.resumed(WHITE).played(3, 1)
    assert longer.moves == 4 and OpenedGameTree.along(longer.text).record == main.record
    assert longer.undone_to(3).text == main.text


def test_a_variation_of_ones_own_game_becomes_its_main_line_with_its_result():
    first = GameTree.parse("(;SZ[5]RE[W+R];B[aa];W[bb])")
    second = first.played(1, 18)
    back = second.along_branch(second.branches(1)[1])
    assert (second.record.result, back.record) == ("", first.record)
    assert back.along_branch(back.branches(1)[1]).record == second.record


def test_marks_are_read_and_one_off_the_board_is_left_out():
    marks = [Mark("TR", 0), Mark("TR", 1), Mark("AR", 0, end=24), Mark("LB", 12, "A:1")]
    assert [GameTree.parse(VARIATIONS).marks(at) for at in (0, 1)] == [[], marks]


def test_a_move_that_shares_its_node_with_a_set_up_keeps_its_comment_and_its_node():
    tree = OpenedGameTree.along((SAMPLES / "move-with-set-up.sgf").read_text())
    assert [(tree.comment(at), tree.marks(at)) for at in (1, 2)] == [("", []), ("about move 2", [Mark("TR", 30)])]
    assert ";AB[aa]B[dd]C[about move 2]TR[dd];W[ff]" in tree.text.replace("\n", "")


def test_variations_have_names_of_their_own_and_none_is_left_empty():
    tree = OpenedGameTree.along("(;SZ[5];B[aa](;AB[ea];W[ae])(;AB[ee])(;AW[ee])(;C[see];W[bb]))")
    assert [each.name for each in tree.branches(1)] == ["Set-up, then White A1", "Set-up", "Set-up (2)", "White B4"]
    main = OpenedGameTree.along(VARIATIONS)
    idle = reopened(main.resumed(WHITE))
    assert idle.along_branch(idle.branches(3)[0]).text == main.text


def test_a_tried_move_can_be_undone_after_other_lines_were_seen():
    record = OpenedGameTree.along(BRANCHED)
    tried = reopened(record.played(2, 20))
    away = reopened(tried.along_branch(tried.branches(2)[0]))
    other = reopened(reopened(away.played(1, 21)).undone_to(1))
    back = reopened(other.along_branch(other.branches(2)[-1]))
    assert (away.has_own_steps, back.has_own_steps) == (False, True) and back.undone_to(2).text == record.text
