"""Playing every match of a lineup, and rating the players."""

import collections
import contextlib
import dataclasses
import math
from collections.abc import Callable, Generator, Sequence
from typing import Any

import jax
from jax.sharding import Mesh

from tibgo_jax.arena import device_loop, host_loop, limits, ratings, results, statistics
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup
from tibgo_jax.arena.matches import Schedule
from tibgo_jax.arena.results import Match, PlayedGame
from tibgo_jax.base.hardware import devices, memory
from tibgo_jax.base.stopping import Interrupted
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.engines import EnginePlayer
from tibgo_jax.players.player import DevicePlayer, Player
from tibgo_jax.players.specs import EngineSpec, PlayerSpec, caution

_MOST_FAILURES = 4  # then a match is given up
_CPU_BATCH, _ACCELERATOR_BATCH = 32, 1024  # boards on each device
_MOST_CPU_SHARDS = 8


@dataclasses.dataclass(frozen=True)
class Tournament:
    rules: Rules
    names: list[str]
    matches: list[Match]
    ratings: ratings.Ratings
    cautions: dict[str, str]  # by name, of the players whose models learned other rules

    def summary(self) -> dict[str, Any]:
        """Plain data: what `tibgo eval --json` prints."""
        fit = self.ratings
        return {
            "rules": self.rules.model_dump(mode="json"),
            "matches": [match.summary() for match in self.matches],
            "anchor": self.names[fit.anchor],
            "ratings": [
                {"player": name, "elo": elo, "error": error}
                for name, elo, error in zip(self.names, fit.elo, fit.errors, strict=True)
            ],
            "first_move_advantage": {"elo": fit.first_move_advantage, "error": fit.first_move_error},
            "cautions": self.cautions,
        }


def run_tournament(
    lineup: Lineup, options: MatchOptions, on_game: Callable[[PlayedGame], None] = lambda game: None
) -> Tournament:
    limits.check_records_fit(lineup, options)
    game = Game(lineup.rules)
    mesh = playing_mesh()
    players = [load_player(spec, game, mesh) for spec in lineup.players]
    matches: list[Match] = []
    ended = collections.defaultdict[int, list[PlayedGame]](list)  # by match

    def note(played: PlayedGame) -> None:
        ended[len(matches)].append(played)
        on_game(played)

    try:
        for number, (a, b) in enumerate(lineup.pairings):
            matches.append(run_match(game, (players[a], players[b]), options, mesh, number, note, players))
    except KeyboardInterrupt:
        if games := sorted(ended[len(matches)], key=lambda played: played.number):
            a, b = lineup.pairings[len(matches)]
            matches.append(Match(players[a].name, players[b].name, tuple(games)))
        if not matches:
            raise
        raise Interrupted(_rated(lineup, matches)) from None
    return _rated(lineup, matches)


def _rated(lineup: Lineup, matches: list[Match]) -> Tournament:
    """`matches` are those of the first pairings."""
    pairs = [
        [ratings.Outcome.of(pairing, played.colour == lineup.rules.first_colour, played.score) for played in pair]
        for match, pairing in zip(matches, lineup.pairings, strict=False)
        for pair in results.distinct(match.pairs)
    ]
    cautions = {player.name: words for player in lineup.players if (words := caution(player, lineup.rules))}
    fit = ratings.fit(pairs, len(lineup.players), lineup.anchor)
    return Tournament(lineup.rules, lineup.names, matches, fit, cautions)


def playing_mesh() -> Mesh:
    most = _MOST_CPU_SHARDS if jax.default_backend() == "cpu" else math.inf
    return devices.board_mesh(int(min(jax.device_count(), most)))


def load_player(spec: PlayerSpec, game: Game, mesh: Mesh) -> Player:
    return EnginePlayer(spec, game.rules) if isinstance(spec, EngineSpec) else DevicePlayer.load(spec, game.rules, mesh)


def run_match(
    game: Game,
    players: tuple[Player, Player],
    options: MatchOptions,
    mesh: Mesh,
    number: int = 0,
    on_game: Callable[[PlayedGame], None] = lambda game: None,
    others: Sequence[Player] = (),
) -> Match:
    """`number` gives each match of a tournament its own openings. Matches among `others` share one program."""
    ended: dict[int, PlayedGame] = {}
    failures = 0
    tested = 0
    seen = set()
    distinct = collections.Counter[tuple[float, ...]]()  # pairs, by their scores
    verdict = None if options.sprt is None else 0
    with contextlib.closing(_play(game, players, options, mesh, number, others)) as games:
        for played in games:
            ended[played.number] = played
            on_game(played)
            failures += played.failure is not None
            # The test takes pairs in the order that they began: short games end first, and are not typical.
            while options.sprt and not verdict and tested in ended and tested + 1 in ended:
                for pair in results.pair_up([ended[tested], ended[tested + 1]]):
                    distinct[tuple(each.score for each in pair)] += results.moves_of(pair) not in seen
                    seen.add(results.moves_of(pair))
                tested += 2
                verdict = statistics.sequential_verdict(distinct, options.sprt)
            if verdict or failures >= _MOST_FAILURES:
                break
    kept = [ended[each] for each in sorted(ended) if not verdict or each < tested or ended[each].failure]
    return Match(players[0].name, players[1].name, tuple(kept), verdict)


def compile_match(game: Game, players: tuple[Player, Player], options: MatchOptions, mesh: Mesh) -> None:
    """Has the program of these two ready, without playing."""
    _play(game, players, options, mesh, 0, players).close()


def _play(
    game: Game, players: tuple[Player, Player], options: MatchOptions, mesh: Mesh, number: int, others: Sequence[Player]
) -> Generator[PlayedGame, None, None]:
    def schedule(searching: Sequence[Player], at_once: int, asked: int | None = options.batch) -> Schedule:
        batch = batch_for(game.rules, searching, at_once, asked, mesh)
        return Schedule(options.games, (options.seed, number), options.opening_moves, batch)

    first, second = players
    if isinstance(first, DevicePlayer) and isinstance(second, DevicePlayer):
        sharing = [player for player in others if isinstance(player, DevicePlayer)]
        return device_loop.play(game, (first, second), schedule([*players, *sharing], options.games), mesh, sharing)
    in_play = min(options.games, *(player.most_games or options.games for player in players))
    asked = options.batch and min(options.batch, in_play)  # any more boards would be searched for nothing
    return host_loop.play(game, players, schedule(players, math.ceil(in_play / 2), asked))


def batch_for(rules: Rules, players: Sequence[Player], at_once: int, asked: int | None, mesh: Mesh) -> int:
    searches = [player.searcher.config for player in players if isinstance(player, DevicePlayer) and player.searcher]
    trees = memory.sharing(mesh) * max((limits.tree_bytes(each, rules) for each in searches), default=1)
    usual = _CPU_BATCH if devices.platform_of(mesh) == "cpu" else _ACCELERATOR_BATCH
    # Powers of two, so that matches of other lengths find their programs compiled.
    affordable = 2 ** int(math.log2(max(1, limits.TREES_BYTES / trees)))
    wanted = asked or min(mesh.size * min(usual, affordable), 2 ** math.ceil(math.log2(at_once)))
    on_a_device = math.ceil(wanted / mesh.size)
    memory.require(on_a_device * trees, mesh, f"searching {mesh.size * on_a_device} boards", "Lower sims, or --batch")
    return mesh.size * on_a_device
