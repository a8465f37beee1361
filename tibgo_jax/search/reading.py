"""Reading one board's finished search tree, on the host."""

import mctx
import numpy as np


def best_line(tree: mctx.Tree, action: int) -> list[int]:
    """`action`, then the most visited moves below it."""
    nodes, node, line = tree.embeddings, mctx.Tree.ROOT_INDEX, []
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
    nodes, moves = tree.embeddings, tree.embeddings.moves[mctx.Tree.ROOT_INDEX]
    first_move = np.full(len(tree.parents), -1)
    for node in np.flatnonzero(tree.parents >= 0):  # a child is made after its parent
        parent = tree.parents[node]
        first_move[node] = moves[tree.action_from_parent[node]] if parent == 0 else first_move[parent]
    return {
        int(move): (float(nodes.result[below].mean()), None if nodes.lead is None else float(nodes.lead[below].mean()))
        for move in np.unique(first_move[first_move >= 0])
        for below in [first_move == move]
    }
