"""Weights as a few large arrays. One by one, their tiny kernels would be slow to compile and to run."""

import collections
import dataclasses
import functools
import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax

from tibgo_jax.base.hardware import platforms
from tibgo_jax.networks.network import Arrays, Weights

_NARROWEST_MATRIX = 8  # depthwise kernels, and those that write a prediction, stay with AdamW
_Shapes = tuple[tuple[str, tuple[int, ...]], ...]  # by name
# Of the parameters: one vector; a vector, then for each shape of matrix a stack [count, inputs, outputs]; or a dict.
Form = Literal["vector", "stacks", "names"]


@dataclasses.dataclass(frozen=True)
class Packing:
    """Where each array lies. It packs NumPy's arrays on the host, and JAX's on the device."""

    form: Form
    vector: _Shapes
    stacks: tuple[_Shapes, ...]
    batch_stats: _Shapes

    @classmethod
    def of(cls, weights: Weights, form: Form) -> "Packing":
        vector: list[Any] = []
        stacks = collections.defaultdict[tuple[int, int], list[Any]](list)
        for name, shape in _shapes(weights.params):
            is_matrix = len(shape) > 1 and min(shape[-2:]) >= _NARROWEST_MATRIX and name.endswith(".kernel")
            group = stacks[math.prod(shape[:-1]), shape[-1]] if is_matrix and form == "stacks" else vector
            group.append((name, shape))
        return cls(form, tuple(vector), tuple(map(tuple, stacks.values())), _shapes(weights.batch_stats))

    def pack(self, weights: Weights) -> "Packed":
        return Packed(self._pack_params(weights.params), _join(weights.batch_stats, self.batch_stats), self)

    def _pack_params(self, params: Arrays) -> Any:
        if self.form == "names":
            return params
        stacks = [_join(params, each).reshape(len(each), -1, each[0][1][-1]) for each in self.stacks]
        vector = _join(params, self.vector)
        return [vector, *stacks] if self.form == "stacks" else vector


class Packed(struct.PyTreeNode):
    params: Any  # as the optimizer sees them
    batch_stats: jax.Array  # float32[N]
    packing: Packing = struct.field(pytree_node=False)

    def unpack(self) -> Weights:
        packing = self.packing
        params = self.params
        if packing.form != "names":
            parts = zip(jax.tree.leaves(params), (packing.vector, *packing.stacks), strict=True)
            params = {name: array for part, shapes in parts for name, array in _split(part.ravel(), shapes).items()}
        return Weights(params, _split(self.batch_stats, packing.batch_stats))


def _shapes(arrays: Arrays) -> _Shapes:
    return tuple((name, array.shape) for name, array in sorted(arrays.items()))


def _join(arrays: Arrays, shapes: _Shapes) -> Any:
    if not (parts := [arrays[name].ravel() for name, _ in shapes]):
        return np.zeros(1, np.float32)  # Orbax saves no empty array
    return (np if isinstance(parts[0], np.ndarray) else jnp).concatenate(parts)


def _split(vector: Any, shapes: _Shapes) -> Arrays:
    sizes = [math.prod(shape) for _, shape in shapes]
    starts = np.cumsum([0, *sizes], dtype=np.int32)[:-1]

    def sliced(vector: Any) -> Arrays:
        return {name: vector[at : at + size].reshape(shape) for (name, shape), at, size in places(starts)}

    def sliced_alike(vector: jax.Array) -> Arrays:
        """A CPU compiles like kernels once. They are alike if their offsets are hidden from it."""
        hidden = places(lax.optimization_barrier(list(starts)))
        cut = functools.partial(lax.dynamic_slice, vector, allow_negative_indices=False)
        return lax.optimization_barrier({name: cut([at], [size]).reshape(shape) for (name, shape), at, size in hidden})

    def places(starts: Any) -> Any:
        return zip(shapes, starts, sizes, strict=True)

    return sliced(vector) if isinstance(vector, np.ndarray) or platforms.target() != "cpu" else sliced_alike(vector)
