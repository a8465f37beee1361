"""Runs and matches in one folder, each done once: the same calls again go on where they stopped. No JAX until then."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup, line_up
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import check_format, exists, reading, write_atomically, writing
from tibgo_jax.base.stopping import StopReason
from tibgo_jax.config import Config
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.identity import identity
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.tools.match_keys import match_key
from tibgo_jax.training.selfplay.launch import plan
from tibgo_jax.ui.running import Callback, run_launch, run_lineup

if TYPE_CHECKING:
    from tibgo_jax.arena.tournament import Tournament

FORMAT_VERSION = 1
Outcome = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Runner:
    path: Path

    def folder(self, name: str) -> RunFolder:
        return RunFolder(self.path / "runs" / name)

    def train(
        self, name: str, config: Config, init_from: str | None = None, callback: Callback | None = None
    ) -> StopReason:
        """Starts or resumes the run of that name, until its config's limits or `callback` returns True."""
        launch = plan(config, self.folder(name).path, init_from, allow_programs=True)  # the caller has checked
        return run_launch(launch, advises=False, callback=callback)

    def match(self, first: str, second: str, options: MatchOptions, rules: Rules | None = None) -> Outcome:
        """The first player's scores in each pair of games, and in each that is distinct; as Black first."""
        lineup = line_up([first, second], rules=rules)
        key = match_key([identity(player, lineup.rules) for player in lineup.players], lineup.rules, options)
        if (outcome := self.outcome(key)) is None:
            from tibgo_jax.arena import results

            (match,) = played(lineup, options).matches
            outcome = {"pairs": results.scores(match.pairs), "distinct": results.scores(results.distinct(match.pairs))}
            self.keep(key, outcome)
        return outcome

    def outcome(self, key: str) -> Outcome | None:
        if not exists(path := self._file(key)):
            return None
        with reading(path):
            data = path.read_bytes()
        try:
            outcome = dict(json.loads(data))
        except (ValueError, TypeError):
            raise UserError(f"{path} is damaged: delete it, and that result is made again") from None
        check_format(path, outcome.get("format_version"), FORMAT_VERSION)
        return outcome

    def keep(self, key: str, outcome: Outcome) -> None:
        with writing(path := self._file(key)):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **outcome}).encode())

    def _file(self, key: str) -> Path:
        return self.path / "outcomes" / f"{key}.json"


def played(lineup: Lineup, options: MatchOptions) -> "Tournament":
    """One with a void game is not worth keeping."""
    tournament = run_lineup(lineup, options, quiet=True)
    if failures := [game.failure for match in tournament.matches for game in match.games if game.failure]:
        raise UserError(f"a game is void, since {failures[0]}; the same command tries the match again")
    return tournament
