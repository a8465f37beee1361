"""Sizes that cannot fit, told from a config alone, before anything compiles. No JAX."""

from tibgo_jax.config import USUAL_SIZES, Config
from tibgo_jax.errors import UserError
from tibgo_jax.hardware import host
from tibgo_jax.networks.config import ZOO

_LARGEST_HOST = 4e12  # bytes on all the accelerators of one machine
_MAPS, _MAPS_WITH_CAPSULES = 4, 16  # of features that the gradient needs for each level, at the very least


def check_early(config: Config, processes: int = 1, *, has_network: bool = True) -> None:
    """Against all that a machine of this kind might have."""
    if host.may_have_accelerator():
        check_sizes(config, processes * _LARGEST_HOST, has_network=has_network)
    elif memory := host.memory():
        check_sizes(config.filled(), processes * memory, has_network=has_network)


def check_sizes(config: Config, memory: float, *, has_network: bool = True) -> None:
    """Refuses only what surely needs more than `memory` bytes, over all devices. The compiler judges the rest."""
    least = config.filled(USUAL_SIZES | {"hardware.precision": "bfloat16"})
    network, points = least.network, least.rules.points
    features = 0
    if has_network and network.name in ZOO:
        features = (_MAPS_WITH_CAPSULES if "capsules" in network.parts else _MAPS) * (network.depth + 1) * network.width
    number = 4 if least.hardware.precision == "float32" else 2
    needs = {
        "replay.moves_per_board or selfplay.boards": least.selfplay.boards * least.replay.moves_per_board * 9 * points,
        "learner.batch_size": least.learner.batch_size * points * (number * features + 32),
    }
    for keys, needed in needs.items():
        if needed > memory:
            raise UserError(
                f"this run needs over {needed / 1e9:,.1f} GB, and has {memory / 1e9:,.1f} GB at most: lower {keys}"
            )
