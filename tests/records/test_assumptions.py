"""Records as servers and other programs write them, and what has to be assumed to count them."""

import json
import math

import pytest
from conftest import SAMPLES
from engines import talk

from tibgo_jax import Rules, read_sgf, write_sgf
from tibgo_jax.records.results import is_uncounted, stated_ending
from tibgo_jax.records.sgf import parse_game

SHANGRI_LA = "SZ[17]RU[Tibetan]AB[cc][kc][og][ck][go][oo]AW[gc][oc][cg][ok][co][ko]"


@pytest.mark.parametrize(
    ("name", "result", "doubts"),
    [
        ("seki-under-the-ban", "0", []),
        ("one-eye", "W+36", []),
        ("fox-km0", "W+0.5", ["6.5 is assumed"]),
        ("oro-no-ru", "W+0.5", ["counted by territory"]),
        ("katago-whb0", "B+1.5", []),
        ("katago-button", "W+0.5", []),
        ("aga-no-km", "W+0.5", ["no komi, so 7.5 is assumed", "It would with a komi of 0."]),
        ("result-in-words", "20수 흑불계승", ["names no rules", "not played to its end"]),
        ("size-in-second-node", "W+7.5", ["names no rules", "not played to its end"]),
    ],
)
def test_a_sample_gets_its_result_and_says_what_is_doubtful(tibgo, tmp_path, name, result, doubts):
    path = SAMPLES / f"{name}.sgf"
    (row,) = json.loads(tibgo("score", path, "--json").out)
    assert (row["result"], row["size"], len(row["doubts"])) == (result, 9, len(doubts))
    assert all(part in doubt for part, doubt in zip(doubts, row["doubts"], strict=True))
    assert all(doubt in tibgo("score", path).out for doubt in row["doubts"])
    write_sgf(tmp_path / "copy.sgf", read_sgf(path))
    assert read_sgf(tmp_path / "copy.sgf") == read_sgf(path)


def test_a_resignation_is_the_result_even_after_two_passes(tibgo, tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[5]KM[0]RE[W+R];B[cc];W[];B[])")
    assert "Result: W+R\n" in tibgo("score", path).out


@pytest.mark.parametrize(
    ("result", "winner", "margin"),
    [
        ("B+3,5", 1, 3.5),
        ("w + Resign", -1, None),
        ("W+0.5 zi", -1, -1),
        ("White wins by 12.5 points", -1, -12.5),
        ("Black won by resignation", 1, None),
        ("White resigns", 1, None),
        ("20수 흑불계승", 1, None),
        ("21수 백0.5집승", -1, -0.5),
        ("250수 흑 3집반승", 1, 3.5),
        ("백 반집승", -1, -0.5),
        ("黑中盘胜", 1, None),
        ("白胜1又3/4子", -1, -3.5),
        ("共211手 黑胜3/4子", 1, 1.5),
        ("黒３目半勝ち", 1, 3.5),
        ("黑中盘负", -1, None),
        ("黑认输，白胜", -1, None),
        ("黑贴3又3/4子，白胜1/4子", -1, -0.5),
        ("Black gave up; White won", -1, None),
        ("B+2.5 in overtime", 1, 2.5),
        ("Jigo", 0, 0),
        ("B+Time", None, None),
        ("흑 시간승", None, None),
        ("Void", None, None),
    ],
)
def test_a_result_in_any_words(result, winner, margin):
    assert [None if math.isnan(each) else each for each in stated_ending(result)] == [winner, margin]
    assert is_uncounted(result) == (margin is None and result != "Void")


@pytest.mark.parametrize(
    ("root", "komi", "handicap_points"),
    [
        ("AP[foxwq]RU[Chinese]KM[0]HA[0]", 7.5, 0),
        ("AP[foxwq]RU[Chinese]KM[0]HA[1]", 0, 0),
        ("AP[foxwq]RU[Chinese]KM[0]HA[2]", 0, 2),
        ("RU[Chinese]KM[0]", 0, 0),
        ("RU[koSIMPLEscoreAREAtaxNONEsui0whbN]KM[1]HA[3]", 1, 3),
        ("RU[koSIMPLEscoreAREAtaxNONEsui0whbN-1fpok1]KM[1]HA[3]", 1, 2),
    ],
)
def test_komi_and_handicap_points_are_the_sources_own(root, komi, handicap_points):
    record = parse_game(f"(;{root})")
    assert (record.rules.komi, record.counting.handicap_points) == (komi, handicap_points)


def test_the_shangri_la_rules_are_known_by_name_and_by_their_stones(tmp_path):
    rules = Rules.shangri_la()
    assert (rules.size, rules.corner_bonus, rules.centre_bonus, rules.group_tax, rules.komi) == (17, 40, 10, 0, 0)
    assert "C15" in rules.black_stones and str(rules) == "Shangri-la 17×17"
    record = parse_game(f"(;{SHANGRI_LA};W[pn])")
    assert record.rules == rules and "Shangri-la" in record.assumptions[0]
    write_sgf(tmp_path / "copy.sgf", [record])
    assert read_sgf(tmp_path / "copy.sgf") == [record] and not read_sgf(tmp_path / "copy.sgf")[0].assumptions
    assert parse_game(f"(;{SHANGRI_LA})", Rules.tibetan()).rules.komi == -1  # the user's word holds


def test_a_total_in_stones_is_no_margin():
    winner, margin = stated_ending("黑185子胜")
    assert winner == 1 and math.isnan(margin)


def test_the_engine_counts_a_tibetan_record_by_its_own_komi_and_bonuses(tmp_path):
    for root, score in (("SZ[9]RU[Tibetan]", "= 0"), ("SZ[5]RU[Shangri-la]AB[cc]", "= B+75")):
        (path := tmp_path / "game.sgf").write_text(f"(;{root})")
        assert talk(f"loadsgf {path}; final_score")[1] == score
