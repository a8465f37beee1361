"""The run folder and model files."""

import json
import shutil
import struct
import zlib

import chex
import jax
import numpy as np
import pytest
import safetensors.numpy
from boards import play
from conftest import ROOT, TINY
from jax.sharding import NamedSharding
from processes import contents, history, weights
from tensorboardX.proto.event_pb2 import Event

from tibgo_jax import Game, UserError, load_config, read_metrics, train
from tibgo_jax.base.hardware import memory
from tibgo_jax.base.hardware.devices import BY_BOARD, board_mesh
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Network
from tibgo_jax.runs import checkpoints, folder, models
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.training.selfplay import examples
from tibgo_jax.training.selfplay.iteration import Program

FIXTURES = ROOT / "tests" / "formats"


def test_what_a_run_leaves(trained):
    assert load_config(trained / "config.yaml") == load_config(TINY)
    (start,) = json.loads((trained / "run.json").read_text())["starts"]
    assert start["device"].startswith("CPU") and {"jax", "flax", "mctx"} < set(start["versions"])
    rows = read_metrics(trained)
    assert [row["iteration"] for row in rows] == [1, 2, 3, 4, 5, 6] and np.isfinite([row["loss"] for row in rows]).all()
    assert [row["updates"] for row in rows] == [2, 4, 6, 8, 10, 12]
    assert [row["learning_rate"] for row in rows] == pytest.approx(6 * [0.001])
    assert all(row["gradient_norm"] > 0 and 0 < row["policy_entropy"] < np.log(26) for row in rows)

    (events,) = (trained / "tensorboard").iterdir()
    data, losses = events.read_bytes(), []
    while data:
        (length,) = struct.unpack_from("<Q", data)
        losses += [v.simple_value for v in Event.FromString(data[12 : 12 + length]).summary.value if v.tag == "loss"]
        data = data[16 + length :]
    assert losses == [row["loss"] for row in rows]


def test_the_same_command_on_a_finished_run_changes_nothing(run_copy, tibgo):
    before = contents(run_copy)
    result = tibgo("train", TINY, "--run-dir", run_copy)
    assert result.status == 0 and "The run is complete" in result.out and contents(run_copy) == before


@pytest.mark.slow
def test_settings_that_may_change_are_recorded(run_copy, tibgo):
    changes = ("--set", "match.every=7", "--set", "match.games=4", "--set", "checkpoints.keep_models=3")
    changes += ("--set", "match.opponent=random")
    result = tibgo("train", "--run-dir", run_copy, "--minutes", 0.001, "--iterations", 99, *changes)
    assert "Iteration 7 against random" in result.out and "Time is up. Iteration 7 is saved" in result.out
    start = json.loads((run_copy / "run.json").read_text())["starts"][-1]
    assert start["iteration"] == 6 and start["changes"]["match.every"] == ["0", "7"]
    assert folder.RunFolder(run_copy).model_iterations() == [1, 5, 7]


def test_any_other_change_is_refused_with_the_difference(run_copy, tibgo):
    before = contents(run_copy)
    result = tibgo("train", TINY, "--run-dir", run_copy, "--seed", 1, "--set", "network.width=8")
    assert result.status == 2 and contents(run_copy) == before
    assert "seed: the run has 0, not 1" in result.err and "network.width: the run has 4, not 8" in result.err


@pytest.mark.parametrize("name", ["thesis.tex", "run.json", "config.yaml"])
def test_a_folder_that_is_not_a_run_is_never_written_over(tmp_path, tibgo, name):
    (tmp_path / name).write_text("{}")
    for target in (tmp_path, tmp_path / name):
        assert tibgo("train", TINY, "--run-dir", target).status == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


