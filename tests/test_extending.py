"""Users' own planes, networks, losses and optimizers."""

import dataclasses
import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from conftest import ROOT, TIBGO, TINY
from flax import nnx
from processes import contents

from tibgo_jax import (
    Game,
    Rules,
    UserError,
    load_config,
    load_model,
    read_metrics,
    register_loss,
    register_network,
    register_optimizer,
    register_planes,
    run_experiment,
)
from tibgo_jax.base import plugins
from tibgo_jax.config import LearnerConfig
from tibgo_jax.game.state import stack
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.loading import plain_network
from tibgo_jax.networks.network import Network
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import read_model
from tibgo_jax.runs.weights import starting_weights
from tibgo_jax.tools.experiments.study import Study
from tibgo_jax.training import learner, signatures
from tibgo_jax.training.selfplay.launch import plan

EXAMPLE = (ROOT / "examples" / "my_parts.py").read_text("utf-8")
CONFIG = ROOT / "examples" / "my_parts.yaml"


@pytest.mark.slow
def test_a_run_of_own_parts_trains_plays_and_notices_edited_code(tibgo, plug_in, tmp_path):
    plug_in(EXAMPLE)
    run = tmp_path / "run"
    command = "train", CONFIG, "--set", "network.options.dropout=2e-1", "--run-dir", run, "--iterations"
    assert tibgo(*command, 2).status == 0
    assert all(0 < row["survival_loss"] < 1 for row in read_metrics(run))
    assert all(1 < row["reply_loss"] < 5 for row in read_metrics(run))
    model = load_model(run)
    assert model.predict(stack([model.game.init()] * 2)).extras["survival"].shape == (2, 25)
    assert model.spec.model.network.options.as_dict() == {"dropout": 0.2}
    assert tibgo("export", run, "--out", tmp_path / "model.safetensors").status == 0
    assert plan(load_config(CONFIG), tmp_path / "new", str(run)).config.network.options.as_dict() == {"dropout": 0.1}
    before = contents(run)

    plug_in(EXAMPLE.replace("conv(self.dropout(nnx.relu(x)))", "conv(self.dropout(nnx.gelu(x)))"))
    for refused in (
        tibgo(*command, 3),
        tibgo("eval", tmp_path / "model.safetensors", "random"),
        tibgo("train", CONFIG, "--init-from", run, "--run-dir", tmp_path / "new"),
    ):
        assert refused.status == 2 and "the network 'placed' no longer computes what it did" in refused.err
    plug_in(EXAMPLE.replace("side * batch.ownership > 0", "side * batch.ownership < 0"))
    assert "the loss 'survival' no longer computes" in tibgo(*command, 3).err and contents(run) == before
    plug_in(EXAMPLE.replace("line.move(1)", "line.move(2)"))
    assert "the loss 'reply' no longer computes" in tibgo(*command, 3).err
    load_model(run)  # a loss is no part of playing

    plug_in(EXAMPLE.replace("nnx.relu(x)", "jnp.where(x > 0, x, 0)").replace("Placed", "Renamed"))
    load_model(run)
    assert tibgo(*command, 2).status == 0

    elsewhere = subprocess.run([*TIBGO, "export", run], env={}, cwd=tmp_path, capture_output=True, text=True)
    assert elsewhere.returncode == 2 and "needs the input planes 'bare'" in elsewhere.stderr
    assert plugins.VARIABLE in elsewhere.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("/ 8)", "/ 9)", "set of planes 'bare'"),
        ("nnx.Dropout(dropout,", "nnx.Dropout(2 * dropout,", "network 'placed'"),
        ("jnp.zeros((size", "jnp.ones((size", "network 'placed'"),
        ("nnx.relu(features)", "nnx.relu(jax.lax.stop_gradient(features)) + 0.01", "head 'survival'"),
        ("line.is_true(1)", "line.is_played[1]", "loss 'reply'"),
        ('"lion", optax.lion', '"lion", optax.adamw', "optimizer 'lion'"),
    ],
    ids=["planes", "dropout", "first weights", "head", "weight", "optimizer"],
)
def test_a_signature_tells_which_part_has_changed(plug_in, example_signatures, old, new, title):
    plug_in(EXAMPLE)
    example_signatures |= example_signatures or signatures.of_run(load_config(CONFIG))
    plug_in(EXAMPLE.replace(old, new))
    assert plugins.changed(example_signatures, signatures.of_run(load_config(CONFIG))) == [title]


def test_a_constant_that_a_later_cell_changes_makes_another_run(plug_in, tmp_path, monkeypatch):
    plug_in("")
    cell = {"power": 2}
    register_loss("mine", lambda prediction, batch: (prediction.value - batch.value) ** cell["power"])
    names = []
    monkeypatch.setattr(Study, "_steps", lambda study, _: names.append(study.trials[0].runs[0].name) or ())
    for cell["power"] in (2, 4, 2):
        run_experiment({"config": TINY, "set": {"learner.losses.mine": 1}, "matches": [{"name": "a"}]}, tmp_path)
    assert names == [names[0], f"{names[0]}-code2", names[0]]


