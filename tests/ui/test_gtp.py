import contextlib
import re
import subprocess

import jax
import pytest
from conftest import TIBGO
from engines import needs_gnugo, talk
from sgfmill import boards, common

from tibgo_jax import Rules
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.specs import find_gnugo
from tibgo_jax.ui.gtp.clock import Clock

STONES = "play b C3; play w C7; play b G7; play w G3"


def test_framing():
    answers = talk(
        "7 protocol_version # a comment; ;\t8\tname\r; 9 dance; play b; known_command lz-analyze; quit; name"
    )
    assert answers == [
        "=7 2",
        "=8 tibgo-jax",
        "?9 unknown command",
        "? syntax error: wrong number of arguments",
        "= true",
        "=",
    ]


def test_it_lists_the_required_commands():
    required = "protocol_version name version known_command list_commands quit boardsize clear_board komi play genmove"
    assert set(required.split()) < set(talk("list_commands")[0].split())


def test_clear_board_lays_out_the_stones_and_a_gui_may_send_them_too():
    *answers, board = talk(f"play w E5; clear_board; {STONES}; showboard")
    assert answers == ["="] * 6 and board == talk("showboard")[0]
    assert " 7 . . O . . . X . ." in board
    assert talk(f"{STONES}; undo; play w G3; undo; undo; undo; undo; undo")[4:] == ["="] * 6 + ["? cannot undo"]
    for refused in ("play w C3", "play b C3; play b C3", "play w E5; play b C3"):
        assert talk(refused)[-1].startswith("? illegal move")


def test_a_refused_move_says_why_and_changes_nothing():
    rules = Rules.tibetan(5, black_stones="A5 D5 D4 A3 B3 C3 D3", white_stones="C5 A4 B4 C4")
    _, before, refusal, after, *later = talk(
        "play w B5; showboard; play b A5; showboard; play w A1; play b A5", rules=rules
    )
    assert refusal.startswith("? illegal move: Black A5 is illegal: the ban")
    assert before == after and " 5 * O O X ." in before and later == ["=", "="]


def test_moves_out_of_turn_scoring_and_play_after_two_passes():
    answers = talk(
        "boardsize 5; komi 0.5; play b C3; play B c4; final_score; play w pass; play b PASS; play w A1;"
        "final_score; final_status_list alive; final_status_list dead; undo; final_score; boardsize 4; komi nan",
        as_it_stands=True,
    )
    assert [answers[i] for i in (4, 8, 9, 10, 12)] == ["= B+48.5", "= B+0.5", "= C4 C3\nA1", "=", "= B+48.5"]
    assert answers[13] == "? unacceptable size" and answers[14].startswith("? syntax error")


def test_loadsgf(tmp_path):
    path = tmp_path / "my game.sgf"
    path.write_text("(;SZ[5]KM[3];B[aa];W[bb];B[cc])")
    answers = talk(f"loadsgf {path} 3; final_status_list alive; loadsgf {path}; loadsgf {path}x; undo; final_score")
    assert answers[:3] == ["= black", "= A5\nB4", "= white"] and answers[3].startswith("? cannot load file")
    assert answers[5] == "= W+3"


def test_the_clock():
    assert Clock.start(0, 1, 0).allowance(80) == float("inf")
    assert Clock.start(400, 0, 0).allowance(80) == pytest.approx(7)
    overtime = Clock.start(1, 30, 3).after_move(4)
    assert (overtime.seconds, overtime.stones) == (27, 2)
    assert overtime.after_move(1).after_move(1).allowance(80) == pytest.approx(7)


@pytest.mark.slow
def test_little_time_means_few_simulations(monkeypatch):
    from tibgo_jax.players.player import DevicePlayer

    budgets, analyze = [], DevicePlayer.analyze
    monkeypatch.setattr(DevicePlayer, "analyze", lambda *args: budgets.append(args[3]) or analyze(*args))
    answers = talk("genmove w; time_settings 9 0 0; time_left b 0 0; genmove b", "rollouts,sims=50", Rules.tibetan(5))
    assert (budgets[0], budgets[-1]) == (50, 1) and re.fullmatch(r"= [A-E][1-5]", answers[-1])


@pytest.mark.slow
def test_another_komi_is_heeded_and_compiles_nothing(trained, caplog):
    commands = "time_settings 600 0 0; komi {}; play w pass; genmove b; final_score"
    talk(commands.format(-1), f"{trained},sims=32", Rules.tibetan(5), as_it_stands=True)
    with jax.log_compiles():
        answers = talk(commands.format(-60), f"{trained},sims=32", Rules.tibetan(5), as_it_stands=True)
        assert not caplog.records
        jax.jit(lambda: 0)()
    assert caplog.records and answers[-2] == "= pass" and answers[-1].startswith("= B+")


@pytest.mark.slow
def test_lz_analyze_streams_until_the_next_command_and_only_protocol_is_printed(trained):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*TIBGO, "gtp", f"{trained},sims=32"], **pipes) as engine:
        engine.stdin.write("3 lz-analyze b 1\n")
        engine.stdin.flush()
        assert engine.stdout.readline() == "=3\n"
        visits = 0
        while visits <= 100:
            entries = engine.stdout.readline().split("info ")[1:]
            pattern = r"move (\w+) visits (\d+) winrate \d{1,5} prior \d{1,5} order \d+ pv \1( \w+)*\s"
            visits = sum(int(re.fullmatch(pattern, entry)[2]) for entry in entries)
        engine.stdin.write("4 genmove b\nquit\n")
        engine.stdin.flush()
        assert re.fullmatch(r"(info .*\n)*\n=4 \w+\n\n= \n\n", engine.stdout.read())
    assert engine.returncode == 0


@pytest.mark.slow
@needs_gnugo
def test_a_controller_plays_us_against_gnugo_with_sgfmill_as_the_referee(trained):
    ours = [*TIBGO, "gtp", f"{trained},sims=0", "--rules", "chinese", "--as-it-stands"]
    gnugo = [
        find_gnugo(),
        "--mode",
        "gtp",
        "--level",
        "1",
        "--seed",
        "1",
        "--chinese-rules",
        "--never-resign",
    ]
    with (
        contextlib.closing(GtpClient(ours, 400)) as black,
        contextlib.closing(GtpClient(gnugo, 400)) as white,
    ):
        for engine in (black, white):
            for command in ("boardsize 7", "clear_board", "komi 7.5"):
                engine.send(command)
        board, ko, played = boards.Board(7), None, []
        while played[-2:] != [None, None] and len(played) < 400:
            colour, mover, other = ("w", white, black) if len(played) % 2 else ("b", black, white)
            vertex = mover.send("genmove", colour)
            other.send("play", colour, vertex)
            played.append(point := common.move_from_vertex(vertex, 7))
            assert point is None or point != ko
            ko = point and board.play(*point, colour)
        assert played[-2:] == [None, None] and len(played) > 10
        assert black.send("final_score") == f"W+{7.5 - board.area_score():g}"
