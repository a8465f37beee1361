"""`tibgo selfplay`, and learning from its file."""

import zipfile

import jax
import numpy as np
import pytest
from conftest import TINY

from tibgo_jax import Game, Record, Rules, UserError, read_metrics
from tibgo_jax.training import position_files
from tibgo_jax.training.datasets import read_dataset
from tibgo_jax.training.games import network_batch

GAME = Game(Rules.tibetan(5))


@pytest.mark.slow
def test_each_position_is_a_row_and_fit_learns_its_targets(tibgo, trained, tmp_path):
    out = tmp_path / "games.npz"
    command = "selfplay", f"{trained},sims=4", "--games", 7, "--batch", 4, "--out", out
    assert "7 games" in tibgo(*command).out and "exists" in tibgo(*command).err
    rows = dict(np.load(out))
    assert sorted(set(rows["game"])) == list(range(7)) and not rows["policy"][~rows["legal"]].any()
    np.testing.assert_allclose(rows["policy"].sum(1), 1, rtol=1e-5)
    for game in range(7):
        own = rows["game"] == game
        *states, last = Record.from_actions(GAME.rules, rows["action"][own]).states()
        assert last.is_over and len(states) == own.sum()
        np.testing.assert_array_equal(rows["stones"][own], [GAME.stones(jax.device_get(each)) for each in states])
        end = jax.jit(GAME.breakdown)(last)
        np.testing.assert_array_equal(rows["score"][own], end.total * rows["to_play"][own])
        np.testing.assert_array_equal(rows["ownership"][own], np.outer(rows["to_play"][own], end.ownership))
    is_random = rows["move"] < 4
    np.testing.assert_array_equal(rows["is_random"], is_random)
    np.testing.assert_array_equal(rows["value"][~is_random], np.sign(rows["score"][~is_random]))
    assert (np.abs(rows["value"][is_random]) < 1).all()  # the search's, since chance decided the result

    # Shuffled, with targets of one's own, and beside a record that has none.
    order = np.random.default_rng(0).permutation(len(rows["game"]))
    np.savez(
        out,
        **{name: each[order] if each.ndim else each for name, each in (rows | {"value": rows["search_value"]}).items()},
    )
    (tmp_path / "one.sgf").write_text("(;SZ[5]RU[Tibetan]RE[W+49];W[cc];B[];W[])")
    games = jax.device_put(read_dataset([tmp_path], None, needs_results=True).games)
    batch = jax.jit(lambda: network_batch(GAME, games, np.arange(len(games.action))))()
    assert np.sum(~batch.is_counted) == is_random.sum() and batch.auxiliary is None
    given = {
        (a.tobytes(), b.tobytes(), float(c))
        for a, b, c in zip(rows["planes"], rows["policy"], rows["search_value"], strict=True)
    }
    taught = [
        (np.asarray(a).tobytes(), np.asarray(b).tobytes(), float(c))
        for a, b, c in zip(*jax.device_get((batch.planes, batch.policy, batch.value)), strict=True)
    ]
    assert len(taught) == len(order) + 3 and given <= set(taught)
    assert sorted(value for _, _, value in set(taught) - given) == [-1, 1, 1]

    result = tibgo("fit", "network", out, "--config", TINY, "--iterations", 2, "--run-dir", tmp_path / "fit")
    assert result.status == 0 and np.isfinite(read_metrics(tmp_path / "fit")[-1]["held_out_policy_loss"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"move": np.array([0, 2])}, "a row is missing"),
        ({"value": np.array([0, np.nan])}, "'value' should be numbers from -1 to 1"),
        ({"action": np.array([0, 26])}, "'action' should be whole numbers from 0 to 25"),
        ({"policy": np.zeros((2, 25))}, r"of shape \[2, 26\]"),
        ({"game": np.array([None, 0])}, "not an npz file of plain arrays"),
    ],
    ids=range(5),
)
def test_a_file_that_does_not_fit_is_told_why(tmp_path, changes, message):
    columns = {"game": [0, 0], "move": [0, 1], "action": [3, 4], "policy": np.eye(26)[:2], "value": [1, -1]}
    (tmp_path / "bad.npz").write_bytes(position_files.file_bytes(GAME.rules, "", columns | changes))
    with pytest.raises(UserError, match=message):
        read_dataset([tmp_path], None, needs_results=True)


def test_a_player_without_a_search_and_too_many_games_are_refused(tibgo, tmp_path):
    for arguments, message in ((["random"], "has no search"), (["pretrained", "--games", 10**6], "write at most")):
        result = tibgo("selfplay", *arguments, "--out", tmp_path / "games.npz")
        assert result.status == 2 and message in result.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "member",
    [b"no array", b"\x93NUMPY\x01\x00\x10\x00{'descr': '<f4'\n", "huge"],
    ids=["bytes", "cut header", "huge shape"],
)
def test_a_file_with_a_broken_array_is_unusable(tmp_path, member):
    path = tmp_path / "games.npz"
    columns = dict.fromkeys(("game", "move", "action", "value"), np.zeros(1, np.int32))
    path.write_bytes(position_files.file_bytes(Rules.tibetan(5), "me", columns))
    with zipfile.ZipFile(path, "a") as archive, archive.open("policy.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 26)}
        np.lib.format.write_array_header_1_0(file, header) if member == "huge" else file.write(member)
    (error,) = position_files.read_each(path)
    assert "is damaged" in str(error)
