"""What a network learns from, whatever the method."""

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.game import symmetries


class Batch(struct.PyTreeNode):
    """Targets are from the mover's side."""

    planes: jax.Array  # bool[N, size, size, planes]
    legal: jax.Array  # bool[N, P + 1]
    policy: jax.Array  # float32[N, P + 1]
    value: jax.Array  # float32[N]: +1 won, -1 lost, 0 drawn; or mixed with the searches' values
    score: jax.Array  # float32[N]
    ownership: jax.Array  # float32[N, P]: +1 the mover's, -1 the opponent's
    is_counted: jax.Array | None = None  # bool[N]: whether `score` and `ownership` are known; None if always


def augmented(example: Batch, symmetry: jax.Array) -> Batch:
    """One example, without the batch axis, under one of the board's symmetries."""
    size = len(example.planes)

    def of_points(values: jax.Array) -> jax.Array:
        """The pass, if there is one, stays last."""
        return jnp.append(symmetries.turned(values[: size**2].reshape(size, size), symmetry), values[size**2 :])

    return example.replace(
        planes=symmetries.turned(example.planes, symmetry),
        legal=of_points(example.legal),
        policy=of_points(example.policy),
        ownership=of_points(example.ownership),
    )
