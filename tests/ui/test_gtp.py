import contextlib
import dataclasses
import io
import itertools
import json
import math
import re
import shutil
import subprocess
import types

import jax
import numpy as np
import pytest
from conftest import ROOT, SAMPLES, TIBGO
from endings import ENDING, game
from engines import needs_gnugo, talk
from sgfmill import boards, common

from tibgo_jax import Game, Record, Rules, UserError
from tibgo_jax.base.coordinates import to_action, to_vertices
from tibgo_jax.game import referee
from tibgo_jax.game.referee import result_text
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.players.specs import find_gnugo, parse_player
from tibgo_jax.records.counting import count
from tibgo_jax.records.record import Counting
from tibgo_jax.records.sgf import parse_game
from tibgo_jax.search import finishing, life
from tibgo_jax.ui.boards import board_text
from tibgo_jax.ui.gtp import engine as engine_module
from tibgo_jax.ui.gtp import thinker
from tibgo_jax.ui.gtp.analysis import Request
from tibgo_jax.ui.gtp.clock import Clock
from tibgo_jax.ui.gtp.endings import Despair
from tibgo_jax.ui.gtp.engine import Engine
from tibgo_jax.ui.gtp.protocol import serve

STONES = "play b C3; play w C7; play b G7; play w G3"


