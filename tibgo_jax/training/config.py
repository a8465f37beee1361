"""Settings of self-play, the replay buffer and the learner. docs/training.md explains each. No JAX."""

from pydantic import Field

from tibgo_jax.settings import Settings

_INT32 = 2**31 - 1


class SelfPlayConfig(Settings):
    boards: int = Field(128, ge=1, le=_INT32)
    moves: int = Field(32, ge=1, le=_INT32)  # on every board, each iteration
    keep_eyes: bool = True
    settle_borders: bool = True
    earliest_pass: float = Field(0.5, ge=0, le=2)  # in moves, as a share of the board's points


class ReplayConfig(Settings):
    moves_per_board: int = Field(512, ge=1, le=_INT32)
    warmup: int = Field(2000, ge=1, le=_INT32)  # positions of finished games before the first update


class LearnerConfig(Settings):
    batch_size: int = Field(128, ge=1, le=_INT32)
    updates: int = Field(64, ge=1, le=_INT32)  # each iteration
    learning_rate: float = Field(1e-3, gt=0)
    warmup_updates: int = Field(0, ge=0, le=_INT32)
    decay_updates: int | None = Field(None, ge=1, le=_INT32)  # None: the rate stays constant
    final_rate_share: float = Field(0.1, ge=0, le=1)
    weight_decay: float = Field(1e-4, ge=0)
    adam_epsilon: float = Field(1e-8, gt=0)
    gradient_clip: float = Field(2.0, gt=0)
    value_weight: float = Field(1.0, ge=0)
    score_weight: float = Field(1.0, ge=0)
    ownership_weight: float = Field(1.5, ge=0)
