"""`tibgo play`: its server as a process on loopback, its page in Chromium, and the terminal."""

import contextlib
import functools
import http.client
import io
import json
import os
import re
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import jax
import numpy as np
import pytest
from conftest import TIBGO
from endings import BLUNDER, ENDING, game
from playwright.sync_api import expect, sync_playwright
from processes import PATIENCE

from tibgo_jax import Record, Rules, read_sgf
from tibgo_jax.base.coordinates import to_action
from tibgo_jax.game import referee
from tibgo_jax.players.analysis import proofs
from tibgo_jax.players.analysis.insight import Candidate, Insight
from tibgo_jax.records.counting import count
from tibgo_jax.records.record import Counting
from tibgo_jax.records.sgf import parse_game, to_sgf
from tibgo_jax.ui.play import primer, server
from tibgo_jax.ui.play.opponent import choose

pytestmark = pytest.mark.xdist_group("play")  # one server for all of them
PLAYER = "pretrained,sims=8"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=document.title='run'>"
# White's last move takes two stones, so Black may not take back at C9.
BAN = f"""(;SZ[9]RU[Tibetan]CA[GBK]PB[{MARKUP}]PW[白]AB[ba][ca][ea][db]AW[aa][bb][cb]
    ;W[ee](;B[ff];W[da]C[{MARKUP}])(;B[gg]C[a side line]))"""


