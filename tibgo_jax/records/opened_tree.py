"""Somebody's record, on which a person tries moves."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tibgo_jax.base.errors import UserError
from tibgo_jax.records import lines, sgf
from tibgo_jax.records.game_tree import Branch, GameTree, is_marks
from tibgo_jax.records.lines import Step
from tibgo_jax.records.record import Record, checked_position
from tibgo_jax.records.sgf_rules import Node

_TRIED = "TIBGOTRY"  # a private property: from this node on, the line is not the record's
_END = Step({"N": [b"The record's end"]})  # a lone variation would lengthen the main line, so this goes before it


@dataclasses.dataclass(frozen=True, eq=False)
class OpenedGameTree(GameTree):
    """Its main line and result never change, and what is played on it is a variation."""

    @classmethod
    def along(cls, game: str, ranks: Sequence[int] = ()) -> Self:
        return cls(tuple(lines.line_of(sgf.parse_tree(game), ranks)))

    @functools.cached_property
    def record(self) -> Record:
        record = sgf.record_of([step.node for step in self.steps])
        return record if self._is_on_main_line else dataclasses.replace(record, result="")

    @property
    def line(self) -> dict[str, Any]:
        """The arguments with which `along` finds this line in the text."""
        return {"ranks": lines.ranks_of(self.steps)}

    @functools.cached_property
    def own_from(self) -> int:
        """The first step that is not the record's, or else the number of steps."""
        return next((index for index, step in enumerate(self.steps) if _TRIED in step.node), len(self.steps))

    @property
    def has_own_steps(self) -> bool:
        return self.own_from < len(self.steps)

    @property
    def recorded_moves(self) -> int:
        """How many of this line's moves are the record's."""
        return sum(index < self.own_from for index in self._move_steps)

    def undone_to(self, at: int) -> Self:
        """At the last position it takes back what was added there, such as a mark."""
        if checked_position(at, self.moves) == self.moves and self.corrections:
            shorter = self._toggled(self.corrections[-1], self.corrections[:-1])
            return shorter if shorter.corrections or shorter.own_from < len(shorter.steps) - 1 else shorter._unmarked()
        if not self.has_own_steps or at < self.recorded_moves or self.recorded_moves < at == self.moves:
            raise UserError("only your own moves can be taken back")
        return self._cut(self.own_from if at == self.recorded_moves else self._next_move_step(at))

    def along_branch(self, branch: Branch) -> Self:
        """The order of its branches stays. One of one's own that has no move yet goes, if it is left."""
        fork = self.steps[branch.step]
        tree = self
        if branch.rank != fork.rank and branch.step >= self.own_from and branch.step > max(self._move_steps, default=0):
            tree, branch = (
                self._cut(branch.step),
                dataclasses.replace(branch, rank=branch.rank - (branch.rank > fork.rank)),
            )
        if branch.step == len(tree.steps):
            return tree
        rest = lines.along(lines.branches_at(tree.steps[branch.step :]), branch.rank)
        return dataclasses.replace(self, steps=(*tree.steps[: branch.step], *rest))

    def resigned(self, colour: int) -> Self:
        raise UserError("an opened record keeps its own result")

    def resumed(self, colour: int) -> Self:
        """Whatever ended it, a resignation too."""
        if not self.is_over:
            raise UserError("the game is not over")
        return self._reopened(colour)

    @property
    def _is_on_main_line(self) -> bool:
        return not any(step.rank for step in self.steps)

    def _cut(self, cut: int) -> Self:
        """Without that step and those after it. The record's own branch takes its place, or else the newest."""
        others = self.steps[cut].variations
        rest = lines.along(others, 0 if cut == self.own_from else len(others) - 1) if others else []
        return dataclasses.replace(self, steps=(*self.steps[:cut], *([] if rest == [_END] else rest)))

    def _branched(self, cut: int, node: Node) -> Self:
        """With `node` as the last branch at that step."""
        others = lines.branches_at(self.steps[cut:]) if cut < len(self.steps) else ()
        if not others and (self._is_on_main_line or not self.has_own_steps):
            others = (lines.tree_of([_END]),)
        return self._with_own(self.steps[:cut], Step(node, others, len(others)))

    def _marked(self, dead: np.ndarray, corrections: Sequence[int]) -> Self:
        """The record's own marks stay, in the node before."""
        return self._with_own(self._unmarked().steps, Step(self._marks_for(dead, corrections)[0]))

    def _unmarked(self) -> Self:
        is_own = self.has_own_steps and is_marks(self.steps[-1])
        return dataclasses.replace(self, steps=self.steps[:-1]) if is_own else self

    def _with_own(self, steps: Sequence[Step], new: Step) -> Self:
        tried = {} if self.own_from < len(steps) else {_TRIED: [b""]}
        return dataclasses.replace(self, steps=(*steps, dataclasses.replace(new, node=new.node | tried)))