@pytest.mark.parametrize(
    "arguments",
    [
        "train smoke --run-dir gs://bucket/run",
        "train --run-dir s3://bucket/run",
        "reinforce pretrained --run-dir gs://bucket/run",
        "experiment ablation --dir gs://bucket/run",
        "eval gs://bucket/run random",
        "eval random random --sgf gs://bucket/games.sgf",
        "report gs://bucket/run",
        "export pretrained --out gs://bucket/model",
    ],
)
def test_a_url_is_refused_with_the_way_to_mount_it(tmp_path, tibgo, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    result = tibgo(*arguments.split())
    assert result.status == 2 and "://bucket/" in result.err and "Mount the bucket" in result.err
    assert not any(tmp_path.iterdir())


def test_a_large_checkpoint_is_written_less_often(tmp_path):
    state = {"replay": jax.random.bits(jax.random.key(0), (15_000_000,))}  # 60 MB that do not compress
    checkpoints = Checkpoints(tmp_path, keep=2, blank=state)
    assert checkpoints.interval("auto") == 60
    checkpoints.save(1, state)
    checkpoints.wait()
    checkpoints.check()
    assert checkpoints.interval("auto") == pytest.approx(120, rel=0.02) and checkpoints.interval(5) == 5


@pytest.mark.parametrize("source", ["new", "run-1"])
@pytest.mark.parametrize("lost", ["checkpoints", "checkpoints/*", "checkpoints/* models/*"])
def test_a_run_that_has_lost_its_checkpoints_is_not_written_over(trained, tmp_path, tibgo, source, lost):
    run = shutil.copytree(trained if source == "new" else FIXTURES / source, tmp_path / "run")
    for path in sorted(run.glob("models/*"))[:-1] + [path for pattern in lost.split() for path in run.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    before = contents(run)
    result = tibgo("train", TINY, "--run-dir", run)
    assert result.status == 2 and "checkpoint" in result.err and contents(run) == before


@pytest.mark.slow
def test_a_run_whose_first_save_was_cut_starts_again(run_copy, trained, tibgo):
    shutil.rmtree(run_copy / "checkpoints")
    manifest = run_copy / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"has_saved": False}))
    assert tibgo("train", TINY, "--run-dir", run_copy, "--iterations", 1).status == 0
    assert weights(run_copy) == weights(f"{trained}@1") and json.loads(manifest.read_text())["has_saved"]


@pytest.mark.slow
def test_a_model_whose_checkpoint_was_lost_is_set_aside(run_copy, trained, tibgo):
    shutil.rmtree(run_copy / "checkpoints" / "6")
    assert tibgo("train", "--run-dir", run_copy, "--set", "learner.learning_rate=0.1").status == 0
    assert weights(run_copy / "models" / "000006-of-start-1.safetensors") == weights(trained) != weights(run_copy)


@pytest.mark.parametrize("source", ["new", "run-1"])
def test_an_edited_config_is_held_to_the_same_rule(trained, tmp_path, tibgo, source):
    run = shutil.copytree(trained if source == "new" else FIXTURES / source, tmp_path / "run")
    original = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(original.replace("komi: -1.0", "komi: 5"))
    before = contents(run)
    for config in ([], [TINY]):
        result = tibgo("train", *config, "--run-dir", run, "--iterations", 7)
        assert result.status == 2 and "was edited" in result.err and "rules.komi: the run has -1.0, not 5" in result.err
    assert contents(run) == before and folder.RunFolder(run).config().rules.komi == -1
    if source == "new":
        (run / "config.yaml").write_text(original.replace("keep_models: 32", "keep_models: 9"))
        assert tibgo("train", "--run-dir", run, "--iterations", 7).status == 0
        assert folder.RunFolder(run).manifest()["starts"][-1]["changes"]["checkpoints.keep_models"] == ["32", "9"]


def test_thinning_keeps_both_ends_and_even_gaps():
    kept = []
    for iteration in range(1, 1001):
        kept = folder.spread([*kept, iteration], 16)
    assert (len(kept), kept[0], kept[-1]) == (16, 1, 1000) and np.diff(kept).max() < 2 * 1000 / 15


@pytest.mark.parametrize(("limit", "advice"), [(10_000, "replay.moves_per_board"), (300_000, "learner.batch_size")])
def test_a_run_that_cannot_fit_is_refused_with_the_setting_to_lower(
    tmp_path, tibgo, monkeypatch, trained, limit, advice
):
    monkeypatch.setattr(memory, "available", lambda mesh: limit)
    result = tibgo("train", TINY, "--run-dir", tmp_path / "run", "--set", "learner.batch_size=128")
    assert result.status == 2 and f"lower {advice}" in result.err and not contents(tmp_path)


