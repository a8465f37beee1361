import dataclasses
import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import run_as_shipped
from flax import nnx

from tibgo_jax import UserError
from tibgo_jax.networks import batch_last, blocks, fused
from tibgo_jax.networks.capsules import CapsuleLayer
from tibgo_jax.networks.config import ZOO, NetworkConfig
from tibgo_jax.networks.layers import BATCH_LAST, FUSED, LAYOUTS, PLAIN, Layers
from tibgo_jax.networks.network import Network

SMALL = NetworkConfig(width=8, depth=1, capsules={"inputs": 2, "hidden": 3, "hidden_length": 4, "outputs": 2})
RESNET = NetworkConfig(name="resnet", width=8, depth=2)
GATED = SMALL.replace(name="res_unet_attention")
each_network = pytest.mark.parametrize("config", [SMALL, RESNET, GATED], ids=lambda config: config.name)


def planes(size, batch=4):
    return np.random.default_rng(size).random((batch, size, size, 36)) < 0.3


def unsettled(network):
    """Weights with no zero or one among them, so that a skipped bias or statistic shows."""
    rng = np.random.default_rng(1)
    return jax.tree.map(lambda a: np.asarray(a) + rng.normal(0, 0.02, a.shape).astype("f"), network.init(0))


def layers(layout):
    return Layers(nnx.Rngs(0), nnx.initializers.normal(0.3), layout, jnp.float32)


@pytest.mark.slow
def test_the_zoo_has_the_papers_parameter_counts(tibgo):
    listed = json.loads(tibgo("networks", "--json").out)
    counts = {
        "tinynet": 699_967,
        "ghost_capsule_unet": 692_383,
        "ghost_unet": 671_247,
        "res_unet": 1_224_867,
        "res_unet_attention": 1_241_184,
    }
    assert {name: listed[name]["parameters"] for name in counts} == counts and list(listed) == list(ZOO)
    # The stem, three blocks, three on doubled inputs and the policy head are 3×3 convolutions; the value is linear.
    inputs = 2 * 36 + 72 + 3 * 2 * 72 + 3 * 3 * 72
    assert listed["unet"]["flops"] == 2 * 81 * (9 * 72 * (inputs + 2) + 72)


@pytest.mark.parametrize(
    ("part", "word"),
    [
        ("coordinate_attention", "attention"),
        ("squeeze_excitation", "skips"),
        ("gate", "gate"),
        ("capsules", "capsules"),
    ],
)
def test_a_part_that_is_switched_off_takes_only_its_own_weights(part, word):
    whole, without = (Network(SMALL.replace(without=parts), 5, 36) for parts in ([], part))
    kept = {name for name in whole.shapes().params if word not in name.split(".")}
    assert set(without.shapes().params) == kept < set(whole.shapes().params)
    assert jax.eval_shape(without.predict, without.shapes(), planes(5)).logits.shape == (4, 26)
    with pytest.raises(UserError, match=f"res_unet has no {part}"):
        SMALL.replace(name="res_unet", without=[part])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "heads", "size"),
    [("unet", "paper", 6), ("res_unet", "pooled", 19), ("res_unet_attention", "paper", 6), ("ghost_unet", "pooled", 6)],
)
def test_each_networks_gradient_reaches_every_kernel_and_predicts_the_change(name, heads, size):
    network = Network(SMALL.replace(name=name, heads=heads), size, 36)
    weights = unsettled(network)

    @jax.jit
    @jax.value_and_grad
    def loss(params):
        prediction, _ = network.predict_training(weights.replace(params=params), planes(size))
        return sum((part**2).mean() for part in (prediction.logits, prediction.value))

    _, gradient = loss(weights.params)
    assert [key for key in gradient if key.endswith("kernel") and not gradient[key].any()] == []
    squared = sum(float((part**2).sum()) for part in gradient.values())
    step = 1e-3 / squared**0.5
    up, down = (loss({key: weights.params[key] + by * gradient[key] for key in gradient})[0] for by in (step, -step))
    assert (up - down) / (2 * step) == pytest.approx(squared, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [SMALL.replace(heads="paper"), SMALL, RESNET, GATED, SMALL.replace(name="unet")],
    ids=["paper", "pooled", "resnet", "gated", "unet"],
)
def test_every_layer_affects_the_output(config):
    network = Network(config.replace(depth=2), 5, 36)
    weights, predict = unsettled(network), jax.jit(network.predict)
    before = predict(weights, planes(5))
    idle = []
    for group in ("params", "batch_stats"):
        arrays = getattr(weights, group)
        for name in arrays:
            noise = np.random.default_rng(0).uniform(0.5, 2, arrays[name].shape).astype("f")
            after = predict(weights.replace(**{group: arrays | {name: arrays[name] + noise}}), planes(5))
            if all(jax.tree.leaves(jax.tree.map(np.array_equal, before, after))):
                idle.append(name)
    assert idle == []


