"""Where a network meets the game: the networks themselves see arrays only."""

from tibgo_jax.game import Game
from tibgo_jax.hardware.config import HardwareConfig
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.network import Network
from tibgo_jax.rules.config import Rules


def network_for(config: NetworkConfig, rules: Rules, hardware: HardwareConfig, platform: str) -> Network:
    """Sized for the board and its planes, in the form that `hardware` chooses on `platform`."""
    planes = len(Game(rules, config.planes).plane_names)
    return Network(config, rules.size, planes, hardware.uses_batch_last(platform), hardware.precision)
