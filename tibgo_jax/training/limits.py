"""Sizes that cannot fit, told from a config alone, before anything compiles. No JAX."""

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware import host
from tibgo_jax.config import Config, FitConfig, ReinforceConfig, RunConfig
from tibgo_jax.networks.config import ZOO

_LARGEST_HOST = 4e12  # bytes on all the accelerators of one machine
_MAPS, _MAPS_WITH_CAPSULES = 4, 16  # of features that the gradient needs for each level, at the very least


def check_early(config: RunConfig, processes: int = 1) -> None:
    """Against all that a machine of this kind might have."""
    if host.may_have_accelerator():
        check_sizes(config, processes * _LARGEST_HOST)
    elif memory := host.memory():
        check_sizes(config.filled(), processes * memory)


def check_sizes(config: RunConfig, memory: float) -> None:
    """Refuses only what surely needs more than `memory` bytes, over all devices. The compiler judges the rest."""
    least = config.filled({"hardware.precision": "bfloat16"}).filled()
    points = least.rules.points
    needs = {}
    if isinstance(least, Config):
        positions = least.selfplay.boards * least.replay.moves_per_board
        needs["replay.moves_per_board or selfplay.boards"] = positions * 9 * points
    elif isinstance(least, ReinforceConfig):
        needs["selfplay.boards"] = least.selfplay.boards * least.rules.max_moves * 3 * points
    features = 0
    if isinstance(least, FitConfig) and (network := least.network).name in ZOO:
        features = (_MAPS_WITH_CAPSULES if "capsules" in network.parts else _MAPS) * (network.depth + 1) * network.width
    number = 4 if least.hardware.precision == "float32" else 2
    needs["learner.batch_size"] = least.learner.batch_size * points * (number * features + 32)
    for keys, needed in needs.items():
        if needed > memory:
            raise UserError(
                f"this run needs over {needed / 1e9:,.1f} GB, and has {memory / 1e9:,.1f} GB at most: lower {keys}"
            )