def test_framing():
    answers = talk(
        "7 protocol_version # a comment; ;\t8\tname\r; 9 dance; play b; known_command lz-analyze; quit; name"
    )
    assert answers == [
        "=7 2",
        "=8 tibgo-jax",
        "?9 unknown command",
        "? syntax error",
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
    for refused in ("play w C3", "play b C3; play b C3", "play b Z1"):
        assert talk(refused)[-1] == "? illegal move"


def test_starting_stones_may_come_late():
    *answers, board = talk("play b G7; play b E5; play b C3; play w C7; play w G3; showboard")
    assert answers == ["="] * 5 and board == talk("play b E5; showboard")[1]
    assert talk("play b E5; play b C3; undo; showboard; undo; undo")[3:] == [board, "=", "? cannot undo"]


@pytest.mark.parametrize("size", [9, 11, 17])
def test_the_starting_records_of_the_docs_give_a_right_game_as_sabaki_sends_them(size):
    text = re.search(rf"\(;.*SZ\[{size}\].*\)", (ROOT / "docs" / "gtp.md").read_text("utf-8"))[0]
    rules = parse_game(text).rules
    assert rules == Rules.tibetan(size)
    engine = Engine(parse_player("random"), Rules.tibetan())
    engine.boardsize(str(size))
    engine.set_free_handicap(*rules.black_stones)
    for vertex in rules.white_stones:
        engine.play("w", vertex)
    assert engine._table.record == Record(rules, counting=Counting())


@needs_gnugo
def test_fixed_handicaps_are_gnugos():
    with contextlib.closing(GtpClient([find_gnugo(), "--mode", "gtp"], 400)) as gnugo:
        for size, stones in ((7, 4), (9, 2), (9, 3), (9, 7), (12, 4), (13, 9), (19, 6)):
            gnugo.send("boardsize", str(size))
            ours = talk(f"boardsize {size}; fixed_handicap {stones}")[1]
            assert set(ours.split()[1:]) == set(gnugo.send("fixed_handicap", str(stones)).split())


def test_a_handicap_is_all_that_is_on_the_board():
    placed, board, undone = talk("fixed_handicap 3; showboard; undo")
    assert (placed, board.count("X"), board.count("O"), undone) == ("= C3 G7 C7", 3, 0, "? cannot undo")
    assert len(set(talk("place_free_handicap 12")[0].split()[1:])) == 12
    assert talk("set_free_handicap E5 A1; final_score", rules=Rules.chinese(), as_it_stands=True)[1] == "= B+73.5"
    for commands, reply in {
        "fixed_handicap 1": "invalid number of stones",
        "fixed_handicap 10": "invalid number of stones",
        "place_free_handicap 81": "invalid number of stones",
        "fixed_handicap x": "syntax error",
        "play b C3; fixed_handicap 2": "board not empty",
        "fixed_handicap 2; set_free_handicap A1 A2": "board not empty",
        "set_free_handicap A1": "bad vertex list",
        "set_free_handicap A1 A1": "bad vertex list",
        "set_free_handicap A1 pass": "bad vertex list",
        "set_free_handicap A1 T1": "bad vertex list",
    }.items():
        assert talk(commands)[-1] == f"? {reply}", commands


def test_after_a_fixed_handicap_a_starting_point_is_a_move_like_any_other():
    engine = Engine(parse_player("random"), Rules.tibetan())
    assert engine.fixed_handicap("2") == "C3 G7"
    engine.play("w", "C7")
    assert len(engine._table.record.moves) == 1


def test_a_loaded_games_handicap_outlasts_a_change_of_rules(tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[5]RU[Chinese]HA[3]KM[0.5]AB[bb][cc][dd])")
    answers = talk(f"loadsgf {path}; final_score; kata-set-rules chinese; final_score", rules=Rules.chinese())
    assert answers[1] == answers[3] == "= B+21.5"


def test_a_player_that_cannot_be_made_or_clean_up_says_so_and_goes_on():
    commands = "komi 10000; set_free_handicap A1 A2; kata-genmove_analyze w; known_command kgs-genmove_cleanup"
    *_, refusal, known = talk(commands, rules=Rules.chinese())
    assert refusal.startswith("? komi") and known == "= false"


def test_moves_to_avoid_may_be_a_rectangle():
    state = Game(Rules.chinese(5)).init()
    closed = Request.parse(["avoid", "b", "B1:A2,E5", "1"], state, is_kata=False).closed
    assert set(to_vertices(np.flatnonzero(closed[0]), 5)) == {"A1", "A2", "B1", "B2", "E5"}
    with pytest.raises(UserError, match="syntax error"):
        Request.parse(["avoid", "b", "A1:pass", "1"], state, is_kata=False)


def test_rules_in_katagos_words():
    def rules(answer):
        return json.loads(answer.removeprefix("= "))

    tibetan, _, chinese, board, _, japanese = talk(
        "kata-get-rules; kata-set-rules chinese; kata-get-rules; showboard; kata-set-rules Japanese; kata-get-rules"
    )
    usual = {
        "ko": "SIMPLE",
        "scoring": "AREA",
        "tax": "NONE",
        "suicide": False,
        "hasButton": False,
        "friendlyPassOk": True,
    }
    assert rules(tibetan) == usual | {"base": "tibetan", "whiteHandicapBonus": "0"}
    assert rules(chinese) == usual | {"base": "chinese", "whiteHandicapBonus": "N"} and "X" not in board
    assert (rules(japanese)["scoring"], rules(japanese)["tax"]) == ("TERRITORY", "SEKI")
    assert talk(f"kata-set-rules {chinese[2:]}; kata-set-rules {tibetan[2:]}; kata-get-rules")[2] == tibetan
    for refused in ("tromp-taylor", '{"suicide": true}', '{"tax": "ALL"}', '{"other": 1}', "[1]"):
        refusal, after = talk(f"kata-set-rules {refused}; kata-get-rules")
        assert refusal.startswith("? ") and after == tibetan


@pytest.mark.parametrize("name", ["handicap-as-moves", "kgs-rules"])
def test_a_controllers_game_is_counted_as_katago_counts_it(name):
    *answers, score, _ = talk(";".join((SAMPLES / f"{name}.gtp").read_text().splitlines()), rules=Rules.chinese())
    assert set(answers) == {"="} and score == "= W+0.5"


def test_named_rules_set_every_field_and_a_komi_may_come_with_json():
    commands = 'kata-set-rules {"friendlyPassOk":false,"ko":"POSITIONAL","komi":3}; kata-get-rules; final_score'
    _, odd, score, _, named = talk(f"{commands}; kata-set-rules chinese; kata-get-rules", rules=Rules.chinese())
    assert '"ko":"POSITIONAL"' in odd and score == "= W+3" and named == talk("kata-get-rules", rules=Rules.chinese())[0]
    assert '"ko":"SITUATIONAL"' in talk("kgs-rules aga; kata-get-rules")[1] and talk("kgs-rules x") == [
        "? syntax error"
    ]


def test_no_move_of_ours_repeats_a_position_where_superko_may_hold():
    engine = Engine(parse_player("random"), Rules.chinese())
    engine.loadsgf(str(SAMPLES / "triple-ko.sgf"))
    assert referee.legal(engine._table.state)[to_action("E6", 9)] and engine.genmove("w") != "E6"
    engine.undo()
    assert engine._table.turn_of(-1).banned[to_action("E6", 9)]
    engine.kata_set_rules("japanese")
    assert not engine._table.turn_of(-1).banned[to_action("E6", 9)]


def test_analysis_takes_what_guis_send():
    state = Game(Rules.chinese(5)).init()
    assert Request.parse(["50", "noResultValue", "true"], state, is_kata=True).seconds == 0.5
    assert Request.parse(["12.5"], state, is_kata=False).seconds == 0.125


def test_it_says_when_its_model_learned_other_rules(capsys):
    talk("komi 3", "pretrained,sims=8")
    assert capsys.readouterr().err == ""
    talk("name", "pretrained,sims=8", Rules.chinese())
    assert "The model learned Tibetan 9×9" in capsys.readouterr().err


def test_a_change_of_rules_keeps_the_position():
    rules = Rules.tibetan(5, black_stones="A5 D5 D4 A3 B3 C3 D3", white_stones="C5 A4 B4 C4")
    answers = talk(
        "play w B5; play b A5; kata-set-rules chinese; play b A5; kata-set-rules tibetan; undo; undo", rules=rules
    )
    assert (
        answers[:4] == ["=", "? illegal move", "=", "="]
        and answers[4].startswith("? move 2")
        and answers[5:] == ["="] * 2
    )


def test_a_refused_move_says_why_on_standard_error_and_changes_nothing(capsys):
    rules = Rules.tibetan(5, black_stones="A5 D5 D4 A3 B3 C3 D3", white_stones="C5 A4 B4 C4")
    _, before, refusal, after, *later = talk(
        "play w B5; showboard; play b A5; showboard; play w A1; play b A5", rules=rules
    )
    assert refusal == "? illegal move" and "Black A5 is illegal: the ban" in capsys.readouterr().err
    assert before == after and " 5 * O O X ." in before and later == ["=", "="]


def test_moves_out_of_turn_scoring_and_play_after_two_passes():
    answers = talk(
        "boardsize 5; komi 0.5; play b C3; play B c4; final_score; play w pass; play b PASS; play w A1;"
        "final_score; final_status_list alive; final_status_list dead; undo; final_score; boardsize 4; komi nan",
        as_it_stands=True,
    )
    assert [answers[i] for i in (4, 8, 9, 10, 12)] == ["= B+48.5", "= B+0.5", "= C4 C3\nA1", "=", "= B+48.5"]
    assert answers[13] == "? unacceptable size" and answers[14] == "? syntax error"


def test_loadsgf(tmp_path):
    path = tmp_path / "my game.sgf"
    path.write_text("(;SZ[5]KM[3];B[aa];W[bb];B[cc])")
    answers = talk(f"loadsgf {path} 3; final_status_list alive; loadsgf {path}; loadsgf {path}x; undo; final_score")
    assert answers[:3] == ["= black", "= A5\nB4", "= white"] and answers[3] == "? cannot load file"
    assert answers[5] == "= W+3"


def test_the_clock():
    assert Clock.start(0, 1, 0).allowance(80) == float("inf")
    assert Clock.start(400, 0, 0).allowance(80) == pytest.approx(7)
    overtime = Clock.start(1, 30, 3).after_move(4)
    assert (overtime.seconds, overtime.stones) == (27, 2)
    assert overtime.after_move(1).after_move(1).allowance(80) == pytest.approx(7)


@pytest.mark.parametrize(
    ("commands", "seconds"),
    [
        ("kgs-time_settings none", math.inf),
        ("kgs-time_settings absolute 400", 7),
        ("kgs-time_settings canadian 0 30 3", 7),
        ("kgs-time_settings byoyomi 60 10 5", 7),
        ("kgs-time_settings byoyomi 400 0 0", 7),
        ("kgs-time_settings byoyomi 60 20 5; time_left b 10 5", 7),  # five periods
        ("kgs-time_settings canadian 60 20 5; time_left b 50 5", 7),  # five stones
    ],
)
def test_kgs_clocks(commands, seconds):
    engine = Engine(parse_player("random"), Rules.tibetan(5))
    serve(engine.handlers, commands.split(";"), out := io.StringIO())
    assert "?" not in out.getvalue() and engine._clocks[1].allowance(80) == pytest.approx(seconds)
    assert talk("kgs-time_settings byoyomi 60; kgs-time_settings fischer 1 1") == ["? syntax error"] * 2


@pytest.mark.slow
def test_a_clock_is_used_and_never_overrun(trained, monkeypatch):
    """By a clock of the test's own, on which a simulation takes 10 ms, and judging the dead stones 3 s."""
    now, analyze, final_owners = [0.0], DevicePlayer.analyze, finishing.final_owners
    monkeypatch.setattr(finishing, "final_owners", lambda *args: now.append(now[-1] + 3) or final_owners(*args))
    monkeypatch.setattr(DevicePlayer, "analyze", lambda *args: now.append(now[-1] + args[3] / 100) or analyze(*args))
    for module in (thinker, engine_module):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: now[-1]))

    def seconds(player, period, *moves, command="genmove"):
        engine = Engine(parse_player(player), Rules.tibetan(5))
        engine.time_settings("0", str(period), "1")
        for move in moves:
            engine.play("b", move)
        life._verdict.cache_clear()
        began = now[-1]
        engine.handlers[command]("w")
        return now[-1] - began

    assert 5 < seconds(str(trained), 10) <= 7 and 0.3 < seconds(str(trained), 0.5) <= 0.36
    assert seconds(f"{trained},sims=64", 10) == pytest.approx(0.64)  # the user's own limit
    for period in (1, 4.5, 6.6):  # too short for the judge, and just long enough
        assert seconds(str(trained), period, "C3", "pass") <= 0.7 * period
        assert seconds(str(trained), period, "C3", command="kgs-genmove_cleanup") <= 0.7 * period


