"""Self-play makes a player stronger."""

import pytest
from conftest import TINY

from tibgo_jax import evaluate, load_config, train

CHANGES = [
    "iterations=30",
    "network={planes: knowledge, width: 12}",
    "search={simulations: 4, candidates: 4, value_scale: 2, rescale_values: false, score_share: 0.25}",
    "selfplay={boards: 32, moves: 16}",
    "replay={moves_per_board: 128, value_lambda: 0.9}",
    "learner={batch_size: 64, updates: 16, learning_rate: 0.01}",
    "checkpoints.every_seconds=9999",
]


@pytest.mark.slow
def test_self_play_on_a_small_board_beats_its_own_start(tmp_path, optimized):
    config = load_config(TINY, CHANGES)
    train(config.replace(iterations=1), tmp_path)
    train(config, tmp_path)
    (match,) = evaluate(f"{tmp_path},sims=0", f"{tmp_path}@1,sims=0", games=200, quiet=True).matches
    assert match.interval[0] > 0.6
