"""A user's trunk under our heads."""

import jax
from flax import nnx

from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.heads import Prediction, make_heads
from tibgo_jax.networks.layers import Layers


class Custom(nnx.Module):
    def __init__(self, layers: Layers, config: NetworkConfig, size: int, planes: int) -> None:
        assert config.trunk
        self.trunk = users_trunk(layers, config, size, planes)
        self.heads = make_heads(layers, config, size)
        self.layout = layers.layout
        self.dtype = layers.dtype
        self.plugin = config.trunk
        self.width = config.width

    def __call__(self, planes: jax.Array) -> Prediction:
        with self.plugin.blamed():
            features = self.trunk(planes.astype(self.dtype))
        wanted = (*planes.shape[:-1], self.width)
        if (shape := getattr(features, "shape", None)) != wanted:
            raise self.plugin.fault(f"should return [batch, size, size, width], {wanted}, not {shape}")
        return self.heads(self.layout.arrange(features), planes)


def users_trunk(layers: Layers, config: NetworkConfig, size: int, planes: int) -> nnx.Module:
    assert config.trunk
    return layers.users(config.trunk, size, planes, config.width, config.depth, **config.options.as_dict())
