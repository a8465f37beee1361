"""Settings of a search. No JAX."""

from typing import Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base.settings import Auto, Data, Settings


class SearchConfig(Settings):
    algorithm: Literal["gumbel", "puct"] = "gumbel"
    simulations: Auto[int] = Field(default=32, ge=0, le=100_000)  # 0: the policy alone
    moves_per_node: int | None = Field(default=8, ge=1)  # a node's best points, besides the pass; None: all
    score_share: Data[float] = Field(default=0, ge=0, le=1)  # of a position's utility; the rest is the result
    leaves: int | None = Field(default=None, ge=1, le=256)  # of a board at once; None: 1, or more for a lone board

    # Gumbel
    candidates: Auto[int | None] = Field(default=None, ge=1, le=362)  # None: see `root_candidates`
    value_scale: Data[float] = Field(default=0.1, gt=0)
    rescale_values: bool = True

    # PUCT
    exploration: Data[float] = Field(default=1.25, gt=0)
    untried_penalty: Data[float | None] = Field(default=None, ge=0, le=2)  # None: mctx's rule, on stretched values
    temperature: Data[float] = Field(default=1, ge=0.1, le=10)  # divides the logits; only with `untried_penalty`
    noise_fraction: Data[float] = Field(default=0.25, ge=0, le=1)
    noise_alpha: Data[float] = Field(default=0.15, gt=0)
    sampled_moves: Data[int] = Field(default=30, ge=0, le=30_000)

    @pydantic.model_validator(mode="after")
    def _check_temperature_is_used(self) -> Self:
        if self.temperature != 1 and self.untried_penalty is None:
            raise ValueError("mctx's PUCT has no temperature: set untried_penalty too, or leave temperature at 1")
        return self

    @property
    def listed_moves(self) -> int | None:
        """`moves_per_node`, or more if more candidates are asked for: only a listed move can be one."""
        if self.moves_per_node is None or self.candidates is None or self.algorithm != "gumbel":
            return self.moves_per_node
        return self.moves_per_node if self.candidates <= self.moves_per_node + 1 else self.candidates

    @property
    def root_candidates(self) -> int:
        """By default few enough that each is searched beyond the opponent's reply."""
        return self.candidates or min(16, max(2, self.simulations // 4))