def test_only_a_game_that_stays_hopeless_is_resigned():
    def resigns(*outlooks, moves=40):
        state = Game(Rules.tibetan()).init().replace(move_count=moves)  # White is to move
        despair = Despair()
        return [despair.grows(Insight(state, rate, lead, [], None, None, None)) for rate, lead in outlooks][-1]

    lost, close, unclear = (0.99, 20), (0.99, 5), (0.9, 20)
    assert resigns(lost, lost, lost) and resigns(*[(0.99, None)] * 3)
    assert not any(
        [resigns(lost, lost), resigns(lost, unclear, lost, lost), resigns(*[close] * 3), resigns(*[(0.01, -20)] * 3)]
    )
    assert not resigns(lost, lost, lost, moves=10)


@pytest.mark.slow
def test_it_resigns_unless_told_not_to_and_cleans_up_when_asked(tmp_path):
    (path := tmp_path / "ending.sgf").write_text(game(ENDING, "KM[-1]", ";W[];B[]" * 15))
    player, rules = "pretrained,sims=8", Rules.chinese()
    commands = f"loadsgf {path}" + "; genmove w; genmove b" * 6
    answers = talk(commands, player, rules)
    assert "= resign" in answers[5::2] and "= resign" not in [*answers[:5], *answers[2::2]]
    assert "= resign" not in talk(commands, player, rules, may_resign=False)

    engine = Engine(parse_player(player), rules)
    engine.loadsgf(str(path))
    assert engine.final_status_list("dead")
    for _ in range(30):
        if engine.kgs_genmove_cleanup("b") == "pass":
            break
        engine.play("w", "pass")
    assert not engine.final_status_list("dead") and "C3" not in engine.final_status_list("alive").split("\n")
    assert engine.showboard().count("O") == ENDING.count("O") - 4


