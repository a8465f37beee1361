"""An SGF game tree that can be added to. Whatever else its text holds, comments and variations too, is kept."""

import bisect
import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Self

import jax
import numpy as np
from scipy import ndimage
from sgfmill import sgf_grammar

from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.markup import Mark
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records import counting, lines, sgf
from tibgo_jax.records.counting import Count
from tibgo_jax.records.lines import Step
from tibgo_jax.records.marks import marks_of
from tibgo_jax.records.record import Counting, Move, Record, checked_position
from tibgo_jax.records.results import is_uncounted
from tibgo_jax.records.sgf_rules import Node, text_of
from tibgo_jax.search import life

_FORMER_RESULT = "TIBGORE"  # a private property: the result of a variation that was the main line
_CORRECTED = "TIBGOMARK"  # another, beside the territories: a stone of each chain that a person has marked, in order


@dataclasses.dataclass(frozen=True)
class Branch:
    """One way in which a record goes on from a position."""

    step: int
    rank: int
    move: Move | None  # its first; None if it begins otherwise
    is_followed: bool
    name: str  # for people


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
        return counting.count(self.record) if is_counted and not is_uncounted(self.record.result) else None

    @property
    def moves(self) -> int:
        return len(self._move_steps)

    @property
    def is_over(self) -> bool:
        return bool(self.states[-1].is_over or self.record.result)

    @property
    def corrections(self) -> list[int]:
        """The stones that a person has marked since the game ended, oldest first."""
        return self._corrections_in(self.steps[-1].node)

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
        size = self.record.rules.size
        found: list[Branch] = []
        names = collections.Counter[str]()
        for step in (step for step in forks if self.steps[step].variations):
            for rank, tree in enumerate(lines.branches_at(self.steps[step:])):
                names[name := _name_of(tree, size)] += 1
                name += f" ({names[name]})" * (names[name] > 1)
                found.append(
                    Branch(step, rank, sgf.first_move(tree.sequence[0], size), rank == self.steps[step].rank, name)
                )
        return found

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
        return longer._judged() if after.is_over else longer

    def undone_to(self, at: int) -> Self:
        """The game without its moves from that position on. A variation among them becomes the main line again.

        At the last position it takes back the last mark, or else the resignation.
        """
        if at == self.moves and self.corrections:
            return self._toggled(self.corrections[-1], self.corrections[:-1])
        to_play = int(self.state(at).to_play)
        cut = self._next_move_step(at)
        if forks := [index for index in range(cut, len(self.steps)) if self.steps[index].variations]:
            return self._restored(forks[0], self.steps[forks[0]].variations)
        shorter = self._with(self.steps[:cut])
        if shorter.states[-1].to_play == to_play:
            return shorter
        return self._with([*shorter.steps, Step(turn_node(to_play))])  # only the move had said whose turn it was

    def resigned(self, colour: int) -> Self:
        if self.is_over:
            raise UserError("the game is over")
        return self._with(self.steps, b"W+R" if colour == BLACK else b"B+R")

    def toggled(self, point: int) -> Self:
        """With the chain at that point alive if it was marked dead, and dead if not."""
        if self.count is None or self.record.counting is None:
            raise UserError("the game is over" if self.is_over else "stones are marked when the game is over")
        if not _chain_at(self.states[-1], point).any():
            raise UserError("the game is over: choose a stone to mark it dead or alive")
        return self._toggled(point, [*self.corrections, point])

    def resumed(self, colour: int) -> Self:
        """A counted game, open again with `colour` to play, so that the board settles what is dead."""
        if self.count is None:
            raise UserError("only a game that has been counted can be played on")
        return self._reopened(colour)

    def _reopened(self, colour: int) -> Self:
        """A person's marks stay in the record, for when the game ends again."""
        kept = self if any(_CORRECTED in step.node for step in self.steps) else self._unmarked()
        return kept._branched(len(kept.steps), turn_node(colour))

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

    def _nodes(self, at: int) -> list[Node]:
        return [step.node for step in self.steps[self._first_step(at) : self._next_move_step(at)]]

    def _first_step(self, at: int) -> int:
        return self._move_steps[at - 1] if at else 0

    def _next_move_step(self, at: int) -> int:
        return self._move_steps[at] if at < self.moves else len(self.steps)

    def _branched(self, cut: int, node: Node) -> Self:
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

    def _judged(self) -> Self:
        """With the marks of a game that has just ended. An earlier correction holds while its chain is untouched."""
        end, size = self.states[-1], self.record.rules.size
        dead = life.judge(self.record.rules, end).dead.copy()
        index = max((index for index, step in enumerate(self.steps) if step.node.keys() & sgf.MARKS), default=0)
        node, then = self.steps[index].node, self.states[bisect.bisect(self._move_steps, index)]
        kept = [point for point in self._corrections_in(node) if _is_untouched(then, end, point)]
        for point in kept:
            captor = "TW" if end.stones[point] == BLACK else "TB"
            dead[_chain_at(end, point)] = point in sgf.actions_of(node, captor, size, "the marks")
        return self._marked(dead, kept)

    def _toggled(self, point: int, corrections: Sequence[int]) -> Self:
        assert self.count
        return self._marked(self.count.dead ^ _chain_at(self.states[-1], point), corrections)

    def _corrections_in(self, node: Node) -> list[int]:
        points = node.get(_CORRECTED, [b""])[0].split()
        return [int(point) for point in points if point.isdigit() and len(point) < 4]

    def _marked(self, dead: np.ndarray, corrections: Sequence[int]) -> Self:
        node, count = self._marks_for(dead, corrections)
        return self._with([*self._unmarked().steps, Step(node)], referee.result_text(count.lead).encode())

    def _marks_for(self, dead: np.ndarray, corrections: Sequence[int]) -> tuple[Node, Count]:
        count = counting.count(dataclasses.replace(self.record, counting=self.record.counting or Counting()), dead)
        corrected = {_CORRECTED: [" ".join(map(str, corrections)).encode()]} if corrections else {}
        return sgf.marks_node(count.marks(self.states[-1]), self.record.rules.size) | corrected, count

    def _unmarked(self) -> Self:
        return dataclasses.replace(self, steps=self.steps[:-1]) if is_marks(self.steps[-1]) else self

    def _with(self, steps: Sequence[Step], result: bytes = b"") -> Self:
        root, *rest = (dataclasses.replace(step, node=lines.without(step.node, {"RE"})) for step in steps)
        ending = {"RE": [result]} if result else {}
        return dataclasses.replace(self, steps=(Step(root.node | ending), *rest))


