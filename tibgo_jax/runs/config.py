"""What a run saves and measures as it goes. No JAX."""

from pydantic import Field

from tibgo_jax.settings import Settings


class CheckpointConfig(Settings):
    every_seconds: float = Field(default=60, ge=0)  # 0: at every iteration
    keep: int = Field(default=2, ge=2)  # whole checkpoints: the newest, and one to fall back on
    keep_models: int = Field(default=32, ge=2)  # weights alone, spread over the run


class MatchConfig(Settings):
    """The match that shows progress during training."""

    every: int = Field(default=10, ge=0)  # iterations; 0: never
    games: int = Field(default=64, ge=1, le=1_000_000)
    simulations: int = Field(default=0, ge=0, le=100_000)
    opponent: str = "random"
