"""Judging games, and what notebooks show of them."""

import dataclasses
import json
import re
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from boards import play, position
from endings import BLUNDER, ENDING, game
from sgfmill import sgf

from tibgo_jax import Game, Rules, UserError, analyze, read_sgf
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.players.analysis import reasons
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.analysis.insight import Candidate, Insight
from tibgo_jax.players.analysis.review import Review
from tibgo_jax.players.analysis.reviewer import settled
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.records.record import Counting, Move, Record

JUDGE = "pretrained,sims=8"

EARLY_PASSES = """(;SZ[9]RU[Tibetan]KM[-1]CA[GBK]PB[<i>黑</i>]C[the start]AB[gc][cg]AW[cc][gg]
    ;W[ee];B[ed]C[my note](;W[de];B[dd];W[ce];B[];W[cd];B[];W[])(;W[aa]C[a side line]))"""


@pytest.fixture
def game_file(tmp_path):
    path = tmp_path / "two games.sgf"
    path.write_bytes(f"before (;SZ[5]CA[GBK]PW[白];B[aa])\r\n{EARLY_PASSES} after".encode("gbk"))
    return path


@pytest.mark.slow
def test_every_move_is_judged_and_the_annotated_copy_keeps_the_original(tibgo, game_file, tmp_path):
    out = tmp_path / "annotated.sgf"
    result = tibgo("analyze", game_file, "--game", 2, "--player", JUDGE, "--json", "--sgf", out)
    summary = json.loads(result.out)
    rows = summary["moves"]
    assert [row["move"] for row in rows] == ["E5", "E6", "D5", "D6", "C5", "pass", "C6", "pass", "pass"]
    assert all(0 <= row["win_rate"] <= 1 and row["best_line"] for row in rows)
    # Passing in the opening costs Black. The last position is counted, not guessed.
    assert rows[5]["points_lost"] > 2 and {6, 8} & set(summary["mistakes"]) and "learned" not in summary["caution"]
    final = Game(Rules.tibetan()).score(read_sgf(game_file)[1].state())
    assert (rows[-1]["win_rate"], rows[-1]["lead"]) == (0, final)

    assert read_sgf(out) == read_sgf(game_file) and "GBK" not in out.read_text("utf-8")
    assert re.fullmatch(r"(?s)before \(.*\) after", out.read_text("utf-8"))
    copy = sgf.Sgf_game.from_bytes(out.read_bytes().partition(b"\n")[2])
    nodes = copy.get_main_sequence()
    assert nodes[0].get("C").startswith("the start\n\nJudged by") and nodes[2].get("C").startswith(
        "my note\n\nBlack's win rate"
    )
    assert nodes[2][1].get("C") == "a side line"
    for number in summary["mistakes"]:
        colour, (row, column) = nodes[number - 1][-1].get_move()
        assert (colour, f"{'ABCDEFGHJ'[column]}{row + 1}") == (
            rows[number - 1]["colour"][0],
            rows[number - 1]["best_line"][0],
        )

    shown = tibgo("analyze", game_file, "--game", 2, "--player", JUDGE)
    assert "<i>黑</i>" in shown.out and f"Move {summary['mistakes'][0]}, " in shown.out and "game 2 of 2" in shown.err

    insight = analyze(read_sgf(game_file)[1], JUDGE).insights[3]
    assert insight.visits.sum() in (8, 32) and insight.policy.sum() == pytest.approx(1)
    assert insight.ownership[2 * 9 + 6] > 0 > insight.ownership[6 * 9 + 6]  # the starting stones on G7 and G3
    assert insight._repr_html_().count("<svg") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--game", 3], "there is no game 3: the file holds 2"),
        (["--player", "random"], "the random player has no analysis"),
        (["--sgf", "nowhere/out.sgf"], "there is no folder nowhere"),
    ],
)
def test_a_mistake_is_named(tibgo, game_file, arguments, message):
    result = tibgo("analyze", game_file, *arguments)
    assert result.status == 2 and message in result.err


