"""Who plays whom, and under which rules. Checked before anything compiles. No JAX."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

from tibgo_jax.base.errors import UserError, suggest
from tibgo_jax.config_files import load_rules
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.specs import BUILT_IN, PlayerSpec, SearchSpec, check_plays, name_of, parse_player, split_options
from tibgo_jax.runs.folder import RunFolder, spread

_NEIGHBOURS = 2  # earlier rungs that each rung of a ladder plays


@dataclasses.dataclass(frozen=True)
class Lineup:
    rules: Rules
    players: list[PlayerSpec]
    pairings: list[tuple[int, int]]
    anchor: int
    entries: list[int]  # for each player, the place of the name that it came from

    @property
    def names(self) -> list[str]:
        return [player.name for player in self.players]


def line_up(
    names: Sequence[str | PlayerSpec],
    *,
    rules: Rules | str | None = None,
    size: int | None = None,
    ladder: int | None = None,
    anchor: str | None = None,
) -> Lineup:
    """A round robin. With `ladder`, each run enters as that many of its saved iterations."""
    if ladder is not None and ladder < 2:
        raise UserError(f"a ladder needs at least 2 rungs, not {ladder}")
    entries: list[Sequence[str | PlayerSpec]] = [
        _rungs(name, ladder) if ladder and isinstance(name, str) else [name] for name in names
    ]
    places = [(entry, rung) for entry, rungs in enumerate(entries) for rung in range(len(rungs))]
    players = _numbered([parse_player(each) if isinstance(each, str) else each for rungs in entries for each in rungs])
    if len(players) < 2:
        raise UserError("a match needs two players, as in: tibgo eval RUN random")
    pairings = [
        (a, b)
        for (a, (entry_a, rung_a)), (b, (entry_b, rung_b)) in itertools.combinations(enumerate(places), 2)
        if entry_a != entry_b or rung_b - rung_a <= _NEIGHBOURS
    ]
    chosen = choose_rules(players, rules, size)
    return Lineup(chosen, players, pairings, _anchor(players, anchor), [entry for entry, _ in places])


def choose_rules(players: Sequence[PlayerSpec], rules: Rules | str | None, size: int | None) -> Rules:
    """The given rules, else the models' own, else Tibetan. A name alone takes the models' size."""
    searching = [player for player in players if isinstance(player, SearchSpec)]
    searching += [player.guide for player in searching if player.guide]
    trained = [player.rules or player.trained.rules for player in searching if player.trained and not player.is_shipped]
    if rules is None:
        own = list(dict.fromkeys(each if size is None else each.resized(size) for each in trained))
        if len(own) > 1:
            raise UserError(f"the models know different rules ({own[0]}; {own[1]}): choose with --rules or --size")
        rules = own[0] if own else "tibetan"
    if isinstance(rules, str):
        rules = load_rules(rules, usual_size=size or (trained[0].size if trained else None))
    chosen = rules if size is None else rules.resized(size)
    for player in players:
        check_plays(player, chosen)
    return chosen


def _rungs(name: str, count: int) -> list[str]:
    source, _ = split_options(name)
    folder = RunFolder.at(source)
    saved = folder.model_iterations() if source not in BUILT_IN and folder.is_run() else []
    options = name.removeprefix(source)
    return [f"{name_of(folder.path)}@{iteration}{options}" for iteration in spread(saved, count)] or [name]


def _numbered(players: list[PlayerSpec]) -> list[PlayerSpec]:
    """A player that enters twice is told apart in the results."""
    seen: collections.Counter[str] = collections.Counter()
    named = []
    for player in players:
        seen[player.name] += 1
        count = seen[player.name]
        named.append(player if count == 1 else dataclasses.replace(player, name=f"{player.name} #{count}"))
    return named


def _anchor(players: list[PlayerSpec], name: str | None) -> int:
    """By default a player that never changes, `random` before any other."""
    names = [player.name for player in players]
    if name is not None:
        if name not in names:
            raise UserError(f"the anchor '{name}' is not among the players: {suggest(name, names)}")
        return names.index(name)
    learned = [isinstance(each, SearchSpec) and (each.model or not each.is_shipped) for each in players]
    fixed = [i for i, is_learned in enumerate(learned) if not is_learned]
    return names.index("random") if "random" in names else fixed[0] if fixed else 0
