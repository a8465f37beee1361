"""Commands that play many games, stopped by a signal after some have ended."""

import contextlib
import csv
import itertools
import signal

import numpy as np
import pytest

from tibgo_jax import Rules, evaluate, read_sgf
from tibgo_jax.cli import selfplay
from tibgo_jax.training import position_files
from tibgo_jax.ui import running


@pytest.fixture
def signal_after(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def arrange(games, number):
        ended = itertools.count(1)

        def bar(total):
            return contextlib.nullcontext(lambda: next(ended) == games and signal.raise_signal(number))

        monkeypatch.setattr(running, "games_bar", bar)
        monkeypatch.setattr(selfplay, "games_bar", bar)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield arrange
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_eval_keeps_the_games_that_had_ended_and_replaces_nothing(tibgo, signal_after, tmp_path, number):
    (tmp_path / "a.sgf").write_text("earlier")
    signal_after(8 + 3, number)
    result = tibgo("eval", *["random"] * 3, "--size", 5, "--games", 8, "--sgf", "a.sgf", "--csv", "a.csv", "--force")
    (records,), (table,) = tmp_path.glob("a-part-*.sgf"), tmp_path.glob("a-part-*.csv")
    assert result.status == 130 and records.name in result.err and "W-D-L" in result.out
    assert len(read_sgf(records)) == 11
    assert [row["games"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())] == ["8", "3"]
    assert (tmp_path / "a.sgf").read_text() == "earlier" and not (tmp_path / "a.csv").exists()


def test_a_script_does_not_carry_on_after_an_interrupted_match(signal_after):
    signal_after(3, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        evaluate("random", "random", rules=Rules.tibetan(5), games=8)


@pytest.mark.slow
def test_selfplay_keeps_whole_games_only(tibgo, signal_after, tmp_path, trained):
    signal_after(3, signal.SIGTERM)
    assert tibgo("selfplay", f"{trained},sims=0", "--games", 40, "--batch", 4, "--out", "a.npz").status == 130
    (part,) = tmp_path.glob("a*.npz")
    games = [record for record, _ in position_files.read_each(part)]
    assert 3 <= len(games) <= 6 and all(record.state().is_over for record in games)
    assert np.isfinite(np.load(part)["score"]).all()
