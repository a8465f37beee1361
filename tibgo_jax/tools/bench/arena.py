"""Whole matches, beside the bare inference that bounds them."""

import dataclasses
import time
from typing import Any

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.tournament import run_match
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.players.searchers import NetworkSearcher
from tibgo_jax.players.specs import parse_searcher
from tibgo_jax.tools.bench import networks
from tibgo_jax.tools.bench.timing import Bench, row

_GAMES = 1000


def match(bench: Bench, simulations: int) -> dict[str, Any]:
    """One match of the shipped model against itself. Only the evaluations of games in play count."""
    game = Game(Rules.tibetan())
    player = DevicePlayer.load(parse_searcher(f"pretrained,sims={simulations}"), game.rules, bench.mesh)
    assert isinstance(player.searcher, NetworkSearcher)
    boards = bench.batch(32)
    options = MatchOptions(games=bench.boards(_GAMES), batch=boards)
    inference = networks.inference(bench, player.searcher.network, boards)
    once = dataclasses.replace(bench, rounds=1)
    run_match(game, (player, player), options.replace(games=1), bench.mesh)  # compiles
    ((before,),) = once.rates([inference])
    began = time.perf_counter()
    games = run_match(game, (player, player), options, bench.mesh).games
    seconds = time.perf_counter() - began
    ((after,),) = once.rates([inference])
    rate = (simulations + 1) * sum(len(each.record.events) - options.opening_moves for each in games) / seconds
    what = f"a match of {options.games:,} games, `pretrained`, {simulations} simulations, {boards} boards"
    return row(what, "evaluations", ("tibgo-jax", [rate, rate]), ("bare inference", [before, after]), None)
