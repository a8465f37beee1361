"""Checkpoints of earlier formats.

Version 1 holds each of a learner's weights by its name, where 2 has them packed. Version 3 adds to the replay buffer.
"""

from collections.abc import Container
from typing import Any

import jax
import jax.numpy as jnp

from tibgo_jax.networks.packing import Packed

_Arrays = dict[str, Any]  # by their names in a checkpoint
_ADDED_IN_3 = tuple(f"replay.{name}" for name in ("action", "searched.", "value", "regret", "weight", "komi_votes"))


def blank_of_version(version: int, blank: Any) -> Any:
    """The shape, type and sharding of each array of a state like `blank`, with its weights as that version has them."""

    def by_name(node: Any) -> Any:
        if not _is_packed(node):
            return node
        sharding = node.batch_stats.sharding
        shapes = jax.eval_shape(Packed.unpack, node)
        return jax.tree.map(lambda like: jax.ShapeDtypeStruct(like.shape, like.dtype, sharding=sharding), shapes)

    return jax.tree.map(by_name, blank, is_leaf=_is_packed) if version == 1 else blank


def lacking(version: int, wanted: _Arrays, stored: Container[str]) -> _Arrays:
    """Those of `wanted` that such a checkpoint may be without, and is."""
    added = _ADDED_IN_3 if version < 3 else ()
    return {name: like for name, like in wanted.items() if name.startswith(added) and name not in stored}


def made_up(lacked: _Arrays, arrays: _Arrays) -> _Arrays:
    """The arrays that a checkpoint lacks, from those that it has. No search is on record, and no move as exploring."""

    def make(arrays: _Arrays) -> _Arrays:
        game, moves = arrays["replay.game"], arrays["replay.moves"][:, None]
        slots = game.shape[1]
        # The next position shows the move. A game's last is not on record, and is taken for a pass.
        is_newest = jnp.arange(slots) == (moves - 1) % slots
        following = jnp.roll(arrays["replay.states.recent_moves"][..., 0], -1, 1)
        following = jnp.where(is_newest, arrays["states.recent_moves"][:, :1], following)
        goes_on = jnp.where(is_newest, arrays["replay.games"][:, None], jnp.roll(game, -1, 1)) == game
        result = jnp.sign(jnp.take_along_axis(arrays["replay.score"], game % slots, 1))
        known: _Arrays = {
            "replay.action": jnp.where(goes_on, following, arrays["replay.policy"].shape[-1] - 1),
            "replay.value": result * (game < arrays["replay.games"][:, None]),  # so that every λ gives the result
            "replay.weight": 32,
            "replay.komi_votes": arrays.get("states.extra_komi"),
        }
        return {name: jnp.full(like.shape, known.get(name, 0), like.dtype) for name, like in lacked.items()}

    return lacked and jax.jit(make, out_shardings={name: like.sharding for name, like in lacked.items()})(arrays)


def upgraded(version: int, stored: Any, blank: Any) -> Any:
    """A state like `blank`, from one like `blank_of_version`."""

    def packed(like: Any, node: Any) -> Any:
        if not _is_packed(like):
            return node
        return jax.device_put(like.packing.pack(jax.device_get(node)), like.batch_stats.sharding)

    return jax.tree.map(packed, blank, stored, is_leaf=_is_packed) if version == 1 else stored


def _is_packed(node: Any) -> bool:
    return isinstance(node, Packed)
