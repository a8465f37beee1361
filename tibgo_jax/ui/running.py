"""Training and matches, with their progress shown. JAX is imported only once they begin."""

import contextlib
import copy
import dataclasses
import functools
import sys
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import numpy as np
from rich.progress import MofNCompleteColumn, Progress

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup
from tibgo_jax.base import stopping
from tibgo_jax.base.outputs import Output
from tibgo_jax.base.stopping import ShouldStop, StopReason
from tibgo_jax.drawing import text
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.training.events import Event, Finished, Iterated
from tibgo_jax.training.selfplay.launch import Launch
from tibgo_jax.ui import progress, tables

if TYPE_CHECKING:
    from tibgo_jax.arena.tournament import Tournament

Callback = Callable[[Metrics], object]


def run_launch(launch: Launch, *, advises: bool = True, callback: Callback | None = None) -> StopReason:
    """Until a limit, a signal, or `callback` returns True. With `advises`, the last lines say what to do next."""
    watcher = _Watcher(callback)
    with stopping.on_signals() as should_stop:
        reason = show_launch(launch, lambda: max(should_stop(), watcher.is_done), advises=advises, watch=watcher.see)
    if watcher.error:
        raise watcher.error
    if reason == StopReason.PREEMPTED:
        raise SystemExit(stopping.UNFINISHED)  # or the caller would carry on as if the run had finished
    return reason


@dataclasses.dataclass
class _Watcher:
    """A callback that fails stops the run too, so that it is saved before the error is raised."""

    callback: Callback | None
    is_done: bool = False
    error: Exception | None = None

    def see(self, metrics: Metrics) -> None:
        try:
            answer = self.callback and self.callback(copy.deepcopy(metrics))
            # Not any true value: a logger may return a count.
            self.is_done = isinstance(answer, bool | np.bool_) and bool(answer)
        except Exception as error:
            self.is_done = True
            self.error = error


def show_launch(
    launch: Launch, should_stop: ShouldStop, *, advises: bool = True, watch: Callback = lambda metrics: None
) -> StopReason:
    from tibgo_jax.base.hardware import accelerators, devices
    from tibgo_jax.training.selfplay.method import train

    if launch.config.hardware.devices:
        devices.split_cpu(launch.config.hardware.devices)
    accelerators.require(launch.config.hardware.accelerator)
    return show_events(_watched(train(launch, should_stop), watch), advises=advises)


def _watched(events: Generator[Event, None, None], watch: Callback) -> Generator[Event, None, None]:
    with contextlib.closing(events):
        for event in events:
            yield event
            if isinstance(event, Iterated):
                watch(event.metrics)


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
    if not quiet:
        out.print(f"{lineup.rules}; {options.games} games a match, in pairs with the colours swapped.")
    with games_bar(options.games * len(lineup.pairings)) as advance:
        tournament = run_tournament(lineup, options, lambda game: advance())
    if not quiet:
        tables.show_tournament(out, tournament.summary())
    return tournament


def say_interrupted(*parts: Output | None) -> None:
    places = " and ".join(str(part.path) for part in parts if part)
    words = "Interrupted. Only the games that had ended are kept, and short games end first."
    print(text.printable(words + f" They go to {places}." * bool(places)), file=sys.stderr)


@contextlib.contextmanager
def games_bar(total: int) -> Iterator[Callable[[], None]]:
    """On a terminal only. It gives what to call as each game ends."""
    log = text.console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=log, transient=True, disable=not log.is_terminal) as bar:
        yield functools.partial(bar.advance, bar.add_task("Playing", total=total))
