"""Reading one board's finished search tree. All but `mean_result` is for the host."""

import jax
import mctx
import numpy as np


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
    return {
        int(move): (float(nodes.result[below].mean()), None if nodes.lead is None else float(nodes.lead[below].mean()))
        for move in np.unique(first_move[first_move >= 0])
        for below in [first_move == move]
    }


def mean_result(tree: mctx.Tree, action: jax.Array) -> jax.Array:
    """Black's, over the positions below a searched move at the root."""
    return tree.embeddings.result.mean(where=_first_moves(tree) == action)


def _first_moves(tree: mctx.Tree) -> jax.Array:
    """For each node, the root's move that leads to it; -1 for the root and for unused nodes."""
    parents = tree.parents
    xp = parents.__array_namespace__()  # NumPy on the host, where JAX would compile
    top = xp.where(parents > 0, parents, xp.arange(len(parents)))
    for _ in range(len(parents).bit_length()):
        top = top[top]  # twice as far up each time, and no further than the root's child
    return xp.where(parents >= 0, tree.embeddings.moves[mctx.Tree.ROOT_INDEX, tree.action_from_parent[top]], -1)
