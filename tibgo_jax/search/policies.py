"""Gumbel and PUCT search on a batch of boards."""

import functools
from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
import mctx
from flax import struct
from jax import lax

from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.search import endgame, puct, reuse
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED, Evaluation, Evaluator
from tibgo_jax.search.simulation import MAX_DEPTH, Select, Simulator
from tibgo_jax.search.tree import Expander, MoveFilter, Node, listed, root_over_all_moves

_Run = Callable[..., tuple[Any, Node]]  # (an mctx policy, its two selection rules, key, root logits, its options)
_Found = tuple[jax.Array, jax.Array, mctx.Tree]  # the action, the policy target, and the tree


class SearchResult(struct.PyTreeNode):
    action: jax.Array  # int32[B]: the move to play
    policy: jax.Array  # float32[B, P + 1]: the training target, zero on closed moves
    value: jax.Array  # float32[B]: for the mover
    visits: jax.Array  # int32[B, P + 1]
    action_values: jax.Array  # float32[B, P + 1]: for the mover, where visited
    prior: jax.Array  # float32[B, P + 1]
    root: Evaluation  # the evaluator's own opinion
    tree: mctx.Tree | None  # its embeddings are `tree.Node`s; None without simulations, or from another search

    @property
    def best(self) -> jax.Array:
        """int32[B]: the move that the search prefers without its noise."""
        is_most_visited = self.visits == self.visits.max(-1, keepdims=True)
        return jnp.argmax(jnp.where(is_most_visited, self.policy + 1e-6 * self.action_values, -1), -1)


def search(
    game: Game,
    evaluate: Evaluator,
    key: jax.Array,
    states: State,
    config: SearchConfig,
    *,
    explore: bool = False,
    allowed: MoveFilter | None = None,
    root: Evaluation | None = None,
    budget: jax.Array | None = None,
    root_bias: jax.Array | None = None,
    kept: mctx.Tree | None = None,
    stock: bool = False,
) -> SearchResult:
    """Searches a batch of positions, with Gumbel's sequential halving or PUCT.

    Args:
        game: its rules are the model of the search.
        evaluate: (key, states [B]) -> logits [B, P + 1] and values [B], for the root and for each new node.
        key: for the noise, and for `evaluate`.
        states: [B], the roots.
        config: the algorithm and its settings.
        explore: whether to add self-play's noise.
        allowed: state -> bool[P + 1], to narrow the legal moves at every node.
        root: what `evaluate` makes of `states`, if that is known already.
        budget: int32[], at least 1: stops after that many simulations, without another compilation.
        root_bias: float32[B, P + 1], added to the root's logits: knowledge too slow for every node.
        kept: [B], from `reuse.subtree`: trees to go on from, with room for the simulations.
        stock: whether mctx runs each simulation itself. That is slower, and finds the same by mctx's own rules.

    Returns:
        For each board, the move to play, the policy target, and what the search found.
    """
    root_key, key = jax.random.split(key)
    expander = Expander(game, evaluate, allowed or game.legal, config.listed_moves, config.score_share)
    root = root or evaluate(root_key, states)
    chex.assert_shape(root.logits, (len(root.value), game.rules.points + 1))
    root = root.replace(logits=expander.mask(states, root.logits if root_bias is None else root.logits + root_bias))
    prior = jax.nn.softmax(root.logits)
    if config.simulations == 0:
        visits = jnp.zeros_like(prior, jnp.int32)
        value = expander.utility(root)
        return SearchResult(prior.argmax(-1), prior, value, visits, 0.0 * prior, prior, root, None)

    depth = MAX_DEPTH if kept else min(config.simulations, MAX_DEPTH)
    count = config.simulations if budget is None else jnp.minimum(config.simulations, budget)

    def run(
        policy: Callable[..., Any], rules: tuple[Select, Select], key: jax.Array, logits: jax.Array, **options: Any
    ) -> tuple[Any, Node]:
        simulator = Simulator(expander, *rules, depth, config.leaves or 1)

        def loop(first: int, _: int, body: Any, start: tuple[jax.Array, mctx.Tree]) -> Any:
            if kept is None:
                return (lax.fori_loop if stock else simulator.loop)(first, count, body, start)
            tree = reuse.with_root_visits(reuse.grafted(start[1], kept), are_all=config.algorithm == "puct")
            last_node = jnp.count_nonzero(tree.node_visits, 1).max() - 1
            return simulator.loop(last_node, last_node + count, body, (start[0], tree), is_grown=True)

        node, listed_logits = expander.node(states, root.replace(logits=logits))
        if kept:
            node = node.replace(moves=jnp.where(kept.node_visits[:, :1] > 0, kept.embeddings.moves[:, 0], node.moves))
            listed_logits = jnp.take_along_axis(logits, node.moves, 1)
        start = mctx.RootFnOutput(prior_logits=listed_logits, value=expander.utility(root), embedding=node)
        options |= {"invalid_actions": listed_logits < MASKED / 2, "max_depth": depth, "loop_fn": loop}
        return policy(None, key, start, expander, config.simulations, **options), node

    # Self-play learns the pass from its results. A player cannot wait for that.
    logits = root.logits if explore else endgame.with_pass_heard(game, states, root.logits)
    algorithm = _gumbel if config.algorithm == "gumbel" else _puct
    action, policy, tree = algorithm(run, key, states, logits, config, explore)
    tree = reuse.with_root_visits(tree, are_all=True) if kept else tree
    top = root_over_all_moves(tree, root.logits)
    summary = top.summary()
    visits = summary.visit_counts.astype(jnp.int32)
    if not explore:
        has_ended = (visits > 0) & (top.children_discounts[:, 0] == 0)
        action = endgame.keep_proved_win(states, action, summary.qvalues, has_ended & (top.children_rewards[:, 0] > 0))
    return SearchResult(action, policy, summary.value, visits, summary.qvalues, prior, root, tree)


