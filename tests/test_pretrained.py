"""The models that ship in the package."""

import shutil
from pathlib import Path

import pytest

from tibgo_jax import Rules, UserError, load_config
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.arena.specs import name_of, parse_player
from tibgo_jax.launch import plan
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.models import TABLE_KINDS, read_model


def test_each_is_a_small_tinynet_named_for_its_board_and_its_config_trains_it_on(tmp_path):
    paths = [path for path in pretrained.FOLDER.iterdir() if path.stem not in TABLE_KINDS]
    assert pretrained.path_for(9) in paths
    for path in paths:
        model = read_model(path)
        size = model.rules.size
        assert (path.stem, model.rules, model.network.name) == (f"{size}x{size}", Rules.tibetan(size), "tinynet")
        assert path.stat().st_size < 4e6
        launch = plan(load_config("pretrained", [f"rules.size={size}"]), tmp_path, init_from="pretrained")
        assert launch.initial_model.provenance == model.provenance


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
