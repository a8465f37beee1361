"""No command or function loses a file of the user's."""

import os
import subprocess
import threading

import pytest
from conftest import TIBGO

from tibgo_jax import Rules, UserError, read_sgf, write_report, write_sgf
from tibgo_jax.base.outputs import Output, is_unchanged, sealed
from tibgo_jax.records.record import Record
from tibgo_jax.runs.models import read_model

GAMES = [Record(Rules.tibetan(5))]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("eval random random --sgf", "mine.sgf"),
        ("eval random random --csv", "mine.csv"),
        ("analyze mine.sgf --sgf", "mine.sgf"),
        ("export pretrained --out", "mine.safetensors"),
        ("report . --out", "mine.html"),
    ],
)
def test_a_file_that_exists_is_refused_before_the_work(tibgo, tmp_path, arguments, name):
    (tmp_path / name).write_text("(;SZ[5])")
    result = tibgo(*arguments.split(), name)
    assert (result.status, result.out) == (2, "") and f"{name} exists" in result.err and "--force" in result.err
    assert files(tmp_path) == {name: b"(;SZ[5])"}


def test_export_replaces_even_its_own_default_name_only_by_force(tibgo, tmp_path):
    assert tibgo("export", "pretrained").status == 0
    (file,) = tmp_path.iterdir()
    assert "exists" in tibgo("export", "pretrained").err
    assert tibgo("export", "pretrained", "--size", 17, "--out", file, "--force").status == 0
    assert read_model(file).rules.size == 17


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval random random --csv both --sgf ./both --force", "is named for two outputs"),
        ("eval random random --sgf model.safetensors --force", "would hold sgf, not safetensors"),
        ("eval random random --csv table.xlsx", "would hold csv, not xlsx"),
        ("export pretrained --out model.onnx", "would hold safetensors, not onnx"),
        ("export pretrained --size 100", "--size"),
        ("report . --out report.PDF", "would hold html, not PDF"),
    ],
)
def test_an_output_that_would_not_be_what_was_asked_for_is_refused(tibgo, tmp_path, arguments, message):
    result = tibgo(*arguments.split())
    assert result.status == 2 and message in result.err and not files(tmp_path)


def test_the_functions_replace_only_with_overwrite(tmp_path):
    (tmp_path / "mine").write_text("mine")
    for write in (lambda: write_sgf("mine", GAMES), lambda: write_report("mine", ".")):
        with pytest.raises(UserError, match="overwrite=True"):
            write()
    assert files(tmp_path) == {"mine": b"mine"}
    write_sgf("mine", GAMES, overwrite=True)
    assert read_sgf("mine") == GAMES


def test_neighbours_links_and_permissions_are_kept(tmp_path):
    (tmp_path / "g.sgf.partial").write_text("mine")
    (tmp_path / "g.sgf").touch(0o600)  # empty, as from mktemp
    (tmp_path / "link.sgf").symlink_to("g.sgf")
    write_sgf("link.sgf", GAMES)
    assert (tmp_path / "link.sgf").is_symlink() and read_sgf("g.sgf") == GAMES
    assert (tmp_path / "g.sgf").stat().st_mode & 0o777 == 0o600
    assert (
        files(tmp_path).keys() == {"g.sgf", "link.sgf", "g.sgf.partial"} and files(tmp_path)["g.sgf.partial"] == b"mine"
    )
    with pytest.raises(UserError, match="exists"):
        write_sgf("link.sgf", GAMES)


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_sgf(pipe, GAMES)
    reader.join(60)
    assert pipe.is_fifo() and b"SZ[5]" in received[0]


def test_a_file_that_appears_during_the_work_is_kept_beside_the_result(tmp_path):
    output = Output.claim("g.sgf", ".sgf")
    (tmp_path / "g.sgf").write_text("theirs")
    with pytest.raises(UserError, match=r"the result is in g-\w+\.sgf"):
        output.write(b"ours")
    assert sorted(files(tmp_path).values()) == [b"ours", b"theirs"]


def test_a_report_is_our_own_until_it_is_edited():
    page = sealed(b"<p>4</p>")
    assert is_unchanged(page) and not any(
        map(is_unchanged, [page.replace(b">4<", b">5<"), page + b"a note", b"<p>4</p>"])
    )


def test_a_model_sent_to_standard_output_is_only_the_model(tmp_path):
    done = subprocess.run([*TIBGO, "export", "pretrained", "--out", "/dev/stdout"], capture_output=True, check=True)
    (tmp_path / "piped").write_bytes(done.stdout)
    assert read_model(tmp_path / "piped").rules.size == 9
