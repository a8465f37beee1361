"""SGF in and out, through sgfmill. docs/formats.md says how a file's rules are decided."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sgfmill import common, sgf, sgf_grammar, sgf_properties

from tibgo_jax import __version__
from tibgo_jax.errors import UserError
from tibgo_jax.formats import sgf_text
from tibgo_jax.formats.record import Move, Record, SetUp
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.coordinates import BLACK, MAX_SIZE, MIN_SIZE, WHITE, to_vertex

Node = dict[str, list[bytes]]
MOVES = {"B": BLACK, "W": WHITE}
SET_UP = {"AE": 0, "AB": BLACK, "AW": WHITE}
_VERTEX = re.compile(rb"[a-z][0-9]{1,2}|pass")  # some records spell moves as GTP does
_VARIANT = "TIBGO"  # a private property: the rules that SGF has no word for, as JSON
_IN_SGF = ("size", "komi", "black_stones", "white_stones", "first_player")
_TIBETAN = re.compile(r"tibet|mig.?mang|mimang|藏|ミマン|མིག་མང", re.IGNORECASE)
_FOX_KOMI: dict[float, float] = {
    275: 5.5,
    325: 6.5,
    350: 7,
    375: 7.5,
}  # hundredths of a stone; others are of a point


def read_sgf(path: str | os.PathLike[str], rules: Rules | None = None) -> list[Record]:
    """Each game's main line. A file's own size, komi and set-up stones hold under any `rules`."""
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
        games = sgf_text.split_games(sgf_text.read_text(path))
    except UserError as error:
        yield error
        return
    for game in games:
        try:
            yield record_of(list(sgf_grammar.main_sequence_iter(parse_tree(game))), rules, usual_size)
        except UserError as error:
            yield error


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

    root.set("AP", ("tibgo-jax", __version__))
    root.set("KM", float(rules.komi))
    variant = {key: value for key, value in rules.model_dump(mode="json").items() if key in rules.changes}
    variant = {key: value for key, value in variant.items() if key not in _IN_SGF}
    texts = {"RU": rules.base.capitalize(), "PB": record.black, "PW": record.white, "RE": record.result}
    for name, value in (texts | {_VARIANT: json.dumps(variant) if variant else ""}).items():
        if value:
            root.set_raw(name, sgf_grammar.escape_text(value.encode(errors="replace")))
    set_up(root, SetUp(tuple(pair for pair in enumerate(rules.starting_stones) if pair[1]), rules.first_colour))
    for event in record.events:
        node = game.extend_main_sequence()
        if isinstance(event, SetUp):
            set_up(node, event)
        else:
            for name, (letters,) in move_node(event, rules.size).items():
                node.set_raw(name, letters)
    return bytes(game.serialise())


def move_node(move: Move, size: int) -> Node:
    """A pass is empty, where sgfmill would write FF[3]'s `tt`."""
    row, column = divmod(move.action, size)
    letters = b"" if row == size else bytes([ord("a") + column, ord("a") + row])
    return {"B" if move.colour == BLACK else "W": [letters]}


def parse_tree(game: str) -> sgf_grammar.Coarse_game_tree:
    try:
        return sgf_grammar.parse_sgf_game(game.encode(errors="replace"))
    except ValueError as error:
        reason = "it is cut off, or has stray text between properties" if "end of SGF" in str(error) else error
        raise UserError(f"not valid SGF: {reason}") from None


def record_of(nodes: list[Node], rules: Rules | None = None, usual_size: int | None = None) -> Record:
    """The game that a main line holds."""
    root = nodes[0]
    info = {name: values for node in reversed(nodes) for name, values in node.items()}  # the first of each
    if _text(root, "GM") not in ("", "1"):
        raise UserError(f"GM[{_text(root, 'GM')[:20]}] is not a game of Go")
    size = _size(_text(root, "SZ")) or usual_size or MAX_SIZE
    events = list(_events(nodes, size))
    first_move = next((i for i, event in enumerate(events) if isinstance(event, Move)), len(events))
    set_ups = [event for event in events[:first_move] if isinstance(event, SetUp)]
    stones = {point: colour for event in set_ups for point, colour in event.stones}
    start = {
        "size": size,
        "black_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == BLACK)),
        "white_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == WHITE)),
    }
    turns = [event.to_play for event in reversed(set_ups)]
    turns += [event.colour for event in events[first_move:] if isinstance(event, Move)][:1]
    turns += [WHITE] * (_text(info, "HA") not in ("", "0", "1"))
    if first := next(filter(None, turns), None):
        start["first_player"] = "black" if first == BLACK else "white"
    if _text(info, "KM"):
        start["komi"] = _komi(_text(info, "KM"), is_fox="foxwq" in _text(root, "AP"))
    variant = {"base": rules.base, **rules.changes} if rules else _own_rules(info, Rules.tibetan(size), start)
    names = (_text(info, name) for name in ("PB", "PW", "RE"))
    return Record(Rules.parse(variant | start), tuple(events[first_move:]), *names)


def _own_rules(info: Node, tibetan: Rules, start: dict[str, object]) -> dict[str, object]:
    has_its_stones = all(start[key] == getattr(tibetan, key) != () for key in ("black_stones", "white_stones"))
    # Our own ordinary games may begin from any stones, the Tibetan ones too.
    is_ours = _text(info, "AP").startswith("tibgo-jax") and _text(info, "RU") == "Chinese"
    is_tibetan = _TIBETAN.search(_text(info, "RU")) or (has_its_stones and not is_ours)
    try:
        return {"base": "tibetan" if is_tibetan else "chinese"} | json.loads(_text(info, _VARIANT) or "{}")
    except (ValueError, TypeError, RecursionError):
        raise UserError(f"{_VARIANT}[...] should hold a JSON object of rules") from None


def _events(nodes: list[Node], size: int) -> Iterator[Move | SetUp]:
    presenter, number = sgf_properties.Presenter(size, "UTF-8"), 0

    def actions(node: Node, name: str, where: str) -> Iterator[int]:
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
            for point in sorted(points) if name in SET_UP else [points]:
                yield size**2 if point is None else (size - 1 - point[0]) * size + point[1]

    for node in nodes:
        where = f"set-up after move {number}"
        stones = {at: colour for name, colour in SET_UP.items() if name in node for at in actions(node, name, where)}
        to_play = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}.get(_text(node, "PL")[:1].upper())
        if stones or to_play:
            yield SetUp(tuple(sorted(stones.items())), to_play)
        for name in (name for name in node if name in MOVES):
            for action in actions(node, name, f"move {number + 1}"):
                number += 1
                yield Move(MOVES[name], action)


def _text(node: Node, name: str) -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else ""


def _size(text: str) -> int | None:
    if not text:
        return None
    square = re.fullmatch(r"([0-9]{1,3})(?:\s*:\s*\1)?", text)
    if not square or not MIN_SIZE <= int(square[1]) <= MAX_SIZE:
        raise UserError(f"SZ[{text[:20]}]: the board must be square, of size {MIN_SIZE} to {MAX_SIZE}")
    return int(square[1])


def _komi(text: str, is_fox: bool) -> float:
    try:
        komi = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise UserError(f"KM[{text[:20]}] is not a number") from None
    return _FOX_KOMI.get(komi, komi / 100) if is_fox and komi >= 100 else komi
