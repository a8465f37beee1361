"""The winner of a game that ends with dead stones on the board."""

import json

import numpy as np
import pytest
from boards import position, vertices
from conftest import SAMPLES
from endings import AN_EYE_EACH, ENDING, SEKI, game
from engines import talk

from tibgo_jax import Duel, Game, Rules, UserError, analyze, read_sgf, write_sgf
from tibgo_jax.base.coordinates import WHITE, to_action
from tibgo_jax.game import knowledge
from tibgo_jax.records.counting import count
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.records.record import Counting, Record, SetUp
from tibgo_jax.records.sgf import parse_game


@pytest.mark.parametrize(
    ("root", "ending", "lead", "dead"),
    [
        ("KM[7.5]", ";W[];B[]", 19.5, "C4 C3 D2 D1"),
        ("KM[7.5]RE[B+19.5]", ";W[ie]", 19.5, "C4 C3 D2 D1"),  # some servers leave the passes out
        ("KM[7.5]RU[Tromp-Taylor]", ";W[];B[]", -19.5, ""),
        ("KM[7.5]AP[tibgo-jax:0.1.0]RU[Chinese]", ";W[];B[]", -19.5, ""),
        ("KM[7.5]", "", -19.5, ""),  # a diagram
        # 35 points and 4 prisoners against 13 points; then White gives a stone away.
        ("KM[6.5]RU[Japanese]", ";W[];B[]", 19.5, "C4 C3 D2 D1"),
        ("KM[6.5]RU[Korean]", ";W[eb];B[ec];W[];B[]", 19.5, "C4 C3 D2 D1"),
        ("KM[0.5]HA[3]RU[Chinese]", ";W[];B[]", 23.5, "C4 C3 D2 D1"),
        ("KM[0.5]HA[3]RU[AGA]", ";W[];B[]", 24.5, "C4 C3 D2 D1"),
        ("KM[0.5]HA[3]", ";W[];B[]", 24.5, "C4 C3 D2 D1"),
        ("KM[0.5]HA[3]RU[NZ]", ";W[];B[]", 26.5, "C4 C3 D2 D1"),
        ("KM[7.5]AP[tibgo-jax:0.1.0]RU[Chinese]PB[You]", ";W[];B[]", 19.5, "C4 C3 D2 D1"),
        # The file's marks hold, right or wrong, unless play went on.
        ("KM[7.5]", ";W[];B[]TB[cf]", -17.5, "C4 C3"),
        ("KM[0]RU[Japanese]", ";W[];B[];TB[aa:bb][cf][cg]TW[ia]", 7, "C4 C3"),
        ("KM[7.5]", ";W[];B[]TB[cf];W[ie];B[];W[]", 19.5, "C4 C3 D2 D1"),
    ],
)
def test_a_record_is_counted_by_its_own_rules(tmp_path, root, ending, lead, dead):
    record = parse_game(game(ENDING, root, ending))
    found = count(record)
    assert (found.lead, vertices(found.dead)) == (lead, set(dead.split()))
    write_sgf(tmp_path / "copy.sgf", [record])
    assert read_sgf(tmp_path / "copy.sgf") == [record]


def test_score_shows_the_dead_stones_unless_told_not_to(tibgo, tmp_path):
    (path := tmp_path / "game.sgf").write_text(game(ENDING, "KM[7.5]"))
    shown = tibgo("score", path).out
    assert " 4 x x # x X O O O o" in shown and "Dead stones (#): C4 C3 D2 D1" in shown and "Result: B+19.5" in shown
    (row,) = json.loads(tibgo("score", path, "--json").out)
    assert (row["score"], row["dead"], row["breakdown"]["area"]) == (19.5, ["C4", "C3", "D2", "D1"], [54, 27])
    (row,) = json.loads(tibgo("score", path, "--json", "--as-it-stands").out)
    (record,) = read_sgf(path)
    assert row["score"] == Game(record.rules).score(record.state()) == -19.5 and row["dead"] == []


def test_naming_a_files_own_rules_changes_nothing():
    text = game(ENDING, "KM[0.5]HA[3]RU[Chinese]")
    assert parse_game(text, Rules.chinese(9)) == parse_game(text)


@pytest.mark.parametrize("rest", ["RE[B+R];B[ee];W[aa];B[bb]", "RE[B+3];B[ee];W[aa];B[bb]", "RE[B+T];B[ee];W[]"])
def test_an_unfinished_game_has_no_dead_stones_and_says_so(tibgo, tmp_path, rest):
    (path := tmp_path / "game.sgf").write_text(f"(;SZ[9]{rest})")
    shown = tibgo("score", path).out
    assert "Dead" not in shown and "not played to its end" in shown


@pytest.mark.slow
@pytest.mark.parametrize("ending", [";W[];B[]", ";B[];W[]"])
def test_the_winners_pass_over_dead_stones_is_no_mistake(ending):
    """At 8 simulations the model is unsure of the corner, which must not overrule the two passes."""
    summary = analyze(parse_game(game(ENDING, "KM[7.5]", ending)), "pretrained,sims=8").summary()
    assert (summary["moves"][-1]["win_rate"], summary["moves"][-1]["lead"]) == (1, 19.5)
    assert summary["start"]["win_rate"] > 0.5
    assert [row["win_rate_lost"] for row in summary["moves"] if row["colour"] == "black"] == [0]
    assert summary["moves"][0]["win_rate_lost"] == 0  # nor is the loser's first pass


