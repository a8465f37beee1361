"""SGF files, and those of `tibgo selfplay`, as games to learn from, with the reason for each game that is left out."""

import collections
import dataclasses
import functools
import itertools
import math
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import lax

from tibgo_jax.base.errors import UserError
from tibgo_jax.game import referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules, without_komi, without_start
from tibgo_jax.game.state import State, select, stack
from tibgo_jax.records import counting, sgf
from tibgo_jax.records.record import Record, SetUp
from tibgo_jax.records.results import stated_ending
from tibgo_jax.search import finishing
from tibgo_jax.training import position_files
from tibgo_jax.training.games import Endings, Games
from tibgo_jax.training.position_files import Targets

_HELD_OUT = 0.1  # of the games
_AT_ONCE = 128  # games
_LENGTH_STEP = 128  # moves: few shapes, so few compilations
_PLAYOUTS = 8  # at most, of a game whose owners are not known

Unusable = list[tuple[str, str]]  # (file and game, reason)


@dataclasses.dataclass(frozen=True)
class Dataset:
    rules: Rules
    games: Games  # on the host; the held-out games come first
    held_out: int
    under_other_rules: int  # games that are used although their rules, komi or start differ
    unusable: Unusable


@dataclasses.dataclass(frozen=True)
class _Replayed:
    states: State  # [moves]
    actions: np.ndarray
    last: State
    ending: Endings  # of this one game; NaN where it is not known
    targets: Targets | None = None  # of a search


def read_dataset(sources: Sequence[Path], rules: Rules | None, *, needs_results: bool) -> Dataset:
    """`rules` are those to learn, by default the commonest. Each game is replayed under its own."""
    unusable: Unusable = []
    read = dict(_read(sources, rules.size if rules else None, unusable))
    records = {place: record for place, (record, _) in read.items()}
    rules = rules or _commonest([record.rules for record in records.values()])
    unusable += [(place, fault) for place, record in records.items() if (fault := _fault(record, rules))]
    refused = dict(unusable)
    usable = dict[str, _Replayed]()
    firsts = dict[tuple[Any, ...], str]()
    for place, replayed in _replay_all({place: each for place, each in records.items() if place not in refused}):
        record = records[place]
        if isinstance(replayed, str):
            unusable.append((place, replayed))
        elif needs_results and math.isnan(replayed.ending.result):
            stated = f"its result, {record.result[:40]!r}, names no winner on the board"
            unusable.append((place, stated if record.result else "it has no result, and was not played to the end"))
        elif (first := firsts.setdefault((record.rules, record.events), place)) != place:
            unusable.append((place, f"it repeats {first}"))
        else:
            usable[place] = dataclasses.replace(replayed, targets=read[place][1])
    if len(usable) < 2:
        listed = "".join(f"\n  {place}: {reason}" for place, reason in unusable[:10])
        raise UserError(f"found {len(usable)} usable and {len(unusable)} unusable games, and 2 are the least{listed}")
    if needs_results:
        usable |= _with_owners({place: (records[place], each) for place, each in usable.items()})
    # By their moves, so that the split depends neither on the files' names nor on their order.
    ordered = sorted(usable.values(), key=lambda each: zlib.crc32(each.actions.tobytes()))
    others = sum(records[place].rules != rules for place in usable)
    return Dataset(rules, _joined(ordered), math.ceil(_HELD_OUT * len(ordered)), others, unusable)


def _read(
    sources: Sequence[Path], usual_size: int | None, unusable: Unusable
) -> Iterator[tuple[str, tuple[Record, Targets | None]]]:
    for path in dict.fromkeys(path for source in sources for path in _files(source, unusable)):
        has_targets = path.suffix.lower() == position_files.SUFFIX
        found = list(position_files.read_each(path) if has_targets else sgf.read_each(path, None, usual_size))
        for number, game in enumerate(found, 1):
            place = f"{path}, game {number}" if len(found) > 1 else str(path)
            if isinstance(game, UserError):
                unusable.append((place, str(game)))
            else:
                yield place, (game, None) if isinstance(game, Record) else game