@pytest.mark.slow
def test_analysis_keeps_to_the_moves_allowed_and_is_from_the_movers_side(trained):
    engine = Engine(parse_player(f"{trained},sims=32"), Rules.tibetan(5))

    def entries(command, *arguments):
        line = next(itertools.islice(engine.handlers[command](*arguments).lines, 3, None))
        infos, _, owners = line.partition(" ownership ")
        parts = [each.partition(" pv ") for each in infos.partition(" rootInfo")[0].split("info ")[1:]]
        found = [dict(zip(head.split()[::2], head.split()[1::2], strict=True), pv=pv.split()) for head, _, pv in parts]
        return found, np.array(owners.split(), float)

    (only,), _ = entries("lz-analyze", "w", "interval", "0", "allow", "w", "D4", "1")
    assert (only["move"], only["prior"]) == ("D4", "10000") and len(only["pv"]) > 1
    rest = ",".join(vertex for vertex in to_vertices(range(26), 5) if vertex not in ("A1", "A2", "A3"))
    avoided, _ = entries("lz-analyze", "0", "avoid", "w", rest, "1", "avoid", "b", rest, "2")
    assert {each["move"] for each in avoided} == {"A1", "A2", "A3"} >= {each["pv"][1] for each in avoided}
    assert (
        len(entries("kata-analyze", "0", "maxmoves", "2")[0]) == 2
        and len(entries("lz-analyze", "0", "minmoves", "20")[0]) == 20
    )

    engine.komi("40")
    for colour, sign in (("w", 1), ("b", -1)):
        (best, *_), owners = entries("kata-analyze", colour, "0", "ownership", "true", "rootInfo", "true")
        assert sign * float(best["scoreLead"]) > 10 and 0 <= float(best["winrate"]) <= 1 and owners.shape == (25,)
    insight = Insight(engine._table.state, 0.75, 3, [], None, None, np.linspace(-1, 1, 25))
    line = Request.parse(["w", "ownership", "true"], insight.state, is_kata=True).line(
        dataclasses.replace(insight, policy=np.zeros(26))
    )
    assert line.startswith("ownership 1.000 ") and line.endswith(" -1.000")

    *_, info, move = filter(None, engine.kata_genmove_analyze("b", "allow", "b", "A1", "1").lines)
    assert info.startswith("info move A1 ") and move == "play A1" and " 1 X . . . ." in engine.showboard()
    for wrong in ("w 1 2", "ownership true", "allow w D4", "allow w D4 0", "allow w D4 1 avoid w A1 1", "avoid w Z9 1"):
        with pytest.raises(UserError, match="syntax error"):
            engine.lz_analyze(*wrong.split())


@pytest.mark.slow
def test_sabakis_client_plays_a_timed_game_and_follows_an_analysis(trained):
    if (
        not shutil.which("node")
        or subprocess.run(["node", "-e", "require('@sabaki/gtp')"], capture_output=True).returncode
    ):
        pytest.skip("Node.js with @sabaki/gtp on NODE_PATH is not installed")
    command = ["node", ROOT / "tests" / "ui" / "sabaki.cjs", "7", "2", *TIBGO, "gtp", trained, "--no-resign"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    record = Record.from_actions(Rules.tibetan(7), [to_action(vertex, 7) for vertex in found["moves"]])
    assert (
        len(record.moves) == len(found["moves"])
        and record.state().is_over
        and found["board"] == board_text(record.state())
    )
    assert found["score"] == result_text(count(dataclasses.replace(record, counting=Counting())).lead)
    assert found["visits"] == sorted(found["visits"]) and found["visits"][-1] > 200 and found["owners"] == 49


@pytest.mark.slow
def test_little_time_means_few_simulations(monkeypatch):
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
