"""The match that a run plays now and then, to show that it is learning."""

from jax.sharding import Mesh

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.players import NetworkSearcher, SearchPlayer
from tibgo_jax.arena.results import Match
from tibgo_jax.arena.specs import PlayerSpec
from tibgo_jax.arena.tournament import load_player, run_match
from tibgo_jax.config import Config
from tibgo_jax.game import Game
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.search.config import SearchConfig


def progress_match(config: Config, network: Network, weights: Weights, opponent: PlayerSpec, mesh: Mesh) -> Match:
    """Always from the same openings, so that scores compare across a run."""
    game, search = Game(config.rules, config.network.planes), SearchConfig(simulations=config.match.simulations)
    trainee = SearchPlayer("this run", NetworkSearcher(game, network, search), weights, mesh)
    options = MatchOptions(games=config.match.games, seed=config.seed)
    return run_match(game, (trainee, load_player(opponent, game, mesh)), options, mesh)
