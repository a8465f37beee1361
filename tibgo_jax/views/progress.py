"""Training as it goes: a live panel on a terminal, a plot in a notebook, and plain lines anywhere else. No JAX."""

from collections.abc import Iterable

from rich import filesize
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table

from tibgo_jax.arena.specs import name_of
from tibgo_jax.config import as_text
from tibgo_jax.reports import Compiled, Finished, Fitted, Iterated, Note, Report, Sized, Started, Studied
from tibgo_jax.stopping import Ending
from tibgo_jax.training import recipe
from tibgo_jax.views import text

_ENDINGS = {  # what happened, and how to train on
    Ending.COMPLETE: ("The run is complete", "a larger --iterations"),
    Ending.SPENT: ("The run's time is spent", "a larger --total-minutes"),
    Ending.TIME: ("Time is up", "the same command"),
    Ending.PAUSED: ("Time is up for this start", "the same command"),
    Ending.INTERRUPTED: ("Interrupted", "the same command"),
    Ending.PREEMPTED: ("Stopped by a signal", "the same command"),
}


def show_training(reports: Iterable[Report], *, advises: bool = True) -> Ending:
    """Returns why the run stopped."""
    out = text.console()
    is_live = out.is_terminal and not out.is_jupyter

    def say(line: str) -> None:
        out.print(text.printable(line), soft_wrap=True)

    live, plot = Live(console=out, refresh_per_second=2), None
    try:
        for report in reports:
            match report:
                case Sized():
                    say(_choices(report))
                case Started():
                    say(_opening(report))
                    if out.is_jupyter:
                        from tibgo_jax.views.live_plot import LivePlot

                        plot = LivePlot(report.run_dir)
                    if report.will_compile and is_live:
                        live.update(Spinner("dots", "Compiling, then playing the first games"))
                        live.start()
                    elif report.will_compile:
                        say("Compiling...")
                case Note():
                    text.console(stderr=True).print(text.printable(f"warning: {report.warning}"), soft_wrap=True)
                case Compiled():
                    memory = f"{filesize.decimal(report.device_bytes)} of device memory"
                    say(f"Compiled in {report.seconds:.0f} s. The run takes {memory}.")
                case Studied():
                    say(f"Studying: update {report.updates:,} of {report.total:,}, loss {report.loss:.3f}")
                case Iterated():
                    if is_live:
                        live.update(_panel(report))
                    else:
                        line = " | ".join(f"{name} {value}" for name, value in _figures(report).items())
                        (plot.update if plot else say)(line)
                    if "match_score" in report.metrics:
                        say(_match_line(report))
                case Fitted():
                    say(_fitted_line(report))
                case Finished():
                    live.stop()
                    if plot:
                        plot.draw()
                    say(_closing(report, advises))
                    reason = report.reason
    finally:
        live.stop()
    return reason


def _choices(report: Sized) -> str:
    machine, config = report.machine, report.config
    expected = recipe.forecast(config, machine)
    return "\n".join(
        [
            f"A device has {machine.memory / 1e9:.1f} GB for the run, and makes {machine.speed:,.0f} evaluations a "
            f"second at width {machine.width}. Chosen for about {expected.games:,.0f} games and "
            f"{expected.updates:,.0f} updates:",
            *(f"  {key}={as_text(config.value_at(key))}" for key in report.keys),
        ]
    )


def _opening(report: Started) -> str:
    config, network = report.config, report.config.network
    action = f"Resuming {report.run_dir} after iteration {report.iteration}" if report.iteration else None
    return "\n".join(
        [
            f"{action or f'Starting a run in {report.run_dir}'} on {report.device}.",
            f"{config.rules}; {network.name} of width {network.width}, {report.parameters:,} parameters; "
            f"{config.selfplay.boards:,} boards; {config.search.algorithm} search, "
            f"{config.search.simulations} simulations.",
        ]
    )


def _figures(report: Iterated) -> dict[str, str]:
    row = report.metrics
    parts = ", ".join(f"{key.removesuffix('_loss')} {value:.3f}" for key, value in row.items() if key.endswith("_loss"))
    has_games = row["game_length"] is not None
    return {
        "iteration": str(row["iteration"]),
        "games": f"{row['games']:,}",
        "positions/s": f"{row['positions_per_second']:,.0f}",
        "loss": f"{row['loss']:.3f} ({parts})",
        "game length": f"{row['game_length']:.0f}" if has_games else "-",
        "wins": f"Black {row['black_wins']:.0%}, White {row['white_wins']:.0%}" if has_games else "-",
        "time left": text.duration(report.seconds_left),
    }


def _fitted_line(report: Fitted) -> str:
    row = report.metrics
    shares = [f"{key.replace('_', ' ')} {row[key]:.1%}" for key in row if key.endswith(("_accuracy", "_score"))]
    return " | ".join([f"iteration {row['iteration']}", f"loss {row['loss']:.3f}", *shares])


def _panel(report: Iterated) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    for name, value in _figures(report).items():
        table.add_row(name, value)
    return table


def _match_line(report: Iterated) -> str:
    row = report.metrics
    score = text.score_with_interval(row["match_score"], row["match_interval"])
    line = f"Iteration {row['iteration']} against {row['match_opponent']}: {score}"
    if row["elo"] is None or row["opponent_elo"] is None:
        return line
    return f"{line}. Elo {row['elo']:.0f} ± {row['elo_error']:.0f}, and the opponent's {row['opponent_elo']:.0f}"


def _closing(report: Finished, advises: bool) -> str:
    if not report.iteration:
        return "Interrupted before the first iteration."
    event, more = _ENDINGS[report.reason]
    saved = f"{event}. Iteration {report.iteration} is saved in {report.run_dir}"
    if not advises:
        return f"{saved}."
    return f"{saved}; {more} trains on.\nNext: {text.command('eval', name_of(report.run_dir), 'pretrained')}"
