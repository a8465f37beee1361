"""Training, the arena, analysis and reports as single calls, for scripts and notebooks.

JAX is imported inside the functions, after their input is checked. Bad input raises `UserError`.
"""

import importlib.util
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import choose_rules, line_up
from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import local_path
from tibgo_jax.base.outputs import Output, is_unchanged
from tibgo_jax.config import Config
from tibgo_jax.config_files import load_config
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.analysis.config import REPORT_GAMES, REPORT_RUNGS
from tibgo_jax.players.specs import FunctionSpec, PlayerSpec, name_of, parse_network, parse_searcher
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.metrics import Metrics, read_metrics
from tibgo_jax.tools.experiments.study import USUAL_FOLDER, Study
from tibgo_jax.training.selfplay.launch import plan
from tibgo_jax.ui.running import run_launch, run_lineup

if TYPE_CHECKING:
    from tibgo_jax.arena.tournament import Tournament
    from tibgo_jax.game.pgx_env import PgxEnv
    from tibgo_jax.players.analysis.review import Review
    from tibgo_jax.players.loaded import LoadedModel
    from tibgo_jax.records.record import Record
    from tibgo_jax.tools.experiments.results import Results

PathLike = str | os.PathLike[str]
_USUAL = MatchOptions()


def detect_hardware(cpu_shards: int | None = None, *, cache: PathLike | None = None) -> str:
    """Sets JAX up as the commands do. No other function changes a setting of JAX's unasked.

    The CPU becomes several devices, if JAX has not started yet, and compiled programs are cached on disk. An
    accelerator that is present but that JAX cannot use is an error.

    Args:
        cpu_shards: how many devices the CPU becomes; by default one a core.
        cache: the folder for compiled programs, in place of the user's cache folder. What it holds is run, so nobody
            else should be able to write there.

    Returns:
        "cpu", "gpu" or "tpu", which is also the name of a config for it.
    """
    from tibgo_jax.base.hardware import starting

    return starting.for_training(cpu_shards=cpu_shards, cache=None if cache is None else local_path(cache))


def train(
    config: Config | PathLike,
    run_dir: PathLike,
    *,
    init_from: PathLike | None = None,
    learn_from: PathLike | None = None,
    callback: Callable[[Metrics], object] | None = None,
    allow_programs: bool = False,
) -> list[Metrics]:
    """Starts or resumes a self-play run, showing its progress. SIGTERM and SIGUSR1 save it, and raise `SystemExit`.

    Args:
        config: from `load_config`, or a file or name for it.
        run_dir: a new or empty folder, or that of the run to resume.
        init_from: a model file, a run or "pretrained", whose weights a new run starts from.
        learn_from: a run on whose games a new run is pretrained.
        callback: gets each iteration's metrics. If it returns True, or raises, the run is saved and stops.
        allow_programs: whether a `gtp:` opponent that a file names may start its program.

    Returns:
        All the run's metrics, one dict an iteration.
    """
    if callback is not None and not callable(callback):
        raise UserError(f"callback should be a function of an iteration's metrics, not {callback!r}")
    plugins.renew()
    resolved = config if isinstance(config, Config) else load_config(config)
    model, teacher = (None if path is None else name_of(path) for path in (init_from, learn_from))
    launch = plan(resolved, run_dir, model, teacher, allow_programs=allow_programs)
    run_launch(launch, callback=callback)
    return read_metrics(launch.folder.path)


def evaluate(
    *players: "PathLike | LoadedModel | Callable[..., Any]",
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
        players: two or more. Each is a name with options, as "runs/cpu,sims=0" or "random"; a `Path`, which is always
            a path; a loaded model; or a traceable function of states [B], or of a key and states, that gives actions.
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
    plugins.renew()
    options = _USUAL.replace(games=games, seed=seed, sprt=sprt, opening_moves=opening_moves)
    lineup = line_up([_entry(player) for player in players], rules=rules, ladder=ladder, anchor=anchor)
    return run_lineup(lineup, options, quiet=quiet)


def load_model(source: PathLike = pretrained.NAME, size: int | None = None) -> "LoadedModel":
    """Loads a network, for a search or a loop of your own.

    Args:
        source: a run, `RUN@ITERATION`, a model file or "pretrained". Options after it, as in "pretrained,sims=16",
            hold when it plays in `evaluate`.
        size: of the board; by default the one that it learned on.

    Returns:
        A model with its `game`, and `predict(states)`.
    """
    plugins.renew()
    spec = parse_network(name_of(source), size)
    from tibgo_jax.players.loaded import LoadedModel

    return LoadedModel.of(spec)


def pgx_env(rules: Rules | str | None = None, planes: str | None = None) -> "PgxEnv":
    """The game as a `pgx.Env`. Pgx must be installed.

    Args:
        rules: or "tibetan", "chinese" or a file. By default Tibetan 9×9.
        planes: a set as `Game` takes it. By default the 17 of Pgx's own Go, so that its networks fit.

    Returns:
        An environment with its `game`. A state's `game_state` is what that game and a loaded model take.
    """
    if importlib.util.find_spec("pgx") is None:
        raise UserError("pgx_env needs Pgx: pip install pgx")
    if not isinstance(rules, Rules | str | None):
        raise UserError(f"rules should be such as Rules.tibetan(9), a name or a file, not {rules!r}")
    from tibgo_jax.game.pgx_env import PgxEnv

    return PgxEnv(choose_rules([], rules, None), planes)


def run_experiment(
    source: PathLike | Mapping[str, Any],
    folder: PathLike = USUAL_FOLDER,
    *,
    scale: str = "",
    seeds: Sequence[int] = (),
    out: PathLike | None = None,
    minutes: float | None = None,
    overwrite: bool = False,
    allow_programs: bool = False,
) -> "Results":
    """Trains what is missing of a grid of runs, plays its matches, and writes its table and figures.

    Args:
        source: a YAML file, a shipped experiment's name, or a dict with such a file's keys.
        folder: where experiments share their runs and outcomes.
        scale: one of its scales; by default the first.
        seeds: works on only these of its seeds.
        out: the folder for the table and the figures; by default `folder`.
        minutes: stops after about this long. The same call again goes on.
        overwrite: whether to replace files that were edited, or that another `folder` wrote.
        allow_programs: whether a `gtp:` player that a file names may start its program.

    Returns:
        Results, which a notebook draws: `summary()` is the CSV's rows, and `files` are the paths written.
    """
    plugins.renew()
    study = Study.open(source, scale, folder, seeds, allow_programs=allow_programs)
    return study.carry_out(out, minutes, overwrite=overwrite)


def analyze(record: "Record", player: PathLike = pretrained.NAME, *, seed: int = 0) -> "Review":
    """Searches every position of a game, and looks deeper wherever its judgement jumps.

    Args:
        record: from `read_sgf`, a match or a duel.
        player: any that searches, with its options.
        seed: of the search.

    Returns:
        A review: `summary()` is plain data, and `insights[n]` is the search after n moves.
    """
    plugins.renew()
    spec = parse_searcher(name_of(player))
    from tibgo_jax.players.analysis.reviewer import review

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
    plugins.renew()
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


def _entry(player: Any) -> str | PlayerSpec:
    if isinstance(player, str | os.PathLike):
        return name_of(player)
    from tibgo_jax.players.loaded import LoadedModel

    if not isinstance(player, LoadedModel) and not callable(player):
        raise UserError(f"a player is a name, a path, a loaded model or a function, not {player!r}")
    return player.spec if isinstance(player, LoadedModel) else FunctionSpec.of(player)
