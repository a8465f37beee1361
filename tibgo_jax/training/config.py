"""Settings of self-play, the replay buffer and the learner. docs/training.md explains each. No JAX."""

from typing import Literal

from pydantic import Field

from tibgo_jax.settings import Auto, Settings

_INT32 = 2**31 - 1


class SelfPlayConfig(Settings):
    boards: Auto[int] = Field(default=128, ge=1, le=_INT32)
    moves: Auto[int] = Field(default=32, ge=1, le=_INT32)  # on every board, each iteration
    keep_eyes: bool = True
    settle_borders: bool = True
    earliest_pass: float = Field(default=0.5, ge=0, le=2)  # in moves, as a share of the board's points
    opening_moves: int = Field(default=0, ge=0, le=_INT32)  # each is random half of the time
    settled_doubt: float = Field(default=0, ge=0, le=1)  # a game ends once less of the board is in doubt
    play_out_every: int = Field(default=5, ge=1, le=_INT32)  # games; these go on though settled
    lead_in_value: bool = False  # whether the searches' values, as targets, keep the lead's share


class ReplayConfig(Settings):
    moves_per_board: Auto[int] = Field(default=512, ge=1, le=_INT32)
    warmup_per_board: int = Field(default=16, ge=1, le=_INT32)  # finished positions before the first update
    window_share: float = Field(default=1, gt=0, le=1)  # only this newest share of all positions so far is drawn
    value_lambda: float = Field(default=1, ge=0, le=1)  # 1: the value target is the result alone


class LearnerConfig(Settings):
    batch_size: Auto[int] = Field(default=128, ge=1, le=_INT32)
    updates: Auto[int] = Field(default=64, ge=1, le=_INT32)  # each iteration
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: Auto[float] = Field(default=1e-3, gt=0)
    warmup_updates: int = Field(default=0, ge=0, le=_INT32)
    decay_updates: Auto[int | None] = Field(default=None, ge=1, le=_INT32)  # None: the rate stays constant
    final_rate_share: float = Field(default=0.1, ge=0, le=1)
    weight_decay: float = Field(default=1e-4, ge=0)
    adam_epsilon: float = Field(default=1e-8, gt=0)
    gradient_clip: float = Field(default=2.0, gt=0)
    averaged_updates: int = Field(default=1, ge=1, le=_INT32)  # the horizon of the weights that play
    study_updates: int = Field(default=2000, ge=1, le=_INT32)  # on another run's games, with --learn-from
    value_weight: float = Field(default=1.0, ge=0)
    score_weight: float = Field(default=1.0, ge=0)
    ownership_weight: float = Field(default=1.5, ge=0)
