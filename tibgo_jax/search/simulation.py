"""A simulation on mctx's tree, with mctx's selection rules, and without its two loops.

mctx walks down the tree and back up, a level at a time. Each level copies arrays of the whole tree, waits for the
deepest board, and on a GPU waits for the host. But what a node would choose changes only when a simulation passes
through it. So each node remembers its choice and where that leads, and a simulation updates its whole path at once.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from flax import struct
from jax import lax

MAX_DEPTH = 48  # a node this deep is evaluated again, not expanded
_ROOT = mctx.Tree.ROOT_INDEX
_UNVISITED = mctx.Tree.UNVISITED
_NOWHERE = 2**30  # past the end of a path: reads there are clipped, and writes dropped

Select = Callable[[jax.Array, mctx.Tree, jax.Array, jax.Array], jax.Array]  # (key, tree, node, depth) -> its choice


class Routes(struct.PyTreeNode):
    """For one tree of N nodes."""

    path: jax.Array  # int32[N, D + 1]: the nodes from the root to this one, then _NOWHERE
    choice: jax.Array  # int32[N]: the move that a simulation would take from it
    end: jax.Array  # int32[N]: the node at which a simulation through it would leave the tree, or meet a finished game


@dataclasses.dataclass(frozen=True)
class Simulator:
    """A move that does not end the game must have reward 0 and discount -1, and one that does discount 0."""

    expand: mctx.RecurrentFn
    at_root: Select
    below_root: Select
    depth: int  # D, at most

    def loop(self, first: int, last: int | jax.Array, _: Any, start: tuple[jax.Array, mctx.Tree]) -> Any:
        """mctx's `loop_fn`. It leaves the tree as mctx would, but grows nothing below a finished game."""
        key, tree = start
        routes = jax.vmap(self._first_routes)(jax.random.split(key, len(tree.parents)), tree)
        return lax.fori_loop(first, last, self._simulate, (key, tree, routes))[:2]

    def _simulate(self, number: jax.Array, now: tuple[jax.Array, mctx.Tree, Routes]) -> Any:
        key, tree, routes = now
        key, select_key, expand_key = jax.random.split(key, 3)
        boards = jnp.arange(len(tree.parents))
        parent = routes.end[:, _ROOT]
        embedding = jax.tree.map(lambda field: field[boards, parent], tree.embeddings)
        step, embedding = self.expand(None, expand_key, routes.choice[boards, parent], embedding)
        # A node that is evaluated again has this embedding already, and then nothing points to the slot.
        embeddings = jax.tree.map(
            lambda field, new: lax.dynamic_update_index_in_dim(field, new, number + 1, 1), tree.embeddings, embedding
        )
        keys = jax.random.split(select_key, len(boards))
        tree, routes = jax.vmap(self._back_up, (0, 0, 0, 0, None))(keys, tree, routes, step, number + 1)
        return key, dataclasses.replace(tree, embeddings=embeddings), routes

    def _first_routes(self, key: jax.Array, tree: mctx.Tree) -> Routes:
        nodes = len(tree.parents)
        return Routes(
            path=jnp.full((nodes, self.depth + 1), _NOWHERE).at[_ROOT, 0].set(_ROOT),
            choice=jnp.zeros(nodes, jnp.int32).at[_ROOT].set(self.at_root(key, tree, jnp.int32(_ROOT), jnp.int32(0))),
            end=jnp.zeros(nodes, jnp.int32),
        )

    def _back_up(
        self, key: jax.Array, tree: mctx.Tree, routes: Routes, step: mctx.RecurrentFnOutput, free: jax.Array
    ) -> tuple[mctx.Tree, Routes]:
        """For one board: links the node that `step` describes, and adds its value to every node above it."""
        levels = jnp.arange(self.depth + 1)
        parent = routes.end[_ROOT]
        move = routes.choice[parent]
        known = tree.children_index[parent, move]
        leaf = jnp.where(known == _UNVISITED, free, known)
        above = routes.path[parent]
        depth = jnp.sum(above != _NOWHERE)
        path = jnp.where(levels == depth, leaf, above)

        returns = (step.reward + step.discount * step.value) * (1 - 2 * ((depth - 1 - levels) % 2))
        visits = _read(tree.node_visits, path)
        means = (_read(tree.node_values, path) * visits + returns) / (visits + 1.0)
        values = jnp.where(levels == depth, step.value, means)
        edges = above, _read(routes.choice, above)
        tree = dataclasses.replace(
            tree,
            parents=_write(tree.parents, leaf, parent),
            action_from_parent=_write(tree.action_from_parent, leaf, move),
            raw_values=_write(tree.raw_values, leaf, step.value),
            children_prior_logits=_write(tree.children_prior_logits, leaf, step.prior_logits),
            children_index=_write(tree.children_index, (parent, move), leaf),
            children_rewards=_write(tree.children_rewards, (parent, move), step.reward),
            children_discounts=_write(tree.children_discounts, (parent, move), step.discount),
            node_visits=_write(tree.node_visits, path, visits + 1),
            node_values=_write(tree.node_values, path, values),
            children_visits=_write(tree.children_visits, edges, jnp.roll(visits, -1) + 1),
            children_values=_write(tree.children_values, edges, jnp.roll(values, -1)),
        )
        return tree, self._reroute(key, tree, routes.replace(path=_write(routes.path, leaf, path)), path)

    def _reroute(self, key: jax.Array, tree: mctx.Tree, routes: Routes, path: jax.Array) -> Routes:
        """The nodes of `path` choose anew. Each leads where the first choice below it that leaves the path does."""
        levels = jnp.arange(len(path))
        nodes = jnp.where(path == _NOWHERE, _ROOT, path)
        keys = jax.random.split(key, len(path))
        choices = jnp.append(
            self.at_root(keys[0], tree, jnp.int32(_ROOT), levels[0]),
            jax.vmap(self.below_root, (0, None, 0, 0))(keys[1:], tree, nodes[1:], levels[1:]),
        )
        chosen = tree.children_index[nodes, choices]
        stops = (tree.children_discounts[nodes, choices] == 0) | (levels + 1 >= self.depth)  # 0 if unvisited, too
        leaves_path = stops | (chosen != jnp.roll(path, -1))
        turn = lax.cummin(jnp.where(leaves_path, levels, self.depth), reverse=True)
        ends = jnp.where(stops, nodes, _read(routes.end, chosen))[turn]
        return routes.replace(choice=_write(routes.choice, path, choices), end=_write(routes.end, path, ends))


def _read(array: jax.Array, nodes: jax.Array) -> jax.Array:
    return array.at[nodes].get(mode="clip")


def _write(array: jax.Array, where: Any, values: jax.Array) -> jax.Array:
    return array.at[where].set(values, mode="drop", wrap_negative_indices=False)