def test_a_search_too_large_for_the_memory_is_refused():
    with pytest.raises(UserError, match="leave memory for sims="):
        analyze(Record(Rules.tibetan(17)), "pretrained,sims=100000")


def test_an_illegal_move_is_named():
    with pytest.raises(UserError, match="move 2: White A5 is illegal"):
        analyze(GameTree.parse("(;SZ[5];B[aa];W[aa])").record, JUDGE)


def test_a_mistake_is_what_the_mover_lost_by_not_playing_the_best_move():
    def seen(win_rate, lead, best):
        return Insight(None, win_rate, lead, [Candidate(best, 1, 1, win_rate, lead, [best])], None, None, None)

    moves = tuple(Move(colour, action) for action, colour in enumerate([BLACK, WHITE, BLACK, WHITE]))
    insights = [seen(0.5, 0, 9), seen(0.4, -2, 9), seen(0.9, 8, 2), seen(0.2, -5, 9), seen(0.1, -6, 9)]
    summary = Review(Record(Rules.chinese(5), moves), "judge", "", insights).summary()
    assert [row["win_rate_lost"] for row in summary["moves"]] == pytest.approx([0.1, 0.5, 0, 0])
    assert [row["points_lost"] for row in summary["moves"]] == [2, 10, 0, 0]
    assert summary["mistakes"] == [2, 1]


def test_a_closer_look_blames_a_recommended_move_only_if_a_rival_is_better():
    def seen(win_rate, *actions):
        candidates = [Candidate(action, 1, 1, win_rate, None, [action]) for action in actions]
        return Insight(None, win_rate, None, candidates, np.ones(26), np.ones(26), None)

    moves = (Move(WHITE, 0), Move(BLACK, 1))
    record = Record(Rules.chinese(5), moves)
    looked = [seen(0.9, 0, 7), seen(0.9, 1, 8), seen(0.1, 2)]  # the graph falls at the search's own choice

    avoidable = settled(looked, moves, {1: {8: seen(0.8, 3)}})
    summary = Review(record, "", "", avoidable).summary()
    assert [each.win_rate for each in avoidable] == [0.9, 0.8, 0.1] and summary["mistakes"] == [2]
    assert avoidable[1].candidates[0].line == [8, 3]

    seen_late = settled(looked, moves, {0: {7: seen(0.6, 3)}, 1: {8: seen(0.05, 3)}})
    assert [each.win_rate for each in seen_late] == [0.1] * 3 and Review(record, "", "", seen_late).summary()[
        "mistakes"
    ] == []


@pytest.mark.slow
def test_a_blunder_comes_first_with_its_reason_in_the_table_the_json_and_the_sgf(tibgo, tmp_path):
    (game := tmp_path / "blunder.sgf").write_text(BLUNDER)
    summary = json.loads(tibgo("analyze", game, "--player", JUDGE, "--json").out)
    row = summary["moves"][summary["mistakes"][0] - 1]
    reason = row["reasons"][0]
    assert (row["move"], row["best_line"][0], reason["points"]) == ("A1", "G5", ["D5", "E5", "F5"])
    assert re.fullmatch(
        r"A1 \w+ the three stones at D5 .* Their chance to live is \d+%, and \d+% after G5.", reason["text"]
    )
    assert reason["text"] in tibgo("analyze", game, "--player", JUDGE, "--sgf", tmp_path / "out.sgf").out
    assert reason["text"] in (tmp_path / "out.sgf").read_text("utf-8")


