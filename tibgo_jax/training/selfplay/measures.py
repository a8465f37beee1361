"""What the host reads after an iteration, and the line of metrics that it makes of it."""

from typing import Any

import jax
from flax import struct

from tibgo_jax.networks.network import Arrays
from tibgo_jax.training.selfplay.actor import Tally


class Played(struct.PyTreeNode):
    tally: Tally
    replay_positions: jax.Array  # int32[]
    fair_komi: jax.Array | None  # float32[]: where the komi varies


class Learned(struct.PyTreeNode):
    losses: Arrays  # each float32[], the mean over the updates; with the gradient's norm and the policy's entropy
    learning_rate: jax.Array  # float32[]: of the last update
    updates: jax.Array  # int32[]: of the whole run
    is_finite: jax.Array  # bool[]: the losses, weights and optimizer hold numbers only


class Measures(struct.PyTreeNode):
    """Over all devices."""

    played: Played
    learned: Learned

    @property
    def is_finite(self) -> jax.Array:
        return self.learned.is_finite


def metrics_of(measures: Measures, seconds: float, last: dict[str, Any]) -> dict[str, Any]:
    """`last` is the line before, whose totals this one carries on."""
    tally = jax.tree.map(int, measures.played.tally)
    fair_komi = measures.played.fair_komi
    per_game = {
        "game_length": tally.game_moves,
        "black_wins": tally.black_wins,
        "white_wins": tally.white_wins,
    }
    return {
        **{name: float(value) for name, value in measures.learned.losses.items()},
        "learning_rate": float(measures.learned.learning_rate),
        "updates": int(measures.learned.updates),
        "games": last.get("games", 0) + tally.games,
        "positions": last.get("positions", 0) + tally.positions,
        "positions_per_second": round(tally.positions / seconds, 1),
        **{name: count / tally.games if tally.games else None for name, count in per_game.items()},
        **({} if fair_komi is None else {"fair_komi": round(float(fair_komi), 2)}),
        "wrong_calls": tally.wrong_adjudications / tally.checked_adjudications if tally.checked_adjudications else None,
        "passes": tally.passes / tally.positions,
        "replay_positions": int(measures.played.replay_positions),
    }
