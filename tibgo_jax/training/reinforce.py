"""REINFORCE: a policy plays its earlier selves, and repeats what went better than it expected."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.config import ReinforceConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State, select
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.runs.models import Model, checksum_of
from tibgo_jax.search.evaluators import MASKED, Evaluation, network_evaluator
from tibgo_jax.search.tree import utility
from tibgo_jax.training import learner as learning
from tibgo_jax.training import one_device
from tibgo_jax.training.games import Endings, Games, network_batch
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.one_device import OneDeviceMethod, network_and_weights

POOL = 8  # opponents
JOINS_EVERY = 10  # iterations between the weights that join them


class Reinforce(OneDeviceMethod):
    command = "reinforce"
    config: ReinforceConfig

    def __init__(self, config: ReinforceConfig, model: Model, source: str) -> None:
        self.game = Game(config.rules, config.network.planes)
        self.network, weights = network_and_weights(config, model)
        self.description = f"{config.rules}; {self.network}; {config.selfplay.boards:,} games an iteration."
        pool = jax.tree.map(lambda array: jnp.stack([array] * POOL), weights)
        super().__init__(config, source, checksum_of(model.params), weights, pool)

    def step(self, state: one_device.State, key: jax.Array, data: None) -> tuple[one_device.State, Arrays]:
        settings = self.config.learner
        done = state.iteration + 1
        opponent_key, play_key, learn_key = jax.random.split(key, 3)
        slot = jax.random.randint(opponent_key, (), 0, POOL)
        opponent = jax.tree.map(lambda stack: stack[slot], state.pool)
        games, advantages = self._play(play_key, state.learner.weights.unpack(), opponent)
        is_played = ~games.states.is_over

        def update(learner: Learner, key: jax.Array) -> tuple[Learner, Arrays]:
            rows = jax.random.choice(key, len(is_played), (settings.batch_size,), p=is_played / is_played.sum())
            # The cross-entropy with a move weighted by its advantage has REINFORCE's gradient. Boards are not
            # augmented: there the policy might never have chosen the move, and blaming it for that has no bound.
            batch = network_batch(self.game, games, rows)
            batch = batch.replace(policy=batch.policy * advantages[rows, None])
            return learning.update(self.network, learner, batch, settings, key=key)

        learner, losses = lax.scan(update, state.learner, jax.random.split(learn_key, settings.updates))
        joins = (jnp.arange(POOL) == done // JOINS_EVERY % POOL) & (done % JOINS_EVERY == 0)
        pool = jax.vmap(select, (0, None, 0))(joins, learner.playing.unpack(), state.pool)
        boards = self.config.selfplay.boards
        figures = {
            "games": done * boards,
            "pool_score": jnp.mean(1 + games.take(jnp.arange(boards)).ending.result) / 2,
            "game_length": 2 * is_played.sum() / boards,
        }
        return state.replace(learner=learner, pool=pool), jax.tree.map(jnp.mean, losses) | figures

    def _play(self, key: jax.Array, own: Weights, opponent: Weights) -> tuple[Games, jax.Array]:
        """One game a board, as the positions at the learner's turns, and the advantage of its move in each."""
        game = self.game
        boards = self.config.selfplay.boards
        turns = (self.game.rules.max_moves + 1) // 2
        start = jax.vmap(game.init, axis_size=boards)()
        # The opponent opens on every other board. From there each side moves on all boards at once.
        opened = self._move(jax.random.fold_in(key, turns), opponent, start)[0]
        start = jax.vmap(select)(jnp.arange(boards) % 2 == 1, opened, start)

        def take_turns(states: State, key: jax.Array) -> tuple[State, tuple[State, jax.Array, jax.Array]]:
            own_key, opponent_key = jax.random.split(key)
            after, action, expected = self._move(own_key, own, states)
            return self._move(opponent_key, opponent, after)[0], (states, action, expected)

        def rest(states: State, key: jax.Array) -> tuple[State, tuple[State, jax.Array, jax.Array]]:
            return states, (states, jnp.zeros(boards, jnp.int32), jnp.zeros(boards))

        last, (states, actions, expected) = lax.scan(
            lambda states, key: lax.cond(states.is_over.all(), rest, take_turns, states, key),
            start,
            jax.random.split(key, turns),
        )
        score = jax.vmap(game.breakdown)(last)
        endings = Endings(
            jnp.sign(score.total), score.total, score.ownership.reshape(boards, -1), jnp.ones(boards, bool)
        )
        rewards = start.to_play * self._utility(endings.result, endings.margin)
        found = advantages_of(expected, rewards, states.is_over, self.config.replay.value_lambda)
        found /= jnp.std(found, where=~states.is_over) + 1e-6
        states, actions, found = jax.tree.map(lambda field: lax.collapse(field, 0, 2), (states, actions, found))
        return Games(states, actions, jnp.tile(jnp.arange(boards), turns), endings), found

    def _move(self, key: jax.Array, weights: Weights, states: State) -> tuple[State, jax.Array, jax.Array]:
        opinion = _evaluate(self.game, self.network, weights, key, states)
        actions = jax.random.categorical(key, jnp.where(jax.vmap(self.game.legal)(states), opinion.logits, MASKED))
        return jax.vmap(self.game.step)(states, actions), actions, self._utility(opinion.value, opinion.lead)

    def _utility(self, result: jax.Array, lead: jax.Array | None) -> jax.Array:
        return utility(self.game.rules, self.config.search.score_share, result, lead)


def advantages_of(expected: jax.Array, rewards: jax.Array, is_over: jax.Array, trace: float) -> jax.Array:
    """float32[turns, B]: each turn's TD(`trace`) return, less what was expected there. At 1 that is the reward."""

    def go_back(later: jax.Array, turn: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        estimate, has_ended = turn
        return jnp.where(has_ended, rewards, (1 - trace) * estimate + trace * later), later - estimate

    return lax.scan(go_back, rewards, (expected, is_over), reverse=True)[1]


@functools.partial(jax.jit, static_argnums=(0, 1))  # traced once for its three uses
def _evaluate(game: Game, network: Network, weights: Weights, key: jax.Array, states: State) -> Evaluation:
    return network_evaluator(game, network.predictor(weights))(key, states)
