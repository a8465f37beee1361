"""When a self-play game ends: by the rules, or early, once the network takes it for settled."""

import functools

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.rules import scoring, sparse
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.scoring import Score
from tibgo_jax.rules.state import State
from tibgo_jax.training.config import SelfPlayConfig
from tibgo_jax.training.replay import Replay


class Ending(struct.PyTreeNode):
    has_ended: jax.Array  # bool[B]
    score: Score  # [B], where a game has ended
    called: jax.Array | None  # the replay's new `called`
    is_checked: jax.Array  # bool[B]: a game that had been called has now been played out
    is_wrong: jax.Array  # bool[B]: and it went the other way


def judge(rules: Rules, after: State, ownership: jax.Array | None, replay: Replay, config: SelfPlayConfig) -> Ending:
    """`ownership`, float32[B, P], is what the player who has just moved expected.

    A game is called when little of the board is in doubt, and the lead is more than the points in
    doubt. It is then scored as if every point held a stone of its expected owner.
    """
    if ownership is None or replay.called is None:
        never = jnp.zeros_like(after.is_over)
        score = jax.vmap(functools.partial(scoring.final_score, rules))(after)
        return Ending(after.is_over, score, replay.called, never, never)

    doubt = jnp.sum(1 - jnp.abs(ownership), -1)
    is_settled = (doubt < config.settled_doubt * rules.points) & ~after.is_over & (replay.called == 0)
    expected = jnp.sign(ownership).astype(jnp.int8) * -after.to_play[:, None]
    boards = jnp.where(after.is_over[:, None], after.stones, expected)
    score = jax.vmap(lambda wanted, board: sparse.only_if(wanted, functools.partial(scoring.score, rules), board))(
        after.is_over | is_settled, boards
    )
    winner = jnp.sign(score.total).astype(jnp.int8)
    is_called = is_settled & (jnp.abs(score.total) > doubt)
    is_played_out = (replay.games + jnp.arange(len(doubt))) % config.play_out_every == 0
    has_ended, is_checked = after.is_over | (is_called & ~is_played_out), after.is_over & (replay.called != 0)
    called = jnp.where(has_ended, 0, jnp.where(is_called, winner, replay.called))
    return Ending(has_ended, score, called, is_checked, is_checked & (winner != replay.called))
