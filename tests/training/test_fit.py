"""Learning from records, and REINFORCE."""

import math
import shutil

import jax
import numpy as np
import pytest
from conftest import ROOT, SAMPLES, TINY

from tibgo_jax import Game, Rules, UserError, evaluate, load_config, read_metrics, write_sgf
from tibgo_jax.config import METHODS, LearnerConfig
from tibgo_jax.config_files import read_config
from tibgo_jax.networks.heads import Prediction
from tibgo_jax.players.specs import parse_player
from tibgo_jax.records.results import stated_ending
from tibgo_jax.records.sgf import read_sgf
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import read_any_model
from tibgo_jax.tools.report.page import report_html
from tibgo_jax.tools.report.summaries import read_run
from tibgo_jax.training.datasets import read_dataset
from tibgo_jax.training.games import network_batch
from tibgo_jax.training.losses import losses
from tibgo_jax.training.reinforce import advantages_of
from tibgo_jax.training.selfplay.launch import plan

pytestmark = pytest.mark.xdist_group("fit")
WALLS = "B[ca];W[da];B[cb];W[db];B[cc];W[dc];B[cd];W[dd];B[ce];W[de]"


def sets(*changes):
    return [word for change in changes for word in ("--set", change)]


QUICK = sets("learner.updates=40", "learner.batch_size=64")


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """A player with habits against one with none."""
    folder = tmp_path_factory.mktemp("games")
    (match,) = evaluate("patterns,sims=0", "random", games=200, rules=Rules.tibetan(5), quiet=True).matches
    write_sgf(folder / "games.sgf", [game.record for game in match.games])
    return folder


def write(folder, **records):
    folder.mkdir(exist_ok=True)
    for name, text in records.items():
        (folder / f"{name}.sgf").write_text(f"(;SZ[5]KM[0.5]{text})")


@pytest.mark.slow
def test_each_unusable_game_is_listed_with_its_reason(tmp_path):
    write(
        tmp_path,
        a="RE[B+R];B[aa];W[bb]",
        b=f";{WALLS};B[];W[]",
        copy="RE[B+R];B[aa];W[bb]",
        empty="RE[B+R]",
        illegal="RE[B+R];B[aa];W[aa];B[cc]",
        open=";B[cc]",
        placed="RE[B+R];B[aa];AW[bb];B[cc]",
    )
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "TWO.SGF").write_text(
        "(;SZ[9]RE[B+1];B[aa])(;SZ[5]KM[0.5]RE[W+2.5]HA[2]AB[aa][bb];W[cc];W[dd])"
    )
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    (tmp_path / "torn.sgf").write_text("(;SZ[5];B[a")
    for ignored in ("._a.sgf", "notes.txt"):
        (tmp_path / ignored).write_text("no game")
    collection = read_dataset([tmp_path], None, needs_results=True)
    reasons = {place.removeprefix(f"{tmp_path}/"): reason for place, reason in collection.unusable}
    expected = {
        "copy.sgf": "repeats",
        "empty.sgf": "plays no stone",
        "illegal.sgf": "move 2: White A5 is illegal: the point is occupied",
        "open.sgf": "no result",
        "placed.sgf": "sets up stones",
        "deep/TWO.SGF, game 1": "9×9, not 5×5",
        "torn.sgf": "SGF",
    }
    assert reasons.keys() == expected.keys() and all(expected[place] in reasons[place] for place in reasons)
    assert collection.rules == Rules.chinese(5, komi=0.5) and collection.under_other_rules == 1
    endings = collection.games.endings
    # The games that stopped short were played out, to an end with the right winner.
    assert sorted(endings.result) == [-1, 1, 1] and {-2.5, 4.5} < set(endings.margin) and endings.is_counted.all()
    assert (np.sign(endings.margin) == endings.result).all()
    assert (np.sign(endings.ownership.sum(1) - 0.5) == endings.result).all()
    assert len(read_dataset([tmp_path], None, needs_results=False).games.endings.result) == 4


@pytest.mark.slow
def test_a_game_whose_owners_are_unknown_teaches_none(tmp_path):
    lost_board = "AB[aa:ee]RE[W+R];AE[bb][dd][ae];B[ae]"  # no playout can give it to White
    write(tmp_path, a=lost_board, b=f";{WALLS};B[];W[]")
    games = jax.device_put(read_dataset([tmp_path], None, needs_results=True).games)
    batch = network_batch(Game(Rules.chinese(5)), games, np.arange(len(games.action)))
    assert batch.is_counted.tolist().count(False) == 1

    def loss(lead_and_owners):
        lead, owners = lead_and_owners[:, 0], lead_and_owners[:, 1:]
        return losses(Prediction(batch.policy, batch.value, lead, owners), batch, LearnerConfig())["loss"]

    gradient = jax.grad(loss)(np.ones((len(games.action), 26), np.float32))
    assert np.array_equal(gradient.any(1), batch.is_counted)


