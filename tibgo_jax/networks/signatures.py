"""What users' planes, trunks and heads compute, as a few numbers that a model file can hold.

They are outputs for fixed inputs and weights. So rewording the code changes nothing, and a change in what it computes
shows, even if it lies in a helper or another file. The inputs must never change, or every stored signature would.
"""

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import lax

from tibgo_jax.base.plugins import Plugin, Signatures
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.networks.custom import users_trunk
from tibgo_jax.networks.layers import PLAIN, Layers
from tibgo_jax.networks.network import Network, path_name

BOARDS = 4
_PROJECTIONS = 4
_POSITIONS = 48  # of each game, spread over it
_Build = Callable[[Layers], nnx.Module]


@functools.lru_cache(maxsize=32)
def of_network(game: Game, network: Network, *, training: bool = False) -> Signatures:
    """With `training` they also cover the first weights, dropout, batch statistics and gradients."""
    config = network.config
    size = network.size
    found = {}
    if game.plugin:
        found[game.plugin.title] = measured(functools.partial(_planes_of_games, game))
    modules: list[tuple[Plugin, _Build, int]] = [
        (head, functools.partial(_head, head, size, config.width), config.width) for head in config.head_plugins
    ]
    if config.trunk:
        modules += [(config.trunk, lambda layers: users_trunk(layers, config, size, network.planes), network.planes)]
    for plugin, build, channels in modules:
        inputs = fixed("inputs", (BOARDS, size, size, channels))
        found[plugin.title] = measured(functools.partial(_outputs, plugin, build, inputs, training))
    return found


def measured(compute: Callable[[], list[Any]]) -> list[list[float]]:
    """For each pytree that `compute` gives, its numbers projected on a few fixed directions."""
    with jax.default_matmul_precision("highest"):
        parts = jax.device_get(jax.jit(compute)())
    vectors = [np.concatenate([[0.0], *map(np.ravel, jax.tree.leaves(part))]) for part in parts]
    return [
        [
            float(f"{np.nan_to_num(vector, posinf=0, neginf=0) @ fixed(str(i), vector.shape):.6g}")
            for i in range(_PROJECTIONS)
        ]
        for vector in vectors
    ]


def fixed(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Normal draws that follow from the name. NumPy promises that this generator's stream never changes."""
    return np.asarray(np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape), np.float32)


def _head(plugin: Plugin, size: int, width: int, layers: Layers) -> nnx.Module:
    return layers.users(plugin, size, width)


def fixed_games(game: Game) -> State:
    """[moves, BOARDS]: the positions of games whose moves follow from fixed draws."""

    def move(states: State, tastes: Any) -> tuple[State, State]:
        actions = jnp.argmax(jnp.where(jax.vmap(game.legal)(states), tastes, -jnp.inf), -1)
        return jax.vmap(game.step)(states, actions), states

    moves = 2 * game.rules.points
    start = jax.vmap(game.init, axis_size=BOARDS)().replace(extra_komi=jnp.arange(BOARDS, dtype=jnp.float32))
    return lax.scan(move, start, fixed("moves", (moves, BOARDS, game.rules.points + 1)))[1]


def _planes_of_games(game: Game) -> list[jax.Array]:
    step = 2 * game.rules.points // _POSITIONS | 1  # odd, for both colours
    some = jax.tree.map(lambda field: field[::step], fixed_games(game))
    return [jax.vmap(jax.vmap(game.observe))(some)]


def _outputs(plugin: Plugin, build: _Build, inputs: np.ndarray, training: bool) -> list[Any]:
    def weight(path: tuple[Any, ...], slot: nnx.Variable) -> nnx.Variable:
        draws = fixed(path_name(path), slot.shape)
        # Kernels keep their inputs' scale. Vectors are positive, as variances must be.
        values = draws / math.sqrt(math.prod(draws.shape[:-1])) if draws.ndim > 1 else np.exp(draws / 2) / 2
        return slot.replace(jnp.asarray(values, slot.dtype))

    module: Any = build(Layers(nnx.Rngs(0), nnx.initializers.zeros, PLAIN, jnp.dtype("float32"), training))
    graph, first, *others = nnx.split(module, nnx.Param, nnx.BatchStat, ...)
    batch_stats, keys = others

    def run(params: nnx.State) -> tuple[jax.Array, list[Any]]:
        module = nnx.merge(graph, params, nnx.map_state(weight, batch_stats), keys, copy=True)
        with plugin.blamed():
            output = module(jnp.asarray(inputs))
            return jnp.sum(output * fixed("output", output.shape)), [output, nnx.state(module, nnx.BatchStat)]

    if not training:
        return run(nnx.map_state(weight, first))[1][:1]
    with plugin.blamed():  # for its gradient
        gradient, found = jax.grad(run, has_aux=True)(nnx.map_state(weight, first))
    return [*found, gradient, first]
