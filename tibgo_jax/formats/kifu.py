"""An SGF game that can be added to. Whatever else its text holds, comments and variations too, is kept."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import jax
from sgfmill import sgf_grammar
from sgfmill.sgf_grammar import Coarse_game_tree as Tree

from tibgo_jax.errors import UserError
from tibgo_jax.formats import referee, sgf
from tibgo_jax.formats.record import Move, Record, checked_position
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.coordinates import BLACK
from tibgo_jax.rules.state import State

_FORMER_RESULT = "TIBGORE"  # a private property: the result of a variation that was the main line


@dataclasses.dataclass(frozen=True)
class _Step:
    """A node of the main line. It holds one move or none."""

    node: sgf.Node
    variations: tuple[Tree, ...] = ()  # played in its place


@dataclasses.dataclass(frozen=True, eq=False)
class Kifu:
    """Position `at` is the one after that many moves of the main line."""

    steps: tuple[_Step, ...]
    rules: Rules | None = None  # as for `sgf.record_of`
    usual_size: int | None = None

    @classmethod
    def parse(cls, game: str, rules: Rules | None = None, usual_size: int | None = None) -> Self:
        return cls(tuple(_main_line(sgf.parse_tree(game))), rules, usual_size)

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls.parse(sgf.to_sgf(record).decode())

    @functools.cached_property
    def record(self) -> Record:
        return sgf.record_of([step.node for step in self.steps], self.rules, self.usual_size)

    @functools.cached_property
    def states(self) -> list[State]:
        return jax.device_get(list(self.record.states()))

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
        return sgf_grammar.serialise_game_tree(_tree([_Step(root.node | {"CA": [b"UTF-8"]}), *rest])).decode()

    def state(self, at: int) -> State:
        return self.states[checked_position(at, self.moves)]

    def comment(self, at: int) -> str:
        steps = self.steps[self._first_step(at) : self._next_move_step(at)]
        values = (value for step in steps for value in step.node.get("C", []))
        return "\n".join(sgf_grammar.text_value(value).decode(errors="replace") for value in values).strip()

    def played(self, at: int, action: int) -> Self:
        """The game with a move at that position. Any moves that followed there become a variation."""
        state, rules, cut = self.state(at), self.record.rules, self._next_move_step(at)
        if at == self.moves and self.is_over:
            raise UserError("the game is over")
        if not 0 <= action <= rules.points:
            raise UserError(f"{action} is not a move on a {rules.size}×{rules.size} board")
        after = referee.play(rules, state, int(state.to_play), action)
        former = self._as_variations(cut) if at < self.moves else ()
        step = _Step(sgf.move_node(Move(int(state.to_play), action), rules.size), former)
        result = referee.result_text(float(referee.score(rules, after).total)) if after.is_over else ""
        return self._with([*self.steps[:cut], step], result.encode())

    def undone_to(self, at: int) -> Self:
        """The game without its moves from that position on. A variation there becomes the main line again."""
        to_play, cut = int(self.state(at).to_play), self._next_move_step(at)
        if at < self.moves and self.steps[cut].variations:
            line, *others = self.steps[cut].variations
            first, *rest = _main_line(line, is_root=False)
            restored = _Step(_without(first.node, {_FORMER_RESULT}), tuple(others))
            return self._with([*self.steps[:cut], restored, *rest], first.node.get(_FORMER_RESULT, [b""])[0])
        shorter = self._with(self.steps[:cut])
        if shorter.states[-1].to_play == to_play:
            return shorter
        # Only the move itself had said whose turn it was.
        return self._with([*shorter.steps, _Step({"PL": [b"B" if to_play == BLACK else b"W"]})])

    def resigned(self, colour: int) -> Self:
        if self.is_over:
            raise UserError("the game is over")
        return self._with(self.steps, b"W+R" if colour == BLACK else b"B+R")

    def annotated(self, comments: Mapping[int, str], lines: Mapping[int, Sequence[int]]) -> Self:
        """Adds to the comments of positions, and gives some a line of actions in place of their next move."""
        steps, size = list(self.steps), self.record.rules.size
        for at, comment in comments.items():
            step = steps[index := self._first_step(at)]
            text = b"\n\n".join([*step.node.get("C", []), sgf_grammar.escape_text(comment.encode(errors="replace"))])
            steps[index] = _Step(step.node | {"C": [text]}, step.variations)
        for at, line in lines.items():
            step, mover = steps[index := self._move_steps[at]], int(self.states[at].to_play)
            nodes = [sgf.move_node(Move(mover * (-1) ** i, action), size) for i, action in enumerate(line)]
            steps[index] = _Step(step.node, (*step.variations, _tree([_Step(node) for node in nodes])))
        return dataclasses.replace(self, steps=tuple(steps))

    @functools.cached_property
    def _move_steps(self) -> list[int]:
        return [index for index, step in enumerate(self.steps) if step.node.keys() & sgf.MOVES]

    def _first_step(self, at: int) -> int:
        return self._move_steps[at - 1] if at else 0

    def _next_move_step(self, at: int) -> int:
        return self._move_steps[at] if at < self.moves else len(self.steps)

    def _as_variations(self, cut: int) -> tuple[Tree, ...]:
        """The main line from that step on, and then its siblings."""
        first, *rest = self.steps[cut:]
        result = {_FORMER_RESULT: [sgf_grammar.escape_text(self.record.result.encode())]} if self.record.result else {}
        return _tree([_Step(first.node | result), *rest]), *first.variations

    def _with(self, steps: Sequence[_Step], result: bytes = b"") -> Self:
        root, *rest = (_Step(_without(step.node, {"RE"}), step.variations) for step in steps)
        ending = {"RE": [result]} if result else {}
        return dataclasses.replace(self, steps=(_Step(root.node | ending), *rest))


def _main_line(tree: Tree, is_root: bool = True) -> Iterator[_Step]:
    variations = tuple[Tree, ...]()
    while True:
        for node in tree.sequence:
            for part in _moves_apart(node, is_root):
                yield _Step(part, variations)
                variations, is_root = (), False
        if not tree.children:
            return
        tree, variations = tree.children[0], tuple(tree.children[1:])


def _moves_apart(node: sgf.Node, is_root: bool) -> list[sgf.Node]:
    """Some programs put a move in one node with another, or with set-up. Then it could not be taken back alone."""
    moves = [{name: [value]} for name in node if name in sgf.MOVES for value in node[name]]
    is_alone = len(moves) == 1 and not is_root and not node.keys() & {*sgf.SET_UP, "PL"}
    return [node] if is_alone or not moves else [_without(node, set(sgf.MOVES)), *moves]


def _without(node: sgf.Node, names: set[str]) -> sgf.Node:
    return {name: values for name, values in node.items() if name not in names}


def _tree(steps: Sequence[_Step]) -> Tree:
    """The first step's variations are left out: they are this tree's siblings."""
    top = tree = Tree()
    for index, step in enumerate(steps):
        if index and step.variations:
            tree.children = [Tree(), *step.variations]
            tree = tree.children[0]
        tree.sequence.append(step.node)
    return top