@pytest.mark.slow
def test_positions_are_those_of_the_records_and_games_are_held_out_whole(games):
    collection = read_dataset([games], None, needs_results=True)
    arrays, count = collection.games, len(collection.games.endings.result)
    assert collection.held_out == math.ceil(count / 10) and (np.diff(arrays.game) >= 0).all()
    records = {tuple(move.action for move in each.moves): each for each in read_sgf(games / "games.sgf")}
    for number in (0, count - 1):
        rows = np.flatnonzero(arrays.game == number)
        record = records[tuple(arrays.action[rows])]
        for row, state in zip(rows, record.states(), strict=False):
            assert (arrays.states.black[row] == state.black).all() and arrays.states.to_play[row] == state.to_play
            assert (arrays.states.banned[row] == state.banned).all()
        assert arrays.endings.margin[number] == stated_ending(record.result)[1]


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("B+3,5", (1, 3.5)),
        ("white + Resign", (-1, math.nan)),
        ("W+", (-1, math.nan)),
        ("Draw", (0, 0)),
        ("?", None),
        ("B+Time", None),
    ],
)
def test_results_as_people_write_them(text, ending):
    np.testing.assert_equal(stated_ending(text), ending or (math.nan, math.nan))


@pytest.mark.slow
def test_patterns_learn_resume_exactly_and_play(games, tibgo, tmp_path):
    whole, pieces = tmp_path / "whole", tmp_path / "pieces"
    for run, iterations in ((whole, 2), (pieces, 1), (pieces, 2)):
        result = tibgo("fit", "patterns", games, "--run-dir", run, "--iterations", iterations, *QUICK)
        assert result.status == 0 and "Held out" in result.out, result.err
    assert read_metrics(whole)[-1]["held_out_move_accuracy"] > 0.33
    one, other = (read_any_model(find_model(str(run))).params for run in (whole, pieces))
    np.testing.assert_equal(one, other)

    assert tibgo("export", whole, "--out", tmp_path / "mine.safetensors").status == 0
    (match,) = evaluate(f"{tmp_path / 'mine.safetensors'},sims=0", "random", games=200, quiet=True).matches
    assert match.score > 0.7 and match.games[0].record.rules.size == 5
    for arguments, message in [
        (("fit", "minimax", games, "--run-dir", whole), "is a run of `tibgo fit patterns`"),
        (("fit", "patterns", games, "--run-dir", whole, "--init-from", "patterns"), "what is given now differs"),
        (("reinforce", "pretrained", "--set", "network.depth=1"), "leave out --set network.depth=1"),
        (("train", "--run-dir", whole), "is a run of `tibgo fit patterns`"),
        (("train", TINY, "--run-dir", tmp_path / "new", "--learn-from", whole), "keeps no games"),
        (("reinforce", whole), "where a network is needed"),
        (("fit", "network", games, "--init-from", whole), "not of `fit network`"),
    ]:
        result = tibgo(*arguments)
        assert result.status == 2 and message in result.err


@pytest.mark.slow
def test_the_sparse_network_learns_who_wins(games, tibgo, tmp_path):
    assert tibgo("fit", "minimax", games, "--run-dir", tmp_path, "--iterations", 3, *QUICK).status == 0
    assert read_metrics(tmp_path)[-1]["held_out_winner_accuracy"] > 0.7
    assert parse_player(f"{tmp_path}@3,sims=5").classic.kind == "minimax"
    page = report_html([read_run(tmp_path)], "")
    assert "tibgo fit minimax" in page and "Accuracy" in page and "Colour balance" not in page and "tinynet" not in page


def test_an_advantage_is_the_return_less_the_expectation():
    expected, is_over = np.float32([[0.1], [0.5], [9]]), np.array([[False], [False], [True]])
    for trace, first_return in ((1, -1), (0, 0.5), (0.5, -0.25)):
        found = advantages_of(expected, np.float32([-1]), is_over, trace)
        np.testing.assert_allclose(found[:2, 0], [first_return - 0.1, -1.5], atol=1e-6)


