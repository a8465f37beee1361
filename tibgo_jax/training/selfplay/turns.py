"""One move of self-play on every board, with all that targets need to tell it from best play."""

import functools

import jax
import jax.numpy as jnp
import optax
from jax import lax

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game import indexing, knowledge, moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.search.evaluators import MASKED, Evaluation, Evaluator, choose_uniformly
from tibgo_jax.search.policies import SearchResult, search
from tibgo_jax.search.reading import mean_result
from tibgo_jax.training.selfplay.replay import USUAL_WEIGHT, Searched, Turn
from tibgo_jax.training.settings import PlaySettings

_TEMPERATURE = 1 / 3  # of a move that is not searched: low, since it passes for best play
_UNSEARCHED_WEIGHT = USUAL_WEIGHT // 3


def take(
    game: Game,
    evaluate: Evaluator,
    key: jax.Array,
    states: State,
    root: Evaluation,
    is_searched: jax.Array,
    settings: PlaySettings,
) -> Turn:
    """By a search, or else by the policy of `root` alone. In the opening, half of the moves are random instead."""
    key, coin_key, random_key = jax.random.split(key, 3)
    allowed = functools.partial(guarded_moves, settings.selfplay)
    is_open = jax.vmap(allowed)(states)

    def searched() -> tuple[Turn, jax.Array]:
        found = search(game, evaluate, key, states, settings.search, explore=True, allowed=allowed, root=root)
        return _of_search(states, found, settings.replay.surprise_share), found.best

    def unsearched() -> tuple[Turn, jax.Array]:
        logits = jnp.where(is_open, root.logits, MASKED)
        return _of_policy(key, states, root.replace(logits=logits)), logits.argmax(-1)

    turn, best = lax.cond(is_searched, searched, unsearched)
    is_random = (states.move_count < settings.selfplay.opening_moves) & jax.random.bernoulli(coin_key, shape=best.shape)
    action = jnp.where(is_random, choose_uniformly(random_key, is_open), turn.action)
    return turn.replace(action=action, regret=jnp.where(is_random, jnp.where(action == best, 0, jnp.inf), turn.regret))


def guarded_moves(config: SelfPlayConfig, state: State) -> jax.Array:
    """The legal moves, less those that trap a young network: filling its eyes, losing a seki, passing too soon."""
    points = moves.legal(state)[:-1]
    if config.keep_eyes:
        kept = moves.safe_eyes(state)
        # A capture may need a false eye filled first. Forbid that, and the dead group is learned as a seki.
        points &= ~(kept & ~moves.false_eyes(state) if config.keep_sekis else kept)
    if config.keep_sekis:
        # Sekis are rare, but dead groups have the same choice, so the network often meets a pass that is right.
        points &= ~knowledge.gives_stones_away(state)
    may_pass = state.move_count >= config.earliest_pass * len(points)
    if config.settle_borders:
        # Or it learns to pass with dead stones on the board, and those count as alive.
        may_pass &= ~knowledge.borders(state)[0].any()
    # No guard forces a self-atari, which would throw a seki away.
    return jnp.append(points, may_pass | ~jnp.any(points & ~knowledge.read_tactics(state).is_self_atari))


def _of_search(states: State, found: SearchResult, surprise_share: float) -> Turn:
    of_best, of_action = (jax.vmap(indexing.take)(found.action_values, each) for each in (found.best, found.action))
    surprise = jnp.maximum(optax.kl_divergence(jnp.log(found.prior + 1e-20), found.policy), 1e-6)
    weight = USUAL_WEIGHT * (1 - surprise_share + surprise_share * surprise / surprise.mean())
    return Turn(
        states=states,
        action=found.action,
        policy=found.policy,
        searched=jax.vmap(Searched.of)(found.visits, found.action_values),
        # Not the utility: targets feed on later values, so a lead's share would compound and blur early win rates.
        value=jax.vmap(mean_result)(found.tree, found.best),
        regret=of_best - of_action,
        weight=jnp.clip(jnp.round(weight), 1, 255),
    )


def _of_policy(key: jax.Array, states: State, root: Evaluation) -> Turn:
    """It brings the game's end for less. It teaches the value and the owners, but not the policy."""
    zeros = jnp.zeros_like(root.logits)
    return Turn(
        states=states,
        action=jax.random.categorical(key, root.logits / _TEMPERATURE),
        policy=zeros,
        searched=jax.vmap(Searched.of)(zeros, zeros),
        value=root.value * states.to_play,
        regret=jnp.zeros_like(root.value),
        weight=jnp.full_like(root.value, _UNSEARCHED_WEIGHT),
    )
