"""Training and matches, with their progress shown. JAX is imported only once they begin."""

import contextlib
from collections.abc import Generator
from typing import TYPE_CHECKING

from rich.progress import MofNCompleteColumn, Progress

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup
from tibgo_jax.base import stopping
from tibgo_jax.base.stopping import ShouldStop, StopReason
from tibgo_jax.drawing import text
from tibgo_jax.training.events import Event, Finished
from tibgo_jax.training.selfplay.launch import Launch
from tibgo_jax.ui import progress, tables

if TYPE_CHECKING:
    from tibgo_jax.arena.tournament import Tournament


def run_launch(launch: Launch, *, advises: bool = True, is_done: ShouldStop = lambda: False) -> StopReason:
    """Until a limit, a signal, or `is_done`. With `advises`, the last lines say what to do next."""
    with stopping.on_signals() as should_stop:
        reason = show_launch(launch, lambda: max(should_stop(), is_done()), advises=advises)
    if reason == StopReason.PREEMPTED:
        raise SystemExit(stopping.UNFINISHED)  # or the caller would carry on as if the run had finished
    return reason


def show_launch(launch: Launch, should_stop: ShouldStop, *, advises: bool = True) -> StopReason:
    from tibgo_jax.base.hardware import accelerators, devices
    from tibgo_jax.training.selfplay.method import train

    if launch.config.hardware.devices:
        devices.split_cpu(launch.config.hardware.devices)
    accelerators.require(launch.config.hardware.accelerator)
    return show_events(train(launch, should_stop), advises=advises)


def show_events(events: Generator[Event, None, None], *, advises: bool = True) -> StopReason:
    """Of several processes, only the leader prints."""
    from tibgo_jax.base.hardware import cluster

    with contextlib.closing(events):
        if cluster.is_leader():
            return progress.show_training(events, advises=advises)
        return [event.reason for event in events if isinstance(event, Finished)].pop()


def run_lineup(lineup: Lineup, options: MatchOptions, *, quiet: bool) -> "Tournament":
    from tibgo_jax.arena.tournament import run_tournament

    out = text.console()
    log = text.console(stderr=True)
    if not quiet:
        out.print(f"{lineup.rules}; {options.games} games a match, in pairs with the colours swapped.")
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=log, transient=True, disable=not log.is_terminal) as bar:
        task = bar.add_task("Playing", total=options.games * len(lineup.pairings))
        tournament = run_tournament(lineup, options, lambda game: bar.advance(task))
    if not quiet:
        tables.show_tournament(out, tournament.summary())
    return tournament
