"""What all of a run's plug-ins compute in training, as `networks.signatures` has it for play."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import lax

from tibgo_jax.base import plugins
from tibgo_jax.base.plugins import Plugin, Signatures
from tibgo_jax.config import OPTIMIZERS, FitConfig, LearnerConfig, RunConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.networks.loading import plain_network
from tibgo_jax.networks.network import Arrays, Network
from tibgo_jax.networks.signatures import BOARDS, fixed, fixed_games, measured, of_network
from tibgo_jax.training.batches import Batch, users_target
from tibgo_jax.training.lines import HORIZON, Line, Move
from tibgo_jax.training.losses import users_loss
from tibgo_jax.training.optimizers import optimizer

_UPDATES = 20
_ANY_LAYER = {"layer.kernel": (3, 3, 8, 8), "layer.bias": (8,)}


def of_run(config: RunConfig) -> Signatures:
    """Empty, and at once, for a run without plug-ins."""
    found: dict[str, list[list[float]]] = {}
    network = None
    if isinstance(config, FitConfig):
        game = Game(config.rules, config.network.planes)
        network = plain_network(config.network, config.rules)
        found |= of_network(game, network, training=True)
        for name in config.learner.losses.as_dict():
            found[plugins.find("loss", name).title] = _of_loss(plugins.find("loss", name), game, network)
    if (name := config.learner.optimizer) not in OPTIMIZERS:
        found[plugins.find("optimizer", name).title] = _of_optimizer(plugins.find("optimizer", name), network)
    return found


@functools.lru_cache(maxsize=32)
def _of_loss(plugin: Plugin, game: Game, network: Network) -> list[list[float]]:
    def compute() -> list[Any]:
        one = game.observe(game.init())
        points = game.rules.points
        planes = (fixed("planes", (BOARDS, *one.shape)) > 0).astype(one.dtype)
        legal = jnp.asarray(fixed("legal", (BOARDS, points + 1)) > -0.5).at[:, -1].set(True)
        policy = jax.nn.softmax(fixed("policy", legal.shape), where=legal)
        value, score = jnp.tanh(fixed("value", (BOARDS,))), jnp.round(10 * fixed("score", (BOARDS,)))
        batch = Batch(jnp.asarray(planes), legal, policy, value, score, jnp.sign(fixed("owners", (BOARDS, points))))
        if plugin.target:
            target, weight = _targets(plugin.target, game)
            batch = batch.replace(targets={plugin.name: target}, weights={plugin.name: weight})
        shapes = jax.eval_shape(network.predict, network.shapes(), planes)
        prediction = jax.tree.map_with_path(lambda path, like: fixed(jax.tree_util.keystr(path), like.shape), shapes)
        prediction = prediction.replace(value=jnp.tanh(prediction.value))
        with plugin.blamed():  # for its gradient
            found = list(jax.value_and_grad(lambda each: users_loss(plugin, each, batch))(prediction))
        return [*found, batch.targets, batch.weights] if plugin.target else found

    return measured(compute)


def _targets(plugin: Plugin, game: Game) -> tuple[Any, jax.Array]:
    """From a position of each fixed game, two with an exploring move ahead and one at its end."""
    states = fixed_games(game)
    moves, actions = len(states.to_play), game.rules.points + 1
    searched = (jnp.asarray(fixed(name, (moves, actions))) for name in ("policies", "visits", "action values"))
    policy, visits, values = searched
    found = jax.nn.softmax(policy), jnp.floor(jnp.abs(2 * visits)), jnp.tanh(values)

    def one(states: State, first: jax.Array, exploring: jax.Array) -> tuple[Any, jax.Array]:
        played = Move(states, jnp.roll(states.recent_moves[:, 0], -1).clip(0).astype(jnp.int32), *found)
        ahead = first + jnp.arange(HORIZON)
        line = Line(
            lambda ahead: jax.tree.map(lambda field: field[first + ahead], played),
            is_played=ahead < moves,
            values=jnp.tanh(fixed("values", (HORIZON,))),
            explores=ahead == first + exploring,
            result=jnp.float32(1),
            score=jnp.float32(3),
            ownership=jnp.sign(fixed("owners", (actions - 1,))),
            is_counted=jnp.bool_(True),
        )
        return users_target(plugin, game, line)

    firsts = jnp.linspace(0, moves - 1, BOARDS, dtype=jnp.int32)
    return jax.vmap(one, (1, 0, 0))(states, firsts, jnp.array([0, -1, 3, -1]))


@functools.lru_cache(maxsize=32)
def _of_optimizer(plugin: Plugin, network: Network | None) -> list[list[float]]:
    """On the network's own parameters, since it may treat each by its path or shape."""
    rule = optimizer(LearnerConfig(optimizer=plugin.name, learning_rate=0.01, weight_decay=0.1, gradient_clip=100))
    shapes = {name: like.shape for name, like in network.shapes().params.items()} if network else _ANY_LAYER

    def step(now: tuple[Arrays, Any], grads: Any) -> tuple[tuple[Any, Any], Any]:
        changes, state = rule.update(grads, now[1], now[0])
        return (optax.apply_updates(now[0], changes), state), changes

    def compute() -> list[Any]:
        params = {name: jnp.asarray(fixed(name, shape)) for name, shape in shapes.items()}
        grads = {name: fixed(f"{name} gradient", (_UPDATES, *shape)) for name, shape in shapes.items()}
        return [lax.scan(step, (params, rule.init(params)), grads)[1]]

    return measured(compute)