@pytest.mark.slow
def test_an_optimizers_rule_for_one_layer_is_part_of_its_signature(plug_in):
    def signature(speed):
        def by_layer(rate):
            faster = optax.masked(optax.scale(speed), lambda params: {key: key.startswith("heads.") for key in params})
            return optax.chain(optax.sgd(rate), faster)

        register_optimizer("mine", by_layer)
        return signatures.of_run(load_config(TINY, ["learner.optimizer=mine"]))

    plug_in("")
    assert plugins.changed(signature(1), signature(10)) == ["optimizer 'mine'"]


@pytest.fixture(scope="module")
def example_signatures():
    return {}


def test_dropout_follows_the_key_in_training_and_is_off_in_play(plug_in):
    plug_in(EXAMPLE)
    config = load_config(CONFIG, ["network.options.dropout=0.5"])
    network = plain_network(config.network, config.rules)
    weights, planes = network.init(0), np.random.default_rng(0).random((2, 5, 5, 4), "f")
    train = jax.jit(lambda key: network.predict_training(weights, planes, key=key)[0].logits)
    first, again, other = (train(jax.random.key(seed)) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)
    without = dataclasses.replace(network, config=config.network.replace(options=None))
    np.testing.assert_array_equal(*(jax.jit(each.predict)(weights, planes).logits for each in (network, without)))


def test_own_planes_see_the_same_wherever_the_komi_is_held(plug_in):
    plug_in(EXAMPLE)
    game = Game(Rules.tibetan(5, komi=4), "bare")
    in_the_state = Game(Rules.tibetan(5, komi=0), "bare").observe(game.init().replace(extra_komi=jnp.float32(4)))
    assert np.array_equal(game.observe(game.init()), in_the_state) and in_the_state[0, 0, 3] == 0.5
    assert game.plane_names == ("bare_0", "bare_1", "bare_2", "bare_3")


@pytest.mark.slow
def test_fit_gives_a_target_its_line_and_reinforce_refuses_one(tibgo, plug_in, trained, tmp_path):
    plug_in(EXAMPLE)
    loss = "--set", "learner.losses.reply=1", "--iterations", 1, "--run-dir"
    assert (
        tibgo("fit", "network", ROOT / "tests/formats/games.sgf", "--config", TINY, *loss, tmp_path / "a").status == 0
    )
    assert 1 < read_metrics(tmp_path / "a")[0]["held_out_reply_loss"] < 5
    refused = tibgo("reinforce", trained, *loss, tmp_path / "b")
    assert refused.status == 2 and "the target 'reply' needs whole games" in refused.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", line.is_true(1)", "", "target 'reply' should return a target and its weight"),
        ("line.is_true(1)", "line.explores", "target 'reply' should give one number as the weight"),
        ("line.move(1).policy", "line.move(1).polisy", "target 'reply' failed: AttributeError"),
        ('targets["reply"])', 'targets["reply"]).mean()', "loss 'reply' has a target, so it should return a row"),
    ],
    ids=["no weight", "many weights", "typo", "one number"],
)
def test_a_target_that_does_not_fit_is_named(plug_in, old, new, message):
    plug_in(EXAMPLE.replace(old, new))
    config = load_config(TINY, ["learner.losses.reply=1"])
    with pytest.raises(UserError, match=rf"line \d+: the {message}"):
        signatures.of_run(config)


def test_a_model_gains_and_loses_the_head_of_a_loss(plug_in, trained):
    plug_in(EXAMPLE)
    model = read_model(find_model(str(trained)))
    config = load_config(TINY, ["learner.losses.survival=1"])
    gained = starting_weights(plain_network(config.network, config.rules), model, 0)
    assert gained.params.keys() - model.params.keys() == {
        f"heads.extra.survival.linear.{each}" for each in ("bias", "kernel")
    }
    with_head = dataclasses.replace(model, network=config.network, params=gained.params)
    lost = starting_weights(plain_network(model.network, model.rules), with_head, 0)
    assert lost.params.keys() == model.params.keys() and all(
        np.array_equal(lost.params[k], v) for k, v in model.params.items()
    )