def _name_of(branch: lines.Tree, size: int) -> str:
    """By its first move, and by what comes before that."""
    steps = list(lines.line_of(branch, is_root=False))
    first = next((index for index, step in enumerate(steps) if step.node.keys() & sgf.MOVES), len(steps))
    move = sgf.first_move(steps[first].node, size) if steps[first:] else None
    words = ["Set-up"] * any(step.node.keys() & sgf.SET_UP for step in steps[:first])
    words += [f"{COLOUR_NAMES[move.colour]} {to_vertex(move.action, size)}"] if move else []
    return ", then ".join(words) or text_of(steps[0].node, "N")[:40] or "A remark"


def _chain_at(state: State, point: int) -> np.ndarray:
    return life.chains_of(state, np.arange(state.size**2) == point)


def _is_untouched(then: State, now: State, point: int) -> bool:
    """Whether there was a chain at the point, and nothing has changed on it or beside it."""
    near = ndimage.binary_dilation(_chain_at(then, point).reshape(then.size, then.size)).ravel()
    return bool(near.any()) and np.array_equal(then.stones[near], now.stones[near])


def turn_node(colour: int) -> Node:
    return {"PL": [b"B" if colour == BLACK else b"W"]}


def is_marks(step: Step) -> bool:
    """Whether it holds the territories and nothing else of the record's."""
    names = {name for name in step.node if not name.startswith("TIBGO")}
    return names == sgf.MARKS.keys() and not step.variations