def test_a_losing_last_pass_is_blamed_and_reasons_speak_of_positions_that_were_searched(monkeypatch):
    """Black is winning until it passes, with a count that it loses."""
    rules, asked = Rules.chinese(5, komi=30), []

    def look_at_all(analyst, states, simulations, **options):
        def insight(state):
            is_slow = state.stones[0] == BLACK  # A5 costs 3%, which is too little for a closer look
            rate = 0.92 if is_slow else 0.95
            candidates = [Candidate(int(np.argmax(state.stones[12:] == 0)) + 12, 1, 1, rate, None, [24])]
            return Insight(state, rate, None, candidates, np.ones(26), np.ones(26), np.asarray(state.stones))

        return list(map(insight, states))

    monkeypatch.setattr(Analyst, "look_at_all", look_at_all)
    monkeypatch.setattr(reasons, "why", lambda rules, before, played, better, lost: asked.append(better[1]) or [])
    record = Record(rules, (Move(BLACK, 0), Move(WHITE, 25), Move(BLACK, 25)), counting=Counting(marks=()))
    assert analyze(record, JUDGE).summary()["mistakes"] == [3, 1]
    assert [np.flatnonzero(owners).tolist() for owners in asked] == [[12], [0, 12]]


@pytest.mark.parametrize(
    ("rules", "moves", "lost"),
    [
        ("Chinese", "B[];W[]", [0, 0]),
        ("Chinese", "B[aa];W[ia];B[];W[]", [0, 0, 0, 0]),  # in their own areas
        ("Japanese", "B[aa];W[];B[]", [1, 0, 0]),  # which costs a point of territory
    ],
)
def test_a_move_that_changes_nothing_is_not_blamed_whatever_the_search_says(monkeypatch, rules, moves, lost):
    """To this search every move but B9 throws the game away."""

    def insight(state):
        rate, lead = (1, 30) if (state.stones[1] or state.to_play) == BLACK else (0, -30)
        return Insight(state, rate, lead, [Candidate(1, 1, 1, rate, lead, [1])], *np.ones((2, 82)), None)

    monkeypatch.setattr(Analyst, "look_at_all", lambda analyst, states, *_, **options: list(map(insight, states)))
    record = GameTree.parse(game(ENDING, f"RU[{rules}]KM[7.5]", f";{moves}")).record
    summary = analyze(record, JUDGE).summary()
    assert [row["points_lost"] for row in summary["moves"]] == lost and summary["mistakes"] == []
    assert summary["start"]["win_rate"] == 1
    assert analyze(dataclasses.replace(record, counting=None), JUDGE).summary()["mistakes"]  # by the search alone


def test_a_fall_in_win_rate_with_no_loss_of_points_is_no_mistake():
    def seen(win_rate):
        return Insight(None, win_rate, 5.0, [Candidate(9, 1, 1, win_rate, 5.0, [9])], None, None, None)

    review = Review(Record(Rules.chinese(5), (Move(BLACK, 25),)), "judge", "", [seen(0.93), seen(0.5)])
    assert review.summary()["mistakes"] == []


def test_a_position_draws_its_stones_its_last_move_and_the_ban():
    rules, state = position("O X X . X\n. O O X .\n. . . . .\n. . . . .\n. . . . .", WHITE)
    picture = ElementTree.fromstring(play(rules, state, "D5")._repr_svg_())

    def marked(kind):
        return {each.get("data-vertex") or each.get("transform") for each in picture.findall(f".//*[@class='{kind}']")}

    assert (marked("black"), marked("white")) == ({"E5", "D4"}, {"A5", "D5", "B4", "C4"})
    assert (marked("banned"), marked("last")) == ({"B5", "C5"}, {"translate(300 0)"})
    assert jax.tree.map(lambda field: np.stack([field] * 2), state)._repr_svg_() is None


def test_a_game_shows_each_stone_while_it_lives_and_names_as_text():
    card = GameTree.parse("(;SZ[5]PB[<script>x</script>];W[aa];B[ba];W[ee];B[ab];W[dd])").record._repr_html_()
    lives = {
        vertex: (int(a), int(b))
        for a, b, vertex in re.findall(r'from="(\d+)" data-to="(\d+)"[^>]*><g [^>]*vertex="(\w+)"', card)
    }
    assert lives == {"A5": (1, 3), "B5": (2, 5), "E1": (3, 5), "A4": (4, 5), "D2": (5, 5)}
    assert "<script>" not in card and "&lt;script&gt;" in card