def _gumbel(run: _Run, key: jax.Array, states: State, logits: jax.Array, config: SearchConfig, explore: bool) -> _Found:
    noise_key, key = jax.random.split(key)
    # The noise is ours, not mctx's, so that any move can reach the root's short list.
    noisy = logits + jax.random.gumbel(noise_key, logits.shape) if explore else logits
    completed_values = functools.partial(
        mctx.qtransform_completed_by_mix_value, value_scale=config.value_scale, rescale_values=config.rescale_values
    )
    halving = {"qtransform": completed_values, "max_num_considered_actions": config.root_candidates}

    def at_root(key: jax.Array, tree: mctx.Tree, node: jax.Array, _: jax.Array) -> jax.Array:
        return mctx.gumbel_muzero_root_action_selection(key, tree, node, num_simulations=config.simulations, **halving)

    below_root = functools.partial(mctx.gumbel_muzero_interior_action_selection, qtransform=completed_values)
    output, node = run(mctx.gumbel_muzero_policy, (at_root, below_root), key, noisy, gumbel_scale=0.0, **halving)
    tree = output.search_tree
    gains = jax.vmap(completed_values, (0, None))(root_over_all_moves(tree, logits), 0)
    return listed(node.moves, output.action), jax.nn.softmax(logits + gains), tree


def _puct(run: _Run, key: jax.Array, states: State, logits: jax.Array, config: SearchConfig, explore: bool) -> _Found:
    noise_key, sample_key, key = jax.random.split(key, 3)
    noisy = _add_noise(noise_key, logits, config) if explore else logits
    stretched = functools.partial(mctx.muzero_action_selection, pb_c_init=config.exploration)
    select = stretched if config.untried_penalty is None else functools.partial(puct.select, config)
    output, _ = run(mctx.muzero_policy, (select, select), key, noisy, dirichlet_fraction=0.0, **stretched.keywords)
    tree = output.search_tree
    summary = root_over_all_moves(tree, logits).summary()
    most_visited = jnp.argmax(summary.visit_counts + summary.qvalues / 4, -1)  # values break ties
    best = most_visited if select is stretched else puct.best(summary.visit_counts, summary.qvalues)
    sampled = jax.random.categorical(sample_key, jnp.log(summary.visit_probs))
    is_sampled = explore & (states.move_count < config.sampled_moves)
    return jnp.where(is_sampled, sampled, best), summary.visit_probs, tree


def _add_noise(key: jax.Array, logits: jax.Array, config: SearchConfig) -> jax.Array:
    """Dirichlet noise over the open moves. mctx draws it over all, so it would fade as the board fills."""
    is_open = logits > MASKED / 2
    noise = jax.nn.softmax(jax.random.loggamma(key, config.noise_alpha, logits.shape), where=is_open)
    mixed = (1 - config.noise_fraction) * jax.nn.softmax(logits) + config.noise_fraction * noise
    return jnp.where(is_open, jnp.log(mixed + 1e-30), MASKED)
