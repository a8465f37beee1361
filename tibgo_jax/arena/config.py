"""How matches are played. No JAX."""

from pydantic import Field

from tibgo_jax.config import MAX_SEED
from tibgo_jax.settings import Settings


class MatchOptions(Settings):
    games: int = Field(100, ge=1, le=1_000_000)  # in each match
    seed: int = Field(0, ge=0, le=MAX_SEED)
    opening_moves: int = Field(4, ge=0, le=1000)
    batch: int | None = Field(None, ge=1, le=65_536)  # boards that a player searches at once
    sprt: float | None = Field(None, gt=0, le=1000)  # the Elo gap that a sequential test is to tell
