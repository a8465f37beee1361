"""The choice of sizes, for machines of every kind. Their speeds are rough, and only their order matters."""

import dataclasses

import pytest

from tibgo_jax import UserError, load_config
from tibgo_jax.config import USUAL_SIZES
from tibgo_jax.training.selfplay import recipe, stages
from tibgo_jax.training.selfplay.recipe import Machine

# On 9×9. The GPUs' are estimates by benchmarks/gpu_compile.py.
MACHINES = {
    "2 cores": Machine("cpu", 2, 2.5e9, "float32", 24, 7_000),
    "64 cores": Machine("cpu", 64, 2e9, "float32", 24, 7_000),
    "T4": Machine("gpu", 1, 11.8e9, "float16", 32, 175_000),
    "L4": Machine("gpu", 1, 17.7e9, "bfloat16", 32, 165_000),
    "TPU v5e": Machine("tpu", 1, 16e9, "bfloat16", 32, 400_000),
    "A100": Machine("gpu", 1, 31.8e9, "bfloat16", 32, 700_000),
    "8 H100": Machine("gpu", 8, 63.7e9, "bfloat16", 32, 1_200_000),
}


def chosen(name, *changes, size=9, **facts):
    machine = dataclasses.replace(MACHINES[name], speed=MACHINES[name].speed * (9 / size) ** 2, **facts)
    config = recipe.choose(load_config("base", [f"rules.size={size}", *changes]), machine)
    return config, recipe.forecast(config, machine)


@pytest.mark.slow
@pytest.mark.parametrize("minutes", [10, 60, 1440])
@pytest.mark.parametrize("size", [9, 17])
@pytest.mark.parametrize("name", MACHINES)
def test_every_machine_gets_a_run_that_fits_it(name, size, minutes):
    machine = MACHINES[name]
    config, expected = chosen(name, f"minutes={minutes}", size=size)
    assert not config.open_keys and config.hardware.precision == machine.precision
    config.check_shards(machine.devices)
    assert expected.device_bytes < machine.memory
    assert min(config.selfplay.boards, config.learner.batch_size) >= 32 * machine.devices
    assert config.replay.moves_per_board >= 4 * size**2
    assert expected.iteration_seconds < 30  # Slurm's usual wait between SIGTERM and SIGKILL
    assert expected.updates >= (1000 if machine.platform == "cpu" else 3000)
    assert config.learner.warmup_updates + config.learner.decay_updates == pytest.approx(expected.updates, rel=0.15)


def test_two_cores_for_ten_minutes_get_the_sizes_that_were_tuned_there():
    config, _ = chosen("2 cores", "minutes=10")
    unlike = {key for key, value in USUAL_SIZES.items() if config.value_at(key) != value}
    assert unlike <= {"learner.decay_updates", "replay.moves_per_board"}


def test_more_speed_or_time_buys_a_wider_network():
    by_speed = [chosen(name)[0].network.width for name in ("2 cores", "T4", "A100", "8 H100")]
    by_time = [chosen("T4", f"minutes={minutes}")[0].network.width for minutes in (10, 60, 1440)]
    assert by_speed == sorted(set(by_speed)) and by_time == sorted(set(by_time))
    assert chosen("T4", "minutes=10", "total_minutes=1440")[0].network.width == by_time[-1]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("network.width", 40),
        ("search.simulations", 50),
        ("search.candidates", 3),
        ("selfplay.boards", 1000),
        ("selfplay.moves", 7),
        ("selfplay.doubling_iterations", 7),
        ("replay.moves_per_board", 20),
        ("learner.batch_size", 100),
        ("learner.updates", 3),
        ("learner.learning_rate", 0.5),
        ("learner.decay_updates", None),
        ("hardware.precision", "float32"),
        ("match.games", 10),
    ],
)
def test_an_explicit_setting_wins(key, value):
    config, _ = chosen("T4", f"{key}={'null' if value is None else value}")
    assert config.value_at(key) == value and not config.open_keys


def test_a_count_of_iterations_is_the_schedule_s_horizon():
    config, _ = chosen("T4", "minutes=null", "iterations=100")
    assert config.learner.warmup_updates + config.learner.decay_updates == 100 * config.learner.updates


def test_less_memory_gives_smaller_sizes_and_then_a_refusal():
    sizes = [chosen("A100", size=17, memory=memory)[1].device_bytes for memory in (30e9, 3e9, 1.5e9)]
    assert sizes[0] > 3e9 > sizes[1] > 1.5e9 > sizes[2]
    with pytest.raises(UserError, match=r"no sizes fit this run into the 0\.1 GB"):
        chosen("A100", size=17, memory=1e8)


def test_the_network_that_is_chosen_is_timed_too():
    timed = []

    def measure(config):
        timed.append(config.network.width)
        return dataclasses.replace(MACHINES["A100"], width=timed[-1], speed=2e7 / timed[-1])

    config, machine = recipe.choose_by_timing(load_config("base"), measure)
    assert timed == [24, config.network.width] and machine.width == config.network.width > 24


def test_a_long_run_begins_with_fewer_simulations_and_a_smaller_batch():
    config, _ = chosen("A100", "search.simulations=16", "learner.batch_size=1024")
    early = stages.stages(config, 1)
    sizes = [(each.search.simulations, each.search.candidates, each.learner.batch_size) for each in early]
    assert sizes == [(4, 4, 256), (8, 4, 512), (16, 8, 1024)]
    each = config.selfplay.doubling_iterations
    assert [stages.stage_at(config, 3, done) for done in (0, each - 1, each, 2 * each, 9 * each)] == [0, 0, 1, 2, 2]
    short, _ = chosen("A100", "search.simulations=16", "minutes=10")
    assert stages.stages(short, 1) == [short]


@pytest.mark.parametrize(
    ("changes", "spread", "restarts"),
    [
        ([], 4, 0.2),
        (["network.planes=rules"], 0, 0.2),
        (["replay.value_lambda=1"], 4, 0),
        (["selfplay.komi_spread=1", "selfplay.restart_share=0"], 1, 0),
    ],
)
def test_games_starts_vary_in_each_way_that_the_other_settings_allow(changes, spread, restarts):
    for config in chosen("2 cores", *changes)[0], load_config("base", changes).filled():
        assert (config.selfplay.komi_spread, config.selfplay.restart_share) == (spread, restarts)


def test_the_hosts_memory_and_not_a_fixed_size_bounds_the_boards():
    (colab, _), (large, _) = (
        chosen("8 H100", "minutes=1440", size=17, devices=1, host_memory=each) for each in (12.7e9, 2e11)
    )
    assert colab.selfplay.boards <= 512 < large.selfplay.boards and recipe._replay_bytes(colab) < 12.7e9 / 4


def test_slow_compiling_shortens_the_schedule_and_changes_no_array():
    quick, slow = (chosen("2 cores", "minutes=10", compile_seconds=each)[0] for each in (0, 30))
    assert slow.learner.decay_updates == pytest.approx(quick.learner.decay_updates * 270 / 570, rel=0.2)
    assert slow.replace(learner=quick.learner) == quick
