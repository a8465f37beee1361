"""The weights that a new run starts from: a model's, or ones that are pretrained on another run's games."""

import dataclasses
import math
from collections.abc import Generator

import jax
import numpy as np

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware import cluster, memory
from tibgo_jax.base.stopping import ShouldStop
from tibgo_jax.config import Config
from tibgo_jax.networks.network import Weights
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.weights import starting_weights
from tibgo_jax.training import settings
from tibgo_jax.training.events import Pretrained
from tibgo_jax.training.selfplay import sizing
from tibgo_jax.training.selfplay.iteration import Program
from tibgo_jax.training.selfplay.launch import Launch
from tibgo_jax.training.selfplay.replay import Replay

_EVENTS = 10


def initial_weights(launch: Launch, program: Program) -> Weights | None:
    model = launch.initial_model
    return starting_weights(program.network, model, program.config.seed) if model else None


def read_games(folder: RunFolder, program: Program) -> Replay:
    """Another run's replay buffer, on this run's devices. That run may be training meanwhile."""
    theirs = folder.config()
    shards = program.mesh.size
    assert isinstance(theirs, Config)
    if theirs.selfplay.boards % shards:
        raise UserError(f"the {theirs.selfplay.boards} boards of {folder.path} do not divide among {shards} devices")
    teacher = dataclasses.replace(program, config=theirs)
    advice = "Learn from a run with a smaller replay buffer"
    memory.require(sizing.replay_bytes(teacher), program.mesh, f"reading the games of {folder.path}", advice)
    replay = Checkpoints(folder.checkpoints, theirs.checkpoints.keep, teacher.blank_state).peek().replay
    if not jax.jit(lambda each: each.ready.reshape(shards, -1).any(1).all())(replay):
        raise UserError(f"{folder.path} has finished too few games to learn from on {shards} devices")
    return replay


def pretrain(
    program: Program, weights: Weights | None, games: Replay, should_stop: ShouldStop
) -> Generator[Pretrained, None, Weights]:
    """`learner.study_updates` on `games`, with a fall of the learning rate of their own."""
    config = program.config.learner
    rounds = math.ceil(config.study_updates / config.updates)
    program = dataclasses.replace(
        program, config=program.config.replace(learner=config.replace(decay_updates=config.study_updates))
    )
    learner = program.new_learner(weights)
    jitted, _ = program.jobs()["learn"]
    numbers = program.replicated(settings.of_iteration(program.config)[1])
    # Far from the iterations' numbers, so that the batches have random keys of their own.
    number = program.replicated(np.int32(-(2**31)))
    for done in range(1, rounds + 1):
        number, learner, learned = jitted(numbers, program.key, number, learner, games)
        loss = float(learned.losses["loss"])
        if not math.isfinite(loss):
            raise UserError("the loss on the other run's games is not finite: lower learner.learning_rate")
        if done % math.ceil(rounds / _EVENTS) == 0 or done == rounds:
            yield Pretrained(done * config.updates, rounds * config.updates, loss)
        if cluster.gather([should_stop()]).any():
            break
    return jax.device_get(learner.playing).unpack()
