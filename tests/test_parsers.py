"""Whatever text our own parsers get, they answer or raise `UserError`. The examples are seeded."""

import contextlib
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tibgo_jax import Rules, UserError, load_config
from tibgo_jax.base.settings import _keys
from tibgo_jax.config import Config
from tibgo_jax.players.specs import parse_player
from tibgo_jax.records import sgf
from tibgo_jax.ui.gtp import protocol
from tibgo_jax.ui.gtp.engine import _COMMANDS, Engine

ODD = ["", " ", "0", "-1", "5", "1e999", "nan", ".inf", "9" * 5000, "²", "٣", "\0", "~x", "\udcff", "x" * 300]


def made_of(*pieces, joint=""):
    return st.lists(st.sampled_from([*pieces, *ODD]) | st.text(max_size=3), max_size=7).map(joint.join)


@settings(max_examples=500)
@given(
    made_of(
        "random",
        "rollouts",
        "gnugo",
        "gtp:",
        ",",
        "=",
        "sims",
        ",sims=",
        ",level=",
        "@",
        "/",
        "'",
        "checkpoints/",
    )
)
def test_player_names(name):
    with contextlib.suppress(UserError):
        assert parse_player(name).name == name


@pytest.mark.slow
@settings(max_examples=800)
@given(
    st.sampled_from([*_keys(Config)]) | made_of(".", "rules"),
    made_of(*"[]{}:,&*!?|>-#'\n", "!!int ", "null", "C3", "<<"),
)
def test_overrides(key, value):
    with contextlib.suppress(UserError):
        config = load_config("smoke", [f"{key}={value}"])
        assert Config.parse(config.model_dump(mode="json")) == config


@settings(max_examples=300)
@given(made_of("X", "x", ".", "?", "\n", "\r\n", "X X\n"))
def test_diagrams(diagram):
    with contextlib.suppress(UserError):
        (symbol,) = Rules.tibetan(symbols=[{"name": "a", "shape": diagram}]).symbols
        assert symbol.shape.count("X") == diagram.upper().count("X") and len(symbol.orientations) in (
            1,
            2,
            4,
            8,
        )


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from([*_COMMANDS, "1", "#"]), made_of("b", "w", "A1", "pass", "dead", joint=" "))))
def test_gtp_lines(commands):
    lines = [f"{name} {words}" for name, words in commands if name != "quit"]
    out = io.StringIO()
    protocol.serve(Engine(parse_player("random"), Rules.tibetan(5)).handlers, lines, out)
    answers = out.getvalue().split("\n\n")[:-1]
    assert len(answers) == sum(protocol.parse(line) is not None for line in lines)
    assert all(answer[0] in "=?" for answer in answers)


@settings(max_examples=500)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([";B", ";W", "AB", "AE", "PL", "SZ", "KM", "HA", "CA", "TIBGO", "(;", ")"]),
            made_of("aa", ":", "ee", "{}", "]["),
        )
    )
)
def test_sgf_files(shared, properties):
    path = shared / "fuzz.sgf"
    path.write_bytes(
        ("(;SZ[5]" + "".join(f"{name}[{value}]" for name, value in properties) + ")").encode(errors="replace")
    )
    for record in sgf.read_each(path):
        with contextlib.suppress(UserError):
            assert isinstance(record, UserError) or record.state().size == record.rules.size
