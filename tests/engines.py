"""GNU Go, and our own GTP engine in this process."""

import io

import pytest

from tibgo_jax import Rules, UserError
from tibgo_jax.players import specs
from tibgo_jax.ui.gtp.engine import Engine
from tibgo_jax.ui.gtp.protocol import serve


def has_gnugo():
    try:
        return bool(specs.find_gnugo())
    except UserError:
        return False


needs_gnugo = pytest.mark.skipif(not has_gnugo(), reason="GNU Go is not installed")


def talk(commands, player="random", rules=None, **options):
    out = io.StringIO()
    serve(Engine(specs.parse_player(player), rules or Rules.tibetan(9), **options).handlers, commands.split(";"), out)
    return [answer.rstrip() for answer in out.getvalue().split("\n\n")[:-1]]
