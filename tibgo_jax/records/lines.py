"""One line of play through an SGF tree, as a list from which the whole tree can be made again."""

import dataclasses
from collections.abc import Iterator, Sequence, Set

from sgfmill.sgf_grammar import Coarse_game_tree as Tree

from tibgo_jax.records import sgf
from tibgo_jax.records.sgf_rules import Node

_REMARKS = {"C", "N", "LB", "LN", "AR", "TR", "SQ", "CR", "MA", "SL", *sgf.MARKS}


@dataclasses.dataclass(frozen=True)
class Step:
    """A node of the line. It holds one move or none."""

    node: Node
    variations: tuple[Tree, ...] = ()  # played in its place
    rank: int = 0  # how many of them come before it in the file; on the main line, none
    shares_node: bool = False  # with the step before, in the file


def line_of(tree: Tree, ranks: Sequence[int] = (), is_root: bool = True) -> Iterator[Step]:
    """It takes the branch of each of `ranks` in turn, and after them the first."""
    variations = tuple[Tree, ...]()
    rank = 0
    later = iter(ranks)
    while True:
        for node in tree.sequence:
            parts = _moves_apart(node, is_root)
            for index, part in enumerate(parts):
                # Two moves stay apart, since a node keeps no order.
                yield Step(part, variations, rank, shares_node=index == 1 and len(parts) == 2)
                variations = ()
                rank = 0
                is_root = False
        if not tree.children:
            return
        rank = min(next(later, 0), len(tree.children) - 1) if len(tree.children) > 1 else 0
        tree, variations = tree.children[rank], (*tree.children[:rank], *tree.children[rank + 1 :])


def ranks_of(steps: Sequence[Step]) -> list[int]:
    return [step.rank for step in steps if step.variations]


def tree_of(steps: Sequence[Step]) -> Tree:
    """The first step's variations are left out: they are this tree's siblings."""
    top = tree = Tree()
    for index, step in enumerate(steps):
        if index and step.variations:
            tree.children = [*step.variations[: step.rank], Tree(), *step.variations[step.rank :]]
            tree = tree.children[step.rank]
        is_joined = step.shares_node and tree.sequence
        tree.sequence.append(tree.sequence.pop() | step.node if is_joined else step.node)
    return top


def branches_at(steps: Sequence[Step]) -> tuple[Tree, ...]:
    """These steps and the first one's variations, in the file's order."""
    first = steps[0]
    return (*first.variations[: first.rank], tree_of(steps), *first.variations[first.rank :])


def along(branches: Sequence[Tree], rank: int) -> list[Step]:
    """The inverse of `branches_at`, for any of the branches."""
    first, *rest = line_of(branches[rank], is_root=False)
    return [Step(first.node, (*branches[:rank], *branches[rank + 1 :]), rank), *rest]


def without(node: Node, names: Set[str]) -> Node:
    return {name: values for name, values in node.items() if name not in names}


def _moves_apart(node: Node, is_root: bool) -> list[Node]:
    """Some programs put a move in one node with another, or with set-up. Then it could not be taken back alone."""
    moves = [{name: [value]} for name in node if name in sgf.MOVES for value in node[name]]
    is_alone = len(moves) == 1 and not is_root and not node.keys() & {*sgf.SET_UP, "PL"}
    if is_alone or not moves:
        return [node]
    remarks = {name: values for name, values in node.items() if name in _REMARKS}  # of the position after the moves
    return [without(node, {*sgf.MOVES, *remarks}), *moves[:-1], moves[-1] | remarks]
