"""One line of play through an SGF tree, as a list from which the whole tree can be made again."""

import dataclasses
from collections.abc import Iterator, Sequence, Set

from sgfmill.sgf_grammar import Coarse_game_tree as Tree

from tibgo_jax.records import sgf


@dataclasses.dataclass(frozen=True)
class Step:
    """A node of the line. It holds one move or none."""

    node: sgf.Node
    variations: tuple[Tree, ...] = ()  # played in its place
    rank: int = 0  # how many of them come before it in the file; on the main line, none


def line_of(tree: Tree, ranks: Sequence[int] = (), is_root: bool = True) -> Iterator[Step]:
    """It takes the branch of each of `ranks` in turn, and after them the first."""
    variations = tuple[Tree, ...]()
    rank = 0
    later = iter(ranks)
    while True:
        for node in tree.sequence:
            for part in _moves_apart(node, is_root):
                yield Step(part, variations, rank)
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
        tree.sequence.append(step.node)
    return top


def branches_at(steps: Sequence[Step]) -> tuple[Tree, ...]:
    """These steps and the first one's variations, in the file's order."""
    first = steps[0]
    return (*first.variations[: first.rank], tree_of(steps), *first.variations[first.rank :])


def along(branches: Sequence[Tree], rank: int) -> list[Step]:
    """The inverse of `branches_at`, for any of the branches."""
    first, *rest = line_of(branches[rank], is_root=False)
    return [Step(first.node, (*branches[:rank], *branches[rank + 1 :]), rank), *rest]


def without(node: sgf.Node, names: Set[str]) -> sgf.Node:
    return {name: values for name, values in node.items() if name not in names}


def _moves_apart(node: sgf.Node, is_root: bool) -> list[sgf.Node]:
    """Some programs put a move in one node with another, or with set-up. Then it could not be taken back alone."""
    moves = [{name: [value]} for name in node if name in sgf.MOVES for value in node[name]]
    is_alone = len(moves) == 1 and not is_root and not node.keys() & {*sgf.SET_UP, "PL"}
    return [node] if is_alone or not moves else [without(node, sgf.MOVES.keys()), *moves]