@contextlib.contextmanager
def serving(player):
    command = [*TIBGO, "play", player, "--port", "0", "--no-browser", "--seed", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address():
    with serving(PLAYER) as found:
        yield found


@pytest.fixture
def small_model(trained):
    """The address of a server that compiles a large board quickly."""
    with serving(f"{trained},sims=0") as found:
        yield found


def post(address, name, body, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=PATIENCE)
    connection.request("POST", f"/api/{name}", json.dumps(body) if isinstance(body, dict) else body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.fixture
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        # Chromium has an allocator of its own, and crashes beside a preloaded one.
        yield playwright.chromium.launch(executable_path=CHROMIUM, env=os.environ | {"LD_PRELOAD": ""})


@pytest.fixture
def tab(browser, address):
    """Opens the page. It may report no fault, and may load nothing from elsewhere."""
    faults, contexts = [], {}

    def open_tab(address=address, **device):
        is_new = str(device) not in contexts
        context = contexts[str(device)] = contexts.get(str(device)) or browser.new_context(**device)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.questions, page.warnings, page.agrees = [], [], True
        page.on("dialog", functools.partial(answer, page))
        page.goto(address)
        if is_new:
            page.lessons = read_primer(page)
        settle(page)
        return page

    yield open_tab
    assert faults == []


def read_primer(page):
    expect(page.locator("#primer figure svg")).to_have_count(4)
    lessons = page.locator("#primer figcaption").all_text_contents()
    page.get_by_text("To the board").click()
    return lessons


def reviewed(page):
    page.wait_for_selector("#review[aria-busy=false]:visible", timeout=1000 * PATIENCE)
    return page.locator("#mistakes span:first-child").all_text_contents()


def drawn(page, kind):
    return page.locator(f"#board .{kind}").evaluate_all("all => all.map(e => e.dataset.point)")


def graph(page):
    return page.get_attribute("#graph polyline.win-rate", "points").split()


def answer(page, box):
    """Leaving the page is always agreed to, and counted apart."""
    is_leaving = box.type == "beforeunload"
    (page.warnings if is_leaving else page.questions).append(box.message)
    box.accept() if is_leaving or page.agrees else box.dismiss()


def settle(page):
    page.wait_for_selector("main[aria-busy=false]", timeout=1000 * PATIENCE)


def where(page, vertex, size=9):
    row, column = divmod(to_action(vertex, size), size)
    box = page.evaluate(  # in one step, since a review may draw the board anew at any time
        """() => {
            const lines = document.querySelector("#board rect[fill=none]");
            lines.scrollIntoView({block: "nearest"});
            return lines.getBoundingClientRect().toJSON();
        }"""
    )
    return box["x"] + box["width"] * column / (size - 1), box["y"] + box["height"] * row / (size - 1)


def stones(page, kind):
    return set(page.locator(f"#board [data-vertex].{kind}").evaluate_all("all => all.map(e => e.dataset.vertex)"))


def act(page, action, *arguments):
    action(*arguments)
    settle(page)


def save(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return read_sgf(path)[0]


def upload(page, data):
    act(page, page.set_input_files, "#file", {"name": "game.sgf", "mimeType": "text/plain", "buffer": data})


@pytest.mark.slow
def test_a_game_is_played_to_its_score_saved_and_opened_again(tab, tmp_path):
    page, other = tab(), tab()
    act(page, page.mouse.click, *where(page, "E5"))
    assert stones(page, "white") == {"C7", "G3", "E5"} and len(stones(page, "black")) == 3
    expect(page.locator("#board .last")).to_have_count(1)
    act(other, other.reload)
    assert stones(other, "white") == {"C7", "G3"}

    act(page, page.click, "#undo")
    assert stones(page, "black") == {"C3", "G7"}
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
        act(page, page.press, "#board", key)
    assert "D6" in stones(page, "white")
    act(page, page.reload)
    expect(page.locator("#move-count")).to_have_text("2 / 2")

    page.keyboard.press("h")
    expect(page.locator("#board .hint")).to_have_count(1)
    for overlay, mark in (("Policy", ".disc"), ("Ownership", ".owner"), ("Visits", ".disc")):
        page.get_by_text(overlay, exact=True).click()
        expect(page.locator(f"#board {mark}").first).to_be_visible()
    assert sum(map(int, page.locator("#board .disc").all_text_contents())) in (7, 8)  # one may be the pass
    page.get_by_text("Plain").click()

    act(page, page.click, "#resign")
    expect(page.locator("#status")).to_have_text("Black wins by resignation.")
    act(page, page.click, "#undo")
    while page.is_enabled("#pass"):
        act(page, page.click, "#pass")
    record = save(page, tmp_path / "played.sgf")
    assert (
        record.rules == Rules.tibetan()
        and record.state().is_over
        and (record.white, record.black) == ("You", "pretrained")
    )
    black, white = map(float, page.locator("#score tbody tr").last.locator("td").all_text_contents())
    assert black - white == count(record).lead > 0
    expect(page.locator("#status")).to_contain_text(f"Black wins by {black - white:g} point")
    assert reviewed(page)[0].endswith("White pass") and len(graph(page)) == len(record.moves) + 1

    upload(other, (tmp_path / "played.sgf").read_bytes())
    assert [stones(other, colour) for colour in ("black", "white")] == [stones(page, "black"), stones(page, "white")]
    assert (reviewed(other), graph(other)) == (reviewed(page), graph(page))
    save(other, tmp_path / "again.sgf")
    assert (tmp_path / "again.sgf").read_bytes() == (tmp_path / "played.sgf").read_bytes()
    for button in ("#first", "#forward"):
        act(other, other.click, button)
    assert (stones(other, "white"), stones(other, "black")) == ({"C7", "G3", "D6"}, {"C3", "G7"})


@pytest.mark.slow
def test_a_banned_point_is_marked_and_refused_and_a_files_text_stays_text(tab, tmp_path):
    page = tab()
    upload(page, BAN.encode("gbk"))
    assert stones(page, "banned") == {"B9", "C9"}
    act(page, page.mouse.click, *where(page, "C9"))
    expect(page.locator("#refusal")).to_contain_text("Black C9 is illegal: the ban closes a point")
    expect(page.locator("#move-count")).to_have_text("3 / 3")

    assert [page.inner_text(part) for part in ("#black", "#white", "#comment")] == [MARKUP, "白", MARKUP]
    assert page.locator("img").count() == 0 and page.title() == "Tibetan Go"
    act(page, page.click, "#back")
    act(page, page.mouse.click, *where(page, "J1"))
    assert "J1" in stones(page, "white")
    act(page, page.click, "#undo")  # the record's own last move comes back
    expect(page.locator("#move-count")).to_have_text("2 / 3")

    upload(page, b"(;SZ[9];B[aa];W[aa])(;SZ[9])")
    expect(page.locator("#refusal")).to_contain_text("Cannot open game.sgf: game 1: move 2")
    expect(page.locator("#collection option")).to_have_count(2)
    act(page, page.click, "#back")
    expect(page.locator("#collection")).to_be_hidden()
    upload(page, b"not a record")
    expect(page.locator("#refusal")).to_contain_text("Cannot open game.sgf: no SGF game found")
    assert save(page, tmp_path / "kept.sgf").white == "白"
    assert "C[a side line]" in (tmp_path / "kept.sgf").read_text("utf-8")


@pytest.mark.slow
def test_an_opened_file_comes_back_whole(tab, tmp_path):
    page = tab()
    upload(page, f"notes {BAN.replace('SZ[9]', 'SZ[9]RE[B+R]')} between (;SZ[9]PB[second];B[aa]) end".encode("gbk"))
    (tmp_path / "first.sgf").write_bytes(BAN.replace("SZ[9]", "SZ[9]RE[B+R]").encode("gbk"))
    assert page.is_disabled("#undo")
    act(page, page.click, "#back")
    act(page, page.mouse.click, *where(page, "J1"))
    act(page, page.reload)
    assert "J1" in stones(page, "white")
    act(page, page.select_option, "#collection select", "2 of 2")
    assert stones(page, "black") == {"A9"} and not page.questions
    page.agrees = False
    act(page, page.click, "#new")
    assert stones(page, "black") == {"A9"} and len(page.questions) == 1

    assert save(page, tmp_path / "saved.sgf") == read_sgf(tmp_path / "first.sgf")[0]
    text = (tmp_path / "saved.sgf").read_text("utf-8")
    assert re.fullmatch(r"(?s)notes \(.*\(;[^()]*W\[ii\]\).*a side line.*\) between \(.*second.*\) end", text)


@pytest.mark.slow
def test_a_game_outlasts_a_failed_reload_a_stray_file_and_a_careless_click(tab):
    page = tab()
    page.agrees = False
    act(page, page.mouse.click, *where(page, "E5"))
    act(page, page.click, "#resign")
    page.route("**/api/view", lambda route: route.abort(), times=1)
    act(page, page.reload)
    upload(page, b"a wink (;) in some notes")
    expect(page.locator("#refusal")).to_contain_text("Cannot open game.sgf: no SGF game found")
    assert not page.questions
    upload(page, b"(;SZ[9])")
    act(page, page.click, "#new")
    act(page, page.reload)
    assert len(page.questions) == len(page.warnings) == 2 and "E5" in stones(page, "white")
    expect(page.locator("#status")).to_have_text("Black wins by resignation.")


@pytest.mark.slow
def test_dead_stones_are_shown_and_can_be_corrected_or_disputed(tab, tmp_path):
    page = tab()
    upload(page, game(ENDING, "KM[7.5]").encode())
    assert stones(page, "dead") == {"C4", "C3", "D2", "D1"}
    expect(page.locator("#status")).to_have_text("Black wins by 19.5 points.")
    act(page, page.mouse.click, *where(page, "C3"))
    assert stones(page, "dead") == {"D2", "D1"}
    expect(page.locator("#status")).to_contain_text("White wins by")
    assert count(save(page, tmp_path / "marked.sgf")).lead < 0
    act(page, page.click, "#resume")
    act(page, page.mouse.click, *where(page, "B2"))
    assert "B2" in stones(page, "white") and not stones(page, "dead")


@pytest.mark.slow
def test_on_a_phone_nothing_overflows_and_a_tap_plays(tab):
    page = tab(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.select_option("#colour", "black")
    page.select_option("#strength", label="Gentle")
    act(page, page.tap, "#new")
    assert len(stones(page, "white")) == 3
    act(page, page.touchscreen.tap, *where(page, "A1"))
    assert "A1" in stones(page, "black") and len(stones(page, "white")) == 4
    page.select_option("#size", "17")
    page.select_option("#strength", label="Strong")
    act(page, page.reload)
    assert [page.input_value(each) for each in ("#size", "#strength", "#colour")] == ["17", "8", "black"]
    assert not page.is_visible("#primer")


@pytest.mark.slow
def test_17x17_on_a_phone_on_its_side_is_played_until_the_count(tab, small_model, tmp_path):
    page = tab(small_model, viewport={"width": 740, "height": 360}, has_touch=True, is_mobile=True)
    page.select_option("#size", "17")
    act(page, page.tap, "#new")
    page.evaluate("scrollTo(0, 0)")
    for part in ("#board", "nav"):
        box = page.locator(part).bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= 360
    assert page.evaluate("document.documentElement.scrollWidth") == 740

    held = []
    page.route("**/api/play", lambda route: held.append(route), times=1)
    page.touchscreen.tap(*where(page, "J9", 17))
    expect(page.locator("#tap-again")).to_have_text("Tap J9 again to confirm")
    page.touchscreen.tap(*where(page, "J9", 17))
    for part in ("#intended", "#waiting"):  # while the server has yet to answer
        expect(page.locator(part)).to_be_visible()
    act(page, held[0].continue_)
    assert "J9" in stones(page, "white") and not page.is_visible("#tap-again")

    (tmp_path / "late.sgf").write_bytes(
        to_sgf(Record(Rules.tibetan(17, max_moves=6), white="You", counting=Counting()))
    )
    upload(page, (tmp_path / "late.sgf").read_bytes())
    act(page, page.tap, "#take-over")
    while page.is_enabled("#pass"):
        act(page, page.tap, "#pass")
    record = save(page, tmp_path / "ended.sgf")
    assert record.state().is_over and f"by {abs(count(record).lead):g} point" in page.inner_text("#status")
    page.touchscreen.tap(*where(page, "C3", 17))
    expect(page.locator("#cursor.marking")).to_be_visible()


@pytest.mark.slow
def test_a_review_names_a_blunder_shows_the_better_move_and_says_why(tab, tmp_path):
    page = tab()
    upload(page, BLUNDER.encode())
    assert reviewed(page)[0] == "1. Black A1"
    assert page.locator("#graph .mistake").count() == page.locator("#mistakes li").count()
    act(page, page.locator("#mistakes button").first.click)
    expect(page.locator("#why")).to_contain_text(re.compile("A1 .* the three stones at D5 .* chance to live"))
    assert drawn(page, "mistake") == ["A1"] and {"D5", "E5", "F5"} <= set(drawn(page, "named"))
    assert f"Better: {drawn(page, 'better')[0]}." in page.inner_text("#why")

    # The record's own move gets a reply too, and the record stays as it was.
    act(page, page.get_by_text("Play on as Black").click)
    expect(page.locator("#review")).to_be_hidden()
    act(page, page.mouse.click, *where(page, "A1"))
    expect(page.locator("#status")).to_have_text(re.compile(r"White played \w+\. Your move\."))
    act(page, page.mouse.dblclick, *where(page, "J9"))
    assert "J9" in stones(page, "black") and not page.is_visible("#refusal")
    expect(page.locator("#move-count")).to_have_text("4 / 4")
    act(page, page.press, "#pass", "Enter")
    assert page.evaluate("document.activeElement.id") == "pass"
    act(page, page.click, "#undo")
    expect(page.locator("#move-count")).to_have_text("4 / 4")
    assert save(page, tmp_path / "played-on.sgf") == parse_game(BLUNDER)


@pytest.mark.slow
def test_variations_are_chosen_and_labels_drawn_as_text(tab):
    page = tab()
    label = "<b>藏"
    upload(
        page, f"(;SZ[9]RU[Tibetan]CA[GBK];W[ee]LB[aa:{label}]TR[ee]MA[bb](;B[ff])(;B[gg];W[hh]C[deep]))".encode("gbk")
    )
    act(page, page.click, "#back")
    assert page.text_content("#board .label") == label and drawn(page, "mark") == ["E5", "B8"]
    assert page.locator("#branches button").all_text_contents() == ["Black F4", "Black G3"] and drawn(
        page, "variation"
    ) == ["F4", "G3"]
    act(page, page.get_by_text("Black G3", exact=True).click)
    act(page, page.click, "#last")
    act(page, page.reload)
    assert page.inner_text("#comment") == "deep" and not page.warnings
    for _ in range(2):
        act(page, page.click, "#back")
    act(page, page.mouse.click, *where(page, "F4"))
    expect(page.locator("#move-count")).to_have_text("2 / 2")


@pytest.mark.slow
def test_a_newcomer_is_shown_the_differences_and_can_take_a_handicap(tab, tmp_path):
    page = tab()
    assert [lesson.partition(".")[0] for lesson in page.lessons] == [
        "The start",
        "The ban",
        "The corners",
        "The group tax",
    ]
    page.select_option("#handicap", "1")
    page.fill("#komi", "5")
    act(page, page.click, "#new")
    expect(page.locator("#rules")).to_have_text("Tibetan 9×9, komi 5, other starting stones")
    assert save(page, tmp_path / "even.sgf").rules == Rules.tibetan(komi=5, white_stones="C7 E5 G3")
    page.fill("#komi", "500")
    act(page, page.click, "#new")
    expect(page.locator("#refusal")).to_contain_text("as much as the whole board")


@pytest.mark.slow
def test_ones_own_saved_game_goes_on_to_a_result(tab, tmp_path):
    page = tab()
    act(page, page.mouse.click, *where(page, "E5"))
    save(page, tmp_path / "begun.sgf")
    upload(page, (tmp_path / "begun.sgf").read_bytes())
    act(page, page.click, "#take-over")
    act(page, page.dblclick, "#resign")
    assert save(page, tmp_path / "resigned.sgf").result == "B+R" and not page.is_visible("#refusal")
    act(page, page.click, "#undo")
    while page.is_enabled("#pass"):
        act(page, page.click, "#pass")
    record = save(page, tmp_path / "ended.sgf")
    assert record.result == referee.result_text(count(record).lead)


@pytest.mark.slow
def test_marks_have_a_cursor_outlast_playing_on_and_are_undone(tab):
    page = tab()
    upload(page, game(ENDING, "RU[Tibetan]KM[7.5]").encode())
    for key in ("ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowDown"):
        page.press("#board", key)
    expect(page.locator("#cursor")).to_be_visible()
    act(page, page.press, "#board", "Enter")
    act(page, page.dblclick, "#resume")
    assert not page.is_visible("#refusal") and page.inner_text("#move-count") == "2 / 2"
    act(page, page.click, "#pass")
    assert stones(page, "dead") == {"D2", "D1"}
    act(page, page.click, "#undo")
    assert stones(page, "dead") == {"C4", "C3", "D2", "D1"} and page.inner_text("#move-count") == "3 / 3"


@pytest.mark.slow
def test_a_variation_gets_a_reply_and_any_tried_move_is_undone(tab):
    page = tab()
    upload(page, b"(;SZ[9]RU[Tibetan]KM[-1];W[ee](;B[ff];W[cc])(;B[gg];W[hh];B[aa]))")
    act(page, page.click, "#first")
    act(page, page.mouse.click, *where(page, "E5"))  # the record's own move
    act(page, page.click, "#undo")
    expect(page.locator("#move-count")).to_have_text("0 / 3")
    act(page, page.click, "#forward")
    act(page, page.click, "#take-over")
    act(page, page.get_by_text("Black G3", exact=True).click)
    expect(page.locator("#status")).to_have_text(re.compile(r"White played \w+\. Your move\."))
    act(page, page.click, "#undo")
    assert stones(page, "black") == set() and page.inner_text("#status").endswith("Your move.")


@pytest.mark.slow
@pytest.mark.parametrize("device", [{"viewport": {"width": 1280, "height": 800}}, PHONE], ids=["desk", "phone"])
def test_a_message_and_the_board_stay_in_view_and_the_mistakes_stay_put(tab, device):
    page = tab(**device)
    press = page.touchscreen.tap if "has_touch" in device else page.mouse.click

    def in_view(*parts):
        for part in ("#board", *parts):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=5000)

    page.locator("#open").scroll_into_view_if_needed()
    upload(page, b"not a record")
    in_view("#refusal")
    act(page, page.click, "#new")
    in_view("#status")
    page.locator("#open").scroll_into_view_if_needed()
    act(page, press, *where(page, "C3"))
    in_view("#refusal")

    upload(page, BLUNDER.replace(";B[hf]", ";B[hf]C[a comment that only the last position has]").encode())
    reviewed(page)
    first = page.locator("#mistakes button").first
    first.scroll_into_view_if_needed()
    box = first.bounding_box()
    act(page, press, box["x"] + 20, box["y"] + 10)
    in_view("#why")
    assert first.bounding_box() == pytest.approx(box, abs=1) and not page.is_visible("#comment")


@pytest.mark.slow
def test_only_stones_that_fit_are_offered_and_the_overlay_outlasts_a_reload(tab, address):
    page = tab()
    page.select_option("#handicap", "9")
    page.select_option("#size", "7")
    assert page.locator("#handicap option").count() == 6 and page.input_value("#handicap") == "5"
    assert "room for 5 extra stones" in post(address, "new", {"size": 7, "colour": "black", "handicap": 6})[1]
    page.get_by_text("Ownership", exact=True).click()
    act(page, page.reload)
    expect(page.locator("#board .owner").first).to_be_visible()


def test_the_primers_diagrams_show_what_it_says():
    rules = Rules.tibetan(7)
    captured = referee.play(rules, primer._position(primer._SNAPBACK), -1, to_action("E1", 7))
    assert proofs.forbidden_retake(jax.device_get(captured)) == to_action("D1", 7)
    corners, groups = (referee.score(rules, primer._position(each)) for each in (primer._CORNERS, primer._GROUPS))
    assert (corners.corners.tolist(), corners.centre.tolist()) == ([20, 0], [0, 0])
    assert (groups.groups.tolist(), groups.corners.tolist()) == ([1, 2], [0, 0])
    assert [each["title"] for each in primer.lessons(Rules.tibetan(recapture="ko", group_tax=0))] == [
        "The start",
        "The corners",
    ]


def test_other_origins_and_host_names_are_refused(address):
    port = urlsplit(address).port
    assert post(address, "about", {}, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    for origin in ("http://example.test", f"http://127.0.0.1:{port + 1}", "null"):
        assert post(address, "about", {}, Origin=origin)[0] == 403
    assert post(address, "about", {}, Host=f"example.test:{port}", Origin=f"http://example.test:{port}")[0] == 400


@pytest.mark.parametrize(
    ("name", "body", "status", "message"),
    [
        ("open/1", iter([b" " * (server.MOST_BYTES + 1)]), 413, "over the limit of 4 MB"),
        ("open/1", b"(;SZ[5]" + b";B[]" * 1501 + b")", 400, "over the limit of 1,500 moves"),
        ("open/2", b"(;SZ[5])", 400, "there is no game 2"),
        ("open/1", b"(;SZ[5];B[aa];W[aa])", 400, "move 2: White A5 is illegal"),
        ("think", {"sgf": "(;)", "at": 0, "simulations": 9}, 400, "at most 8 simulations"),
        ("view", {"sgf": "(;)", "at": 1}, 400, "no position after 1"),
        ("view", b"{", 400, "not JSON"),
        ("new", {"size": 99, "colour": "black"}, 400, "size: should be less than or equal to 19"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_explained(address, name, body, status, message):
    found, text = post(address, name, body)
    assert found == status and message in text


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(tibgo):
    with server.listen(0) as taken:
        host, port = taken.getsockname()
        result = tibgo("play", "random", "--port", port, "--no-browser")
    assert (host, taken.family) == ("127.0.0.1", socket.AF_INET)
    assert result.status == 2 and f"cannot listen on port {port}" in result.err


@pytest.mark.slow
def test_the_terminal_plays_explains_and_saves(tibgo, monkeypatch, tmp_path):
    (other := tmp_path / "notes.txt").write_text("mine")
    words = ["undo", "c7", "z1", "a1", "undo", "hint", "a2", f"save {other}", "resign", f"save {tmp_path}/my game.sgf"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(words)))
    result = tibgo("play", PLAYER, "--terminal", "--colour", "black")
    said = [
        "no move to take back",
        "C7 is illegal: the point is occupied",
        "off the 9×9",
        "Try ",
        "exists",
        "White wins by",
    ]
    assert result.status == 0 and re.search(".*".join(said), result.out, re.DOTALL)
    (record,) = read_sgf(tmp_path / "my game.sgf")
    assert (len(record.moves), record.moves[1].action, record.result) == (3, to_action("A2", 9), "W+R")
    assert other.read_text() == "mine"


def test_the_gentle_opponent_draws_a_likely_point_and_passes_only_by_choice():
    def choices(policy, simulations):
        best = Candidate(int(np.argmax(policy)), 0, 0, 0, 0, [])
        insight, random = Insight(None, 0, 0, [best], np.array(policy), None, None), np.random.default_rng(0)
        return {choose(insight, simulations, random) for _ in range(500)}

    assert choices([0.5, 0.2, 0.005, 0.295], 0) == {0, 1}
    assert choices([0.5, 0.2, 0.005, 0.295], 8) == {0}
    assert choices([0.3, 0.2, 0, 0.5], 0) == {3}
