"""Gumbel and PUCT search on a batch of boards."""

import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp
import mctx
from flax import struct
from jax import lax

from tibgo_jax.game import Game
from tibgo_jax.rules.state import State
from tibgo_jax.search import endgame
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED, Evaluation, Evaluator
from tibgo_jax.search.tree import Expander, MoveFilter, listed, root_over_all_moves


class SearchResult(struct.PyTreeNode):
    action: jax.Array  # int32[B]: the move to play
    policy: jax.Array  # float32[B, P + 1]: the training target, zero on closed moves
    value: jax.Array  # float32[B]: for the mover
    visits: jax.Array  # int32[B, P + 1]
    action_values: jax.Array  # float32[B, P + 1]: for the mover, where visited
    prior: jax.Array  # float32[B, P + 1]
    root: Evaluation  # the evaluator's own opinion
    tree: mctx.Tree | None  # its embeddings are `tree.Node`s; None without simulations, or from another search


def search(
    game: Game,
    evaluate: Evaluator,
    key: jax.Array,
    states: State,
    config: SearchConfig,
    *,
    explore: bool = False,
    allowed: MoveFilter | None = None,
    budget: jax.Array | None = None,
    root_bias: jax.Array | None = None,
) -> SearchResult:
    """Searches each of `states`.

    `explore` adds self-play's noise, and `allowed` narrows the legal moves. `budget`, an int32[] of
    at least 1, stops after that many simulations without another compilation. `root_bias`,
    float32[B, P + 1], is added to the root's logits: knowledge too slow for every node.
    """
    root_key, key = jax.random.split(key)
    expander = Expander(game, evaluate, allowed or game.legal, config.listed_moves, config.score_share)
    root = evaluate(root_key, states)
    chex.assert_shape(root.logits, (len(root.value), game.rules.points + 1))
    root = root.replace(logits=expander.mask(states, root.logits if root_bias is None else root.logits + root_bias))
    prior = jax.nn.softmax(root.logits)
    if config.simulations == 0:
        visits, value = jnp.zeros_like(prior, jnp.int32), expander.worth(root)
        return SearchResult(prior.argmax(-1), prior, value, visits, 0.0 * prior, prior, root, None)

    def loop(first: int, last: int, simulate: Any, start: Any) -> Any:
        return lax.fori_loop(first, last if budget is None else jnp.minimum(last, budget), simulate, start)

    algorithm = _gumbel if config.algorithm == "gumbel" else _puct
    # Self-play learns the pass from its results. A player cannot wait for that.
    start = root if explore else root.replace(logits=endgame.with_pass_heard(game, states, root.logits))
    action, policy, tree = algorithm(expander, key, states, start, config, explore, loop)
    top = root_over_all_moves(tree, root.logits)
    summary = top.summary()
    visits = summary.visit_counts.astype(jnp.int32)
    if not explore:
        has_ended = (visits > 0) & (top.children_discounts[:, 0] == 0)
        action = endgame.keep_proved_win(states, action, summary.qvalues, has_ended & (top.children_rewards[:, 0] > 0))
    return SearchResult(action, policy, summary.value, visits, summary.qvalues, prior, root, tree)


def _gumbel(
    expander: Expander,
    key: jax.Array,
    states: State,
    root: Evaluation,
    config: SearchConfig,
    explore: bool,
    loop: mctx.LoopFn,
) -> tuple[jax.Array, jax.Array, mctx.Tree]:
    noise_key, key = jax.random.split(key)
    # The noise is ours, not mctx's, so that any move can reach the root's short list.
    noisy = root.logits + jax.random.gumbel(noise_key, root.logits.shape) if explore else root.logits
    completed_values = functools.partial(
        mctx.qtransform_completed_by_mix_value,
        value_scale=config.value_scale,
        rescale_values=config.rescale_values,
    )
    node, logits = expander.node(states, root.replace(logits=noisy))
    output = mctx.gumbel_muzero_policy(
        None,
        key,
        mctx.RootFnOutput(prior_logits=logits, value=expander.worth(root), embedding=node),
        expander,
        config.simulations,
        invalid_actions=logits < MASKED / 2,
        loop_fn=loop,
        qtransform=completed_values,
        max_num_considered_actions=config.root_candidates,
        gumbel_scale=0.0,
    )
    gains = jax.vmap(completed_values, (0, None))(root_over_all_moves(output.search_tree, root.logits), 0)
    return listed(node.moves, output.action), jax.nn.softmax(root.logits + gains), output.search_tree


def _puct(
    expander: Expander,
    key: jax.Array,
    states: State,
    root: Evaluation,
    config: SearchConfig,
    explore: bool,
    loop: mctx.LoopFn,
) -> tuple[jax.Array, jax.Array, mctx.Tree]:
    noise_key, sample_key, key = jax.random.split(key, 3)
    noisy = _add_noise(noise_key, root.logits, config) if explore else root.logits
    node, logits = expander.node(states, root.replace(logits=noisy))
    tree = mctx.muzero_policy(
        None,
        key,
        mctx.RootFnOutput(prior_logits=logits, value=expander.worth(root), embedding=node),
        expander,
        config.simulations,
        invalid_actions=logits < MASKED / 2,
        loop_fn=loop,
        dirichlet_fraction=0.0,
        pb_c_init=config.exploration,
    ).search_tree
    summary = root_over_all_moves(tree, root.logits).summary()
    most_visited = jnp.argmax(summary.visit_counts + summary.qvalues / 4, -1)  # values break ties
    sampled = jax.random.categorical(sample_key, jnp.log(summary.visit_probs))
    is_sampled = explore & (states.move_count < config.sampled_moves)
    return jnp.where(is_sampled, sampled, most_visited), summary.visit_probs, tree


def _add_noise(key: jax.Array, logits: jax.Array, config: SearchConfig) -> jax.Array:
    """Dirichlet noise over the open moves. mctx draws it over all, so it would fade as the board fills."""
    is_open = logits > MASKED / 2
    noise = jax.nn.softmax(jax.random.loggamma(key, config.noise_alpha, logits.shape), where=is_open)
    mixed = (1 - config.noise_fraction) * jax.nn.softmax(logits) + config.noise_fraction * noise
    return jnp.where(is_open, jnp.log(mixed + 1e-30), MASKED)
