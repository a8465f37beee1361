"""Training as it goes: a live panel on a terminal, a plot in a notebook, and plain lines anywhere else. No JAX."""

from collections.abc import Iterable

from rich import filesize
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table

from tibgo_jax.base.stopping import StopReason
from tibgo_jax.config import as_text
from tibgo_jax.drawing import text
from tibgo_jax.players.specs import name_of
from tibgo_jax.training.events import Compiled, Event, Finished, Iterated, Pretrained, Sized, Started, Warned

_ENDINGS = {  # what happened, and how to train on
    StopReason.COMPLETE: ("The run is complete", "a larger --iterations"),
    StopReason.SPENT: ("The run's time is spent", "a larger --total-minutes"),
    StopReason.TIME: ("Time is up", "the same command"),
    StopReason.PAUSED: ("Time is up for this start", "the same command"),
    StopReason.INTERRUPTED: ("Interrupted", "the same command"),
    StopReason.PREEMPTED: ("Stopped by a signal", "the same command"),
}


def show_training(events: Iterable[Event], *, advises: bool = True) -> StopReason:
    """Returns why the run stopped."""
    out = text.console()
    is_live = out.is_terminal and not out.is_jupyter

    def say(line: str) -> None:
        out.print(text.printable(line), soft_wrap=True)

    live = Live(console=out, refresh_per_second=2)
    plot = None
    try:
        for event in events:
            match event:
                case Sized():
                    say(_choices(event))
                case Started():
                    say(_opening(event))
                    if out.is_jupyter:
                        from tibgo_jax.ui.live_plot import LivePlot

                        plot = LivePlot(event.run_dir)
                    if event.will_compile and is_live:
                        live.update(Spinner("dots", "Compiling, then the first iteration"))
                        live.start()
                    elif event.will_compile:
                        say("Compiling...")
                case Warned():
                    text.console(stderr=True).print(text.printable(f"warning: {event.warning}"), soft_wrap=True)
                case Compiled():
                    memory = f"{filesize.decimal(event.device_bytes)} of device memory"
                    say(f"Compiled in {event.seconds:.0f} s. The run takes {memory}.")
                case Pretrained():
                    say(f"Pretraining: update {event.updates:,} of {event.total:,}, loss {event.loss:.3f}")
                case Iterated():
                    if is_live:
                        live.update(_panel(event))
                    else:
                        line = " | ".join(f"{name} {value}" for name, value in _figures(event).items())
                        (plot.update if plot else say)(line)
                    if "match_score" in event.metrics:
                        say(_match_line(event))
                case Finished():
                    live.stop()
                    if plot:
                        plot.draw()
                    say(_closing(event, advises))
                    reason = event.reason
    finally:
        live.stop()
    return reason


def _choices(event: Sized) -> str:
    return "\n".join([event.reason, *(f"  {key}={as_text(value)}" for key, value in event.choices.items())])


def _opening(event: Started) -> str:
    action = f"Resuming {event.run_dir} after iteration {event.iteration}" if event.iteration else None
    return f"{action or f'Starting a run in {event.run_dir}'} on {event.device}.\n{event.description}"


def _figures(event: Iterated) -> dict[str, str]:
    """Those that the run's method measures."""
    row = event.metrics
    losses = {key.removesuffix("_loss"): row[key] for key in row if key.endswith("_loss") and "held_out" not in key}
    figures = {"iteration": str(row["iteration"]), "games": f"{row['games']:,}"}
    if "positions_per_second" in row:
        figures["positions/s"] = f"{row['positions_per_second']:,.0f}"
    figures["loss"] = f"{row['loss']:.3f} ({', '.join(f'{name} {loss:.3f}' for name, loss in losses.items())})"
    figures |= {key.replace("_", " "): f"{row[key]:.1%}" for key in row if key.endswith(("_accuracy", "pool_score"))}
    if row.get("black_wins") is not None:
        figures["game length"] = f"{row['game_length']:.0f}"
        figures["wins"] = f"Black {row['black_wins']:.0%}, White {row['white_wins']:.0%}"
    if "fair_komi" in row:
        figures["fair komi"] = f"{row['fair_komi']:.1f}"
    return figures | {"time left": text.duration(event.seconds_left)}


def _panel(event: Iterated) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    for name, value in _figures(event).items():
        table.add_row(name, value)
    return table


def _match_line(event: Iterated) -> str:
    row = event.metrics
    score = text.score_with_interval(row["match_score"], row["match_interval"])
    void = [f"games are void, since {row['match_failure']}"] if "match_failure" in row else []
    line = f"Iteration {row['iteration']} against {row['match_opponent']}: "
    line += "; ".join([score] * (row["match_score"] is not None) + void)
    if row["elo"] is None or row["opponent_elo"] is None:
        return line
    return f"{line}. Elo {row['elo']:.0f} ± {row['elo_error']:.0f}, and the opponent's {row['opponent_elo']:.0f}"


def _closing(event: Finished, advises: bool) -> str:
    if not event.iteration:
        return "Interrupted before the first iteration."
    happened, more = _ENDINGS[event.reason]
    saved = f"{happened}. Iteration {event.iteration} is saved in {event.run_dir}"
    if not advises:
        return f"{saved}."
    return f"{saved}; {more} trains on.\nNext: {text.command('eval', name_of(event.run_dir), 'pretrained')}"
