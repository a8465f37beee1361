"""Reading one board's finished search tree. All but `mean_result` is for the host."""

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from tibgo_jax.search import tables


def best_line(tree: mctx.Tree, action: int) -> list[int]:
    """`action`, then the most visited moves below it."""
    nodes = tree.embeddings
    node = mctx.Tree.ROOT_INDEX
    line = []
    index = nodes.moves[node].tolist().index(action)
    while tree.children_visits[node, index] and not nodes.state.is_over[node]:
        line.append(int(nodes.moves[node, index]))
        node = tree.children_index[node, index]
        index = tree.children_visits[node].argmax()
    return line or [action]


def outlooks(tree: mctx.Tree) -> dict[int, tuple[float, float | None]]:
    """For each searched move at the root, Black's mean result and lead over the positions below it.

    These are the means that the search backs up, with the result and the lead kept apart.
    """
    nodes = tree.embeddings
    first_move = _first_moves(tree)
    visits = own_visits(tree)

    def mean(values: jax.Array, move: int) -> float:
        return float(np.average(values, weights=visits * (first_move == move)))

    return {
        int(move): (mean(nodes.result, move), None if nodes.lead is None else mean(nodes.lead, move))
        for move in np.unique(first_move[first_move >= 0])
    }


def mean_result(tree: mctx.Tree, action: jax.Array) -> jax.Array:
    """Black's, over the positions below a searched move at the root."""
    return jnp.average(tree.embeddings.result, weights=own_visits(tree) * (_first_moves(tree) == action))


def own_visits(tree: mctx.Tree) -> jax.Array:
    """The simulations that ended at each node: one, or more at a finished game."""
    return tree.node_visits - tree.children_visits.sum(-1)


def _first_moves(tree: mctx.Tree) -> jax.Array:
    """For each node, the root's move that leads to it; -1 for the root and for unused nodes."""
    parents = tree.parents
    xp = parents.__array_namespace__()  # NumPy on the host, where JAX would compile
    top = xp.where(parents > 0, parents, xp.arange(len(parents)))
    for _ in range(len(parents).bit_length()):
        top = tables.read(top, top)  # twice as far up each time, and no further than the root's child
    moves = tables.read(tree.embeddings.moves[mctx.Tree.ROOT_INDEX], tables.read(tree.action_from_parent, top))
    return xp.where(parents >= 0, moves, -1)
