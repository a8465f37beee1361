"""SGF in and out, through sgfmill. `sgf_rules` decides a file's rules."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sgfmill import common, sgf, sgf_grammar, sgf_properties

from tibgo_jax.base.coordinates import BLACK, MAX_SIZE, MIN_SIZE, WHITE, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.version import VERSION
from tibgo_jax.game import layouts
from tibgo_jax.game.rules import Rules
from tibgo_jax.records import sgf_rules, sgf_text
from tibgo_jax.records.record import Counting, Move, Record, SetUp
from tibgo_jax.records.sgf_rules import Node, text_of

MOVES = {"B": BLACK, "W": WHITE}
SET_UP = {"AE": 0, "AB": BLACK, "AW": WHITE}
MARKS = {"TB": BLACK, "TW": WHITE}
_VERTEX = re.compile(rb"[a-z][0-9]{1,2}|pass")  # some records spell moves as GTP does


def read_sgf(path: str | os.PathLike[str], rules: Rules | None = None) -> list[Record]:
    """Reads the main line of each game in an SGF file.

    Args:
        path: of the file, in any usual encoding.
        rules: in place of those that each game names. Its own size, komi and set-up stones hold all the same.

    Returns:
        One record a game.
    """
    try:
        records = list(read_each(Path(path), rules))
        for record in records:
            if isinstance(record, UserError):
                raise record
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return [record for record in records if isinstance(record, Record)]


def read_each(path: Path, rules: Rules | None = None, usual_size: int | None = None) -> Iterator[Record | UserError]:
    """As `read_sgf`, with an error in place of each game, or file, that cannot be read."""
    try:
        games = sgf_text.Collection.read(path).games
    except UserError as error:
        yield error
        return
    for game in games:
        try:
            yield parse_game(sgf_text.checked_length(game), rules, usual_size)
        except UserError as error:
            yield error


def parse_game(game: str, rules: Rules | None = None, usual_size: int | None = None) -> Record:
    return record_of(list(sgf_grammar.main_sequence_iter(parse_tree(game))), rules, usual_size)


def to_sgf(record: Record) -> bytes:
    """One game, in UTF-8."""
    rules = record.rules
    game = sgf.Sgf_game(rules.size)
    root = game.get_root()

    def point(action: int) -> tuple[int, int]:
        return rules.size - 1 - action // rules.size, action % rules.size

    def set_up(node: sgf.Tree_node, event: SetUp) -> None:
        for name, colour in SET_UP.items():
            if points := {point(action) for action, each in event.stones if each == colour}:
                node.set(name, points)
        if event.to_play:
            node.set("PL", "b" if event.to_play == BLACK else "w")

    root.set("AP", ("tibgo-jax", VERSION))
    root.set("KM", float(rules.komi))
    texts = {"PB": record.black, "PW": record.white, "RE": record.result} | sgf_rules.described(record)
    for name, value in texts.items():
        if value:
            root.set_raw(name, sgf_grammar.escape_text(value.encode(errors="replace")))
    set_up(root, SetUp(tuple(pair for pair in enumerate(rules.starting_stones) if pair[1]), rules.first_colour))
    node = root
    for event in record.events:
        node = node.new_child()
        if isinstance(event, SetUp):
            set_up(node, event)
        else:
            for name, (letters,) in move_node(event, rules.size).items():
                node.set_raw(name, letters)
    if (counting := record.counting) and counting.marks is not None:
        node = node.new_child()
        for name, values in marks_node(counting.marks, rules.size).items():
            node.set_raw_list(name, values)
    return bytes(game.serialise())


def move_node(move: Move, size: int) -> Node:
    """A pass is empty, where sgfmill would write FF[3]'s `tt`."""
    return {"B" if move.colour == BLACK else "W": [_letters(move.action, size)]}


def first_move(node: Node, size: int) -> Move | None:
    """None if the node has none, or none that is on the board."""
    with contextlib.suppress(UserError):
        return next((event for event in _events([node], size) if isinstance(event, Move)), None)
    return None


def marks_node(marks: Iterable[tuple[int, int]], size: int) -> Node:
    """For (point, owner) pairs. A point of `TB` that holds a white stone says that the stone is dead."""
    owners = dict(marks)
    return {
        name: [_letters(point, size) for point in owners if owners[point] == colour] or [b""]
        for name, colour in MARKS.items()
    }


def parse_tree(game: str) -> sgf_grammar.Coarse_game_tree:
    try:
        return sgf_grammar.parse_sgf_game(sgf_text.standard(game).encode(errors="replace"))
    except ValueError:
        raise UserError("not valid SGF: it is cut off, or has stray text between properties") from None