def test_the_engine_judges_a_loaded_game_and_one_that_is_played_to_it(tmp_path):
    (path := tmp_path / "game.sgf").write_text(game(ENDING, "KM[7.5]"))
    plays = [f"play {'b' if mark == 'X' else 'w'} {vertex}" for mark in "XO" for vertex in marked(ENDING, mark)]
    for start in ([f"loadsgf {path}"], plays):
        commands = [*start, "final_score", "final_status_list dead", "final_status_list alive"]
        score, dead, alive = talk(";".join(commands), rules=Rules.chinese(9))[-3:]
        assert (score, dead) == ("= B+19.5", "= C4 C3\nD2 D1") and "C4" not in alive and "E5" in alive


def marked(diagram, mark):
    return sorted(vertices(np.array(diagram.split()) == mark))


def test_a_seki_lives_and_its_eyes_are_no_territory(tmp_path):
    (path := tmp_path / "seki.sgf").write_text(game(SEKI, "RU[Tibetan]KM[-1]", ";B[]"))
    score, dead, seki = talk(f"loadsgf {path}; final_score; final_status_list dead; final_status_list seki")[1:]
    assert (score, dead, seki) == ("= W+2", "=", "= A9 G9 A8 B8 C8 D8 E8 F8 G8\nC9 D9 E9")
    found = count(parse_game(game(AN_EYE_EACH, "RU[Japanese]KM[0]")))
    assert not found.dead.any() and found.owners[[to_action(eye, 9) for eye in ("A9", "E9")]].tolist() == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["sims=8", "sims=64,search=puct", "sims=64"])
def test_a_player_keeps_a_seki(tmp_path, options):
    """White wins by passing. Black, who moves first, can only lose more."""
    for number, (ending, colour) in enumerate([(";B[]", "w"), ("PL[B]", "b"), ("PL[W]", "w")]):
        (path := tmp_path / f"{number}.sgf").write_text(game(SEKI, "RU[Tibetan]KM[-1]", ending))
        move = talk(f"loadsgf {path}; genmove {colour}", f"pretrained,{options}")[1]
        assert move == "= pass" if number == 0 else move not in ("= B9", "= F9")


def test_only_a_compact_self_atari_is_a_sacrifice():
    def gives_away(diagram, vertex):
        return bool(knowledge.gives_stones_away(position(diagram, WHITE)[1])[to_action(vertex, 5)])

    assert gives_away("O O O . .\nX X X X X\n. . . . .\n. . . . .\n. . . . .", "D5")
    assert not gives_away("O O . . X\nX X X X X\n. . . . .\n. . . . .\n. . . . .", "C5")
    assert not gives_away("O O . X .\nO . X X .\nX X X . .\n. . . . .\n. . . . .", "B4")  # the square
    assert gives_away("O O . X .\nO . X X .\nX X X . .\n. . . . .\n. . . . .", "C5")
    assert not gives_away("O O . X .\nO O X X .\n. X X . .\nX . . . .\n. . . . .", "C5")  # the bulky five


def test_a_person_may_correct_the_marks_or_play_on():
    duel = Duel("pretrained,sims=8", colour="white", rules=Rules.tibetan(9))
    duel._tree = GameTree.parse(game(ENDING, "KM[7.5]", ";B[]"))
    with pytest.raises(UserError, match="when the game is over"):
        duel.mark("C4")
    assert duel.play("pass").record.result == "B+19.5" and "Dead stones (#): C4 C3 D2 D1" in repr(duel)
    assert duel.mark("C4").record.result == "W+17.5" and count(duel.record).lead == -17.5
    assert duel.mark("C3").record.result == "B+19.5"
    state = duel.play_on().record.state()
    assert not duel.is_over and not duel.record.result and state.to_play == WHITE


def test_corrections_outlast_playing_on_and_are_undone_one_by_one():
    duel = Duel("pretrained,sims=8", colour="white", rules=Rules.tibetan(9))
    duel._tree = GameTree.parse(game(ENDING, "KM[7.5]", ";B[]"))
    corrected = duel.play("pass").mark("C4").mark("D1").record.result
    assert duel.play_on().play("pass").is_over and duel.record.result == corrected != "B+19.5"
    assert [duel.undo().record.result for _ in range(2)] == ["W+17.5", "B+19.5"]
    assert duel.play_on().play("pass").record.result == "B+19.5"  # and what was undone stays so
    assert not duel.undo().is_over


@pytest.mark.parametrize("name", ["seki-under-the-ban", "one-eye"])
def test_a_player_passes_back_when_nothing_is_left(name):
    (record,) = read_sgf(SAMPLES / f"{name}.sgf")
    for person, colour in ((1, "black"), (-1, "white")):
        duel = Duel("pretrained,sims=8", colour=colour)
        duel._tree = GameTree.of(record.with_events([*record.events[:-2], SetUp((), person)]))
        assert duel.play("pass").is_over and duel._tree.count.lead == count(record).lead


def test_a_player_answers_a_pass_by_taking_the_last_dame():
    duel = Duel("pretrained,sims=8", colour="white")
    duel._tree = GameTree.parse(game(ENDING.replace("X O O . .", "X . O . .", 1), "RU[Tibetan]KM[-1]PL[W]", ""))
    assert duel.play("pass").record.moves[-1].action == to_action("F9", 9) and duel.play("pass").is_over


def test_the_move_limit_is_explained():
    duel = Duel("pretrained,sims=8")
    duel._tree = GameTree.of(Record(Rules.tibetan(max_moves=2), counting=Counting()))
    assert "The game reached its limit of 2 moves. " in repr(duel.play("E5"))
