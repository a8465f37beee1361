"""Doing costly work for the few boards of a batch that need it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.base.hardware import platforms

_GROUP = 8  # boards worked on at once


def only_if(wanted: jax.Array, function: Callable[[jax.Array], Any], board: jax.Array) -> Any:
    """`function(board)` if `wanted`, and something meaningless if not.

    Under `vmap` a `lax.cond` would run for every board. This gathers the wanted ones on a CPU. An
    accelerator does them all, which costs it no more, and can share that work with whatever else reads them.
    """

    def masked(wanted: jax.Array, board: jax.Array) -> Any:
        """A blank board's floods end at once."""
        return function(jnp.where(wanted, board, 0))

    def gathered(wanted: jax.Array, boards: jax.Array) -> Any:
        def do_group(carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
            left, results = carry
            rows = lax.top_k(left.astype(jnp.float32), _GROUP)[1]
            found = jax.vmap(masked)(wanted[rows], boards[rows])
            return left.at[rows].set(False), jax.tree.map(lambda all_, some: all_.at[rows].set(some), results, found)

        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(jax.vmap(function), boards))
        return lax.while_loop(lambda carry: carry[0].any(), do_group, (wanted, blank))[1]

    # `jit` keeps its constants inside. Otherwise a user's `vmap` of a `cond` would batch them, which JAX refuses.
    batchable = jax.custom_batching.custom_vmap(jax.jit(masked))

    @batchable.def_vmap
    def _batched(count: int, is_batched: list[bool], wanted: jax.Array, boards: jax.Array) -> Any:
        if count > _GROUP and all(is_batched):
            results = gathered(wanted, boards) if platforms.target() == "cpu" else jax.vmap(function)(boards)
        else:
            results = jax.vmap(masked, tuple(0 if each else None for each in is_batched), axis_size=count)(
                wanted, boards
            )
        return results, jax.tree.map(lambda _: True, results)

    return batchable(wanted, board)
