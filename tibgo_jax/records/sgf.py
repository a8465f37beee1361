"""SGF in and out, through sgfmill. docs/formats.md says how a file's rules are decided."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sgfmill import common, sgf, sgf_grammar, sgf_properties

from tibgo_jax.base.coordinates import BLACK, MAX_SIZE, MIN_SIZE, WHITE, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.version import VERSION
from tibgo_jax.game import layouts
from tibgo_jax.game.rules import Rules
from tibgo_jax.records import sgf_text
from tibgo_jax.records.record import Counting, Move, Record, SetUp

Node = dict[str, list[bytes]]
MOVES = {"B": BLACK, "W": WHITE}
SET_UP = {"AE": 0, "AB": BLACK, "AW": WHITE}
PERSON = "You"  # as a player's name
MARKS = {"TB": BLACK, "TW": WHITE}
_VERTEX = re.compile(rb"[a-z][0-9]{1,2}|pass")  # some records spell moves as GTP does
_VARIANT = "TIBGO"  # a private property: the rules that SGF has no word for, as JSON
_IN_SGF = ("size", "komi", "black_stones", "white_stones", "first_player")
_TIBETAN = re.compile(r"tibet|mig.?mang|mimang|藏|ミマン|མིག་མང", re.IGNORECASE)
_COUNTING = "TIBGOCOUNT"  # another: for a game of ours that is not counted as it stands, the method and handicap points
_AS_IT_STANDS = re.compile(r"tromp|^tt$", re.IGNORECASE)
_TERRITORY = re.compile(r"jap[ao]n|korea|territory|^(jp|jpn|kr)$|日|[韩韓]|한국|일본", re.IGNORECASE)
_POINT_A_HANDICAP_STONE = re.compile(r"chin|^cn$|中|\b(goe|ing)\b", re.IGNORECASE)
_NO_HANDICAP_POINTS = re.compile(r"zealand|^nz$", re.IGNORECASE)
_IN_STONES: dict[float, float] = {2.75: 5.5, 3.25: 6.5, 3.75: 7.5}  # Chinese counting gives half the points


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
    variant = {key: value for key, value in rules.model_dump(mode="json").items() if key in rules.changes}
    variant = {key: value for key, value in variant.items() if key not in _IN_SGF}
    texts = {"RU": rules.base.capitalize(), "PB": record.black, "PW": record.white, "RE": record.result}
    if counting := record.counting:
        texts |= {_COUNTING: f"{counting.method} {counting.handicap_points}"}
        texts |= {"RU": "Japanese"} if counting.method == "territory" else {}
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
    if counting and counting.marks is not None:
        node = game.extend_main_sequence()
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
    root = nodes[0]
    info = {name: values for node in reversed(nodes) for name, values in node.items()}  # the first of each
    if _text(root, "GM") not in ("", "1"):
        raise UserError(f"GM[{_text(root, 'GM')[:20]}] is not a game of Go")
    size = _size(_text(root, "SZ")) or usual_size or MAX_SIZE
    events = list(_events(nodes, size))
    first_move = next((i for i, event in enumerate(events) if isinstance(event, Move)), len(events))
    set_ups = [event for event in events[:first_move] if isinstance(event, SetUp)]
    stones = {point: colour for event in set_ups for point, colour in event.stones}
    movers = [event.colour for event in events[first_move:] if isinstance(event, Move)]
    handicap = _handicap(_text(info, "HA"))
    if handicap and BLACK not in stones.values() and movers[:1] != [BLACK]:  # else they are placed, or played
        stones = dict.fromkeys(layouts.handicap_stones(handicap, size), BLACK) | stones
    start = {
        "size": size,
        "black_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == BLACK)),
        "white_stones": tuple(sorted(to_vertex(point, size) for point in stones if stones[point] == WHITE)),
    }
    turns = [*(event.to_play for event in reversed(set_ups)), *movers[:1], WHITE if handicap else None]
    if first := next(filter(None, turns), None):
        start["first_player"] = "black" if first == BLACK else "white"
    if _text(info, "KM"):
        start["komi"] = _komi(info, size)
    variant = {"base": rules.base, **rules.changes} if rules else _own_rules(info, Rules.tibetan(size), start)
    counting = _by_area(info)
    if variant.get("base") == "chinese":
        counting = _counting(info, handicap, may_be_territory=rules is None)
        if handicap or (counting and counting.method == "territory"):  # such games do not have the usual komi
            variant = {"komi": 0.5 if handicap else 0} | variant
    chosen = Rules.parse(variant | start)
    if (marks := _marks(nodes, size)) is not None and not _AS_IT_STANDS.search(_text(info, "RU")):
        counting = dataclasses.replace(counting or Counting(), marks=marks)
    black, white, result = (_text(info, name) for name in ("PB", "PW", "RE"))
    return Record(chosen, tuple(events[first_move:]), black, white, result, counting)


def is_ours(info: Node) -> bool:
    return any(value.startswith(b"tibgo-jax") for value in info.get("AP", []))


def _by_area(info: Node) -> Counting | None:
    """None for the games of programs that capture every dead stone."""
    is_arena = is_ours(info) and _COUNTING not in info and PERSON not in (_text(info, "PB"), _text(info, "PW"))
    return None if is_arena or _AS_IT_STANDS.search(_text(info, "RU")) else Counting()


def _counting(info: Node, handicap: int, *, may_be_territory: bool) -> Counting | None:
    """Of ordinary Go, by the rules that the file names. Where it names none, AGA's handicap points suit most."""
    name = _text(info, "RU")
    if may_be_territory and _TERRITORY.search(name):
        return Counting("territory")
    if own := re.fullmatch(r"area ([0-9]{1,3})", _text(info, _COUNTING)):
        return Counting("area", int(own[1]))
    points = handicap if _POINT_A_HANDICAP_STONE.search(name) else max(handicap - 1, 0)
    return _by_area(info) and Counting("area", 0 if _NO_HANDICAP_POINTS.search(name) else points)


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


