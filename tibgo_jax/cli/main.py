"""Gathers the commands, and turns a user's mistake into a message and status 2."""

import inspect
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.version import VERSION
from tibgo_jax.cli import (
    analyze,
    bench,
    evaluate,
    experiment,
    export,
    fit,
    gtp,
    networks,
    play,
    report,
    score,
    selfplay,
    train,
)
from tibgo_jax.drawing.text import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("play")(play.command)
app.command("analyze")(analyze.command)
app.command("report")(report.command)
app.command("score")(score.command)
app.command("gtp")(gtp.command)
app.command("export")(export.command)
app.command("networks")(networks.command)
app.command("experiment")(experiment.command)
app.command("selfplay")(selfplay.command)
app.command("fit")(fit.fit)
app.command("reinforce")(fit.reinforce)
app.command("bench")(bench.command)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Learn Tibetan Go from zero, in JAX."""
    if version:
        print(f"tibgo-jax {VERSION}")
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a terminal that lacks × or Tibetan still gets the rest
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*sgfmill")  # an escape in one of its docstrings
    _quieten_orbax()
    try:
        app(arguments, prog_name="tibgo")
    except UserError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(2)


def _quieten_orbax() -> None:
    """A failed save is raised once, but each of the writes it abandons would also print a traceback."""

    def report(unraisable: "sys.UnraisableHookArgs") -> None:
        # Reads of a damaged checkpoint are abandoned too. Both complain of their closed event loop when collected.
        if not inspect.iscoroutine(unraisable.object) and unraisable.exc_type is not RuntimeError:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = report
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
