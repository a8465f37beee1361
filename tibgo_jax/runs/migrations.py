"""Checkpoints of earlier formats. Version 1 holds each of a learner's weights by its name, where 2 has them packed."""

from typing import Any

import jax

from tibgo_jax.networks.packing import Packed


def blank_of_version(version: int, blank: Any) -> Any:
    """The shape, type and sharding of each array that such a checkpoint holds of a state like `blank`."""

    def by_name(node: Any) -> Any:
        if not _is_packed(node):
            return node
        sharding = node.batch_stats.sharding
        shapes = jax.eval_shape(Packed.unpack, node)
        return jax.tree.map(lambda like: jax.ShapeDtypeStruct(like.shape, like.dtype, sharding=sharding), shapes)

    return jax.tree.map(by_name, blank, is_leaf=_is_packed) if version == 1 else blank


def upgraded(version: int, stored: Any, blank: Any) -> Any:
    """A state like `blank`, from one like `blank_of_version`."""

    def packed(like: Any, node: Any) -> Any:
        if not _is_packed(like):
            return node
        return jax.device_put(like.packing.pack(jax.device_get(node)), like.batch_stats.sharding)

    return jax.tree.map(packed, blank, stored, is_leaf=_is_packed) if version == 1 else stored


def _is_packed(node: Any) -> bool:
    return isinstance(node, Packed)
