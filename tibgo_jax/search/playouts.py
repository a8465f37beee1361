"""Games played out by a cheap policy: as a search's evaluator, and for all-moves-as-first statistics."""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.game import moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.knowledge import read_tactics
from tibgo_jax.game.state import State
from tibgo_jax.networks.network import Arrays
from tibgo_jax.search import patterns
from tibgo_jax.search.evaluators import Evaluation, Evaluator, choose_uniformly, random_actions, random_options

_CLOSED = -20.0  # the logit of a legal move that a policy would not play; its best is 0
_JITTER = 0.01  # or ties would always send a search to the top rows
_AMAF_DOUBT = 8  # imagined playouts of the mean result, for each point


@dataclasses.dataclass(frozen=True)
class Policy:
    prior: Callable[[State], jax.Array]  # float32[P + 1] logits, for one board
    choose: Callable[[jax.Array, State], jax.Array]  # (key, states [B]) -> int32[B]


def options(state: State) -> jax.Array:
    """bool[P + 1]: the legal points but the mover's safe eyes, or else the pass. Unlike `random`, it connects."""
    points = moves.legal(state)[:-1] & ~moves.safe_eyes(state)
    return jnp.append(points, ~points.any())


def random_policy() -> Policy:
    return Policy(lambda state: jnp.where(random_options(state), 0, _CLOSED), random_actions)


def rule_policy() -> Policy:
    """Any move that meets the first rule that some move meets."""

    def prior(state: State) -> jax.Array:
        return _among_options(state, _urgency(state).astype(jnp.float32))

    return Policy(prior, lambda key, states: choose_uniformly(key, jax.vmap(prior)(states) == 0))


def pattern_policy(params: Arrays) -> Policy:
    """A move drawn with the chance that the ranker gives it."""
    rank = patterns.ranker(params)

    def prior(state: State) -> jax.Array:
        return _among_options(state, rank(state))

    def choose(key: jax.Array, states: State) -> jax.Array:
        logits = jax.vmap(prior)(states)
        # In whole numbers, since a rounded sum of fractions could land on a closed move.
        return choose_uniformly(key, jnp.where(logits > _CLOSED, 1 + 2**16 * jnp.exp(logits), 0).astype(jnp.int32))

    return Policy(prior, choose)


def play_out(game: Game, policy: Policy, key: jax.Array, states: State) -> tuple[jax.Array, jax.Array]:
    """The result of one game from each position, float32[B], and who first played each point, int8[B, P].

    Both are from the mover's side.
    """

    def play_on(carry: tuple[jax.Array, State, jax.Array]) -> tuple[jax.Array, State, jax.Array]:
        (key, move_key), now, first = jax.random.split(carry[0]), *carry[1:]
        actions = policy.choose(move_key, now)
        is_new = (actions[:, None] == jnp.arange(game.rules.points)) & (first == 0)
        return key, jax.vmap(game.step)(now, actions), jnp.where(is_new, now.to_play[:, None], first)

    start = key, states, jnp.zeros_like(states.stones)
    _, ends, first = lax.while_loop(lambda carry: ~carry[1].is_over.all(), play_on, start)
    return jax.vmap(game.outcome)(ends) * states.to_play, first * states.to_play[:, None]


def playout_evaluator(game: Game, policy: Policy, *, answers_passes: bool = True, playouts: int = 1) -> Evaluator:
    """The mean result of `playouts` from each position, with the same policy as the prior."""

    @jax.jit  # traced once for the root and the tree
    def evaluate(key: jax.Array, states: State) -> Evaluation:
        prior_key, key = jax.random.split(key)
        logits = jax.vmap(policy.prior)(states)
        logits += _JITTER * jax.random.uniform(prior_key, logits.shape) * (logits > _CLOSED)
        if answers_passes:  # worth a look, because that value is exact
            just_passed = states.recent_moves[:, 0] == game.rules.points
            logits = logits.at[:, -1].set(jnp.where(just_passed, _JITTER, logits[:, -1]))
        copies = jax.tree.map(lambda field: jnp.repeat(field, playouts, 0), states)
        return Evaluation(logits, play_out(game, policy, key, copies)[0].reshape(-1, playouts).mean(-1))

    return evaluate


def all_moves_as_first(game: Game, policy: Policy, key: jax.Array, states: State, count: int) -> jax.Array:
    """float32[B, P]: how much better the mover did in those of `count` playouts where it had a point first."""
    results, first = lax.map(lambda key: play_out(game, policy, key, states), jax.random.split(key, count))
    gains = results - results.mean(0)
    is_own = first > 0
    return jnp.sum(gains[..., None] * is_own, 0) / (is_own.sum(0) + _AMAF_DOUBT)


def _among_options(state: State, scores: jax.Array) -> jax.Array:
    is_open = options(state)
    scores = jnp.append(scores, 0)
    below_best = scores - jnp.max(scores, where=is_open, initial=-jnp.inf)
    return jnp.where(is_open, jnp.maximum(below_best, _CLOSED + 1), _CLOSED)


def _urgency(state: State) -> jax.Array:
    """int8[P]: the number of the last rule that a move meets."""
    side = state.stones * state.to_play
    tactics = read_tactics(state)
    is_last = jnp.arange(len(side)) == state.recent_moves[0]
    is_safe = ~tactics.is_self_atari
    up, down, left, right = moves.around(is_last)
    is_near = left | right | up | down | functools.reduce(jnp.logical_or, moves.around(up | down)[2:])
    last_chain = (state.chains == state.recent_moves[0]) & (side < 0)  # a chain is named for its newest stone
    rules = [
        is_safe,
        tactics.captures > 0,
        is_safe & is_near & moves.touches(side > 0) & moves.touches(side < 0),
        is_safe & tactics.is_escape,
        moves.touches(state.in_atari & last_chain),
    ]
    return functools.reduce(jnp.maximum, [jnp.int8(number) * rule for number, rule in enumerate(rules, 1)])
