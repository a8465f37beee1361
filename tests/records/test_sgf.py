import contextlib
import itertools
import json

import numpy as np
import pytest
from boards import vertices
from engines import needs_gnugo

from tibgo_jax import Game, Rules, UserError, read_sgf, write_sgf
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import referee
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.specs import find_gnugo
from tibgo_jax.records import sgf_text
from tibgo_jax.records.record import Counting, Move, Record, SetUp

SNAPBACK = "(;SZ[5]RU[{}]AB[aa][da][db][ac:dc]AW[ca][ab:cb]PL[W];W[ba];B[aa])"


@pytest.fixture
def read(tmp_path):
    def read(content, rules=None):
        path = tmp_path / "a game, 1.sgf"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sgf(path, rules)

    return read


@pytest.mark.parametrize(
    "rules",
    [
        Rules.tibetan(9),
        Rules.tibetan(17, komi=0.5),
        Rules.chinese(19),
        Rules.chinese(9, black_stones="C3 G7", white_stones="C7 G3"),
        Rules.tibetan(9, black_stones="", white_stones="", first_player="black", group_tax=0, max_moves=50),
        Rules.tibetan(9, symbols=[{"name": "a]\\b", "shape": "XX\nX."}]),
    ],
    ids=str,
)
def test_written_games_read_back_the_same(tmp_path, rules):
    events = (Move(WHITE, 0), Move(BLACK, rules.points), SetUp(((0, 0), (4, BLACK)), BLACK), Move(BLACK, 1))
    record = Record(rules, events, black="བཀྲ་ཤིས་ ];B[aa]", white="李\\(x):", result="W+3")
    write_sgf(tmp_path / "out.sgf", [record, Record(rules)])
    assert read_sgf(tmp_path / "out.sgf") == [record, Record(rules)]


def test_a_written_game_has_the_standard_properties(tmp_path):
    write_sgf(tmp_path / "out.sgf", [Record(Rules.tibetan(9), (Move(WHITE, 1), Move(BLACK, 81)), result="B+1")])
    text = (tmp_path / "out.sgf").read_text().replace("\n", "")
    for part in ("AB[cg][gc]", "AW[cc][gg]", "PL[W]", "RU[Tibetan]", "KM[-1]", "RE[B+1]", ";W[ba];B[])"):
        assert part in text


@pytest.mark.parametrize(
    "content",
    [
        "(;FF[4]SZ[9]KM[6.5];B[cc];W[];B[dd])",
        "(;FF[3]SiZe[9]KoMi[6.50];Black[cc];White[tt];Black[dd])",
        "\ufeff(;SZ[9]\r\nKM[6,5]\r\n;B[cc]\r\n;W[ ]\r\n;B[dd]\r\n)\r\n\x1a",
        "From: a (friend) [1]\n\n( ;SZ[9:9]KM[ 6.5 ]C[:-) \\] (;];B[cc];W[];B[dd]) regards :)",
        "(;SZ[9]KM[6.5];B[cc](;W[](;B[dd])(;B[ee]))(;W[aa];B[aa]))",
        "(;SZ[9]KM[6.5];B[C7];W[Pass];B[d6])",
        "(;SZ[9]AP[foxwq]KM[325];B[cc];W[tt];B[dd])",
        "(;SZ[9]KM[6.5];B[cc];W[];B[dd])".encode("utf-16"),
        "(;gm[1]Sz[9]km[6.5]c[b[aa\\]]\n;b[cc];w[tt];b[dd])",
        "(\nTE[Club match]\nSZ[9]KM[6.5]\n;B[cc];W[]\n(;B[dd])\n(;B[ee]))",
        "An empty game is (;), see (a[1]).\n(;SZ[9]KM[6.5];B[cc];W[];B[dd])\0\0\0",
    ],
)
def test_one_game_in_many_spellings(read, content):
    moves = Move(BLACK, 20), Move(WHITE, 81), Move(BLACK, 30)
    assert read(content) == [Record(Rules.chinese(9, 6.5), moves, counting=Counting())]


@pytest.mark.parametrize(
    ("root", "komi"),
    [
        ("KM[375]AP[GNU Go:3.8]AP[foxwq]", 7.5),
        ("KM[650]AP[foxwq]", 6.5),
        ("KM[50]AP[foxwq]", 0.5),
        ("KM[750]AP[SGFC:2.0]", 7.5),
        ("KM[3.75]", 7.5),
        ("KM[-50]", -50),
        ("KM[750]AP[tibgo-jax:0.1.0]", 750),
        ("KM[325]", None),
        ("KM[50]", None),
        ("KM[400]", None),
        ("SZ[9]KM[-100]", None),
    ],
)
def test_komi_is_in_points_or_refused(read, root, komi):
    if komi is None:
        with pytest.raises(UserError, match="is not a komi in points"):
            read(f"(;{root})")
    else:
        assert read(f"(;{root})")[0].rules.komi == komi


