"""How long the rest of an experiment will take here, from a short timing of each network. Compilation is left out."""

import functools

from tibgo_jax.networks.loading import network_for
from tibgo_jax.players.specs import check_search_options
from tibgo_jax.tools.bench import networks
from tibgo_jax.tools.bench.timing import Bench
from tibgo_jax.tools.experiments.plan import Run, Trial
from tibgo_jax.tools.experiments.store import Store

_PASSES_AN_EXAMPLE = 4  # what a training step costs, in forward passes
_MOVES_A_POINT = 1.3  # in a game between young networks


class Estimate:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._bench = Bench.here(rounds=1)
        self._rates = functools.cache(functools.partial(networks.positions_per_second, self._bench))

    def training_seconds(self, run: Run) -> float:
        """A run that has begun is judged by its own pace."""
        if self._store.is_finished(run):
            return 0
        config = run.config
        left = run.iterations - self._store.iterations_saved(run)
        if len(rows := self._store.metrics(run)) > 1:
            return left * (rows[-1]["seconds"] - rows[0]["seconds"]) / (len(rows) - 1)
        searched = config.selfplay.boards * config.selfplay.moves * config.evaluations_per_move
        return (
            left
            * (searched + _PASSES_AN_EXAMPLE * config.learner.updates * config.learner.batch_size)
            / self._rate(run)
        )

    def match_seconds(self, trial: Trial) -> float:
        moves = trial.games * _MOVES_A_POINT * trial.rules.points
        return sum(moves / 2 * (check_search_options(trial.player).sims + 1) / self._rate(run) for run in trial.runs)

    def _rate(self, run: Run) -> float:
        return self._rates(network_for(run.config.network, run.config.rules, run.config.hardware, self._bench.platform))
