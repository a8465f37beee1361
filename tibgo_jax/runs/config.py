"""What a run saves and measures as it goes. No JAX."""

from pydantic import Field

from tibgo_jax.settings import AUTO, Auto, Settings


class CheckpointConfig(Settings):
    every_seconds: Auto[float] = Field(default=AUTO, ge=0)  # 0: at every iteration; auto: by the checkpoint's size
    keep: int = Field(default=2, ge=2)  # whole checkpoints: the newest, and one to fall back on
    keep_models: int = Field(default=32, ge=2)  # weights alone, spread over the run


class MatchConfig(Settings):
    """The matches that rate a run as it trains, against `opponent` and its own earlier selves."""

    every: Auto[int] = Field(default=AUTO, ge=0)  # iterations; 0: never; auto: as the clock allows
    games: Auto[int] = Field(default=64, ge=1, le=1_000_000)  # against each
    simulations: int = Field(default=0, ge=0, le=100_000)
    opponent: str = "pretrained,sims=0"