@pytest.mark.slow
def test_a_network_learns_from_records_starts_a_run_and_gains_by_reinforce(optimized, games, tibgo, tmp_path):
    fitted, improved = tmp_path / "fit", tmp_path / "reinforce"
    changes = sets("network.name=resnet", "network.width=8", "learner.learning_rate=0.01")
    assert (
        tibgo(
            "fit", "network", games, "--run-dir", fitted, "--iterations", 3, "--config", TINY, *changes, *QUICK
        ).status
        == 0
    )
    first, *_, last = read_metrics(fitted)
    assert last["held_out_loss"] < first["held_out_loss"] and last["held_out_winner_accuracy"] > 0.6
    launch = plan(load_config(TINY, changes[1::2]), tmp_path / "run", init_from=str(fitted))
    assert launch.initial_model.provenance["method"] == "fit network"

    changes = sets(
        "selfplay.boards=64", "learner.batch_size=128", "learner.learning_rate=0.005", "hardware.kernels=plain"
    )
    assert tibgo("reinforce", fitted, "--run-dir", improved, "--iterations", 40, *changes).status == 0
    # Both take their likeliest move, so a policy that had only grown surer would score a half.
    (match,) = evaluate(f"{improved},sims=0", f"{fitted},sims=0", games=600, quiet=True).matches
    assert match.interval[0] > 0.5
    assert read_metrics(improved)[-1]["games"] == 2560 and parse_player(str(improved)).model.rules.size == 5


def test_each_method_has_only_its_own_settings(tibgo, games, tmp_path):
    fit = read_config(METHODS["fit network"], "cpu", ["network.heads=paper"])
    assert fit.network.heads == "paper" and not hasattr(fit, "search")
    assert read_config(METHODS["reinforce"], "cpu").search.model_dump() == {"score_share": 0.25}
    refused = tibgo("fit", "patterns", games, "--run-dir", tmp_path, "--set", "search.simulations=4")
    assert refused.status == 2 and "unknown key 'search'" in refused.err


@pytest.mark.slow
def test_weights_that_are_not_finite_are_never_saved(tibgo, games, tmp_path):
    """One update, so that the iteration's loss is still a number."""
    changes = sets("learner.updates=1", "learner.learning_rate=3e38", "learner.weight_decay=1e3")
    result = tibgo("fit", "patterns", games, "--run-dir", tmp_path, "--iterations", 1, *changes)
    assert result.status == 2 and "not finite at iteration 1" in result.err and not list(tmp_path.glob("models/*"))


def test_a_fit_of_format_1_trains_on(tibgo, tmp_path):
    run = shutil.copytree(ROOT / "tests" / "formats" / "fit-1", tmp_path / "run")
    result = tibgo("fit", "minimax", ROOT / "tests" / "formats" / "games.sgf", "--run-dir", run, "--iterations", 2)
    assert (result.status, result.err) == (0, "") and "after iteration 1" in result.out


@pytest.mark.slow
def test_a_run_of_format_1_resumes(tibgo, tmp_path):
    run = shutil.copytree(ROOT / "tests" / "formats" / "reinforce-1", tmp_path / "run")
    result = tibgo("reinforce", ROOT / "tests" / "formats" / "model-1.safetensors", "--run-dir", run, "--iterations", 2)
    assert (result.status, result.err) == (0, "") and "after iteration 1" in result.out and len(read_metrics(run)) == 2


@pytest.mark.parametrize("fault", ["no checkpoint", "damaged"])
def test_a_reinforce_run_that_cannot_resume_is_advised_a_command_that_exists(fault, tibgo, tmp_path):
    run = shutil.copytree(ROOT / "tests" / "formats" / "reinforce-1", tmp_path / "run")
    shutil.rmtree(run / "checkpoints")
    if fault == "damaged":
        (run / "checkpoints" / "1").mkdir(parents=True)
    result = tibgo("reinforce", ROOT / "tests" / "formats" / "model-1.safetensors", "--run-dir", run)
    assert result.status == 2 and fault in result.err
    assert f"tibgo reinforce {run}" in result.err and "--init-from" not in result.err


def test_too_few_games_are_refused_before_anything_is_written(tibgo, tmp_path):
    write(tmp_path / "games", one="RE[B+R];B[aa]", other=";B[aa];W[aa]")
    result = tibgo("fit", "network", tmp_path / "games", "--run-dir", tmp_path / "run")
    assert result.status == 2 and "1 usable and 1 unusable" in result.err and "other.sgf: move 2" in result.err
    assert not (tmp_path / "run").exists()
    shutil.rmtree(tmp_path / "games")
    assert "no file or folder at" in tibgo("fit", "network", tmp_path / "games").err
    with pytest.raises(UserError, match="0 usable and 0 unusable"):
        read_dataset([tmp_path], None, needs_results=False)


def test_pretrained_is_the_model_of_the_games_board_at_every_start(tibgo, tmp_path, monkeypatch):
    methods = []
    monkeypatch.setattr("tibgo_jax.cli.fit._run", lambda method, *_: methods.append(method))
    monkeypatch.setattr("tibgo_jax.training.datasets._with_owners", lambda games: {})  # slow, and no matter here
    games = SAMPLES / "three-17x17-games.sgf"
    for start in ("pretrained", pretrained.path_for(17), pretrained.path_for(9)):
        assert tibgo("fit", "network", games, "--init-from", start, "--run-dir", tmp_path).status == 0
    first, right, wrong = (method.origins["checksum"] for method in methods)
    assert first == right != wrong
