"""Keeping a search's tree for the next: of the same position, or of one below it."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from tibgo_jax.game.state import State
from tibgo_jax.search.reading import own_visits

_ROOT = mctx.Tree.ROOT_INDEX
_NONE = mctx.Tree.UNVISITED
_LINKS = ("parents", "action_from_parent", "children_index")  # _NONE where there is nothing; other fields are 0
_EDGES = ("children_visits", "children_rewards", "children_discounts", "children_values")


def blank(like: mctx.Tree, capacity: int) -> mctx.Tree:
    """A tree with no node, and room for so many. It is one board's, on the host; `like` may be shapes alone."""
    tree = _by_node(like, lambda field: np.zeros((capacity, *field.shape[1:]), field.dtype))
    return dataclasses.replace(tree, **{name: getattr(tree, name) + _NONE for name in _LINKS})


def subtree(tree: mctx.Tree, state: State, room: int) -> mctx.Tree:
    """What a search of `state` can keep of one board's tree. It runs on the host.

    Args:
        tree: from an earlier search, or `blank`.
        state: the new root. Nothing is kept unless the tree has it, with the same history.
        room: nodes to leave free. The least visited go first, and their visits and values stay with their ancestors.

    Returns:
        A tree of the same capacity, whose nodes come first.
    """
    nodes = np.arange(len(tree.parents))
    pairs = zip(jax.tree.leaves(tree.embeddings.state), jax.tree.leaves(state), strict=True)
    is_same = np.all([(each == wanted).reshape(len(nodes), -1).all(1) for each, wanted in pairs], 0)
    root = np.argmax(is_same * tree.node_visits)
    kept = blank(tree, len(nodes))
    if not (is_same[root] and tree.node_visits[root]) or state.is_over:
        return kept

    visits = tree.node_visits * (_nearest(tree, nodes == root) == root)
    # A parent has more visits than its child, so it is never the one to go.
    staying = np.sort(np.argsort(-visits, kind="stable")[: min(np.count_nonzero(visits), len(nodes) - room)])
    heirs = _nearest(tree, np.isin(nodes, staying))
    weights = own_visits(tree) * (visits > 0)

    def pooled(values: np.ndarray) -> np.ndarray:
        totals, counts = (np.bincount(heirs, each, len(nodes)) for each in (weights * values, weights))
        return (totals / np.maximum(counts, 1)).astype(values.dtype)

    places = np.full(len(nodes) + 1, _NONE, np.int32)  # the last is for _NONE itself
    places[staying] = np.arange(len(staying))
    children = places[tree.children_index]
    result, lead = jax.tree.map(pooled, (tree.embeddings.result, tree.embeddings.lead))
    renumbered = dataclasses.replace(
        _by_node(tree, np.asarray),
        parents=places[tree.parents],
        children_index=children,
        embeddings=tree.embeddings.replace(result=result, lead=lead),
        **{name: getattr(tree, name) * (children != _NONE) for name in _EDGES},
    )
    return jax.tree.map(lambda old, new: np.concatenate([old[staying], new[len(staying) :]]), renumbered, kept)


def grafted(new: mctx.Tree, kept: mctx.Tree) -> mctx.Tree:
    """[B]: `kept`, under the root's prior and settings that mctx made for the new search."""
    is_blank = kept.node_visits[:, _ROOT] == 0

    def with_root(old: jax.Array, fresh: jax.Array) -> jax.Array:
        return old.at[:, _ROOT].set(jax.vmap(jnp.where)(is_blank, fresh[:, _ROOT], old[:, _ROOT]))

    tree = jax.tree.map(with_root, kept, _by_node(new, jnp.asarray))
    return dataclasses.replace(
        tree,
        children_prior_logits=tree.children_prior_logits.at[:, _ROOT].set(new.children_prior_logits[:, _ROOT]),
        root_invalid_actions=new.root_invalid_actions,
        extra_data=new.extra_data,
    )


def with_root_visits(tree: mctx.Tree, *, are_all: bool) -> mctx.Tree:
    """[B]: the root's moves count either all their visits, or none: sequential halving keeps its place by them."""
    children = tree.children_index[:, _ROOT]
    visits = jnp.take_along_axis(tree.node_visits, children, 1) * (children != _NONE) * are_all
    return dataclasses.replace(tree, children_visits=tree.children_visits.at[:, _ROOT].set(visits))


def _by_node(tree: mctx.Tree, function: Any) -> mctx.Tree:
    """`function` of each field that has a row for each node. The others are left out."""
    return jax.tree.map(function, dataclasses.replace(tree, root_invalid_actions=None, extra_data=None))


def _nearest(tree: mctx.Tree, is_marked: np.ndarray) -> np.ndarray:
    """For each node, itself or its nearest marked ancestor; or else the top of its tree."""
    nodes = np.arange(len(is_marked))
    up = np.where(is_marked | (tree.parents == _NONE), nodes, tree.parents)
    for _ in range(len(nodes).bit_length()):
        up = up[up]
    return up
