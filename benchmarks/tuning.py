"""Times the default recipe's two programs under each of a few compiler options and forms of the network."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import jax

from tibgo_jax.base.hardware import compiler, devices
from tibgo_jax.config import Config
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.models import read_model
from tibgo_jax.runs.weights import starting_weights
from tibgo_jax.training import settings
from tibgo_jax.training.selfplay import iteration
from tibgo_jax.training.selfplay.iteration import Program

_COMMANDS = "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,CONDITIONAL,DYNAMIC_SLICE_FUSION,WHILE,CONVOLUTION"
GRAPHS = {"xla_gpu_enable_command_buffer": _COMMANDS}  # by default a convolution or a loop ends a CUDA graph
LESS_TUNING = {"xla_gpu_experimental_enable_fusion_autotuner": False, "xla_gpu_enable_triton_gemm": False}
NO_TUNING = LESS_TUNING | {"xla_gpu_autotune_level": 0}
LOSS_LIMIT = 0.05  # relative. Rounding changes some moves, so the trials learn from like games, not the same ones.
_ROUNDS = 3


@dataclasses.dataclass(frozen=True)
class Trial:
    options: dict[str, Any]  # in place of ours
    kernels: str = "fused"


TRIALS = {
    "ours": Trial(compiler.GPU_OPTIONS),
    "plain": Trial(compiler.GPU_OPTIONS, "plain"),
    "graphs": Trial(GRAPHS),
    "less-tuning": Trial(LESS_TUNING),
    "no-tuning": Trial(NO_TUNING),
    "no-tuning-graphs": Trial(NO_TUNING | GRAPHS),
}


def compiled(trial: Trial, config: Config) -> tuple[Callable[[], dict[str, float]], float]:
    """What times the trial, and the seconds that it took to trace and compile."""
    mesh = devices.board_mesh(1)
    program = Program(config.with_values({"hardware.kernels": trial.kernels}), mesh, devices.platform_of(mesh))
    began = time.monotonic()
    with mock.patch.object(compiler, "GPU_OPTIONS", trial.options):
        iteration._jitted.cache_clear()
        iterate = program.compile()
    return lambda: _timed(program, iterate), time.monotonic() - began


def _timed(program: Program, iterate: iteration.Iteration) -> dict[str, float]:
    """From the shipped model, so that the games are like a trained network's."""
    config = program.config
    model = read_model(pretrained.path_for(config.rules.size))
    is_alike = model.network.width <= config.network.width and model.network.depth == config.network.depth
    state = program.new_state(starting_weights(program.network, model, 0) if is_alike else None)
    state, measures = iterate(state)

    def seconds(changes: dict[str, int]) -> Iterator[float]:
        """Of an iteration with these numbers, which compile nothing."""
        nonlocal state
        numbers = program.replicated(settings.of_iteration(config.with_values(changes)))
        for _ in range(_ROUNDS):
            began = time.perf_counter()
            state, _ = jax.block_until_ready(dataclasses.replace(iterate, settings=numbers)(state))
            yield time.perf_counter() - began

    moves, updates = config.selfplay.moves, config.learner.updates
    least = statistics.median(seconds({"selfplay.moves": 1, "learner.updates": 1}))
    move = (statistics.median(seconds({"selfplay.moves": 1 + moves, "learner.updates": 1})) - least) / moves
    update = (statistics.median(seconds({"selfplay.moves": 1, "learner.updates": 1 + updates})) - least) / updates
    return {
        "loss": float(measures.learned.losses["loss"]),
        "simulation_seconds": move / (config.search.simulations + 1),
        "update_seconds": update,
        "positions_per_second": config.selfplay.boards * moves / (moves * move + updates * update),
    }