def test_a_handicap_without_stones_goes_on_the_usual_points(read):
    assert read("(;HA[4];W[qf])")[0].rules.black_stones == ("D16", "D4", "Q16", "Q4")
    assert read("(;HA[2];B[aa];B[bb];W[qf])")[0].rules.black_stones == ()
    with pytest.raises(UserError, match="no fixed places for 10"):
        read("(;HA[10];W[qf])")


@needs_gnugo
def test_handicaps_are_placed_as_gnugo_places_them(read):
    with contextlib.closing(GtpClient([find_gnugo(), "--mode", "gtp"], 400)) as engine:
        for size, stones in itertools.product(range(7, 20), range(2, 10)):
            if stones <= 4 or (size > 7 and size % 2):
                engine.send(f"boardsize {size}")
                engine.send("clear_board")
                theirs = engine.send(f"fixed_handicap {stones}").split()
                assert read(f"(;SZ[{size}]HA[{stones}])")[0].rules.black_stones == tuple(sorted(theirs))


def test_other_set_ups_and_komi_compile_nothing_new(tibgo, tmp_path):
    games = [f"(;SZ[9]KM[{komi}]AB[{point}a];B[ee])" for komi, point in enumerate("abcd")]
    (tmp_path / "one.sgf").write_text(games[0])
    (tmp_path / "all.sgf").write_text("".join(games))
    tibgo("score", tmp_path / "one.sgf")
    compiled = referee._breakdown._cache_size()
    rows = json.loads(tibgo("score", tmp_path / "all.sgf", "--json").out)
    assert [row["score"] for row in rows] == [81, 80, 79, 78] and referee._breakdown._cache_size() == compiled


@pytest.mark.parametrize(
    ("name", "encoding", "declared"),
    [
        ("廬乗", "gbk", "CA[GB2312]"),  # their second bytes are ] and a backslash
        ("柯洁", "gbk", ""),
        ("山田太郎", "shift_jis", ""),
        ("王小明", "big5", ""),
        ("이창호", "euc_kr", ""),
        ("Иванов", "cp1251", "CA[windows-1251]"),
        ("井山裕太", "euc_jp", "CA[EUC-JP]"),
        ("柯洁", "gbk", "CA[UTF-8]"),
        ("谢赫", "gbk", "CA[gbk]"),
        ("柯洁", "utf-8", "CA[GBK]"),
        ("བཀྲ་ཤིས", "utf-8", ""),
        ("བཀྲ་ཤིས", "gb18030", "CA[GB18030]"),
        ("José", "latin-1", ""),
        ("Jérôme", "latin-1", "CA[ISO-8859-1]"),
        ("大竹英雄", "iso2022_jp", "CA[ISO-2022-JP]"),
        ("Müller", "utf-8", "CA[no-such-charset]"),
        ("井山", "shift_jis", "CA[Shift_JIS]"),
    ],
)
def test_names_in_any_encoding(read, name, encoding, declared):
    (record,) = read(f"(;{declared}SZ[9]PB[{name}]KM[3];B[cc])".encode(encoding))
    assert (record.black, record.rules.komi, len(record.moves)) == (name, 3, 1)


@pytest.mark.parametrize("declared", ["", "CA[GBK]", "CA[Shift_JIS]", "CA[Big5]", "CA[windows-1252]", "CA[UTF-8]"])
def test_moves_never_depend_on_the_encoding(read, declared):
    """These end in half a character that is `]` or a backslash, in a lone high byte, or in an escaped bracket."""
    names = [("廬", "gbk"), ("廬乗", "gbk"), ("谢", "gbk"), ("表", "shift_jis"), ("功", "big5"), ("José", "latin-1")]
    for name, encoding in [*names, ("[图\\];B[aa\\]", "gbk"), ("é\\] x", "latin-1"), ("黑\\];B[aa\\]", "utf-8")]:
        (record,) = read(
            f"(;{declared}SZ[9]PB[{name}]KM[3]PW[{name}];B[cc]C[{name}](;W[dd]C[{name}]))".encode(encoding)
        )
        assert (record.rules.komi, record.moves) == (3, [Move(BLACK, 20), Move(WHITE, 30)]), name


@pytest.mark.parametrize(
    ("root", "given", "expected"),
    [
        ("SZ[9]AB[gc][cg]AW[cc][gg]", None, Rules.tibetan(9, komi=0)),
        ("SZ[9];AB[gc][cg]AW[cc][gg]RU[Chinese]KM[-1]", None, Rules.tibetan(9)),
        ("SZ[5]RU[mig mang]", None, Rules.tibetan(5, komi=0)),
        ("SZ[5]", None, Rules.chinese(5)),
        ("RU[Japanese]", None, Rules.chinese(19, 0)),
        ("HA[2]AB[aa][bb]KM[]", None, Rules.chinese(19, 0.5, black_stones="A19 B18", first_player="white")),
        (
            "SZ[9]HA[2]AB[gc][cg]KM[0.5]",
            None,
            Rules.chinese(9, 0.5, black_stones="C3 G7", first_player="white"),
        ),
        ("SZ[5]KM[2]", Rules.tibetan(17, group_tax=3), Rules.tibetan(5, komi=2, group_tax=3)),
        ("SZ[5]RU[Tibetan]", Rules.chinese(9), Rules.chinese(5)),
    ],
)
def test_which_rules_a_file_is_under(read, root, given, expected):
    assert read(f"(;{root})", given)[0].rules == expected


