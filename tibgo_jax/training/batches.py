"""What a network learns from, whatever the method."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax.typing import ArrayLike

from tibgo_jax.base.plugins import Plugin
from tibgo_jax.game.core import Game
from tibgo_jax.networks.heads import TRACES, Auxiliary
from tibgo_jax.training.lines import Line

_SOFT_TEMPERATURE = 4


class Batch(struct.PyTreeNode):
    """Targets are from the mover's side."""

    planes: jax.Array  # bool[N, size, size, planes]
    legal: jax.Array  # bool[N, P + 1]
    policy: jax.Array  # float32[N, P + 1]
    value: jax.Array  # float32[N]: +1 won, -1 lost, 0 drawn; or mixed with the searches' values
    score: jax.Array  # float32[N]
    ownership: jax.Array  # float32[N, P]: +1 the mover's, -1 the opponent's
    is_counted: jax.Array | None = None  # bool[N]: whether `score` and `ownership` are known; None if always
    auxiliary: Auxiliary | None = None  # [N]: the reply is all 0 where it is not known
    targets: dict[str, Any] = struct.field(default_factory=dict)  # [N, ...]: by the loss that brings each
    weights: dict[str, jax.Array] = struct.field(default_factory=dict)  # float32[N]: of those losses


def example(game: Game, line: Line, value_lambda: ArrayLike, targets: tuple[Plugin, ...] = ()) -> Batch:
    """The planes and targets of a line's first position, without the batch axis. `targets` are users' own."""
    now = line.move()
    legal = game.legal(now.state)
    own = {plugin.name: users_target(plugin, game, line) for plugin in targets}
    return Batch(
        planes=game.observe(now.state),
        legal=legal,
        policy=now.policy,
        value=line.value(value_lambda),
        score=line.score,
        ownership=line.ownership,
        is_counted=line.is_true(),
        auxiliary=Auxiliary(
            reply=line.move(1).policy * line.is_true(1),
            soft=_softened(now.policy, legal),
            values=jax.vmap(line.value)(jnp.array(TRACES)),
        ),
        targets={name: target for name, (target, _) in own.items()},
        weights={name: weight for name, (_, weight) in own.items()},
    )


def users_target(plugin: Plugin, game: Game, line: Line) -> tuple[Any, jax.Array]:
    found = plugin(game, line)
    if not isinstance(found, tuple) or len(found) != 2:
        raise plugin.fault(f"should return a target and its weight, not {type(found).__name__}")
    with plugin.blamed():
        target, weight = jax.tree.map(jnp.asarray, found[0]), jnp.asarray(found[1], jnp.float32)
    if weight.shape:
        raise plugin.fault(f"should give one number as the weight, not {list(weight.shape)}")
    return target, weight


def _softened(policy: jax.Array, legal: jax.Array) -> jax.Array:
    """A stored policy has lost its smallest entries, which the floor stands for."""
    return jax.nn.softmax(jnp.log(policy + 1e-7) / _SOFT_TEMPERATURE, where=legal) * policy.sum()
