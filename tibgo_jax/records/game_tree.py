"""An SGF game tree that can be added to. Whatever else its text holds, comments and variations too, is kept."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
import numpy as np
from sgfmill import sgf_grammar

from tibgo_jax.base.coordinates import BLACK
from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.markup import Mark
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records import counting, judge, lines, sgf
from tibgo_jax.records.counting import Count
from tibgo_jax.records.lines import Step
from tibgo_jax.records.marks import marks_of
from tibgo_jax.records.record import Counting, Move, Record, checked_position

_FORMER_RESULT = "TIBGORE"  # a private property: the result of a variation that was the main line


@dataclasses.dataclass(frozen=True)
class Branch:
    """One way in which a record goes on from a position."""

    step: int
    rank: int
    move: Move | None  # its first; None if it begins otherwise
    is_followed: bool


@dataclasses.dataclass(frozen=True, eq=False)
class GameTree:
    """A game in play, whose main line is the one last played. Position `at` is the one after that many moves."""

    steps: tuple[Step, ...]
    rules: Rules | None = None  # as for `sgf.record_of`
    usual_size: int | None = None

    @classmethod
    def parse(cls, game: str, rules: Rules | None = None, usual_size: int | None = None) -> Self:
        return cls(tuple(lines.line_of(sgf.parse_tree(game))), rules, usual_size)

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls.parse(sgf.to_sgf(record).decode())

    @functools.cached_property
    def record(self) -> Record:
        return sgf.record_of([step.node for step in self.steps], self.rules, self.usual_size)

    @functools.cached_property
    def states(self) -> list[State]:
        return jax.device_get(list(self.record.states()))

    @functools.cached_property
    def count(self) -> Count | None:
        """Of the last position, if the game ended in one."""
        is_counted = self.is_over and counting.has_ended(self.record, self.states[-1])
        return counting.count(self.record) if is_counted else None

    @property
    def moves(self) -> int:
        return len(self._move_steps)

    @property
    def is_over(self) -> bool:
        return bool(self.states[-1].is_over or self.record.result)

    @property
    def text(self) -> str:
        """It declares itself UTF-8."""
        root, *rest = self.steps
        return sgf_grammar.serialise_game_tree(lines.tree_of([Step(root.node | {"CA": [b"UTF-8"]}), *rest])).decode()

    def state(self, at: int) -> State:
        return self.states[checked_position(at, self.moves)]

    def comment(self, at: int) -> str:
        values = (value for node in self._nodes(at) for value in node.get("C", []))
        return "\n".join(sgf_grammar.text_value(value).decode(errors="replace") for value in values).strip()

    def marks(self, at: int) -> list[Mark]:
        return list(dict.fromkeys(mark for node in self._nodes(at) for mark in marks_of(node, self.record.rules.size)))

    def branches(self, at: int) -> list[Branch]:
        """None where the game goes on in one way only."""
        forks = range(self._first_step(at) + 1, min(self._next_move_step(at) + 1, len(self.steps)))
        return [
            Branch(step, rank, sgf.first_move(tree.sequence[0], self.record.rules.size), rank == self.steps[step].rank)
            for step in forks
            if self.steps[step].variations
            for rank, tree in enumerate(lines.branches_at(self.steps[step:]))
        ]

    def along_branch(self, branch: Branch) -> Self:
        """It becomes the main line."""
        others = list(self._as_variations(branch.step))
        return self._restored(branch.step, [others.pop(branch.rank), *others])

    def played(self, at: int, action: int) -> Self:
        """The game with a move at that position. Any moves that followed there stay, as another branch."""
        state = self.state(at)
        rules = self.record.rules
        if at == self.moves and self.is_over:
            raise UserError("the game is over")
        if not 0 <= action <= rules.points:
            raise UserError(f"{action} is not a move on a {rules.size}×{rules.size} board")
        move = Move(int(state.to_play), action)
        after = referee.play(rules, state, move.colour, action)
        if self.record.moves[at : at + 1] == [move]:
            return self
        cut = self._next_move_step(at)
        if known := [branch for branch in self.branches(at) if (branch.step, branch.move) == (cut, move)]:
            return self.along_branch(known[0])
        longer = self._branched(cut, sgf.move_node(move, rules.size))
        return longer._marked(judge.dead_stones(rules, after, has_ended=True)) if after.is_over else longer

    def undone_to(self, at: int) -> Self:
        """The game without its moves from that position on. A variation among them becomes the main line again."""
        to_play = int(self.state(at).to_play)
        cut = self._next_move_step(at)
        if forks := [index for index in range(cut, len(self.steps)) if self.steps[index].variations]:
            return self._restored(forks[0], self.steps[forks[0]].variations)
        shorter = self._with(self.steps[:cut])
        if shorter.states[-1].to_play == to_play:
            return shorter
        return self._with([*shorter.steps, Step(_turn_node(to_play))])  # only the move had said whose turn it was

    def resigned(self, colour: int) -> Self:
        if self.is_over:
            raise UserError("the game is over")
        return self._with(self.steps, b"W+R" if colour == BLACK else b"B+R")

    def toggled(self, point: int) -> Self:
        """With the chain at that point alive if it was marked dead, and dead if not."""
        if self.count is None or self.record.counting is None:
            raise UserError("the game is over" if self.is_over else "stones are marked when the game is over")
        chain = judge.chains_of(self.states[-1], np.arange(self.record.rules.points) == point)
        if not chain.any():
            raise UserError("the game is over: choose a stone to mark it dead or alive")
        return self._marked(self.count.dead ^ chain)

    def resumed(self, colour: int) -> Self:
        """A counted game, open again with `colour` to play, so that the board settles what is dead."""
        if self.count is None:
            raise UserError("only a game that has been counted can be played on")
        return self._reopened(colour)

    def _reopened(self, colour: int) -> Self:
        unmarked = self._unmarked()
        return unmarked._branched(len(unmarked.steps), _turn_node(colour))

    def annotated(self, comments: Mapping[int, str], better: Mapping[int, Sequence[int]]) -> Self:
        """Adds to the comments of positions, and gives some a line of actions in place of their next move."""
        steps = list(self.steps)
        size = self.record.rules.size
        for at, comment in comments.items():
            step = steps[index := self._first_step(at)]
            text = b"\n\n".join([*step.node.get("C", []), sgf_grammar.escape_text(comment.encode(errors="replace"))])
            steps[index] = dataclasses.replace(step, node=step.node | {"C": [text]})
        for at, line in better.items():
            step = steps[index := self._move_steps[at]]
            mover = int(self.states[at].to_play)
            nodes = [sgf.move_node(Move(mover * (-1) ** i, action), size) for i, action in enumerate(line)]
            branch = lines.tree_of([Step(node) for node in nodes])
            steps[index] = dataclasses.replace(step, variations=(*step.variations, branch))
        return dataclasses.replace(self, steps=tuple(steps))

    @functools.cached_property
    def _move_steps(self) -> list[int]:
        return [index for index, step in enumerate(self.steps) if step.node.keys() & sgf.MOVES]

    def _nodes(self, at: int) -> list[sgf.Node]:
        return [step.node for step in self.steps[self._first_step(at) : self._next_move_step(at)]]

    def _first_step(self, at: int) -> int:
        return self._move_steps[at - 1] if at else 0

    def _next_move_step(self, at: int) -> int:
        return self._move_steps[at] if at < self.moves else len(self.steps)

    def _branched(self, cut: int, node: sgf.Node) -> Self:
        """With `node` as the main line from that step on."""
        if cut == len(self.steps):
            return self._with([*self.steps, Step(node)])
        return self._with([*self.steps[:cut], Step(node, self._as_variations(cut))])

    def _as_variations(self, cut: int) -> tuple[lines.Tree, ...]:
        """The branches at that step. The main one keeps its result, in case it comes back."""
        first, *rest = self.steps[cut:]
        result = {_FORMER_RESULT: [sgf_grammar.escape_text(self.record.result.encode())]} if self.record.result else {}
        return lines.branches_at([dataclasses.replace(first, node=first.node | result), *rest])

    def _restored(self, cut: int, branches: Sequence[lines.Tree]) -> Self:
        """With the first of them as the main line from that step on, and its result as the game's."""
        first, *rest = lines.along(branches, 0)
        restored = dataclasses.replace(first, node=lines.without(first.node, {_FORMER_RESULT}))
        return self._with([*self.steps[:cut], restored, *rest], first.node.get(_FORMER_RESULT, [b""])[0])

    def _marked(self, dead: np.ndarray) -> Self:
        node, count = self._marks_for(dead)
        return self._with([*self._unmarked().steps, Step(node)], referee.result_text(count.lead).encode())

    def _marks_for(self, dead: np.ndarray) -> tuple[sgf.Node, Count]:
        count = counting.count(dataclasses.replace(self.record, counting=self.record.counting or Counting()), dead)
        return sgf.marks_node(count.marks(self.states[-1]), self.record.rules.size), count

    def _unmarked(self) -> Self:
        return dataclasses.replace(self, steps=self.steps[:-1]) if _is_marks(self.steps[-1]) else self

    def _with(self, steps: Sequence[Step], result: bytes = b"") -> Self:
        root, *rest = (dataclasses.replace(step, node=lines.without(step.node, {"RE"})) for step in steps)
        ending = {"RE": [result]} if result else {}
        return dataclasses.replace(self, steps=(Step(root.node | ending), *rest))


