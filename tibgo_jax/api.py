"""Training, the arena, analysis and reports as single calls, for scripts and notebooks.

JAX is imported inside the functions, after their input is checked. Bad input raises `UserError`.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.base.outputs import Output, is_unchanged
from tibgo_jax.config import Config
from tibgo_jax.config_files import load_config
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.analysis.config import REPORT_GAMES, REPORT_RUNGS
from tibgo_jax.players.specs import name_of, parse_searcher
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.metrics import Metrics, read_metrics
from tibgo_jax.training.selfplay.launch import plan
from tibgo_jax.ui.running import run_launch, run_lineup

if TYPE_CHECKING:
    from tibgo_jax.arena.tournament import Tournament
    from tibgo_jax.players.analysis.review import Review
    from tibgo_jax.records.record import Record

PathLike = str | os.PathLike[str]
_USUAL = MatchOptions()


def detect_hardware(cpu_shards: int | None = None) -> str:
    """Sets JAX up as the commands do. No other function changes a setting of JAX's unasked.

    The CPU becomes several devices, if JAX has not started yet, and compiled programs are cached on disk. An
    accelerator that is present but that JAX cannot use is an error.

    Args:
        cpu_shards: how many devices the CPU becomes; by default one a core.

    Returns:
        "cpu", "gpu" or "tpu", which is also the name of a config for it.
    """
    from tibgo_jax.base.hardware import starting

    return starting.for_training(cpu_shards=cpu_shards)


def train(
    config: Config | PathLike,
    run_dir: PathLike,
    *,
    init_from: PathLike | None = None,
    learn_from: PathLike | None = None,
) -> list[Metrics]:
    """Starts or resumes a self-play run, showing its progress. SIGTERM and SIGUSR1 save it, and raise `SystemExit`.

    Args:
        config: from `load_config`, or a file or name for it.
        run_dir: a new or empty folder, or that of the run to resume.
        init_from: a model file, a run or "pretrained", whose weights a new run starts from.
        learn_from: a run on whose games a new run is pretrained.

    Returns:
        All the run's metrics, one dict an iteration.
    """
    resolved = config if isinstance(config, Config) else load_config(config)
    launch = plan(resolved, run_dir, *(None if path is None else name_of(path) for path in (init_from, learn_from)))
    run_launch(launch)
    return read_metrics(launch.folder.path)


def evaluate(
    *players: PathLike,
    games: int = _USUAL.games,
    seed: int = _USUAL.seed,
    rules: Rules | str | None = None,
    ladder: int | None = None,
    anchor: str | None = None,
    sprt: float | None = None,
    opening_moves: int = _USUAL.opening_moves,
    quiet: bool = False,
) -> "Tournament":
    """Plays a round robin, in pairs of games with the colours swapped, and rates the players.

    Args:
        players: two or more names with options, as "runs/cpu,sims=0" or "random". A `Path` is always a path.
        games: in each match.
        seed: of the openings and the searches.
        rules: or "tibetan", "chinese" or a file. By default those of the players' models.
        ladder: has each run enter as up to this many of its saved iterations.
        anchor: the player rated 0.
        sprt: stops a match once a gap of this many Elo is told either way.
        opening_moves: random moves that begin each pair.
        quiet: whether to print nothing.

    Returns:
        A tournament: `summary()` is plain data, and `matches[i].games[j].record` is a game.
    """
    options = _USUAL.replace(games=games, seed=seed, sprt=sprt, opening_moves=opening_moves)
    lineup = line_up([name_of(player) for player in players], rules=rules, ladder=ladder, anchor=anchor)
    return run_lineup(lineup, options, quiet=quiet)


def analyze(record: "Record", player: PathLike = pretrained.NAME, *, seed: int = 0) -> "Review":
    """Searches every position of a game, as one batch.

    Args:
        record: from `read_sgf`, a match or a duel.
        player: any that searches, with its options.
        seed: of the search.

    Returns:
        A review: `summary()` is plain data, and `insights[n]` is the search after n moves.
    """
    spec = parse_searcher(name_of(player))
    from tibgo_jax.players.analysis.review import review

    return review(record, spec, seed)


def write_report(
    path: PathLike,
    runs: PathLike | Iterable[PathLike],
    *,
    rungs: int = REPORT_RUNGS,
    games: int = REPORT_GAMES,
    sims: int = 0,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Writes one HTML page with runs' curves, ratings, openings and sample games.

    Args:
        path: of the page.
        runs: one folder or several. They may still be training.
        rungs: the most saved models of a run that are rated.
        games: in each pairing.
        sims: simulations a move in those games.
        seed: of their openings.
        overwrite: whether to replace any file. Without it, only an earlier report that nobody has edited is replaced.
    """
    output = Output.claim(path, ".html", overwrite=overwrite, is_own=is_unchanged)
    options = _USUAL.replace(games=games, seed=seed)
    from tibgo_jax.tools.report.page import report

    output.write(report([runs] if isinstance(runs, str | os.PathLike) else runs, options, rungs, sims))


def write_sgf(path: PathLike, records: Iterable["Record"], *, overwrite: bool = False) -> None:
    """Writes games as one SGF collection, in UTF-8.

    Args:
        path: of the file.
        records: from `read_sgf`, a match or a duel.
        overwrite: whether to replace a file that exists.
    """
    output = Output.claim(path, ".sgf", overwrite=overwrite)
    from tibgo_jax.records.sgf import to_sgf

    output.write(b"".join(map(to_sgf, records)))
