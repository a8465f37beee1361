import subprocess
import sys

import pytest
from conftest import ROOT

from tibgo_jax import Rules, UserError, load_config
from tibgo_jax.config import differences
from tibgo_jax.config_files import SHIPPED, load_rules


def test_every_shipped_config_loads():
    configs = {path.stem: load_config(path.stem) for path in SHIPPED.glob("*.yaml")}
    for_cpus = {"smoke", "cpu", "cpu-resnet", "pretrained", "pretrained-11x11", "pretrained-17x17", "paper-cpu"}
    assert set(configs) == for_cpus | {"base", "gpu", "tpu", "paper", "11x11", "17x17"}
    assert configs["17x17"].rules == Rules.tibetan(17)
    for name in ("cpu", "gpu", "tpu", "11x11", "17x17"):  # one recipe, whatever the hardware and the board
        unlike = {key.partition(".")[0] for key, _, _ in differences(configs["base"], configs[name])}
        assert unlike <= {"minutes", "hardware", "rules"}
    assert configs["paper"].selfplay.boards * configs["paper"].replay.moves_per_board == 500_000
    assert load_rules(str(SHIPPED / "rules" / "example-variant.yaml")).symbols


@pytest.mark.parametrize("name", ["cpu", "gpu", "paper"])
def test_a_saved_config_reads_back_with_the_same_types(name):
    config = load_config(name)
    assert repr(type(config).parse(config.model_dump(mode="json"))) == repr(config)


def test_overrides_are_read_as_people_type_them():
    overrides = [
        "learner.learning_rate=3e-4",
        "rules.size=11",
        "seed=010",
        "selfplay.boards=1_024",
        "minutes=null",
    ]
    config = load_config("cpu", [*overrides, "rules.black_stones=d4, e5", "search.rescale_values=yes"])
    assert (config.learner.learning_rate, config.seed, config.selfplay.boards) == (3e-4, 10, 1024)
    assert config.rules == Rules.tibetan(11, black_stones=["D4", "E5"])
    assert config.minutes is None and config.search.rescale_values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_files_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "base.yaml").write_text("extends: smoke\nseed: 3\n")
    path = tmp_path / "my run.yml"
    path.write_bytes("# 藏棋\r\nextends: base.yaml\r\nlearner:\r\nrules:\r\n  size: 7\r\n".encode(encoding))
    assert load_config(path) == load_config("smoke", ["seed=3", "rules.size=7"])


@pytest.mark.parametrize(
    "content",
    [
        "learner.updates: 1000\nlearner:\n  learning_rate: 0.5\nnetwork: {capsules.hidden: 4}",
        "learner:\t# how\n  updates:\t1e3\t# many\n\t\n\t# and\n  learning_rate: 5e-1\t\nnetwork.capsules.hidden: 4",
        "learner: {updates: 1.0E+3, learning_rate: 0.5}\nnetwork.capsules: {hidden: &n 4}\nsearch.simulations: *n",
    ],
)
def test_dotted_keys_tabs_and_powers_of_ten(tmp_path, content):
    (tmp_path / "run.yaml").write_text(f"extends: smoke\n{content}")
    changes = ["learner.updates=1e3", "learner.learning_rate=0.5", "network.capsules.hidden=4"]
    config = load_config(tmp_path / "run.yaml")
    assert config == load_config("smoke", changes) and config.learner.updates == 1000