@dataclasses.dataclass(frozen=True, eq=False)
class OpenedGameTree(GameTree):
    """Somebody's record. Its main line and result never change, and what is played on it is a variation."""

    own_from: int | None = None  # the first step that is not the record's

    @classmethod
    def along(cls, game: str, ranks: Sequence[int] = (), own_from: int | None = None) -> Self:
        steps = tuple(lines.line_of(sgf.parse_tree(game), ranks))
        if own_from is not None and not 0 < own_from < len(steps):
            raise UserError(f"the line has no step {own_from}")
        return cls(steps, own_from=own_from)

    @functools.cached_property
    def record(self) -> Record:
        record = sgf.record_of([step.node for step in self.steps])
        is_main = all(map(_is_marks, self._own_steps)) and not any(step.rank for step in self.steps)
        return record if is_main else dataclasses.replace(record, result="")

    @property
    def line(self) -> dict[str, Any]:
        """The arguments with which `along` finds this line in the text."""
        return {"ranks": lines.ranks_of(self.steps), "own_from": self.own_from}

    @property
    def recorded_moves(self) -> int:
        """How many of this line's moves are the record's."""
        return self.moves - sum(bool(step.node.keys() & sgf.MOVES) for step in self._own_steps)

    def undone_to(self, at: int) -> Self:
        """At the last position it takes back what was added there, such as marks."""
        checked_position(at, self.moves)
        if self.own_from is None or at < self.recorded_moves or self.recorded_moves < at == self.moves:
            raise UserError("only your own moves can be taken back")
        cut = self.own_from if at == self.recorded_moves else self._next_move_step(at)
        others = self.steps[cut].variations
        is_back = cut == self.own_from
        rest = lines.along(others, 0 if is_back else len(others) - 1) if others else []
        is_placeholder = rest == [Step({})]
        steps = self.steps[:cut] if is_placeholder else (*self.steps[:cut], *rest)
        return dataclasses.replace(self, steps=steps, own_from=None if is_back else self.own_from)

    def along_branch(self, branch: Branch) -> Self:
        """The order of its branches stays. Moves of one's own that are left behind are the record's from then on."""
        rest = lines.along(lines.branches_at(self.steps[branch.step :]), branch.rank)
        own_from = self.own_from if branch.step > (self.own_from or branch.step) else None
        return dataclasses.replace(self, steps=(*self.steps[: branch.step], *rest), own_from=own_from)

    def resigned(self, colour: int) -> Self:
        raise UserError("an opened record keeps its own result")

    def resumed(self, colour: int) -> Self:
        """Whatever ended it, a resignation too."""
        if not self.is_over:
            raise UserError("the game is not over")
        return self._reopened(colour)

    @property
    def _own_steps(self) -> tuple[Step, ...]:
        return () if self.own_from is None else self.steps[self.own_from :]

    def _branched(self, cut: int, node: sgf.Node) -> Self:
        """With `node` as the last branch at that step."""
        others = lines.branches_at(self.steps[cut:]) if cut < len(self.steps) else ()
        # A lone branch would lengthen the main line, so an empty node goes before it. Our own unfinished game goes on.
        if not others and self.own_from is None and (self.is_over or not sgf.is_ours(self.steps[0].node)):
            others = (lines.tree_of([Step({})]),)
        return self._with_own([*self.steps[:cut], Step(node, others, len(others))])

    def _marked(self, dead: np.ndarray) -> Self:
        """The record's own marks stay, in the node before."""
        return self._with_own([*self._unmarked().steps, Step(self._marks_for(dead)[0])])

    def _unmarked(self) -> Self:
        if not self._own_steps or not _is_marks(self.steps[-1]):
            return self
        return dataclasses.replace(self, steps=self.steps[:-1], own_from=self.own_from if self._own_steps[1:] else None)

    def _with_own(self, steps: Sequence[Step]) -> Self:
        """The last step is new."""
        return dataclasses.replace(self, steps=tuple(steps), own_from=min(self.own_from or len(steps), len(steps) - 1))


def _turn_node(colour: int) -> sgf.Node:
    return {"PL": [b"B" if colour == BLACK else b"W"]}


def _is_marks(step: Step) -> bool:
    return step.node.keys() == sgf.MARKS.keys() and not step.variations
