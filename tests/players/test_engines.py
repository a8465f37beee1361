"""Outside engines as players."""

import json
import shlex
import sys

import pytest
from boards import grid, vertices
from conftest import ROOT, TIBGO
from endings import ENDING
from engines import needs_gnugo

from tibgo_jax import Game, Rules, UserError, evaluate
from tibgo_jax.arena import host_loop
from tibgo_jax.arena.matches import Schedule
from tibgo_jax.arena.results import Match
from tibgo_jax.base.coordinates import to_action, to_vertex
from tibgo_jax.game.referee import result_text
from tibgo_jax.players import specs
from tibgo_jax.players.engines import EnginePlayer
from tibgo_jax.records.counting import count
from tibgo_jax.records.sgf import parse_game, to_sgf

SNAPBACK = Rules.tibetan(5, black_stones="A5 D5 D4 A3 B3 C3 D3", white_stones="C5 A4 B4 C4")


def fake(tmp_path, commands, *script):
    words = [sys.executable, ROOT / "tests" / "fake_engine.py", tmp_path / "engine log", commands, *script]
    return "gtp:" + shlex.join(map(str, words))


class Scripted:
    name, most_games = "scripted", None

    def __init__(self, *script):
        self.script = list(script)

    def leave(self, game):
        pass

    def choose(self, key, states, games):
        return [to_action(self.script.pop(0) if self.script else "pass", 5)]


def after_the_snapback(name):
    """The game in which White takes a stone, and the engine would love to take back."""
    players = EnginePlayer(specs.parse_player(name), SNAPBACK), Scripted("B5")
    (game,) = host_loop.play(Game(SNAPBACK), players, Schedule(1, (0,), 0, 1))
    return game, [to_vertex(move.action, 5) for move in game.record.moves]


@pytest.mark.slow
def test_a_banned_choice_is_undone_and_made_again_among_the_legal_points(tmp_path):
    game, moves = after_the_snapback(fake(tmp_path, "undo+restricted_genmove", "A5"))
    assert (moves, game.failure) == (["B5", "E1", "pass", "pass"], None)
    log = (tmp_path / "engine log").read_text().splitlines()
    assert log[:4] == ["boardsize 5", "clear_board", "komi -1", "play black A5"] and "play white C4" in log
    assert log[log.index("play white B5") + 1 :] == [
        "genmove black",
        "undo",
        "known_command restricted_genmove",
        "restricted_genmove black E5 E4 E3 A2 B2 C2 D2 E2 A1 B1 C1 D1 E1",
        "play black E1",
        "play white pass",
        "genmove black",
        "quit",
    ]


@pytest.mark.parametrize(("commands", "clearings"), [("undo", 1), ("nothing", 2)])
def test_without_restricted_genmove_a_banned_choice_makes_the_game_void(tmp_path, commands, clearings):
    game, moves = after_the_snapback(fake(tmp_path, commands, "A5"))
    summary = Match("a", "b", (game,)).summary()
    assert (moves, game.record.result, summary["games"], summary["forced_passes"]) == (["B5"], "Void", 0, 1)
    assert (tmp_path / "engine log").read_text().count("clear_board") == clearings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("move", "message"),
    [
        ("die", "died during 'genmove"),
        ("hang", "hung: no answer to 'genmove"),
        ("C3", "played C3, which is illegal"),
        ("Z99", "answered 'Z99', which is not a move"),
    ],
)
def test_a_faulty_engine_voids_its_games_and_is_reported(tibgo, tmp_path, move, message):
    engine = fake(tmp_path, "undo", move) + (",timeout=3" if move == "hang" else "")
    result = tibgo("eval", "random", engine, "--games", 1, "--opening-moves", 0, "--json")
    (match,) = json.loads(result.out)["matches"]
    assert (result.status, match["wins"], match["games"], match["score"]) == (1, 0, 0, None)
    assert len(match["failures"]) == 1 and message in match["failures"][0]


def test_a_match_with_a_broken_engine_is_given_up(tibgo, tmp_path):
    result = tibgo("eval", "random", fake(tmp_path, "undo", "die"), "--games", 1000, "--size", 5)
    assert result.status == 1 and result.out.count("void game") == 4 and "out of memory" in result.out


