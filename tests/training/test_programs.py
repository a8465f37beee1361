"""Shapes are compiled, and numbers are data."""

import math
import re

import jax
import pytest
from conftest import TINY
from processes import history

from tibgo_jax import load_config, train
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.training import settings
from tibgo_jax.training.selfplay.iteration import Program

NUMBERS = [
    *("seed=5", "iterations=2", "learner.updates=3", "selfplay.moves=5", "replay.window_share=0.5"),
    *("learner.learning_rate=0.02", "learner.warmup_updates=11", "learner.weight_decay=0.1", "learner.value_weight=3"),
    *("search.score_share=0.25", "search.value_scale=2", "selfplay.opening_moves=2", "selfplay.earliest_pass=0.2"),
]


def compiled(*changes):
    iterate = Program(load_config(TINY, changes), board_mesh(1), "cpu").compile()
    return iterate.play, iterate.learn


@pytest.mark.slow
def test_runs_that_differ_in_numbers_share_their_programs_and_use_their_own_numbers(trained, tmp_path):
    assert all(ours is theirs for ours, theirs in zip(compiled(*NUMBERS), compiled(), strict=True))
    train(load_config(TINY, NUMBERS), tmp_path)
    first, second = history(tmp_path)
    assert (second["updates"], second["positions"] - first["positions"]) == (6, 8 * 5)
    assert second["learning_rate"] == pytest.approx(0.02 * 6 / 12)
    parts = second["policy_loss"] + 3 * second["value_loss"] + second["score_loss"] + 1.5 * second["ownership_loss"]
    assert second["loss"] == pytest.approx(parts, rel=1e-4)


def test_only_what_changes_an_array_or_the_code_is_no_number():
    def structures(*changes):
        return [jax.tree.structure(each) for each in settings.of_iteration(load_config("base", changes).filled())]

    play, learn = structures()
    assert structures("learner.decay_updates=7", "selfplay.restart_share=0", "replay.value_lambda=0.5") == [play, learn]
    assert structures("search.simulations=8")[0] != play and structures("search.simulations=8")[1] == learn
    assert structures("learner.batch_size=8")[1] != learn and structures("learner.batch_size=8")[0] == play


@pytest.mark.slow
def test_a_tpu_indexes_only_a_few_times_for_each_board_or_example():
    sizes = ["search.simulations=16", "selfplay.boards=512", "learner.batch_size=512", "network.name=resnet"]
    program = Program(load_config("tpu", sizes).filled(), board_mesh(1), "tpu")
    for jitted, shapes in program.jobs().values():
        text = jax.export.export(jitted, platforms=["tpu"])(*shapes).mlir_module()
        operands = re.findall(r'(?s)"stablehlo\.(?:gather|scatter)".*? : \(tensor<[^>]*>, tensor<([\dx]*)x\w+>', text)
        accesses = [math.prod(map(int, shape.split("x")[:-1])) for shape in operands]
        assert 512 < sum(accesses) < 40 * 512 and max(accesses) <= 512
