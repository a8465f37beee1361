"""A simulation on mctx's tree, with mctx's selection rules, and without its two loops.

mctx walks down the tree and back up, a level at a time. Each level copies arrays of the whole tree, waits for the
deepest board, and on a GPU waits for the host. But what a node would choose changes only when a simulation passes
through it. So each node remembers its choice and where that leads, and a simulation updates its whole path at once.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from flax import struct
from jax import lax

from tibgo_jax.search import tables

MAX_DEPTH = 48  # a node this deep is evaluated again, not expanded
_ROOT = mctx.Tree.ROOT_INDEX
_UNVISITED = mctx.Tree.UNVISITED
_NOWHERE = 2**30  # past the end of a path: reads there mean nothing, and writes are dropped
_SEEN_BY_RULES = (
    *("node_visits", "node_values", "raw_values"),
    *("children_prior_logits", "children_visits", "children_rewards", "children_discounts", "children_values"),
)

Select = Callable[[jax.Array, mctx.Tree, Any, jax.Array], jax.Array]  # (key, tree, node, depth) -> its choice


class Routes(struct.PyTreeNode):
    """For one tree of N nodes."""

    path: jax.Array  # int32[N, D + 1]: the nodes from the root to this one, then _NOWHERE
    choice: jax.Array  # int32[N]: the move that a simulation would take from it
    end: jax.Array  # int32[N]: the node at which a simulation through it would leave the tree, or meet a finished game


_Progress = tuple[jax.Array, mctx.Tree, Routes]  # with a key


@dataclasses.dataclass(frozen=True)
class Simulator:
    """A move that does not end the game must have reward 0 and discount -1, and one that does discount 0."""

    expand: mctx.RecurrentFn
    at_root: Select
    below_root: Select
    depth: int  # D, at most
    leaves: int = 1  # L: of one board, evaluated at once

    def loop(self, first: Any, last: Any, _: Any, start: tuple[jax.Array, mctx.Tree], *, is_grown: bool = False) -> Any:
        """mctx's `loop_fn`. One leaf at a time leaves the tree as mctx would, but grows nothing below a finished game.

        Simulation n puts its node in slot n + 1. `is_grown` says that the tree has more than its root already.
        """
        key, tree = start
        find_routes = self._all_routes if is_grown else self._first_routes
        routes = jax.vmap(find_routes)(jax.random.split(key, len(tree.parents)), tree)

        def simulate(done: jax.Array, now: _Progress) -> _Progress:
            number = first + done * self.leaves
            return self._simulate(number + 1, 1 if self.leaves == 1 else jnp.minimum(self.leaves, last - number), now)

        return lax.fori_loop(0, -((first - last) // self.leaves), simulate, (key, tree, routes))[:2]

    def _simulate(self, slot: jax.Array, count: int | jax.Array, now: _Progress) -> _Progress:
        """`count` simulations on every board, with one call of the evaluator."""
        key, tree, routes = now
        key, select_key, expand_key = jax.random.split(key, 3)
        boards = len(tree.parents)
        keys = jax.random.split(select_key, boards)
        parents, moves = jax.vmap(self._next_edges)(keys, tree, routes)
        embedding = jax.tree.map(
            lambda field: lax.collapse(jax.vmap(tables.read)(field, parents), 0, 2), tree.embeddings
        )
        found = self.expand(None, expand_key, moves.ravel(), embedding)
        steps, embedding = jax.tree.map(lambda field: field.reshape(*parents.shape, *field.shape[1:]), found)

        def add(leaf: jax.Array, now: tuple[mctx.Tree, Routes]) -> tuple[mctx.Tree, Routes]:
            parent, move, step, node = jax.tree.map(lambda field: field[:, leaf], (parents, moves, steps, embedding))
            tree, routes = jax.vmap(functools.partial(self._back_up, slot + leaf))(keys, *now, parent, move, step)
            # A node that is evaluated again has this embedding already, and then nothing points to the slot.
            put = functools.partial(lax.dynamic_update_index_in_dim, index=slot + leaf, axis=1)
            return dataclasses.replace(tree, embeddings=jax.tree.map(put, tree.embeddings, node)), routes

        tree, routes = lax.fori_loop(0, count, add, (tree, routes))
        return key, tree, routes

    def _next_edges(self, key: jax.Array, tree: mctx.Tree, routes: Routes) -> tuple[jax.Array, jax.Array]:
        """For one board, each int32[L]: the nodes and the moves by which its next simulations leave the tree.

        Each simulation is counted on a scratch copy before the next chooses, and its new move is taken for a loss.
        """

        def next_edge(routes: Routes) -> tuple[jax.Array, jax.Array]:
            return routes.end[_ROOT], tables.read(routes.choice, routes.end[_ROOT])

        def pretend(now: tuple[mctx.Tree, Routes], key: jax.Array) -> Any:
            tree, routes = now
            edge = next_edge(routes)
            path = tables.read(routes.path, edge[0])
            is_new = tables.read(tree.children_index, edge) == _UNVISITED
            reward = jnp.where(is_new, -1, tables.read(tree.children_rewards, edge))
            tree = dataclasses.replace(
                tree,
                node_visits=tables.count(tree.node_visits, path),
                children_visits=tables.count(tree.children_visits, (path, tables.read(routes.choice, path))),
                children_rewards=tables.write(tree.children_rewards, edge, reward),
            )
            return (tree, self._reroute(key, tree, routes, path)), edge

        if self.leaves == 1:
            return jax.tree.map(lambda part: part[None], next_edge(routes))
        return lax.scan(pretend, (tree, routes), jax.random.split(key, self.leaves))[1]

    def _first_routes(self, key: jax.Array, tree: mctx.Tree) -> Routes:
        is_root = np.arange(len(tree.parents)) == _ROOT
        return Routes(
            path=jnp.where(is_root[:, None] & (np.arange(self.depth + 1) == 0), _ROOT, jnp.int32(_NOWHERE)),
            choice=is_root * self.at_root(key, tree, _ROOT, jnp.int32(0)),
            end=jnp.zeros(len(is_root), jnp.int32),
        )

    def _all_routes(self, key: jax.Array, tree: mctx.Tree) -> Routes:
        nodes = jnp.arange(len(tree.parents))
        levels = jnp.arange(self.depth + 1)
        upwards = lax.scan(lambda up, _: (jnp.where(up > _ROOT, tree.parents[up], -1), up), nodes, levels)[1].T
        depths = jnp.sum(upwards >= 0, 1) - 1
        steps_up = depths[:, None] - levels
        choices, chosen, stops = self._choose(key, tree, nodes, depths)
        ends = jnp.where(stops, nodes, chosen)
        for _ in range(self.depth.bit_length()):
            ends = ends[ends]
        return Routes(jnp.where(steps_up >= 0, jnp.take_along_axis(upwards, steps_up, 1), _NOWHERE), choices, ends)

    def _back_up(
        self,
        slot: jax.Array,
        key: jax.Array,
        tree: mctx.Tree,
        routes: Routes,
        parent: jax.Array,
        move: jax.Array,
        step: mctx.RecurrentFnOutput,
    ) -> tuple[mctx.Tree, Routes]:
        """For one board: links the node that `step` describes, and adds its value to every node above it."""
        levels = jnp.arange(self.depth + 1)
        known = tables.read(tree.children_index, (parent, move))
        leaf = jnp.where(known == _UNVISITED, slot, known)
        above = tables.read(routes.path, parent)
        depth = jnp.sum(above != _NOWHERE)
        path = jnp.where(levels == depth, leaf, above)

        returns = (step.reward + step.discount * step.value) * (1 - 2 * ((depth - 1 - levels) % 2))
        visits = tables.read(tree.node_visits, path)
        means = (tables.read(tree.node_values, path) * visits + returns) / (visits + 1.0)
        values = jnp.where(levels == depth, step.value, means)
        moves_to = tables.write(tree.action_from_parent, leaf, move)
        edges = above, tables.read(moves_to, jnp.roll(path, -1))
        tree = dataclasses.replace(
            tree,
            parents=tables.write(tree.parents, leaf, parent),
            action_from_parent=moves_to,
            raw_values=tables.write(tree.raw_values, leaf, step.value),
            children_prior_logits=tables.write(tree.children_prior_logits, leaf, step.prior_logits),
            children_index=tables.write(tree.children_index, (parent, move), leaf),
            children_rewards=tables.write(tree.children_rewards, (parent, move), step.reward),
            children_discounts=tables.write(tree.children_discounts, (parent, move), step.discount),
            node_visits=tables.write(tree.node_visits, path, visits + 1),
            node_values=tables.write(tree.node_values, path, values),
            children_visits=tables.count(tree.children_visits, edges),
            children_values=tables.write(tree.children_values, edges, jnp.roll(values, -1)),
        )
        return tree, self._reroute(key, tree, routes.replace(path=tables.write(routes.path, leaf, path)), path)

    def _reroute(self, key: jax.Array, tree: mctx.Tree, routes: Routes, path: jax.Array) -> Routes:
        """The nodes of `path` choose anew. Each leads where the first choice below it that leaves the path does."""
        levels = jnp.arange(len(path))
        nodes = jnp.where(path == _NOWHERE, _ROOT, path)
        choices, chosen, stops = self._choose(key, tree, nodes, levels)
        leaves_path = stops | (chosen != jnp.roll(path, -1))
        turn = lax.cummin(jnp.where(leaves_path, levels, self.depth), reverse=True)
        ends = tables.read(jnp.where(stops, nodes, tables.read(routes.end, chosen)), turn)
        return routes.replace(
            choice=tables.write(routes.choice, path, choices), end=tables.write(routes.end, path, ends)
        )

    def _choose(self, key: jax.Array, tree: mctx.Tree, nodes: jax.Array, depths: jax.Array) -> tuple[jax.Array, ...]:
        """For nodes that begin with the root: each one's move, its child, and whether a simulation stops there."""
        keys = jax.random.split(key, len(nodes))

        def below_root(key: jax.Array, node: jax.Array, depth: jax.Array) -> jax.Array:
            """The rule is shown a tree of that node alone, so it has nothing to look up."""
            rows = {name: tables.read(getattr(tree, name), node)[None] for name in _SEEN_BY_RULES}
            return self.below_root(key, dataclasses.replace(tree, **rows), 0, depth)

        at_root = self.at_root(keys[0], tree, _ROOT, jnp.int32(0))
        choices = jnp.append(at_root, jax.vmap(below_root)(keys[1:], nodes[1:], depths[1:]))
        is_end = tables.read(tree.children_discounts, (nodes, choices)) == 0  # as is a move that is unvisited
        return choices, tables.read(tree.children_index, (nodes, choices)), is_end | (depths + 1 >= self.depth)
