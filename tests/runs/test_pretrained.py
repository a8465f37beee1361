"""The models that ship in the package."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from boards import grid
from endings import AN_EYE_EACH, SEKI

from tibgo_jax import Rules, UserError, load_config, load_model
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game.state import stack
from tibgo_jax.players.specs import name_of, parse_player
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.models import CLASSIC_KINDS, read_model
from tibgo_jax.training.selfplay.launch import plan

SHIPPED_BY_SIZE = {9: "pretrained", 11: "pretrained-11x11", 17: "pretrained-17x17"}


def test_only_the_models_on_the_card_ship():
    names = {path.stem for path in pretrained.FOLDER.iterdir()}
    assert names == {*CLASSIC_KINDS, *(f"{size}x{size}" for size in SHIPPED_BY_SIZE)}


@pytest.mark.parametrize(("size", "config"), SHIPPED_BY_SIZE.items())
def test_each_is_a_small_tinynet_for_its_board_and_its_config_trains_it_on(tmp_path, size, config):
    path = pretrained.path_for(size)
    model = read_model(path)
    assert (model.rules, model.network.name) == (Rules.tibetan(size), "tinynet")
    assert path.stat().st_size < 4e6
    launch = plan(load_config(config), tmp_path, init_from="pretrained")
    assert launch.initial_model.provenance == model.provenance


@pytest.mark.parametrize("size", SHIPPED_BY_SIZE)
def test_the_policy_alone_passes_in_a_seki(size):
    model = load_model(pretrained.path_for(size))
    lines = [*range(9), *[7, 8] * (size // 2 - 4)]  # the diagrams' last two hold only settled ground
    states = stack(
        [
            model.game.set_up(swap * np.rot90(np.reshape(grid(diagram), (9, 9))[np.ix_(lines, lines)], turns), mover)
            for diagram in (SEKI, AN_EYE_EACH)
            for swap in (1, -1)
            for turns in (0, 1)
            for mover in (BLACK, WHITE)
        ]
    )
    logits = np.where(jax.jit(jax.vmap(model.game.legal))(states), model.predict(states).logits, -np.inf)
    assert (logits.argmax(-1) == size**2).all()


def test_export_picks_by_size(tibgo, tmp_path):
    out = tmp_path / "copy.safetensors"
    assert tibgo("export", "pretrained", "--size", 19, "--out", out).status == 0
    assert read_model(out).rules == Rules.tibetan(17)
    refused = tibgo("export", out, "--size", 9, "--out", tmp_path / "other.safetensors")
    assert refused.status == 2 and "--size chooses among the pretrained models" in refused.err


def test_the_nearest_board_size_picks_the_model(monkeypatch, tmp_path):
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path)
    with pytest.raises(UserError, match="lacks the pretrained models"):
        parse_player("pretrained")
    for name in ("9x9", "11x11", "17x17", "._9x9"):
        (tmp_path / f"{name}.safetensors").touch()
    picked = [pretrained.path_for(size).stem for size in (None, 5, 10, 11, 14, 15, 19)]
    assert picked == ["9x9", "9x9", "9x9", "11x11", "11x11", "17x17", "17x17"]


def test_the_player_takes_the_rules_of_its_opponent_and_the_model_for_them(trained, monkeypatch, tmp_path):
    shutil.copy(pretrained.path_for(9), tmp_path)
    shutil.copy(trained / "models" / "000006.safetensors", tmp_path / "5x5.safetensors")
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path)
    assert line_up(["pretrained", "random"]).rules == Rules.tibetan(9)
    lineup = line_up(["pretrained,sims=0", str(trained)])
    assert lineup.rules == Rules.tibetan(5)
    assert [lineup.players[0].model_for(size).rules.size for size in (5, 9)] == [5, 9]


def test_a_path_is_never_taken_for_the_built_in_player(run_copy, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    run_copy.rename("pretrained")
    sources = "pretrained", "./pretrained", Path("pretrained")
    assert [parse_player(name_of(source)).model.rules.size for source in sources] == [9, 5, 5]
