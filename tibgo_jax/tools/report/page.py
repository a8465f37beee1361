"""Runs as one page of HTML that needs no other file."""

import os
from collections.abc import Iterable, Sequence
from html import escape

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.outputs import sealed
from tibgo_jax.base.version import VERSION
from tibgo_jax.config import SELF_PLAY, FitConfig
from tibgo_jax.drawing import cards, svg
from tibgo_jax.tools.report.summaries import Run, rated, read_run
from tibgo_jax.ui import charts

_LOSSES = {"policy_loss": "Policy", "value_loss": "Value", "ownership_loss": "Ownership", "score_loss": "Score"}
_LEARNER = {
    "learning_rate": "Learning rate",
    "gradient_norm": "Gradient norm",
    "policy_entropy": "Entropy",
    "elo": "Elo",
}
_CURVES = [  # title, note, metrics, the axis's label, and whether that is a share
    ("Game length", "Of the self-play games.", {"game_length": ""}, "Moves", False),
    ("Colour balance", "Who wins in self-play.", {"black_wins": "Black", "white_wins": "White"}, "Games won", True),
    (
        "Fair komi",
        "Self-play's komi varies round it, which keeps the colours even.",
        {"fair_komi": ""},
        "Points",
        False,
    ),
    ("Speed", "Self-play and learning together.", {"positions_per_second": ""}, "Positions a second", False),
    (
        "Accuracy",
        "On held-out games.",
        {"held_out_move_accuracy": "Moves", "held_out_winner_accuracy": "Winners"},
        "Predicted",
        True,
    ),
]
_NO_MODEL = "<p>No model has been saved yet.</p>"
_STYLE = """
body { max-width: 1100px; margin: 0 auto; padding: 8px 16px 32px; font: 15px/1.45 system-ui, sans-serif;
       color: #2a2520; background: #fff; overflow-wrap: anywhere }
h1 { color: #8c2331; font: 600 28px Georgia, serif }
h2 { margin: 24px 0 2px; font-size: 18px }
h3 { margin: 12px 0 6px; font-size: 15px }
h2 + p, figcaption, footer { margin: 0 0 6px; color: #6d6459; font-size: 13px }
footer { margin-top: 24px }
img { width: 100%; margin-top: 4px }
input { accent-color: #8c2331 }
svg { display: block; max-width: 100%; height: auto }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 0 32px }
"""


def report(paths: Iterable[str | os.PathLike[str]], options: MatchOptions, rungs: int, simulations: int) -> bytes:
    """Rates the runs' saved models, and gives the page as a file's contents."""
    runs = list({run.path.resolve(): run for run in map(read_run, paths)}.values())
    if not runs:
        raise UserError("a report needs at least one run")
    search = f"at {simulations} simulations" if simulations else "by the policy alone"
    page = report_html(
        rated(runs, options, rungs=rungs, simulations=simulations), f"{options.games} games a pairing, {search}."
    )
    return sealed(page.encode(errors="replace"))


def report_html(runs: Sequence[Run], method: str) -> str:
    """`method` says how the ratings were played."""
    histories = [run.metrics for run in runs]
    pictures = [("Losses", "The mean over each iteration's updates.", charts.panels(histories, _LOSSES, columns=2))]
    if any(_LEARNER.keys() & row.keys() for rows in histories for row in rows[-1:]):
        note = "The entropy is the policy's, in nats. Elo is from the run's own matches, whose first is 0."
        pictures.append(("The learner", note, charts.panels(histories, _LEARNER, columns=2)))
    pictures += [
        (title, note, charts.curve(histories, keys, label, is_share=is_share))
        for title, note, keys, label, is_share in _CURVES
        if any(_is_shown(keys, run) for run in runs)
    ]
    grid = "".join(_section(title, note, charts.image(picture, title)) for title, note, picture in pictures)
    openings = _by_run(runs, [_openings(run) for run in runs])
    games = _by_run(runs, [[record.card(354) for record in run.games] for run in runs])
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{escape(', '.join(run.name for run in runs))}</title><style>{_STYLE}</style></head><body>"
        f"<h1>Training report</h1>{''.join(_heading(place, run) for place, run in enumerate(runs))}"
        f'<div class="charts">{"".join(_ratings(runs, method))}{grid}</div>'
        + _section(
            "The opening policy over time", "Each saved model's chances for the first move, in percent.", openings
        )
        + _section("Sample games", "Ladder games of each run's newest model, from random openings.", games)
        + f"<footer>Written by tibgo-jax {VERSION}. Long curves are smoothed.</footer></body></html>"
    )


def _is_shown(keys: dict[str, str], run: Run) -> bool:
    """Self-play has its usual curves from the start. Any other is shown once it is measured."""
    if run.method == SELF_PLAY and not any(key.startswith(("held_out", "fair_komi")) for key in keys):
        return True
    return any(keys.keys() & row.keys() for row in run.metrics[-1:])


def _heading(place: int, run: Run) -> str:
    config = run.config
    last = run.metrics[-1] if run.metrics else None
    progress = "No iteration has finished yet."
    if last:
        progress = (
            f"{last['iteration']:,} iterations and {last['games']:,} games in {last['seconds'] / 60:.1f} minutes."
        )
    network = [f"{config.network.name} of width {config.network.width}"] if isinstance(config, FitConfig) else []
    method = [] if run.method == SELF_PLAY else [f"tibgo {run.method}"]
    setting = "; ".join([str(config.rules), *method, *network, f"seed {config.seed}."])
    return f'<p style="margin:4px 0">{_name(place, run)} {escape(setting)} {progress}</p>'


def _name(place: int, run: Run) -> str:
    return f'<b style="color:{charts.colour(place)}">● {escape(run.name)}</b>'


def _ratings(runs: Sequence[Run], method: str) -> list[str]:
    """A chart for each ladder: ratings under different rules share no scale."""
    sections = []
    for anchor in dict.fromkeys(run.anchor for run in runs if run.rungs):
        points = [[(rung.minutes, rung.elo, rung.error) for rung in run.rungs if run.anchor == anchor] for run in runs]
        note = f"{method} Bars are 95% intervals; {anchor} is 0."
        sections.append(_section("Elo", note, charts.image(charts.ratings(points, "Elo"), "Elo")))
    return sections or [_section("Elo", method, _NO_MODEL)]


def _openings(run: Run) -> list[str]:
    width = 262
    size = run.config.rules.size
    return [
        cards.figure(
            svg.board_svg(rung.opening.state, svg.policy_overlay(rung.opening.policy, size), width=width),
            f"Iteration {rung.iteration}, after {rung.minutes:.1f} minutes",
            width,
        )
        for rung in run.rungs
    ]


def _by_run(runs: Sequence[Run], figures: Sequence[list[str]]) -> str:
    return "".join(
        f"<h3>{_name(place, run)}</h3>{cards.side_by_side(own) if own else _NO_MODEL}"
        for place, (run, own) in enumerate(zip(runs, figures, strict=True))
    )


def _section(title: str, note: str, content: str) -> str:
    return f"<section><h2>{title}</h2><p>{escape(note)}</p>{content}</section>"
