"""What may follow each kind of player's name. docs/arena.md and docs/classic.md explain each. No JAX."""

import dataclasses
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base.settings import Settings
from tibgo_jax.search.config import SearchConfig

PlayoutPolicy = Literal["random", "rules", "patterns"]
_MOST_SIMS = 100_000
_RANKED_MOVES = 16
_LEAST_FOR_PUCT = 32  # simulations
_UNTRIED_PENALTY = 0.16
_PUCT_OPTIONS = {"exploration", "temperature"}


@dataclasses.dataclass(frozen=True)
class Knowledge:
    policy: PlayoutPolicy | None  # None: minimax, which has no playouts
    playout_share: float = 1  # of a leaf's expected result; the rest is the network's
    amaf: int = 0  # playouts from the root
    ladders: bool = False


class _SearchOptions(Settings):
    sims: int = Field(default=64, ge=0, le=_MOST_SIMS)
    search: Literal["gumbel", "puct"] = "gumbel"
    candidates: int | None = Field(default=None, ge=1, le=362)
    moves: int | None = Field(default=SearchConfig().moves_per_node, ge=1)
    score: float = Field(default=0.25, ge=0, le=1)  # counts only for a network that predicts owners
    leaves: int | None = Field(default=None, ge=1, le=256)
    policy: PlayoutPolicy = "random"

    @pydantic.field_validator("moves", mode="before")
    @classmethod
    def _all_is_no_limit(cls, value: Any) -> Any:
        return None if value == "all" else value

    @pydantic.model_validator(mode="after")
    def _check_candidates_are_searched(self) -> Self:
        if self.candidates is None or not self.sims:
            return self
        if self.search != "gumbel":
            raise ValueError("candidates is for search=gumbel; moves bounds the moves that puct tries")
        if self.candidates > self.sims:
            raise ValueError(f"candidates={self.candidates} needs at least as many sims, not {self.sims}")
        if "moves" in self.model_fields_set and self.moves and self.candidates > self.moves + 1:
            raise ValueError(f"moves={self.moves} and the pass are too few for candidates={self.candidates}")
        return self

    @property
    def config(self) -> SearchConfig:
        return SearchConfig(
            algorithm=self.search,
            simulations=self.sims,
            candidates=self.candidates,
            moves_per_node=self.moves,
            score_share=self.score,
            leaves=self.leaves,
        )


class ModelOptions(_SearchOptions):
    playout_share: float = Field(default=0, ge=0, le=1, alias="lambda")
    exploration: float = Field(default=1, gt=0, le=100)
    temperature: float = Field(default=1.4, ge=0.1, le=10)

    @pydantic.model_validator(mode="after")
    def _check_puct_is_used(self) -> Self:
        if not self._is_tuned and (named := sorted(self.model_fields_set & _PUCT_OPTIONS)):
            raise ValueError(f"{named[0]} is for search=puct, without lambda")
        return self

    @property
    def _is_tuned(self) -> bool:
        """Whether it searches by `puct.select`, which was tuned on a network's values and not on playouts'."""
        by_default = self.sims >= _LEAST_FOR_PUCT and self.candidates is None
        return not self.playout_share and (self.search == "puct" if "search" in self.model_fields_set else by_default)

    @property
    def is_puct_by_default(self) -> bool:
        return self._is_tuned and not self.model_fields_set & {"search", *_PUCT_OPTIONS}

    @pydantic.model_validator(mode="after")
    def _check_policy_is_used(self) -> Self:
        if "policy" in self.model_fields_set and "playout_share" not in self.model_fields_set:
            raise ValueError("policy is for playouts, which a network uses only with lambda, as in lambda=0.5")
        return self

    @property
    def config(self) -> SearchConfig:
        """The lead is part of the network's opinion, so it too gives way to the playout."""
        config = super().config.replace(score_share=self.score * (1 - self.playout_share))
        if not self._is_tuned:
            return config
        tuned = {"exploration": self.exploration, "temperature": self.temperature, "untried_penalty": _UNTRIED_PENALTY}
        return config.replace(algorithm="puct", **tuned)

    @property
    def knowledge(self) -> Knowledge | None:
        if not self.playout_share:
            return None
        return Knowledge(self.policy, self.playout_share / (1 - self.config.score_share))


class RolloutOptions(_SearchOptions):
    sims: int = Field(default=200, ge=1, le=_MOST_SIMS)
    amaf: int = Field(default=0, ge=0, le=1024)
    ladders: bool = False
    guide: str | None = Field(default=None, min_length=1)

    @property
    def config(self) -> SearchConfig:
        if "moves" in self.model_fields_set:
            return super().config
        # Under a prior that is nearly flat, no short list would hold the best move.
        return super().config.replace(moves_per_node=_RANKED_MOVES if self.policy == "patterns" else None)

    @property
    def knowledge(self) -> Knowledge:
        return Knowledge(self.policy, amaf=self.amaf, ladders=self.ladders)


class PatternOptions(RolloutOptions):
    sims: int = Field(default=200, ge=0, le=_MOST_SIMS)
    policy: Literal["patterns"] = "patterns"


class MinimaxOptions(Settings):
    sims: int = Field(default=200, ge=0, le=_MOST_SIMS)  # expansions; the root's is made even at 0
    exploration: float = Field(default=0.03, gt=0)

    @property
    def config(self) -> SearchConfig:
        return SearchConfig(simulations=self.sims, moves_per_node=None, exploration=self.exploration)


class EngineOptions(Settings):
    timeout: float = Field(default=120, gt=0, le=86_400)  # seconds for one answer
    processes: int = Field(default=8, ge=1, le=1024)  # one for each game in play; each may hold a large network


class GnuGoOptions(EngineOptions):
    level: int = Field(default=10, ge=0, le=20)
    processes: int = Field(default=32, ge=1, le=1024)


class KataGoOptions(EngineOptions):
    model: str = Field(min_length=1)  # one of KataGo's own network files
    visits: int = Field(default=200, ge=1, le=10_000_000)
