"""Best-first minimax with UCT exploration. mctx backs up means, so this has a tree of its own."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax

from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED, Evaluation
from tibgo_jax.search.playouts import options
from tibgo_jax.search.policies import SearchResult

ChildValues = Callable[[State], jax.Array]  # float32[P + 1]: each move's value to the mover, for one board

_DEEPEST = 24
_PRIOR_SCALE = 50  # the values of the moves become logits, for those who want a policy
_LEAF = 0  # as a child; the root is nobody's


class _Tree(struct.PyTreeNode):
    """`N` expanded nodes, the root first."""

    states: State  # [N]
    values: jax.Array  # float32[N, P + 1]: each move's minimax value to the node's mover; MASKED if closed
    visits: jax.Array  # int32[N, P + 1]
    children: jax.Array  # int32[N, P + 1]


class _Path(struct.PyTreeNode):
    length: jax.Array  # int32[]
    nodes: jax.Array  # int32[_DEEPEST]: beyond the length they are out of range, so that writes there are dropped
    actions: jax.Array  # int32[_DEEPEST]
    rivals: jax.Array  # float32[_DEEPEST]: the best value among the node's other moves


def search(
    game: Game, child_values: ChildValues, state: State, config: SearchConfig, budget: jax.Array | None = None
) -> SearchResult:
    """For one board. A simulation expands one node, and values all its children."""
    nodes = max(1, config.simulations)

    def expand(now: State) -> jax.Array:
        passed = game.step(now, game.rules.points)
        estimates = child_values(now)
        passing = jnp.where(passed.is_over, game.outcome(passed) * now.to_play, estimates[-1])
        return jnp.append(jnp.where(options(now)[:-1], estimates[:-1], MASKED), passing)

    def simulate(node: jax.Array, tree: _Tree) -> _Tree:
        path = _descend(tree, config.exploration)
        parent = path.nodes[path.length - 1]
        action = path.actions[path.length - 1]
        now = game.step(jax.tree.map(lambda field: field[parent], tree.states), action)
        values = expand(now)  # of a finished game: the pass alone, with the result
        return _Tree(
            jax.tree.map(lambda field, new: field.at[node].set(new), tree.states, now),
            tree.values.at[node].set(values).at[path.nodes, path.actions].set(_back_up(path, -values.max())),
            tree.visits.at[path.nodes, path.actions].add(1),
            tree.children.at[parent, action].set(jnp.where(now.is_over, _LEAF, node)),
        )

    first = expand(state)
    states, values = jax.tree.map(lambda field: jnp.broadcast_to(field, (nodes, *field.shape)), (state, first))
    blank = jnp.zeros(values.shape, jnp.int32)
    last = nodes if budget is None else jnp.minimum(nodes, budget)
    tree = lax.fori_loop(1, last, simulate, _Tree(states, values, blank, blank))

    found = tree.values[0]
    visits = tree.visits[0]
    logits = _PRIOR_SCALE * first
    # A move that was never expanded has not met a reply.
    action = jnp.where((visits > 0) | ~visits.any(), found, MASKED).argmax()
    policy = jax.nn.one_hot(action, len(found))
    root = Evaluation(logits, first.max())
    return SearchResult(action, policy, found[action], visits, found.clip(-1), jax.nn.softmax(logits), root, None)


def _descend(tree: _Tree, exploration: float) -> _Path:
    def go_down(carry: tuple[jax.Array, _Path]) -> tuple[jax.Array, _Path]:
        node, path = carry
        values = tree.values[node]
        visits = tree.visits[node]
        is_here = jnp.arange(_DEEPEST) == path.length
        action = jnp.argmax(values + exploration * jnp.sqrt(jnp.log1p(visits.sum()) / (1 + visits)))
        rival = jnp.max(values, where=jnp.arange(len(values)) != action, initial=MASKED)
        return tree.children[node, action], _Path(
            path.length + 1,
            jnp.where(is_here, node, path.nodes),
            jnp.where(is_here, action, path.actions),
            jnp.where(is_here, rival, path.rivals),
        )

    def goes_on(carry: tuple[jax.Array, _Path]) -> jax.Array:
        node, path = carry
        return (path.length == 0) | ((node != _LEAF) & (path.length < _DEEPEST))

    blank = jnp.zeros(_DEEPEST, jnp.int32)
    start = _Path(jnp.int32(0), blank + len(tree.values), blank, jnp.zeros(_DEEPEST))
    return lax.while_loop(goes_on, go_down, (jnp.int32(0), start))[1]


def _back_up(path: _Path, last: jax.Array) -> jax.Array:
    """float32[_DEEPEST]: the new value of each move on the path, given the last one's."""

    def go_up(value: jax.Array, depth: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.where(depth < path.length, -jnp.maximum(value, path.rivals[depth]), value), value

    return lax.scan(go_up, last, jnp.arange(_DEEPEST), reverse=True)[1]
