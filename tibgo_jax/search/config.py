"""Settings of a search. No JAX."""

from typing import Literal

from pydantic import Field

from tibgo_jax.settings import Settings


class SearchConfig(Settings):
    algorithm: Literal["gumbel", "puct"] = "gumbel"
    simulations: int = Field(32, ge=0, le=100_000)  # 0: the policy alone
    moves_per_node: int | None = Field(8, ge=1)  # a node's best points, besides the pass; None: all

    # Gumbel
    candidates: int | None = Field(None, ge=1, le=362)  # None: see `root_candidates`
    value_scale: float = Field(0.1, gt=0)
    rescale_values: bool = True

    # PUCT
    exploration: float = Field(1.25, gt=0)
    noise_fraction: float = Field(0.25, ge=0, le=1)
    noise_alpha: float = Field(0.15, gt=0)
    sampled_moves: int = Field(30, ge=0, le=30_000)

    @property
    def root_candidates(self) -> int:
        """By default few enough that each is searched beyond the opponent's reply."""
        return self.candidates or min(16, max(2, self.simulations // 4))
