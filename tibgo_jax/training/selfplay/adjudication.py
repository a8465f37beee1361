"""When a self-play game ends: by the rules, or early, once the network takes it for settled."""

import functools

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game import knowledge, scoring, sparse
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.scoring import Score
from tibgo_jax.game.state import State
from tibgo_jax.training.selfplay.replay import Replay


class Adjudication(struct.PyTreeNode):
    has_ended: jax.Array  # bool[B]
    score: Score  # [B], where a game has ended
    adjudicated: jax.Array | None  # the replay's new `adjudicated`
    is_checked: jax.Array  # bool[B]: a game that had been adjudicated has now been played out
    is_wrong: jax.Array  # bool[B]: and it went the other way


def adjudicate(
    rules: Rules, after: State, ownership: jax.Array | None, replay: Replay, config: SelfPlayConfig
) -> Adjudication:
    """`ownership`, float32[B, P], is what the player who has just moved expected.

    A game is adjudicated when little of the board is in doubt, and the lead is more than the points in
    doubt. It is then scored as if every point held a stone of its expected owner.
    """
    if ownership is None or replay.adjudicated is None:
        never = jnp.zeros_like(after.is_over)
        score = jax.vmap(functools.partial(scoring.final_score, rules))(after)
        return Adjudication(after.is_over, score, replay.adjudicated, never, never)

    doubt = jnp.sum(1 - jnp.abs(ownership), -1)
    is_settled = (doubt < config.settled_doubt * rules.points) & ~after.is_over & (replay.adjudicated == 0)
    if config.keep_sekis:  # the expected owners would share out points that are nobody's
        is_settled &= ~jax.vmap(knowledge.shared_liberties)(after).any(-1)
    expected = jnp.sign(ownership).astype(jnp.int8) * -after.to_play[:, None]
    boards = jnp.where(after.is_over[:, None], after.stones, expected)
    score = jax.vmap(lambda wanted, board: sparse.only_if(wanted, functools.partial(scoring.score, rules), board))(
        after.is_over | is_settled, boards
    )
    score = scoring.with_extra_komi(score, after)
    winner = jnp.sign(score.total).astype(jnp.int8)
    is_adjudicated = is_settled & (jnp.abs(score.total) > doubt)
    is_played_out = (replay.games + jnp.arange(len(doubt))) % config.play_out_every == 0
    has_ended = after.is_over | (is_adjudicated & ~is_played_out)
    is_checked = after.is_over & (replay.adjudicated != 0)
    adjudicated = jnp.where(has_ended, 0, jnp.where(is_adjudicated, winner, replay.adjudicated))
    return Adjudication(has_ended, score, adjudicated, is_checked, is_checked & (winner != replay.adjudicated))
