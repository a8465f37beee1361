"""How matches are played. No JAX."""

from pydantic import Field

from tibgo_jax.base.settings import Settings
from tibgo_jax.config import MAX_SEED


class MatchOptions(Settings):
    games: int = Field(default=100, ge=1, le=1_000_000)  # in each match
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    opening_moves: int = Field(default=4, ge=0, le=1000)
    batch: int | None = Field(default=None, ge=1, le=65_536)  # boards that a player searches at once
    sprt: float | None = Field(default=None, gt=0, le=1000)  # the Elo gap that a sequential test is to tell