ALIASES = "extends: [&a0 [x, x]" + "".join(f", &a{i + 1} [{f'*a{i}, ' * 9}]" for i in range(9)) + "]"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\nseed: 2", "line 2: not valid YAML: 'seed' is given twice"),
        ("rules:\n\tsize: 9", "line 2: not valid YAML.*indent with spaces"),
        ("rules.size: 9\nrules: {size: 7}", "gives a setting twice"),
        ("minutes: 1:30.0", "should be a valid number"),
        ("iterations: 1.5e0", "should be a valid integer"),
        (ALIASES, "holds over 20,000 values"),
        ("seed: &a [*a]", "holds over 20,000 values"),
        ("- a\n- b", "should hold `key: value` lines"),
        ("extends: bad.yaml", "extends itself"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("seed: " + "[" * 5000, "not valid YAML"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("smok", "did you mean 'smoke'?"),
        (
            "smoke --set learner.batchsize=4",
            "unknown key 'learner.batchsize': did you mean 'learner.batch_size'?",
        ),
        ("smoke --set simulations=4", "did you mean 'search.simulations'?"),
        ("smoke --set network.capsules.input=4", "did you mean 'network.capsules.inputs'?"),
        ("smoke --set selfplay.boards=many", "selfplay.boards: should be a valid integer"),
        ("smoke --set selfplay.boards=true", "selfplay.boards: cannot be true"),
        ("smoke --set learner.learning_rate=-1", "learner.learning_rate: should be greater than 0, not -1"),
        ("smoke --set learner=3", "learner: should be a section"),
        ("smoke --set seed", "--set takes key=value"),
        ("smoke --set rules.white_stones=[C3]", "two starting stones on C3"),
        ("smoke --set network.capsules.inputs=3", "width 8 must be a multiple of capsules.inputs"),
        ("smoke --set selfplay.moves=100", "must be at least selfplay.moves"),
        ("smoke --set hardware.devices=3", "does not divide among 3 devices"),
        ("smoke --set match.opponent=randm", "match.opponent: no run or model file at randm"),
        ("smoke --set learner.weight_decay=auto", "learner.weight_decay: should be a valid number"),
        ("smoke --init-from s3://bucket/model", "s3://bucket/model is a URL"),
        ("smoke --learn-from gs://bucket/run", "gs://bucket/run is a URL"),
        ("smoke --total-minutes 0", "total_minutes: should be greater than 0"),
        ("smoke --minutes 0", "minutes: should be greater than 0"),
        ("smoke --init-from nowhere", "no run or model file at nowhere"),
        ("--set sed=1", "did you mean 'seed'?"),
    ],
)
def test_a_mistake_gets_a_short_message_and_writes_nothing(tibgo, tmp_path, arguments, message):
    result = tibgo("train", *arguments.split(), "--run-dir", tmp_path / "run")
    assert (result.status, result.out) == (2, "")
    assert message in result.err and len(result.err.splitlines()) == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--help", ""),
        ("train --set sed=1", "unknown key"),
        ("eval nowhere random", "no run"),
        ("gtp nowhere", "no run"),
        ("train --set learner.batch_size=2e9", "lower learner.batch_size"),
        ("reinforce pretrained --set selfplay.boards=2e9", "selfplay.boards"),
        ("eval random random --size 19 --games 1000000", "play at most"),
        ("score long.sgf", "over the limit of 30,000 moves"),
        ("analyze long.sgf", "over the limit of 1,500 moves"),
    ],
)
def test_help_mistakes_and_limits_do_not_wait_for_jax(tmp_path, arguments, message):
    (tmp_path / "long.sgf").write_text("(;SZ[5]" + ";B[];W[]" * 20_000 + ")")
    code = "import sys, atexit; atexit.register(lambda: print('jax' in sys.modules))\n"
    code += "from tibgo_jax.cli.main import main; main()"
    command = [sys.executable, "-c", code, *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.endswith("False\n") and message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("script", ["train", "eval"])
def test_the_scripts_are_the_commands(script):
    result = subprocess.run([sys.executable, ROOT / f"{script}.py", "--help"], capture_output=True, text=True)
    assert result.stdout.startswith(f"Usage: tibgo {script}")


@pytest.mark.parametrize(
    ("change", "rules"),
    [("rules.size=17", Rules.tibetan(17, group_tax=3)), ("rules.base=chinese", Rules.chinese(9, group_tax=3))],
)
def test_a_resolved_config_takes_the_game_of_another_size_or_base(tmp_path, change, rules):
    config = load_config("cpu", ["rules.group_tax=3"])
    (path := tmp_path / "config.yaml").write_text(config.model_dump_json())
    assert load_config(path, [change]).rules == config.with_values(dict([change.split("=")])).rules == rules


@pytest.mark.parametrize("text", ["", "# nothing yet", "extends:", "extends: ''\nseed: 1"])
def test_an_empty_config_or_base_is_refused(tmp_path, text):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match="is empty"):
        load_config(path)


def test_a_typed_setting_outlasts_a_change_of_base_in_any_order():
    changes = ["rules.recapture=ban", "rules.base=chinese"]
    assert (
        load_config("cpu", changes).rules == load_config("cpu", changes[::-1]).rules == Rules.chinese(recapture="ban")
    )