@pytest.mark.slow
def test_profile_writes_a_trace(run_copy, tibgo):
    assert tibgo("train", "--run-dir", run_copy, "--iterations", 7, "--profile").status == 0
    assert len(list(run_copy.glob("tensorboard/plugins/profile/*/*.xplane.pb"))) == 1


@pytest.mark.slow
def test_an_exported_model_plays_and_starts_a_run(trained, tibgo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert tibgo("export", f"{trained}@4").status == 0
    file = tmp_path / "trained-4.safetensors"
    assert weights(file) == weights(f"{trained}@4") != weights(trained)
    assert models.read_model(file).provenance["games"] == read_metrics(trained)[3]["games"]
    assert tibgo("eval", f"{file},sims=0", "random", "--games", 2).status == 0

    train(load_config(TINY, ["iterations=1"]), "new", init_from=file)
    start, moved = (models.read_model(folder.find_model(str(name))).params for name in (file, "new"))
    fresh = models.read_model(folder.find_model(f"{trained}@1")).params
    distance = {
        name: sum(np.abs(moved[k] - other[k]).sum() for k in moved)
        for name, other in (("start", start), ("fresh", fresh))
    }
    assert 0 < distance["start"] < 0.6 * distance["fresh"]

    refused = tibgo("train", "smoke", "--run-dir", "other", "--init-from", file, "--set", "network.name=tinynet")
    assert refused.status == 2 and "--set network.name=resnet" in refused.err
    (tmp_path / "notes.txt").write_text("mine")
    assert tibgo("export", trained, "--out", "notes.txt").status == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "has format version 2, but tibgo-jax 0.1.0 reads only up to version 1"),
        ({"crc32": 0}, "do not match their checksum"),
        ({"planes": "other"}, "needs the input planes 'other'"),
        ({"network": {"name": "os.system"}}, "name: no network named 'os.system'"),
        ({"network": {}}, "the weights do not fit the network"),
    ],
)
def test_a_model_file_that_cannot_be_used_says_why(trained, tibgo, tmp_path, change, message):
    with safetensors.safe_open(folder.find_model(str(trained)), "numpy") as file:
        header = json.loads(file.metadata()["tibgo_jax"]) | change
    tensors = safetensors.numpy.load_file(folder.find_model(str(trained)))
    safetensors.numpy.save_file(tensors, tmp_path / "model", {"tibgo_jax": json.dumps(header)})
    result = tibgo("eval", tmp_path / "model", "random")
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize(("file", "version"), [("run.json", 1), ("checkpoints/6/_CHECKPOINT_METADATA", 3)])
def test_a_newer_run_is_refused_by_name(run_copy, tibgo, file, version):
    path = run_copy / file
    path.write_text(path.read_text().replace(f'"format_version": {version}', f'"format_version": {version + 1}'))
    before = contents(run_copy)
    result = tibgo("train", "--run-dir", run_copy)
    assert result.status == 2 and f"has format version {version + 1}" in result.err and contents(run_copy) == before


@pytest.mark.slow
def test_a_run_of_format_1_resumes(tmp_path, tibgo):
    run = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    result = tibgo("train", "--run-dir", run, "--iterations", 3)
    assert (result.status, result.err) == (0, "") and "after iteration 2" in result.out
    assert history(run)[:2] == history(FIXTURES / "run-1") and history(run)[2]["replay_positions"] > 100