@pytest.mark.slow
@each_network
def test_pooled_weights_fit_any_board(config):
    weights = Network(config, 9, 36).shapes()
    for size in (5, 6, 19):
        prediction = jax.eval_shape(Network(config, size, 36).predict, weights, planes(size))
        assert prediction.logits.shape == (4, size**2 + 1)
        assert prediction.ownership.shape == (4, size**2)
        assert prediction.value.shape == prediction.score.shape == (4,)


@pytest.mark.slow
@each_network
def test_the_cpu_kernels_give_plain_flaxs_outputs_statistics_and_gradients(config):
    plain = Network(config, 7, 36)
    weights = unsettled(plain)

    def everything(network):
        def loss(params):
            prediction, stats = network.predict_training(weights.replace(params=params), planes(7))
            return sum(jnp.sin(part / part.size).sum() for part in jax.tree.leaves(prediction)), (
                prediction,
                stats,
            )

        return run_as_shipped(jax.grad(loss, has_aux=True), weights.params)

    expected = everything(plain)
    for kernels in ("batch_last", "fused"):
        found = everything(dataclasses.replace(plain, kernels=kernels))
        chex.assert_trees_all_close(found, expected, rtol=2e-3, atol=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("heads", "size", "batch"), [("paper", 5, 1), ("dense", 6, 192)])
def test_the_kernels_give_plain_flaxs_predictions(heads, size, batch):
    plain = Network(SMALL.replace(heads=heads), size, 36)
    weights = unsettled(plain)
    expected, *found = (
        run_as_shipped(dataclasses.replace(plain, kernels=kernels).predict, weights, planes(size, batch))
        for kernels in LAYOUTS
    )
    chex.assert_trees_all_close(expected, *found, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(3, 3, 2, 8), (3, 3, 6, 2), (1, 1, 3, 4), (3, 3, 1, 3), (1, 5, 1, 3), (5, 1, 1, 3)])
@pytest.mark.parametrize(("kernels", "layout"), [(batch_last, BATCH_LAST), (fused, FUSED)], ids=["batch_last", "fused"])
def test_each_convolution_and_its_gradient_equal_xlas(shape, kernels, layout):
    groups = shape[3] if shape[2] == 1 else 1
    rng = np.random.default_rng(0)
    x, kernel = rng.normal(size=(2, 4, 4, shape[2] * groups)).astype("f"), rng.normal(size=shape).astype("f")

    def xla(x, kernel):
        return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups)

    def ours(x, kernel):
        return (kernels.depthwise if groups > 1 else kernels.conv)(layout.arrange(x), kernel)

    def with_gradient(convolve):
        return jax.jit(jax.value_and_grad(lambda *args: jnp.sin(convolve(*args)).sum(), (0, 1)))(x, kernel)

    chex.assert_trees_all_close(with_gradient(ours), with_gradient(xla), rtol=1e-3, atol=1e-4)


@pytest.mark.slow
def test_bfloat16_computes_in_low_precision_and_answers_in_float32():
    network = Network(SMALL, 5, 36)
    weights = network.init(0)
    exact = jax.jit(network.predict)(weights, planes(5))
    rough = jax.jit(dataclasses.replace(network, precision="bfloat16").predict)(weights, planes(5))
    assert {part.dtype for part in jax.tree.leaves(rough)} == {np.dtype("float32")}
    assert 0 < np.abs(rough.logits - exact.logits).max() < 0.2


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("inputs", [3, 4])
def test_capsule_routing_follows_its_definition(layout, inputs):
    layer = CapsuleLayer(layers(layout), width=2 * inputs, inputs=inputs, types=2, length=4, rounds=3)
    x = np.random.default_rng(0).normal(size=(1, 1, 1, 2 * inputs)).astype("f")  # on one point, a conv3 is its centre
    votes = (x.reshape(inputs, 2) @ np.asarray(layer.vote.kernel[1, 1])).reshape(inputs, 2, 4)
    logits = np.zeros((inputs, 2))
    for _ in range(3):
        shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        total = (shares[..., None] * votes).sum(0) + 0.1
        logits += (votes * total).sum(-1) / np.linalg.norm(votes, axis=-1) / np.linalg.norm(total, axis=-1)
    norm = np.abs(total).sum(-1, keepdims=True)
    np.testing.assert_allclose(layer(layout.arrange(x)).ravel(), (total * norm / (1 + norm**2)).ravel(), rtol=1e-4)


@pytest.mark.parametrize("size", [6, 9])
def test_the_gate_pools_and_resizes_to_the_nearest_neighbour(size):
    gate = blocks.Gate(layers(PLAIN), 2, 2)
    x = np.random.default_rng(0).normal(size=(1, size, size, 2)).astype("f")
    small = nnx.sigmoid(gate.down(gate.across(gate.mix(nnx.avg_pool(x, (2, 2), (2, 2))))))
    nearest = np.arange(size) * (size // 2) // size
    np.testing.assert_allclose(gate(x), small[:, nearest][:, :, nearest], rtol=1e-5)