@pytest.mark.parametrize("name", ["sgd", "adafactor", "lamb", "noisy_sgd"])
@pytest.mark.filterwarnings("ignore:.*key")
def test_any_optax_optimizer_descends_with_a_state_that_a_checkpoint_can_hold(plug_in, name):
    plug_in("")
    register_optimizer(name, getattr(optax, name))
    config = LearnerConfig(optimizer=name, learning_rate=0.1)
    start = learner.start(learner.Weights({"a.kernel": jnp.ones((3, 3))}, {}), config)

    def loss(weights):
        return {"loss": jnp.sum(weights.params["a.kernel"] ** 2)}, {}

    after, figures = jax.jit(lambda now: learner.descend(loss, now, config))(start)
    assert loss(after.weights)[0]["loss"] < figures["loss"] and learner.is_finite(after, figures)
    assert all(np.asarray(array).size for array in jax.tree.leaves(after))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nothing_of_the_kind", "line 1: ModuleNotFoundError"),
        ("\n\ndef broken(:", "line 3: SyntaxError"),
        ("import sys\nsys.exit(3)", "line 2: SystemExit"),
        (
            EXAMPLE.replace("depth: int, ", ""),
            r"line \d+: the network 'placed' is called with \(planes, width, depth, rngs=\.\.\.\)",
        ),
        (EXAMPLE.replace(", batch: Any", ""), r"line \d+: the loss 'survival' is called with \(prediction, batch\)"),
    ],
    ids=["import", "syntax", "exit", "network", "loss"],
)
def test_a_file_that_fails_is_named_with_its_line_and_stops_only_what_needs_it(
    tibgo, plug_in, trained, tmp_path, code, message
):
    file = plug_in(code)
    assert tibgo("export", trained, "--out", tmp_path / "model").status == 0 and load_config(TINY)
    result = tibgo("train", CONFIG, "--run-dir", tmp_path / "run")
    assert result.status == 2 and re.search(f"{re.escape(str(file))}, {message}", result.err)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("self.places[...]", "self.plaecs[...]", "the network 'placed' failed: AttributeError"),
        ("game.stones(state) *", "game.stones() *", "the set of planes 'bare' failed: TypeError"),
        ('extras["survival"]', 'extras["other"]', "the loss 'survival' failed: KeyError"),
    ],
    ids=["network", "planes", "loss"],
)
def test_code_that_fails_later_is_named_with_its_line(tibgo, plug_in, tmp_path, old, new, complaint):
    file = plug_in(EXAMPLE.replace(old, new))
    line = EXAMPLE[: EXAMPLE.index(old)].count("\n") + 1
    result = tibgo("train", CONFIG, "--run-dir", tmp_path / "run")
    assert result.status == 2 and f"{file}, line {line}: {complaint}" in result.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("network.options.dropuot=1", "has no option 'dropuot': did you mean 'dropout'"),
        ("network.options.size=1", "has no option 'size'"),
        ("network.options.dropout={a: 1}", "an option is a number"),
        ("network.name=resnet", "resnet is built in and takes no options"),
        ("learner.losses.survivl=1", "no loss named 'survivl': did you mean 'survival'"),
        ("learner.losses.survival=yes", "should be a number"),
        ("learner.losses.value=1", "set learner.value_weight"),
        ("learner.optimizer=leon", "did you mean 'lion'"),
    ],
)
def test_a_setting_that_does_not_fit_a_plug_in_is_refused(plug_in, change, message):
    plug_in(EXAMPLE)
    with pytest.raises(UserError, match=message):
        load_config(CONFIG, [change])


class Counting(nnx.Module):
    def __init__(self, planes, width, depth, rngs):
        self.calls = nnx.Variable(jnp.zeros(()))


@pytest.mark.parametrize(
    ("trunk", "message"),
    [
        (lambda planes, width, depth, rngs: nnx.Linear(planes, 3, rngs=rngs), r"should return \[batch"),
        (Counting, "only parameters, batch statistics and random keys, not 'calls'"),
        (lambda planes, width, depth, rngs: abs, "not a Flax NNX module"),
    ],
    ids=["shape", "state", "type"],
)
def test_a_trunk_that_does_not_fit_is_told_why(plug_in, trunk, message):
    plug_in("")
    register_network("odd", trunk)
    network = Network(NetworkConfig(name="odd", width=4), 5, 2)
    with pytest.raises(UserError, match=message):
        network.predict(network.init(0), jnp.zeros((1, 5, 5, 2)))
    with pytest.raises(UserError, match="is a built-in network"):
        register_network("unet", trunk)


def test_planes_and_losses_that_do_not_fit_are_told_why(plug_in):
    plug_in("")
    register_planes("flat", lambda game, state: game.stones(state))
    with pytest.raises(UserError, match=r"should return \[5, 5, planes\], not \(5, 5\)"):
        _ = Game(Rules.tibetan(5), "flat").plane_names
    register_loss("forgetful", lambda prediction, batch: None)
    with pytest.raises(UserError, match="should return a JAX array, not NoneType"):
        signatures.of_run(load_config(TINY, ["learner.losses.forgetful=1"]))
    register_loss("looping", lambda found, _: jax.lax.while_loop(lambda x: x.sum() > 1, lambda x: x / 2, found.value))
    with pytest.raises(UserError, match=r"line \d+: the loss 'looping' failed: ValueError"):
        signatures.of_run(load_config(TINY, ["learner.losses.looping=1"]))
