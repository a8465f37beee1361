"""The labels and marks of an SGF node. One that is off the board or garbled is left out, as it changes no game."""

import contextlib
from collections.abc import Iterator

from sgfmill import sgf_grammar

from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.markup import Mark
from tibgo_jax.records import sgf
from tibgo_jax.records.sgf_rules import Node

_SHAPES = ("TR", "SQ", "CR", "MA", "SL")


def marks_of(node: Node, size: int) -> Iterator[Mark]:
    def points(value: bytes) -> list[int]:
        return list(sgf.actions_of({"TR": [value]}, "TR", size, "a mark"))

    for kind in (*_SHAPES, "LN", "AR", "LB"):
        for value in dict.fromkeys(node.get(kind, [])):
            first, second = sgf_grammar.parse_compose(value)
            with contextlib.suppress(UserError):
                if kind in _SHAPES:
                    yield from (Mark(kind, point) for point in points(value))
                elif kind == "LB":
                    label = sgf_grammar.simpletext_value(second or b"").decode(errors="replace")
                    yield from (Mark(kind, point, label) for point in points(first))
                else:
                    yield from (Mark(kind, start, end=end) for start in points(first) for end in points(second or b""))