def record_of(nodes: list[Node], rules: Rules | None = None, usual_size: int | None = None) -> Record:
    """The game that a main line holds."""
    info = {name: values for node in reversed(nodes) for name, values in node.items()}  # the first of each
    if text_of(info, "GM") not in ("", "1"):
        raise UserError(f"GM[{text_of(info, 'GM')[:20]}] is not a game of Go")
    size = _size(text_of(info, "SZ")) or usual_size or MAX_SIZE
    events = list(_events(nodes, size))
    first_move = next((i for i, event in enumerate(events) if isinstance(event, Move)), len(events))
    set_ups = [event for event in events[:first_move] if isinstance(event, SetUp)]
    stones = {point: colour for event in set_ups for point, colour in event.stones}
    movers = [event.colour for event in events[first_move:] if isinstance(event, Move)]
    handicap = sgf_rules.handicap_of(info)
    if handicap and BLACK not in stones.values() and movers[:1] != [BLACK]:  # else they are placed, or played
        stones = dict.fromkeys(layouts.handicap_stones(handicap, size), BLACK) | stones
    start: dict[str, Any] = {
        "size": size,
        "black_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == BLACK)),
        "white_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == WHITE)),
    }
    turns = [*(event.to_play for event in reversed(set_ups)), *movers[:1], WHITE if handicap else None]
    if first := next(filter(None, turns), None):
        start["first_player"] = "black" if first == BLACK else "white"
    chosen, counting, assumptions = sgf_rules.decide(info, start, rules)
    if (marks := _marks(nodes, size)) is not None and sgf_rules.takes_marks(info):
        counting = dataclasses.replace(counting or Counting(), marks=marks)
    black, white, result = (text_of(info, name) for name in ("PB", "PW", "RE"))
    return Record(chosen, tuple(events[first_move:]), black, white, result, counting, assumptions)


def _marks(nodes: list[Node], size: int) -> tuple[tuple[int, int], ...] | None:
    """The last territories that follow the last stone; earlier ones were of an estimate, or of a dispute."""
    for node in reversed(nodes):
        if node.keys() & MARKS:
            marked = (
                (at, MARKS[name]) for name in node.keys() & MARKS for at in actions_of(node, name, size, "the end")
            )
            return tuple(sorted(marked))
        if node.keys() & {*SET_UP, "PL"} or any(
            value.strip() not in (b"", b"tt") for name in MOVES for value in node.get(name, [])
        ):
            return None
    return None


def _events(nodes: list[Node], size: int) -> Iterator[Move | SetUp]:
    number = 0
    for node in nodes:
        where = f"set-up after move {number}"
        stones = {at: SET_UP[name] for name in SET_UP if name in node for at in actions_of(node, name, size, where)}
        to_play = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}.get(text_of(node, "PL")[:1].upper())
        if stones or to_play:
            yield SetUp(tuple(sorted(stones.items())), to_play)
        for name in (name for name in node if name in MOVES):
            for action in actions_of(node, name, size, f"move {number + 1}"):
                number += 1
                yield Move(MOVES[name], action)


def actions_of(node: Node, name: str, size: int, where: str) -> Iterator[int]:
    presenter = sgf_properties.Presenter(size, "UTF-8")
    for value in node[name]:
        tidy = b"".join(value.split()).lower()
        try:
            if _VERTEX.fullmatch(tidy) and name in MOVES:
                points = common.move_from_vertex(tidy.decode(), size)
            else:
                points = presenter.interpret(name, [tidy])
        except ValueError:
            shown = f"{name}[{value[:20].decode(errors='replace')}]"
            raise UserError(f"{where}: {shown} is not a point of a {size}×{size} board") from None
        for point in [points] if name in MOVES else sorted(points):
            yield size**2 if point is None else (size - 1 - point[0]) * size + point[1]


def _letters(action: int, size: int) -> bytes:
    row, column = divmod(action, size)
    return b"" if row == size else bytes([ord("a") + column, ord("a") + row])


def _size(text: str) -> int | None:
    if not text:
        return None
    square = re.fullmatch(r"([0-9]{1,3})(?:\s*:\s*\1)?", text)
    if not square or not MIN_SIZE <= int(square[1]) <= MAX_SIZE:
        raise UserError(f"SZ[{text[:20]}]: the board must be square, of size {MIN_SIZE} to {MAX_SIZE}")
    return int(square[1])
