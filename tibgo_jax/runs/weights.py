"""A model file's weights in a network, once its plug-ins are known to compute what they did."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.plugins import Signatures
from tibgo_jax.game.core import Game
from tibgo_jax.networks import signatures
from tibgo_jax.networks.config import learns_komi
from tibgo_jax.networks.loading import checked_weights, plain_network, transferred_weights, with_komi_plane
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.runs.models import Model

_EXTRA_HEADS = "heads.extra."


def signatures_of(model: Model) -> Signatures:
    """As its plug-ins are now."""
    return signatures.of_network(Game(model.rules, model.network.planes), plain_network(model.network, model.rules))


def playing_weights(network: Network, model: Model) -> Weights:
    _check_code(model)
    return checked_weights(network, model.params, model.batch_stats)


def starting_weights(network: Network, model: Model, seed: int) -> Weights:
    """For a network that may have another board, a greater width, `komi` planes, or other extra heads."""
    _check_code(model)
    headless = dataclasses.replace(network, config=network.config.replace(extra_heads=()))
    params, batch_stats = (
        {name: array for name, array in arrays.items() if not name.startswith(_EXTRA_HEADS)}
        for arrays in (model.params, model.batch_stats)
    )
    weights = transferred_weights(headless, params, batch_stats, model.rules.size, model.network.width)
    weights = with_komi_plane(weights) if learns_komi(model.network, network.config) else weights
    if not network.config.extra_heads:
        return weights
    fresh = network.init(seed)
    return Weights(
        _where_they_fit(fresh.params, model.params) | weights.params,
        _where_they_fit(fresh.batch_stats, model.batch_stats) | weights.batch_stats,
    )


def _where_they_fit(fresh: Mapping[str, Any], trained: Mapping[str, Any]) -> dict[str, Any]:
    return {**fresh, **{name: old for name, old in trained.items() if name in fresh and fresh[name].shape == old.shape}}


def _check_code(model: Model) -> None:
    if model.signatures and (edited := plugins.changed(model.signatures, signatures_of(model))):
        raise UserError(
            f"the {edited[0]} no longer computes what it did when this model was trained: "
            "put its code back, and give the new code another name"
        )
