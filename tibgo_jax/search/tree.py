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

from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.scoring import final_score
from tibgo_jax.game.state import State
from tibgo_jax.search import tables
from tibgo_jax.search.evaluators import MASKED, Evaluation, Evaluator

MoveFilter = Callable[[State], jax.Array]  # bool[P + 1] for one board: legal moves only, and at least one


class Node(struct.PyTreeNode):
    state: State  # [B]
    moves: jax.Array  # int16[B, K]: the action that each index stands for; the last is the pass
    result: jax.Array  # float32[B]: Black's expected result, without the lead's share; exact at the end
    lead: jax.Array | None  # float32[B]: Black's, where the evaluator predicts one


@dataclasses.dataclass(frozen=True)
class Expander:
    game: Game
    evaluate: Evaluator
    allowed: MoveFilter
    moves_per_node: int | None
    score_share: float = 0

    def utility(self, evaluation: Evaluation) -> jax.Array:
        return utility(self.game.rules, self.score_share, evaluation.value, evaluation.lead)

    def mask(self, states: State, logits: jax.Array) -> jax.Array:
        return jnp.where(jax.vmap(self.allowed)(states), logits, MASKED)

    def node(self, states: State, evaluation: Evaluation) -> tuple[Node, jax.Array]:
        """A node that lists the best points by the evaluation's logits, and the logits of its list."""
        points = self.game.rules.points
        logits = evaluation.logits
        if self.moves_per_node is None or self.moves_per_node >= points:
            moves = jnp.broadcast_to(jnp.arange(points + 1, dtype=jnp.int16), logits.shape)
        else:
            best_logits, best = lax.top_k(logits[:, :-1], self.moves_per_node)
            moves = jnp.pad(best.astype(jnp.int16), ((0, 0), (0, 1)), constant_values=points)
            logits = jnp.concatenate([best_logits, logits[:, -1:]], -1)
        lead = None if evaluation.lead is None else evaluation.lead * states.to_play
        return Node(states, moves, evaluation.value * states.to_play, lead), logits

    def __call__(
        self, params: None, key: jax.Array, index: jax.Array, parent: Node
    ) -> tuple[mctx.RecurrentFnOutput, Node]:
        """mctx's `recurrent_fn`."""
        states = jax.vmap(self.game.step)(parent.state, listed(parent.moves, index))
        evaluation = self.evaluate(key, states)
        lead = jax.vmap(functools.partial(final_score, self.game.rules))(states).total * states.to_play
        evaluation = Evaluation(
            self.mask(states, evaluation.logits),
            jnp.where(states.is_over, jnp.sign(lead), evaluation.value),
            None if evaluation.lead is None else jnp.where(states.is_over, lead, evaluation.lead),
        )
        node, logits = self.node(states, evaluation)
        value = self.utility(evaluation)
        # mctx knows no end of game: the result is paid once, to the mover, and nothing flows past it.
        return mctx.RecurrentFnOutput(
            reward=jnp.where(states.is_over & ~parent.state.is_over, -value, 0.0),
            discount=jnp.where(states.is_over, 0.0, -1.0),
            prior_logits=logits,
            value=jnp.where(states.is_over, 0.0, value),
        ), node


def utility(rules: Rules, score_share: float, result: jax.Array, lead: jax.Array | None) -> jax.Array:
    """What a search maximizes, in [-1, 1]. The lead's part keeps a decided game worth playing well."""
    if lead is None:
        return result
    return (1 - score_share) * result + score_share * lead / (jnp.abs(lead) + 2 * rules.size)


def listed(moves: jax.Array, index: jax.Array) -> jax.Array:
    """int32[B]: the action at each board's `index`."""
    return jax.vmap(tables.read)(moves, index).astype(jnp.int32)


def root_over_all_moves(tree: mctx.Tree, logits: jax.Array) -> mctx.Tree:
    """The root alone, indexed by the game's own actions. A move that was not listed is unvisited."""
    moves = tree.embeddings.moves[:, 0]

    def widen(children: jax.Array) -> jax.Array:
        blank = jnp.zeros(logits.shape, children.dtype)
        return jax.vmap(tables.write)(blank, moves, children[:, 0])[:, None]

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
