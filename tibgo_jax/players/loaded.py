"""A trained network, for a user's own loops."""

import dataclasses
import functools

import jax
import jax.numpy as jnp

from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State, check_is_batch
from tibgo_jax.networks.loading import fastest_network
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.players.specs import SearchSpec
from tibgo_jax.runs.weights import playing_weights
from tibgo_jax.search.evaluators import MASKED, Evaluation, network_evaluator


@dataclasses.dataclass(frozen=True, eq=False)
class LoadedModel:
    """From `load_model`. `evaluate` takes it as a player.

    Attributes:
        game: with the model's rules and planes.
    """

    game: Game
    spec: SearchSpec
    network: Network
    weights: Weights

    @classmethod
    def of(cls, spec: SearchSpec) -> "LoadedModel":
        assert spec.model and spec.rules
        network = fastest_network(spec.model.network, spec.rules)
        weights = jax.device_put(playing_weights(network, spec.model))
        return cls(Game(spec.rules, network.config.planes), spec, network, weights)

    def predict(self, states: State) -> Evaluation:
        """The network's opinion. It is pure, and may be called under `jax.jit`.

        Args:
            states: [B], of `game`.

        Returns:
            From the mover's side: `logits` [B, size**2 + 1], at -1e9 for illegal moves, and `value` [B], in [-1, 1];
            `lead` [B] and `ownership` [B, size**2], or None under `paper` heads; and `extras`, by the loss's name.
        """
        check_is_batch(states, self.game.rules.size)
        return _predict(self.game, self.network, self.weights, states)

    def __repr__(self) -> str:
        return f"<{self.spec.name}: {self.game.rules}; {self.network}>"


@functools.partial(jax.jit, static_argnums=(0, 1))
def _predict(game: Game, network: Network, weights: Weights, states: State) -> Evaluation:
    found = network_evaluator(game, network.predictor(weights))(jax.random.key(0), states)
    return found.replace(logits=jnp.where(jax.vmap(game.legal)(states), found.logits, MASKED))
