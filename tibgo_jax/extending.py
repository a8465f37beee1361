"""Replacing the parts of a run from outside the package. docs/extending.md has the contracts. No JAX."""

from collections.abc import Callable
from typing import Any

from tibgo_jax.base import plugins
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import LOSSES, OPTIMIZERS
from tibgo_jax.networks.config import PLANE_SETS, ZOO


def register_network(name: str, trunk: Callable[..., Any]) -> None:
    """Makes a Flax NNX module a choice for `network.name`, under any set of heads.

    Args:
        name: a word that no built-in network has.
        trunk: `trunk(planes, width, depth, rngs=rngs)` builds the module, which maps [B, size, size, planes] to
            [B, size, size, width]. It also gets `network.options` as keywords, and `size` if it has that parameter.
    """
    plugin = Plugin("network", name, trunk)
    if not plugin.accepts("planes", "width", "depth", rngs=None):  # its options are checked with a config
        plugin.check_call("planes", "width", "depth", rngs=None)
    plugins.add(plugin, ZOO)


def register_planes(name: str, observe: Callable[..., Any]) -> None:
    """Makes a function a choice for `network.planes`, and for `Game`.

    Args:
        name: a word that no built-in set has.
        observe: `observe(game, state)` gives [size, size, N] for one board, from the mover's side. It is traced.
            `game.rules` has no komi and no starting stones, since one program serves any: ask `game.komi(state)`.
    """
    plugin = Plugin("set of planes", name, observe)
    plugin.check_call("game", "state")
    plugins.add(plugin, PLANE_SETS)


def register_loss(
    name: str,
    loss: Callable[..., Any],
    head: Callable[..., Any] | None = None,
    target: Callable[..., Any] | None = None,
) -> None:
    """Makes a function a choice for `learner.losses`, which gives its weight.

    Args:
        name: a word that no built-in loss has. Its metric is `NAME_loss`.
        loss: `loss(prediction, batch)` gives an array, whose mean is the loss. It is traced.
        head: `head(width, rngs=rngs)` builds a Flax NNX module over the trunk's features, [B, size, size, width].
            Its output, [B, ...], is `prediction.extras[name]`. It also gets `size` if it has that parameter.
        target: `target(game, line)` gives one example's target and weight, from its stored game. It is traced.
            The loss finds the targets in `batch.targets[name]`, and gives a row for each example, which is weighted.
    """
    parts = (None if code is None else Plugin(kind, name, code) for kind, code in (("head", head), ("target", target)))
    plugin = Plugin("loss", name, loss, *parts)
    plugin.check_call("prediction", "batch")
    if plugin.target:
        plugin.target.check_call("game", "line")
    if plugin.head:
        plugin.head.check_call("width", rngs=None, **plugin.head.wanted(size=None))
    plugins.add(plugin, LOSSES)


def register_optimizer(name: str, optimizer: Callable[..., Any]) -> None:
    """Makes any of optax's, or one of your own, a choice for `learner.optimizer`.

    Args:
        name: a word that no built-in optimizer has.
        optimizer: such as `optax.lion`. `optimizer(schedule)` gives a gradient transformation for a dict of the
            parameters by path. It also gets `learner.weight_decay` if it has a parameter of that name.
    """
    plugin = Plugin("optimizer", name, optimizer)
    plugin.check_call("learning_rate", **plugin.wanted(weight_decay=None))
    plugins.add(plugin, OPTIMIZERS)
