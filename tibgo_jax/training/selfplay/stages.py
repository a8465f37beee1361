"""A run's early stages. A young network gains more from many games than from deep searches. No JAX."""

from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import Config

_FIRST_SIMULATIONS = 4  # at least
_LEAST_EXAMPLES = 32  # on a device


def stages(config: Config, devices: int) -> list[Config]:
    """The settings of each stage, ending with the config's own. Each has twice the simulations of the one before.

    The batch doubles with them, so a position that took more search is learned from more often.
    """
    found = [config]
    while config.selfplay.doubling_iterations and found[0].search.simulations >= 2 * _FIRST_SIMULATIONS:
        later = found[0]
        simulations = later.search.simulations // 2
        half = later.learner.batch_size // devices // 2
        sizes = {
            "search.simulations": simulations,
            "search.candidates": later.search.candidates and min(later.search.candidates, max(4, simulations // 2)),
            "learner.batch_size": devices * half if half >= _LEAST_EXAMPLES else later.learner.batch_size,
        }
        found.insert(0, later.with_values(sizes))
    return found


def stage_at(config: Config, count: int, iteration: int) -> int:
    """Which of `count` stages follows so many iterations."""
    assert config.selfplay.doubling_iterations != AUTO
    return min(iteration // (config.selfplay.doubling_iterations or 1), count - 1)