def _files(source: Path, unusable: Unusable) -> list[Path]:
    if not os.path.isdir(source):
        return [source]

    def report(error: OSError) -> None:
        unusable.append((error.filename, f"cannot read it: {error.strerror}"))

    paths = []
    seen = set()
    for folder, subfolders, names in os.walk(source, onerror=report, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # through a link
            subfolders.clear()
        else:
            seen.add(real)
            paths += [Path(folder, name) for name in names]
    # macOS leaves a `._` file of its own beside each one.
    suffixes = ".sgf", position_files.SUFFIX
    return sorted(path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith("._"))


def _commonest(found: Sequence[Rules]) -> Rules:
    """Among those of the commonest size."""
    sizes = collections.Counter(each.size for each in found)
    counts = collections.Counter(found)
    return max(counts, key=lambda each: (sizes[each.size], each.size, counts[each]), default=Rules.tibetan())


def _fault(record: Record, rules: Rules) -> str | None:
    if (size := record.rules.size) != rules.size:
        return f"its board is {size}×{size}, not {rules.size}×{rules.size}"
    if any(isinstance(event, SetUp) and event.stones for event in record.events):
        return "it sets up stones after the first move"
    return None if any(move.action < rules.points for move in record.moves) else "it plays no stone"


def _replay_all(records: dict[str, Record]) -> Iterator[tuple[str, _Replayed | str]]:
    """Each game's arrays, or its illegal move."""
    plain = functools.cache(lambda rules: without_komi(without_start(rules)))
    start = functools.cache(lambda rules: jax.device_get(Game(rules).init()))
    groups = collections.defaultdict(list)
    for place, record in records.items():
        groups[plain(record.rules), _LENGTH_STEP * math.ceil(len(record.moves) / _LENGTH_STEP)].append(place)
    for (rules, length), places in groups.items():
        for first in range(0, len(places), _AT_ONCE):
            chunk = [records[place] for place in places[first : first + _AT_ONCE]]
            played = np.zeros((_AT_ONCE, length, 2), np.int32)  # colour 0 pads
            for row, record in enumerate(chunk):
                played[row, : len(record.moves)] = [(move.colour, move.action) for move in record.moves]
            starts = stack([start(chunk[row % len(chunk)].rules) for row in range(_AT_ONCE)])
            found = jax.device_get(_replay(Game(rules), starts, played))
            for row, record in enumerate(chunk):
                yield places[first + row], _checked(record, *jax.tree.map(lambda field, row=row: field[row], found))


@functools.partial(jax.jit, static_argnums=0)
def _replay(game: Game, starts: State, played: jax.Array) -> tuple[State, State, jax.Array, jax.Array]:
    """The positions before the moves, the last one, and its score and ownership."""

    def move(state: State, colour_and_action: jax.Array) -> tuple[State, State]:
        before = referee.turn_of(state, colour_and_action[0])
        is_played = (colour_and_action[0] != 0) & ~state.forfeited
        return select(is_played, game.step(before, colour_and_action[1]), state), before

    last, states = jax.vmap(functools.partial(lax.scan, move))(starts, played)
    score = jax.vmap(game.breakdown)(last)
    return states, last, score.total, score.ownership


def _checked(record: Record, states: State, last: State, count: float, ownership: np.ndarray) -> _Replayed | str:
    if last.forfeited:
        try:
            record.state()  # slowly, for the reason
        except UserError as error:
            return str(error)
    count -= record.rules.komi
    result, margin = stated_ending(record.result)
    is_counted = last.is_over and margin == count
    if last.is_over and not record.result:
        margin = counting.count(record).lead if record.counting else count
        result = np.sign(margin)
        is_counted = margin == count
    # Where the board counts otherwise than the record, dead stones were left on it.
    ending: Any = np.float32(result), np.float32(margin), ownership.ravel(), np.bool_(is_counted)
    actions = np.array([move.action for move in record.moves], np.int32)
    positions = jax.tree.map(lambda field: field[: len(actions)].copy(), states)
    return _Replayed(positions, actions, jax.tree.map(np.copy, last), Endings(*ending))


def _with_owners(games: dict[str, tuple[Record, _Replayed]]) -> dict[str, _Replayed]:
    """Games that stopped short, or over dead stones, are played out. The first end with the right winner counts."""
    found: dict[str, _Replayed] = {}
    groups = collections.defaultdict(list)
    # In an order that the files' names do not change, since a game's place in a batch decides its playouts.
    for place, (record, game) in sorted(games.items(), key=lambda item: item[1][1].actions.tobytes()):
        if not game.ending.is_counted:
            groups[record.rules.recapture].append(place)
    for places, attempt in itertools.product(groups.values(), range(_PLAYOUTS)):
        left = [place for place in places if place not in found]
        for first in range(0, len(left), finishing.PLAYOUTS):
            chunk = left[first : first + finishing.PLAYOUTS]
            lasts = stack([games[chunk[row % len(chunk)]][1].last for row in range(finishing.PLAYOUTS)])
            boards = finishing.final_owners(
                games[chunk[0]][0].rules, jax.random.key(_PLAYOUTS * first + attempt), lasts
            )
            for place, owners in zip(chunk, boards, strict=False):
                record, game = games[place]
                lead = referee.score(counting.rules_by_area(record), _filled(game.last, owners)).total
                if np.sign(lead) == game.ending.result:
                    margin = lead if math.isnan(game.ending.margin) else game.ending.margin
                    ending = game.ending.replace(margin=np.float32(margin), ownership=owners, is_counted=np.True_)
                    found[place] = dataclasses.replace(game, ending=ending)
    return found


def _filled(state: State, owners: np.ndarray) -> State:
    """With a stone on each point that has an owner, which is all that a score looks at."""
    return state.replace(black=np.uint8(owners > 0), white=np.uint8(owners < 0))


def _joined(games: Sequence[_Replayed]) -> Games:
    states, actions = jax.tree.map(
        lambda *parts: np.concatenate(parts), *((each.states, each.actions) for each in games)
    )
    numbers: Any = np.repeat(np.arange(len(games), dtype=np.int32), [len(each.actions) for each in games])
    endings = jax.tree.map(lambda *parts: np.nan_to_num(np.stack(parts)), *(each.ending for each in games))
    if not any(each.targets for each in games):
        return Games(states, actions, numbers, endings)
    targets = [each.targets or _plain_targets(each) for each in games]
    columns: Any = map(
        np.concatenate, zip(*((each.policy, each.value, each.is_random) for each in targets), strict=True)
    )
    return Games(states, actions, numbers, endings, *columns)


def _plain_targets(game: _Replayed) -> Targets:
    """The move that was played, and the result."""
    value = np.nan_to_num(game.ending.result) * game.states.to_play
    policy = np.eye(game.last.size**2 + 1, dtype=np.float32)[game.actions]
    return Targets(policy, np.asarray(value, np.float32), np.zeros(len(policy), bool))
