"""The game as mctx sees it.

mctx's cost for a simulation grows with nodes × actions, so a node shows it a short list of moves.
An action inside the tree is an index into the node's list.
"""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import mctx
from flax import struct
from jax import lax

from tibgo_jax.game import Game
from tibgo_jax.rules.scoring import final_score
from tibgo_jax.rules.state import State
from tibgo_jax.search.evaluators import MASKED, Evaluator

MoveFilter = Callable[[State], jax.Array]  # bool[P + 1] for one board: legal moves only, and at least one


class Node(struct.PyTreeNode):
    state: State  # [B]
    moves: jax.Array  # int16[B, K]: the action that each index stands for; the last is the pass


@dataclasses.dataclass(frozen=True)
class Expander:
    game: Game
    evaluate: Evaluator
    allowed: MoveFilter
    moves_per_node: int | None
    score_share: float = 0

    def worth(self, result: jax.Array, lead: jax.Array | None) -> jax.Array:
        """What the search maximizes, in [-1, 1]. The lead's part keeps a decided game worth playing well."""
        if lead is None or not self.score_share:
            return result
        return (1 - self.score_share) * result + self.score_share * lead / (jnp.abs(lead) + 2 * self.game.rules.size)

    def mask(self, states: State, logits: jax.Array) -> jax.Array:
        return jnp.where(jax.vmap(self.allowed)(states), logits, MASKED)

    def node(self, states: State, logits: jax.Array) -> tuple[Node, jax.Array]:
        """A node that lists the best points by `logits`, and the logits of its list."""
        points = self.game.rules.points
        if self.moves_per_node is None or self.moves_per_node >= points:
            return Node(states, jnp.broadcast_to(jnp.arange(points + 1, dtype=jnp.int16), logits.shape)), logits
        best_logits, best = lax.top_k(logits[:, :-1], self.moves_per_node)
        moves = jnp.pad(best.astype(jnp.int16), ((0, 0), (0, 1)), constant_values=points)
        return Node(states, moves), jnp.concatenate([best_logits, logits[:, -1:]], -1)

    def __call__(
        self, params: None, key: jax.Array, index: jax.Array, parent: Node
    ) -> tuple[mctx.RecurrentFnOutput, Node]:
        """mctx's `recurrent_fn`."""
        states = jax.vmap(self.game.step)(parent.state, listed(parent.moves, index))
        evaluation = self.evaluate(key, states)
        node, logits = self.node(states, self.mask(states, evaluation.logits))
        # mctx knows no end of game: the result is paid once, to the mover, and nothing flows past it.
        lead = jax.vmap(functools.partial(final_score, self.game.rules))(states).total * parent.state.to_play
        result = self.worth(jnp.sign(lead), None if evaluation.score is None else lead)
        return mctx.RecurrentFnOutput(
            reward=jnp.where(states.is_over & ~parent.state.is_over, result, 0.0),
            discount=jnp.where(states.is_over, 0.0, -1.0),
            prior_logits=logits,
            value=jnp.where(states.is_over, 0.0, self.worth(evaluation.value, evaluation.score)),
        ), node


def listed(moves: jax.Array, index: jax.Array) -> jax.Array:
    """int32[B]: the action at each board's `index`."""
    return jnp.take_along_axis(moves, index[:, None], -1)[:, 0].astype(jnp.int32)


def root_over_all_moves(tree: mctx.Tree, logits: jax.Array) -> mctx.Tree:
    """The root alone, indexed by the game's own actions. A move that was not listed is unvisited."""
    moves = tree.embeddings.moves[:, 0]

    def widen(children: jax.Array) -> jax.Array:
        blank = jnp.zeros(logits.shape, children.dtype)
        return jnp.put_along_axis(blank, moves, children[:, 0], -1, inplace=False)[:, None]

    fields = (
        "children_index",
        "children_visits",
        "children_rewards",
        "children_discounts",
        "children_values",
    )
    return dataclasses.replace(
        tree,
        children_prior_logits=logits[:, None],
        **{name: widen(getattr(tree, name)) for name in fields},
    )


def best_line(tree: mctx.Tree, action: int) -> list[int]:
    """`action`, then the most visited moves below it, in one board's tree on the host."""
    nodes, node, line = tree.embeddings, mctx.Tree.ROOT_INDEX, []
    index = nodes.moves[node].tolist().index(action)
    while tree.children_visits[node, index] and not nodes.state.is_over[node]:
        line.append(int(nodes.moves[node, index]))
        node = tree.children_index[node, index]
        index = tree.children_visits[node].argmax()
    return line or [action]
