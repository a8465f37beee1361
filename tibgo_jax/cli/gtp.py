"""`tibgo gtp`."""

import contextlib
import os
import sys
from typing import Annotated

import typer

from tibgo_jax.arena.lineup import choose_rules
from tibgo_jax.base.errors import UserError
from tibgo_jax.cli.options import AsItStands, RulesName, Seed, Size
from tibgo_jax.players.specs import EngineSpec, parse_player
from tibgo_jax.ui.gtp.protocol import serve


def command(
    player: Annotated[
        str,
        typer.Argument(help="A run, a model file, pretrained, rollouts, patterns, minimax or random, with options."),
    ],
    rules: RulesName = None,
    size: Size = None,
    seed: Seed = 0,
    as_it_stands: AsItStands = False,
    no_resign: Annotated[bool, typer.Option("--no-resign", help="Play even a hopeless game to its end.")] = False,
) -> None:
    """Speak GTP on standard input and output, for Sabaki, GoGui or another controller."""
    spec = parse_player(player)
    if isinstance(spec, EngineSpec):
        raise UserError(f"{player} speaks GTP itself: point the controller at it")
    chosen = choose_rules([spec], rules, size)

    # The protocol keeps standard output to itself. Whatever a library prints goes to standard error.
    protocol = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace", newline="\n")
    os.dup2(2, 1)
    # Unbuffered, since Python cannot shut down while a thread waits inside the buffered `sys.stdin`.
    lines = (os.fsdecode(line) for line in os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False))

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.ui.gtp.engine import Engine

    starting.for_playing()
    with contextlib.suppress(BrokenPipeError), protocol:
        engine = Engine(spec, chosen, seed, as_it_stands=as_it_stands, may_resign=not no_resign)
        serve(engine.handlers, lines, protocol)