def _own_rules(info: Node, tibetan: Rules, start: dict[str, object]) -> dict[str, object]:
    has_its_stones = all(start[key] == getattr(tibetan, key) != () for key in ("black_stones", "white_stones"))
    # Our own ordinary games may begin from any stones, the Tibetan ones too.
    is_ordinary = is_ours(info) and _text(info, "RU") in ("Chinese", "Japanese")
    is_tibetan = _TIBETAN.search(_text(info, "RU")) or (has_its_stones and not is_ordinary)
    try:
        return {"base": "tibetan" if is_tibetan else "chinese"} | json.loads(_text(info, _VARIANT) or "{}")
    except (ValueError, TypeError, RecursionError):
        raise UserError(f"{_VARIANT}[...] should hold a JSON object of rules") from None


def _events(nodes: list[Node], size: int) -> Iterator[Move | SetUp]:
    number = 0
    for node in nodes:
        where = f"set-up after move {number}"
        stones = {at: SET_UP[name] for name in SET_UP if name in node for at in actions_of(node, name, size, where)}
        to_play = {"B": BLACK, "1": BLACK, "W": WHITE, "2": WHITE}.get(_text(node, "PL")[:1].upper())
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


def _text(node: Node, name: str) -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else ""


def _size(text: str) -> int | None:
    if not text:
        return None
    square = re.fullmatch(r"([0-9]{1,3})(?:\s*:\s*\1)?", text)
    if not square or not MIN_SIZE <= int(square[1]) <= MAX_SIZE:
        raise UserError(f"SZ[{text[:20]}]: the board must be square, of size {MIN_SIZE} to {MAX_SIZE}")
    return int(square[1])


def _handicap(text: str) -> int:
    """0 for none. A handicap of one is only the first move."""
    count = re.match(r"[0-9]{1,3}", text)
    return int(count[0]) if count and int(count[0]) > 1 else 0


def _komi(info: Node, size: int) -> float:
    """In points. Servers also write it in stones, and in hundredths of either."""
    text = _text(info, "KM")
    try:
        komi = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise UserError(f"KM[{text[:20]}] is not a number") from None
    if is_ours(info):
        return komi
    hundredths = komi / 100
    if any(b"foxwq" in value for value in info.get("AP", [])) and abs(komi) >= 25:
        return (_IN_STONES | {3.5: 7}).get(hundredths, hundredths)
    if hundredths in (0.5, 3.75, 5.5, 6.5, 7, 7.5, 8) and komi > size**2:
        return _IN_STONES.get(hundredths, hundredths)
    if abs(komi) > size**2 or text in ("50", "275", "325", "350"):
        raise UserError(f"KM[{text[:20]}] is not a komi in points on a {size}×{size} board: correct it, as to KM[7.5]")
    return _IN_STONES.get(komi, komi)
