"""A network as pure functions of its weights, which is how the rest of the package sees it."""

import dataclasses
import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, struct
from jax import lax

from tibgo_jax.base.plugins import Plugin
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.custom import Custom
from tibgo_jax.networks.heads import Prediction
from tibgo_jax.networks.layers import LAYOUTS, Layers, freeze
from tibgo_jax.networks.resnet import ResNet
from tibgo_jax.networks.unet import UNet

Arrays = dict[str, jax.Array]  # by path, such as "stem.first.kernel"
_NARROW = 3000  # features of one position: up to this many, 64 positions fit a core's cache


class Weights(struct.PyTreeNode):
    """float32, and the same for every layout and precision."""

    params: Arrays
    batch_stats: Arrays


@dataclasses.dataclass(frozen=True)
class Network:
    config: NetworkConfig
    size: int
    planes: int
    kernels: str = "plain"  # or "batch_last" for a CPU, or "fused" for an accelerator
    precision: str = "float32"
    # Users' code is part of what a network is, or code registered anew in a notebook would meet stale caches.
    plugins: tuple[Plugin | None, ...] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "plugins", (self.config.trunk, *self.config.head_plugins))

    def __str__(self) -> str:
        return f"{self.config.name} of width {self.config.width}, {self.parameters:,} parameters"

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.shapes().params.values())

    def init(self, seed: int) -> Weights:
        """LeCun-normal kernels, drawn on the host: JAX would compile a sampler for every shape."""
        generator = np.random.default_rng(seed)

        def draw(key: jax.Array, shape: tuple[int, ...], dtype: jnp.dtype) -> jax.Array:
            return jax.device_put(generator.normal(0, math.prod(shape[:-1]) ** -0.5, shape).astype(dtype))

        return _weights_of(self._build(nnx.Rngs(seed), draw))

    def shapes(self) -> Weights:
        """The weights' shapes and types, without making them."""
        flat = nnx.to_flat_state(_skeleton(self, False)[1])
        params, batch_stats = (
            {path_name(path): slot.get_value() for path, slot in flat if isinstance(slot, kind)}
            for kind in (nnx.Param, nnx.BatchStat)
        )
        return Weights(params, batch_stats)

    def predictor(self, weights: Weights) -> Callable[[jax.Array], Prediction]:
        """The network for play, with the running batch statistics. Make it outside the loop that calls it.

        Args:
            weights: from `init`, a learner or a model file.

        Returns:
            A function of planes [B, size, size, planes], from `Game.observe`. It gives logits [B, P + 1] and
            values [B]; with `pooled` heads also leads [B] and owners [B, P].
        """
        module = self._module(weights, training=False)
        if self.kernels != "plain":
            freeze(module)
        at_once = 64 if self.config.width * self.size**2 <= _NARROW else 32

        def predict(planes: jax.Array) -> Prediction:
            if self.kernels != "batch_last" or len(planes) <= at_once or len(planes) % at_once:
                return module(planes)
            parts = lax.map(lambda part: module(part), planes.reshape(-1, at_once, *planes.shape[1:]))
            return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:]), parts)

        return predict

    def predict(self, weights: Weights, planes: jax.Array) -> Prediction:
        return self.predictor(weights)(planes)

    def predict_training(
        self, weights: Weights, planes: jax.Array, key: jax.Array | None = None
    ) -> tuple[Prediction, Arrays]:
        """With the batch's own statistics, and any dropout by `key`. Also returns the updated running statistics."""
        module = self._module(weights, training=True, key=key)
        return module(planes), _weights_of(module).batch_stats

    def _build(self, rngs: nnx.Rngs, kernel_init: Any, training: bool = False) -> nnx.Module:
        layers = Layers(rngs, kernel_init, LAYOUTS[self.kernels], jnp.dtype(self.precision), training)
        kind = Custom if self.config.trunk else ResNet if "tower" in self.config.parts else UNet
        return kind(layers, self.config, self.size, self.planes)

    def _module(self, weights: Weights, training: bool, key: jax.Array | None = None) -> Any:
        graph, blank = _skeleton(self, training)
        arrays = weights.params | weights.batch_stats

        def value(name: str, slot: nnx.Variable) -> jax.Array:
            like = slot.get_value()
            if isinstance(slot, nnx.RngKey):
                own = jax.random.fold_in(jax.random.key(0) if key is None else key, zlib.crc32(name.encode()) >> 1)
                return jax.random.split(own, like.shape)
            return jnp.zeros(like.shape, like.dtype) if isinstance(slot, nnx.RngCount) else jnp.asarray(arrays[name])

        return nnx.merge(graph, nnx.map_state(lambda path, slot: slot.replace(value(path_name(path), slot)), blank))


@functools.cache
def _skeleton(network: Network, training: bool) -> tuple[nnx.GraphDef, nnx.State]:
    zeros = nnx.initializers.zeros
    return jax.eval_shape(lambda: nnx.split(network._build(nnx.Rngs(0), zeros, training)))


def _weights_of(module: nnx.Module) -> Weights:
    params, batch_stats = (
        {path_name(path): variable[...] for path, variable in nnx.to_flat_state(nnx.state(module, kind))}
        for kind in (nnx.Param, nnx.BatchStat)
    )
    return Weights(params, batch_stats)


def path_name(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))
