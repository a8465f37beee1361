"""A user's trunk under our heads."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from tibgo_jax.base.errors import UserError
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.heads import Prediction, make_heads
from tibgo_jax.networks.layers import Layers


class Custom(nnx.Module):
    def __init__(
        self, trunk: Callable[..., Any], layers: Layers, config: NetworkConfig, size: int, planes: int
    ) -> None:
        self.trunk = trunk(planes, config.width, config.depth, rngs=layers.rngs)
        if not isinstance(self.trunk, nnx.Module):
            raise UserError(f"the network '{config.name}' is not a Flax NNX module")
        if others := nnx.to_flat_state(nnx.state(self.trunk, nnx.Not(nnx.Any(nnx.Param, nnx.BatchStat)))):
            where = ".".join(map(str, others[0][0]))
            raise UserError(f"the network '{config.name}' may hold only parameters and batch statistics, not '{where}'")
        self.trunk.set_attributes(
            nnx.BatchNorm, use_running_average=not layers.training, axis_name=layers.mesh_axis, raise_if_not_found=False
        )
        self.heads = make_heads(layers, config, size)
        self.layout = layers.layout
        self.dtype = layers.dtype
        self.name = config.name
        self.width = config.width

    def __call__(self, planes: jax.Array) -> Prediction:
        features = self.trunk(planes.astype(self.dtype))
        wanted = (*planes.shape[:-1], self.width)
        if (shape := getattr(features, "shape", None)) != wanted:
            raise UserError(
                f"the network '{self.name}' should return [batch, size, size, width], {wanted}, not {shape}"
            )
        return self.heads(self.layout.arrange(features))