def test_a_long_list_of_points_goes_in_lines_that_an_engine_takes(tmp_path):
    rules = Rules.tibetan(19, black_stones="A19 D19 D18 A17 B17 C17 D17", white_stones="C19 A18 B18 C18")
    players = (
        EnginePlayer(specs.parse_player(fake(tmp_path, "undo+restricted_genmove", "A19", "resign")), rules),
        Scripted(),
    )
    players[1].choose = lambda key, states, games: [to_action("B19", 19)] if not games[0].moves else [361]
    (game,) = host_loop.play(Game(rules), players, Schedule(1, (0,), 0, 1))
    asked = [line for line in (tmp_path / "engine log").read_text().splitlines() if line.startswith("restricted")]
    assert max(map(len, asked)) < 1000 and len({word for line in asked for word in line.split()[2:]}) == 349
    assert to_vertex(game.record.moves[1].action, 19) == asked[-1].split()[-1]


def test_the_processes_are_bounded_whatever_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr("tibgo_jax.players.engines.cores", lambda: 256)
    for options, most in (("", 8), (",processes=3", 3)):
        assert EnginePlayer(specs.parse_player(fake(tmp_path, "undo") + options), SNAPBACK).most_games == most


@pytest.mark.slow
@needs_gnugo
def test_an_engine_that_leaves_dead_stones_wins_its_games(tibgo, tmp_path):
    engine = "gtp:" + shlex.join([specs.find_gnugo(), "--mode", "gtp", "--level", "1", "--seed", "1"])
    result = tibgo("eval", engine, "random", "--rules", "chinese", "--games", 6, "--json", "--sgf", tmp_path / "g.sgf")
    assert json.loads(result.out)["matches"][0]["wins"] == 6
    rows = json.loads(tibgo("score", tmp_path / "g.sgf", "--json").out)
    assert any(row["dead"] for row in rows)
    assert all(result_text(row["score"]) == row["recorded_result"] for row in rows)


def test_katago_is_given_the_position_and_kept_off_the_banned_point(tmp_path, monkeypatch):
    program = tmp_path / "katago"
    program.write_text(f"#!/bin/sh\nexec {fake(tmp_path, 'undo', 'E1').removeprefix('gtp:')}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    game, moves = after_the_snapback(f"katago,model={program},visits=8")
    log = (tmp_path / "engine log").read_text()
    assert moves[:2] == ["B5", "E1"] and game.failure is None
    assert "lz-genmove_analyze black 100000 avoid black A5 1\n" in log and log.count("avoid") == 1
    assert len(log.partition("set_position ")[2].splitlines()[0].split()) == 2 * sum(map(abs, SNAPBACK.starting_stones))
    with pytest.raises(UserError, match="there is no file"):
        specs.parse_player(f"katago,model={tmp_path}/none.bin.gz")


def test_resigning_loses(tmp_path):
    game, _ = after_the_snapback(fake(tmp_path, "undo", "resign"))
    assert (game.score, game.margin, game.record.result) == (0, None, "W+R")


@pytest.mark.slow
@needs_gnugo
def test_gnugo_plays_whole_tibetan_games_and_beats_random():
    (match,) = evaluate("gnugo,level=1", "random", games=4, quiet=True).matches
    assert match.summary()["failures"] == [] and match.score == 1
    assert all(game.record.state().is_over for game in match.games)


@needs_gnugo
def test_gnugo_is_kept_off_a_banned_point():
    game, moves = after_the_snapback("gnugo,level=1")
    assert game.failure is None and moves[1] != "A5" and game.record.state().is_over


@pytest.mark.slow
def test_our_own_engine_can_be_driven():
    engine = "gtp:" + shlex.join([*TIBGO, "gtp", "random"])
    (match,) = evaluate(engine, "random", games=1, rules=Rules.tibetan(7), quiet=True).matches
    assert match.summary()["failures"] == [] and len(match.games[0].record.moves) > 20


def test_a_dead_group_that_is_left_standing_decides_no_match():
    """Both sides pass at once. As it stands White would win by 19.5."""
    stones = [vertices(grid(ENDING) == colour) for colour in (1, -1)]
    rules = Rules.chinese(9, black_stones=list(stones[0]), white_stones=list(stones[1]))

    def passes(states):
        return 0 * states.move_count + 81

    (match,) = evaluate(passes, passes, games=2, rules=rules, opening_moves=0, quiet=True).matches
    assert [(game.record.result, game.margin) for game in match.games] == [("B+19.5", 19.5), ("B+19.5", -19.5)]
    assert count(parse_game(to_sgf(match.games[0].record).decode())).lead == 19.5
