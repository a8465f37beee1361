"""Starting from what another run has learned."""

import json
import re
from pathlib import Path

import chex
import jax
import numpy as np
import pytest
from conftest import TINY
from processes import contents

from tibgo_jax import load_config
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware import memory
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.networks.loading import transferred_weights
from tibgo_jax.networks.network import Network
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import Model, model_bytes, read_model
from tibgo_jax.training.selfplay import sizing
from tibgo_jax.training.selfplay.iteration import Program
from tibgo_jax.training.selfplay.launch import plan
from tibgo_jax.training.selfplay.pretraining import initial_weights

RESNET = ["--set", "network={name: resnet, planes: knowledge, width: 8}", "--set", "learner.optimizer=muon"]


def test_the_paper_value_head_is_stretched_to_another_board():
    config = load_config(TINY, ["network.heads=paper"]).network
    small = Network(config, 5, 36).init(0)
    top_left = np.zeros((5, 5, 4), "f")
    top_left[:2, :2, 3] = 1
    params = small.params | {"heads.value.kernel": top_left.reshape(-1, 1)}
    large = transferred_weights(Network(config, 10, 36), params, small.batch_stats, trained_size=5).params
    kernel = np.reshape(large.pop("heads.value.kernel"), (10, 10, 4))
    assert kernel.sum() == pytest.approx(4) == kernel[:5, :5, 3].sum()
    assert all(np.array_equal(array, params[name]) for name, array in large.items())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "width"),
    [
        (["network.name=tinynet"], 8),
        (["network.name=ghost_unet", "network.heads=paper"], 6),
        (["network.name=res_unet_attention"], 6),
        (["network.name=resnet", "network.depth=2", "network.heads=dense"], 10),
    ],
)
def test_a_widened_network_predicts_the_same_and_its_copies_can_part(changes, width):
    config, generator = load_config(TINY, changes).network, np.random.default_rng(0)
    narrow, wide = Network(config, 5, 3), Network(config.replace(width=width), 5, 3)
    before = jax.tree.map(lambda array: array + generator.uniform(0, 0.2, array.shape).astype("f"), narrow.init(0))
    after = transferred_weights(wide, before.params, before.batch_stats, 5, trained_width=config.width)
    planes = generator.normal(0, 0.3, (2, 5, 5, 3)).astype("f")
    predictions = jax.jit(narrow.predict)(before, planes), jax.jit(wide.predict)(after, planes)
    chex.assert_trees_all_close(*predictions, rtol=1e-3, atol=1e-4)
    chex.assert_trees_all_equal_shapes_and_dtypes(after, wide.shapes())
    reader = after.params["heads.policy.kernel" if config.heads == "paper" else "heads.points.kernel"]
    assert len(np.unique(reader[0, 0], axis=0)) == width


def test_a_run_may_start_from_a_narrower_model_but_not_a_wider(trained, tmp_path):
    launch = plan(load_config(TINY, ["network.width=8", "rules.size=7"]), tmp_path, str(trained))
    program = Program(launch.config, board_mesh(1), "cpu")
    chex.assert_trees_all_equal_shapes(initial_weights(launch, program), program.network.shapes())
    with pytest.raises(UserError, match=r"add --set network\.width=4$"):
        plan(load_config(TINY, ["network.width=2"]), tmp_path, str(trained))


def test_init_from_takes_the_models_network_unless_the_user_names_another(trained, run_copy, tmp_path):
    model = read_model(find_model("pretrained", 11)).network
    (own := tmp_path / "own.yaml").write_text("extends: 11x11\nnetwork: {name: resnet}")

    def network(config, source="pretrained", run=tmp_path / "new"):
        return plan(config, run, str(source)).config.network

    assert network(load_config("11x11")) == network(load_config("smoke", ["rules.size=11"]).replace(seed=3)) == model
    assert network(load_config("11x11"), trained) == load_config(TINY).network
    assert network(load_config("11x11", ["network.width=64"]), trained).width == 64
    like = load_config("pretrained", ["network.width=8", "hardware.precision=float32"])
    weights = Program(like, board_mesh(1), "cpu").network.shapes()
    weights = jax.tree.map(lambda each: np.zeros(each.shape, each.dtype), weights)
    narrow = Model(like.rules, like.network, weights.params, weights.batch_stats, {})
    (tmp_path / "narrow.safetensors").write_bytes(model_bytes(narrow))
    assert network(load_config("pretrained"), tmp_path / "narrow.safetensors").width == 48  # its like widens it
    named = load_config("11x11")
    for config in (
        load_config(own),
        load_config("11x11", ["network.name=resnet"]),
        named.with_values({"network.name": "resnet"}),
    ):
        with pytest.raises(UserError, match=r"add --set network\.name=tinynet$"):
            network(config)

    # The same command resumes such a run, though the model be gone.
    (own := tmp_path / "own.yaml").write_text(re.sub(r"(?s)network:.*?search:", "search:", Path(TINY).read_text()))
    assert network(load_config(own), "gone", run_copy) == load_config(TINY).network


@pytest.mark.slow
def test_a_new_network_first_learns_from_another_runs_games(run_copy, tibgo, tmp_path):
    (run_copy / "checkpoints" / "7.saving").touch()  # its trainer is saving
    (run_copy / "checkpoints" / "7").mkdir()
    before, arguments = contents(run_copy), ["train", TINY, *RESNET, "--set", "learner.study_updates=300"]
    result = tibgo(*arguments, "--iterations", 1, "--run-dir", tmp_path / "pupil", "--learn-from", run_copy)
    assert result.status == 0 and "update 300 of 300" in result.out
    assert contents(run_copy) == before and (run_copy / "checkpoints" / "7").exists()
    assert json.loads((tmp_path / "pupil" / "run.json").read_text())["starts"][0]["learn_from"] == str(run_copy)

    losses = [float(loss) for loss in re.findall(r"Pretraining: .* loss (\S+)", result.out)]
    assert losses[-1] < losses[0] - 0.3
    # Self-play's two updates move a weight by about 0.001, so the rest of the way is the study's.
    model = read_model(find_model(str(tmp_path / "pupil")))
    fresh = Network(model.network, 5, 24).init(0).params
    assert np.abs(model.params["stem.kernel"] - fresh["stem.kernel"]).max() > 0.01

    again = tibgo(*arguments, "--iterations", 2, "--run-dir", tmp_path / "pupil", "--learn-from", run_copy)
    assert again.status == 0 and "after iteration 1" in again.out and "Pretraining" not in again.out
    assert tibgo("eval", f"{tmp_path / 'pupil'},sims=0", f"{run_copy},sims=0", "--games", 2).status == 0


def test_games_that_cannot_be_learned_from_are_refused_before_anything_is_written(trained, tibgo, tmp_path):
    for config, teacher, message in (("smoke", trained, "differ in rules.size"), (TINY, tmp_path, "is none")):
        result = tibgo("train", config, "--run-dir", tmp_path / "new", "--learn-from", teacher)
        assert result.status == 2 and message in result.err and not (tmp_path / "new").exists()


def test_games_that_do_not_fit_in_memory_are_refused(trained, tibgo, tmp_path, monkeypatch):
    teacher = sizing.replay_bytes(Program(load_config(TINY), board_mesh(1), "cpu"))
    monkeypatch.setattr(memory, "available", lambda mesh: teacher - 1)
    smaller = "--set", "replay.moves_per_board=8"
    result = tibgo("train", TINY, *smaller, "--run-dir", tmp_path / "new", "--learn-from", trained)
    assert result.status == 2 and f"reading the games of {trained} needs" in result.err
