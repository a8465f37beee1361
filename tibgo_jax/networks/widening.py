"""Growing a trained network wider without changing what it computes, after Net2Net (Chen et al. 2016).

Channel i of the wide network copies channel i × old // new. That keeps neighbours together, so it also holds for
features that are halved, joined end to end or flattened.
"""

import jax
import numpy as np

from tibgo_jax.networks.network import Network, Weights

_INPUTS, _OUTPUTS = -2, -1  # a kernel's axes
_LAST_CAPSULES = "capsules.layers.1."
_CAPSULE_READERS = {  # and the axis whose first half they are
    "decoder.0.first.primary.conv.kernel": _INPUTS,
    "decoder.0.gate.mix.conv.kernel": _INPUTS,
    "decoder.0.shortcut.layers.0.conv.kernel": _OUTPUTS,  # depthwise
}


def widened(weights: Weights, old_width: int, network: Network) -> Weights:
    """Exact, but for capsules at a width that is no multiple of the old one: their channels are copied unevenly."""
    generator = np.random.default_rng(0)
    shapes = network.shapes()

    def grow(name: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        for axis in range(-len(shape), 0):
            sources = np.arange(shape[axis]) * array.shape[axis] // shape[axis]
            array = array.take(sources, axis)
            if axis == _INPUTS and name.endswith(".kernel"):
                array = array * _shares(generator, sources, array.shape)
        return array

    params, batch_stats = (
        {name: grow(name, np.asarray(arrays[name]), slot.shape) for name, slot in slots.items()}
        for arrays, slots in ((weights.params, shapes.params), (weights.batch_stats, shapes.batch_stats))
    )
    if "capsules" in network.config.parts:
        _keep_capsule_norms(params, network.config.width / old_width)
    return Weights(*jax.device_put((params, batch_stats)))


def _shares(generator: np.random.Generator, sources: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How the copies of an input divide its weight. Equal shares would get equal gradients, and never part."""
    draws = 1 - generator.random(shape, np.float32)
    is_same_source = (sources[:, None] == sources).astype(np.float32)
    return draws / (is_same_source @ draws)


def _keep_capsule_norms(params: dict[str, np.ndarray], growth: float) -> None:
    """A longer capsule would be squashed more. So its votes shrink, and the layers that read it make up for that."""
    for name, array in params.items():
        if name.startswith(_LAST_CAPSULES):
            array /= growth
        elif axis := _CAPSULE_READERS.get(name):
            np.split(array, 2, axis)[0][...] *= growth