def test_a_game_whose_last_value_ends_in_a_high_byte_stays_apart_from_what_follows(read):
    games = read("(;SZ[9];B[cc]C[terminé])\nGame 2:\n(;SZ[9];B[dd];W[ee]C[terminé])\n[source: club]".encode("latin-1"))
    assert [len(game.moves) for game in games] == [1, 2]
    assert len(read("(;CA[GBK]SZ[9];B[cc]C[(廬)];W[dd])".encode("gbk"))[0].moves) == 2


def test_any_position_loads_as_a_state_and_play_resumes_after_two_passes(read):
    (record,) = read("(;SZ[5];B[aa];W[];B[];W[bb];W[cc];AE[aa]AB[ee];B[dd])")
    game = Game(record.rules)
    assert vertices(game.stones(record.state(1))) == {"A5"}
    assert [int(game.to_play(record.state(moves))) for moves in range(7)] == [1, -1, 1, -1, -1, 1, -1]
    assert vertices(np.asarray(game.stones(record.state())) > 0) == {"E1", "D2"}
    assert game.step(record.state(3), 12).move_count == 4
    with pytest.raises(UserError, match="has 6 moves"):
        record.state(7)


def test_score_reports_each_fault_and_still_does_the_rest(tibgo, tmp_path):
    ko = "(;SZ[5]RU[Tibetan]AB[ba][ab][bc]AW[ca][bb][db][cc];B[cb];W[bb])"
    faults = {
        SNAPBACK.format("Tibetan"): "move 2: Black A5 is illegal: the ban closes a point where the last move "
        "captured (it would be legal in ordinary Go)",
        ko: "move 2: White B4 is illegal: it retakes a ko at once",
        "(;SZ[5];B[aa];W[aa])": "move 2: White A5 is illegal: the point is occupied",
        "(;SZ[5]AB[ab][ba];W[aa])": "move 1: White A5 is illegal: it is suicide",
        "(;SZ[5];B[ff])": "move 1: B[ff] is not a point of a 5×5 board",
        "(;SZ[5]AB[ab][ba]AW[aa])": "impossible position: the chain at A5 has no liberty",
        "(;SZ[21])": "SZ[21]: the board must be square, of size 5 to 19",
        "(;GM[3])": "GM[3] is not a game of Go",
        "(;KM[six])": "KM[six] is not a number",
        "(;SZ[5];B[aa": "not valid SGF: it is cut off, or has stray text between properties",
    }
    (tmp_path / "all.sgf").write_text(SNAPBACK.format("Chinese") + "\n".join(faults))
    (tmp_path / "empty.sgf").touch()
    result = tibgo("score", tmp_path / "missing.sgf", tmp_path / "empty.sgf", tmp_path / "all.sgf", "--json")
    missing, empty, good, *bad = json.loads(result.out)
    assert result.status == 2 and "No such file" in missing["error"] and "no SGF game" in empty["error"]
    assert (good["file"], good["moves"], good["score"]) == (str(tmp_path / "all.sgf"), 2, 25 - 7.5)
    assert [row["error"] for row in bad] == list(faults.values())
    assert "all.sgf, game 2: move 2" in result.err


def test_score_shows_the_board_the_rules_and_the_breakdown(tibgo, tmp_path):
    (tmp_path / "a.sgf").write_text("(;SZ[5]PB[\x1b[2J]AB[ba][da][ab:ec][ad][ed][ae][ee]AW[bd:dd][be][de])")
    result = tibgo("score", tmp_path / "a.sgf", "--rules", "tibetan")
    assert result.status == 0 and "Tibetan rules, 5×5, komi -1" in result.out and "\x1b" not in result.out
    words = " ".join(result.out.split())
    assert "5 x X x X x" in words and "1 X O o O X" in words
    assert "Area 19 6 Corners 20 0 Centre 5 0 Komi 1 0 Total 45 6 Result: B+39" in words


def test_limits(read):
    assert len(read("(;SZ[5]" + "(;B[];W[]" * 2000 + ")" * 2001)[0].moves) == 4000
    with pytest.raises(UserError, match="nested over the limit"):
        read("(;C[]" * (sgf_text.MAX_DEPTH + 1))
    assert len(read("(;SZ[5]C[;B[aa\\]](;B[])" + "(;W[])" * (sgf_text.MAX_MOVES + 1) + ")")[0].moves) == 1
    with pytest.raises(UserError, match="over the limit of 30,000 moves"):
        read("(;SZ[5]" + ";B[]" * (sgf_text.MAX_MOVES + 1) + ")")
    with pytest.raises(UserError, match="over the limit of 16 MB"):
        read(b" " * (sgf_text.MAX_BYTES + 1))
    with pytest.raises(UserError, match="cut off"):
        read("(;C" + "[" * 1_000_000)
