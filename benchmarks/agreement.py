"""Whether the default device computes what the CPU does: the rules, the search, the loss, gradients and resuming.

The CPU's side has its own kernels, in float32. Each check gives a figure and the most that it may be.
"""

import dataclasses
import functools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import tibgo_jax
from tibgo_jax import Game, Rules, load_config
from tibgo_jax.base.hardware import compiler
from tibgo_jax.config import Config
from tibgo_jax.game.state import State
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.networks.packing import Packing
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.models import read_model
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import network_evaluator, random_actions
from tibgo_jax.search.policies import search
from tibgo_jax.training import learner
from tibgo_jax.training.batches import Batch

# By precision: the share of searches that end in another move, and relative errors of the loss and the gradient.
EXACT = "exact float32"  # otherwise an accelerator's matmuls may round their inputs to the ten bits that float16 has
LIMITS = {
    EXACT: (0.05, 1e-4, 1e-2),
    "float32": (0.15, 5e-3, 0.1),
    "float16": (0.15, 5e-3, 0.1),
    "bfloat16": (0.3, 3e-2, 0.3),
}


@dataclasses.dataclass(frozen=True)
class Check:
    what: str
    figure: float
    limit: float

    @property
    def passes(self) -> bool:
        return self.figure <= self.limit  # false for NaN


def on(device: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    return jax.device_get(compiler.jit(function, device.platform)(*jax.device_put(arguments, device)))


def on_cpu(function: Callable[..., Any], *arguments: Any) -> Any:
    return on(jax.devices("cpu")[0], function, *arguments)


def on_device(function: Callable[..., Any], *arguments: Any) -> Any:
    return on(jax.devices()[0], function, *arguments)


def random_games(game: Game, boards: int, moves: int, key: jax.Array) -> tuple[State, Any]:
    """The last states; and for each move the planes, the legal moves, the stones, and the score with its parts."""

    def step(states: State, key: jax.Array) -> tuple[State, Any]:
        states = jax.vmap(game.step)(states, random_actions(key, states))
        views = game.observe, game.legal, game.stones, game.breakdown, game.outcome
        return states, [jax.vmap(view)(states) for view in views]

    return lax.scan(step, jax.vmap(game.init, axis_size=boards)(), jax.random.split(key, moves))


def rules(boards: int) -> Iterator[Check]:
    for size in (9, 17):
        game = Game(Rules.tibetan(size), "knowledge")
        play = functools.partial(random_games, game, boards, game.rules.max_moves)
        ours, theirs = (jax.tree.leaves(run(play, jax.random.key(size))) for run in (on_device, on_cpu))
        unlike = sum(np.count_nonzero(a != b) for a, b in zip(ours, theirs, strict=True))
        yield Check(f"rules, {boards} random games of {size}×{size}: numbers that differ", int(unlike), 0)


def network(boards: int, precisions: list[str]) -> Iterator[Check]:
    """With the shipped 9×9 model, on positions of random games, and compiled as a run or a player would be."""
    model = read_model(pretrained.path_for(9))
    config = load_config("base").filled()
    game = Game(model.rules, model.network.planes)
    reference = Network(model.network, 9, len(game.plane_names), "batch_last")
    weights = checked_weights(reference, model.params, model.batch_stats)
    states, _ = on_cpu(functools.partial(random_games, game, boards, 24), jax.random.key(0))

    def searched(network: Network, weights: Weights, states: State) -> Batch:
        """The search's opinions, as targets. Its move stands in the policy's place."""
        evaluate = network_evaluator(game, network.predictor(weights))
        found = search(game, evaluate, jax.random.key(1), states, SearchConfig(simulations=16))
        moves = jax.nn.one_hot(found.action, game.rules.points + 1)
        planes = jax.vmap(game.observe)(states)
        legal = jax.vmap(game.legal)(states)
        assert found.root.lead is not None and found.root.ownership is not None
        return Batch(planes, legal, moves, jnp.sign(found.value), found.root.lead, jnp.sign(found.root.ownership))

    def learned(network: Network, weights: Weights, batch: Batch) -> tuple[jax.Array, jax.Array]:
        loss = learner.network_loss(network, batch, config.learner)
        gradient, _, figures = learner.gradient(
            loss, Packing.of(weights, "vector").pack(weights), None, network.precision
        )
        return figures["loss"], gradient

    batch = on_cpu(functools.partial(searched, reference), weights, states)
    expected = on_cpu(functools.partial(learned, reference), weights, batch)
    kernels = "fused" if jax.default_backend() == "cpu" else config.hardware.kernels_on(jax.default_backend())
    for precision in precisions:
        ours = dataclasses.replace(reference, kernels=kernels, precision=precision.split()[-1])
        with jax.default_matmul_precision("highest" if precision == EXACT else None):
            moves = on_device(functools.partial(searched, ours), weights, states).policy
            found = on_device(functools.partial(learned, ours), weights, batch)
        names = f"search, {boards} positions: share of other moves", "loss: relative error", "gradient: relative error"
        figures = (moves != batch.policy).any(-1).mean(), *map(relative_error, found, expected)
        for name, figure, limit in zip(names, figures, LIMITS[precision], strict=True):
            yield Check(f"{precision} {name}", float(figure), limit)


def resuming(config: Config, folder: Path) -> Iterator[Check]:
    """A copy of a run goes back one checkpoint. Its self-play then starts from the same state as the run's did."""
    config = config.with_values({"iterations": 3, "minutes": None, "checkpoints.every_seconds": 0, "match.every": 0})
    whole = tibgo_jax.train(config, folder / "whole")[-1]
    copy = Path(shutil.copytree(folder / "whole", folder / "resumed"))
    shutil.rmtree(copy / "checkpoints" / "3")
    resumed = tibgo_jax.train(config, copy)[-1]
    unlike = sum(resumed[key] != whole[key] for key in ("iteration", "positions", "updates", "learning_rate"))
    yield Check("resuming: counts that differ", unlike, 0)
    # An accelerator may add up in another order each time.
    limit = 0 if jax.default_backend() == "cpu" else 0.02
    yield Check("resuming: the loss's relative error", relative_error(resumed["loss"], whole["loss"]), limit)


def relative_error(found: Any, expected: Any) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))
