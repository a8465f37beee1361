"""Checking that weights from a file fit the network that is to use them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tibgo_jax.errors import UserError
from tibgo_jax.networks.network import Network, Weights


def checked_weights(network: Network, params: Mapping[str, Any], batch_stats: Mapping[str, Any]) -> Weights:
    shapes = network.shapes()
    for wanted, given in ((shapes.params, params), (shapes.batch_stats, batch_stats)):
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
    return Weights(dict(params), dict(batch_stats))
