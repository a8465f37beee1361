"""Where a network meets the game and a file's weights. The layers see arrays only."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware.accelerators import fastest_precision
from tibgo_jax.base.hardware.config import HardwareConfig
from tibgo_jax.game import knowledge
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.networks.widening import widened

_PAPER_VALUE = "heads.value.kernel"
_PLANE_READERS = {"stem.kernel", "stem.first.kernel", "stem.shortcut.kernel"}


def network_for(config: NetworkConfig, rules: Rules, hardware: HardwareConfig, platform: str) -> Network:
    """Sized for the board and its planes, in the form that `hardware` chooses on `platform`."""
    plain = plain_network(config, rules)
    return dataclasses.replace(plain, kernels=hardware.kernels_on(platform), precision=hardware.precision)


def fastest_network(config: NetworkConfig, rules: Rules) -> Network:
    """In the form and the precision that the shipped configs train it in here. Players use it too."""
    device = jax.local_devices()[0]
    hardware = HardwareConfig.parse({"precision": fastest_precision(device)})
    return network_for(config, rules, hardware, device.platform)


def plain_network(config: NetworkConfig, rules: Rules) -> Network:
    """In Flax's own layers and float32, on any hardware."""
    return Network(config, rules.size, len(Game(rules, config.planes).plane_names))


def checked_weights(network: Network, params: Mapping[str, Any], batch_stats: Mapping[str, Any]) -> Weights:
    shapes = network.shapes()
    check_arrays(shapes.params, params)
    check_arrays(shapes.batch_stats, batch_stats)
    return Weights(dict(params), dict(batch_stats))


def check_arrays(wanted: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    if odd := wanted.keys() ^ given.keys():
        raise UserError(f"the weights do not fit the network: only one of them has '{min(odd)}'")
    for name, slot in wanted.items():
        if (given[name].shape, given[name].dtype) != (slot.shape, slot.dtype):
            raise UserError(
                f"the weights do not fit the network: '{name}' is {given[name].dtype}{list(given[name].shape)}, "
                f"not {slot.dtype}{list(slot.shape)}"
            )
        if not np.isfinite(given[name]).all():
            raise UserError(f"the weights '{name}' are not finite")


def with_komi_plane(weights: Weights) -> Weights:
    """For `komi` planes, from `knowledge` ones. Until it learns the komi, it plays as the colours did on average."""
    params = {name: np.array(array) for name, array in weights.params.items()}
    for name in params.keys() & _PLANE_READERS:
        params[name][:, :, knowledge.PLANE_NAMES.index("board")] += params[name][:, :, knowledge.KOMI_PLANE] / 2
        params[name][:, :, knowledge.KOMI_PLANE] = 0
    return weights.replace(params=params)


def transferred_weights(
    network: Network,
    params: Mapping[str, Any],
    batch_stats: Mapping[str, Any],
    trained_size: int,
    trained_width: int | None = None,
) -> Weights:
    """Weights from any board size, and from a smaller width.

    Only the `paper` value head depends on the size, and its board is stretched.
    """
    on_their_board = dataclasses.replace(network, size=trained_size)
    width = trained_width or network.config.width
    trained = dataclasses.replace(on_their_board, config=network.config.replace(width=width))
    weights = checked_weights(trained, params, batch_stats)
    if width != network.config.width:
        weights = widened(weights, width, on_their_board)
    if network.config.heads != "paper" or trained_size == network.size:
        return checked_weights(network, weights.params, weights.batch_stats)  # a user's may depend on the size
    board = weights.params[_PAPER_VALUE].reshape(trained_size, trained_size, -1)
    stretched = jax.image.resize(board, (network.size, network.size, board.shape[-1]), "linear")
    kernel = stretched.reshape(-1, 1) * (trained_size / network.size) ** 2  # it sums over the points
    return weights.replace(params=weights.params | {_PAPER_VALUE: kernel})