@pytest.mark.parametrize("sample", ["recipe-1", "recipe-2", "recipe-3"])
def test_a_checkpoint_of_the_default_recipe_opens_whole(sample):
    run = RunFolder(FIXTURES / sample)
    blank = Program(run.config(), board_mesh(2), "cpu").blank_state
    state = jax.device_get(Checkpoints(run.checkpoints, 2, blank).peek())
    playing, model = state.learner.playing.unpack(), models.read_model(run.model_path(2))
    chex.assert_trees_all_equal((playing.params, playing.batch_stats), (model.params, model.batch_stats))
    assert state.replay.moves.sum() == read_metrics(run.path)[-1]["positions"]
    moments = [leaf for leaf in jax.tree.leaves(state.learner.optimizer) if leaf.ndim == 3]
    assert [each.shape for each in moments] == [each.shape for each in state.learner.weights.params[1:]]
    assert all(each.any() for each in moments)
    ring = state.replay
    goes_on = ring.game[:, : ring.stored - 1] == ring.game[:, 1 : ring.stored]
    played = ring.states.recent_moves[:, 1 : ring.stored, 0]
    assert goes_on.any() and (ring.action[:, : ring.stored - 1] == played)[goes_on].all() and ring.value.any()
    np.testing.assert_array_equal(
        *(each[ring.waiting > 0] for each in (ring.action[:, ring.stored - 1], state.states.recent_moves[:, 0]))
    )


def test_a_checkpoint_that_kept_no_values_still_teaches_its_results():
    run = RunFolder(FIXTURES / "run-1")
    program = Program(run.config(), board_mesh(1), "cpu")
    ring = Checkpoints(run.checkpoints, 2, program.blank_state).peek().replay
    config = run.config().replay.replace(value_lambda=0.5)
    batch = jax.jit(lambda ring: examples.sampler(program.game, ring, 64, config)(jax.random.key(0)))(ring)
    assert run.config().replay.value_lambda == 1 and batch.score.any()
    np.testing.assert_allclose(batch.value, np.sign(batch.score), atol=1e-6)


@pytest.mark.slow
def test_a_run_of_the_default_recipe_in_format_1_resumes(tmp_path, tibgo):
    run = shutil.copytree(FIXTURES / "recipe-1", tmp_path / "run")
    result = tibgo("train", "--run-dir", run, "--iterations", 3)
    assert (result.status, result.err) == (0, "") and "after iteration 2" in result.out
    assert history(run)[:2] == history(FIXTURES / "recipe-1") and history(run)[2]["loss"] < history(run)[1]["loss"]


def test_a_large_replay_is_checked_in_parts_to_the_same_sum(monkeypatch):
    rings = jax.device_put(np.arange(8 * 50).reshape(8, 50), NamedSharding(board_mesh(2), BY_BOARD))
    expected = sum(zlib.crc32(ring.tobytes()) for ring in np.asarray(rings)) % 2**32
    monkeypatch.setattr(checkpoints, "_PART_BYTES", 600)
    assert checkpoints._checksum({"rings": rings}, {"rings": rings}) == expected


def test_a_model_of_format_1_predicts_what_it_did():
    model = models.read_model(FIXTURES / "model-1.safetensors")
    game, network = Game(model.rules), Network(model.network, model.rules.size, 36)
    planes = game.observe(play(game, game.init(), "A1 A2 pass B1"))[None]
    prediction = jax.jit(network.predict)(checked_weights(network, model.params, model.batch_stats), planes)
    for name, expected in json.loads((FIXTURES / "model-1.json").read_text()).items():
        np.testing.assert_allclose(getattr(prediction, name)[0], expected, atol=1e-4)


def test_a_size_edited_to_auto_keeps_the_runs_value(run_copy):
    file = run_copy / "config.yaml"
    file.write_text(file.read_text().replace("boards: 8", "boards: auto"))
    assert "boards: auto" in file.read_text() and RunFolder(run_copy).config_to_go_on().selfplay.boards == 8


def test_a_setting_may_change_on_resuming_unless_the_replay_would(tmp_path):
    def config(spread, trace=0.9):
        return load_config(
            TINY, ["network.planes=komi", f"selfplay.komi_spread={spread}", f"replay.value_lambda={trace}"]
        )

    folder = RunFolder(tmp_path)
    folder.record_start(config(0.9), 0, "CPU", {"method": "train"})
    (tmp_path / "checkpoints" / "1").mkdir(parents=True)
    folder.check_accepts(config(0.975, trace=1))
    with pytest.raises(UserError, match=r"komi_spread: the run has 0\.9, not 0"):
        folder.check_accepts(config(0))
