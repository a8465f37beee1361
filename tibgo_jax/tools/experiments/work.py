"""How much training went into each of a run's models."""

import functools

from tibgo_jax.networks.loading import plain_network
from tibgo_jax.players.specs import name_of
from tibgo_jax.tools.bench import networks
from tibgo_jax.tools.experiments.plan import Run
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.training.selfplay import stages

Work = dict[str, float]  # "iteration", and by then "updates", "games", "minutes" and "flops"
_PASSES_AN_EXAMPLE = 3  # forwards, and backwards for the inputs and for the weights
_flops = functools.cache(networks.flops)


def history(run: Run, store: Store) -> list[Work]:
    """One for each iteration. FLOPs are those of the network's convolutions and matrix products."""
    config = run.config
    staged = stages.stages(config, config.hardware.devices or 1)
    learning = _flops(plain_network(config.network, config.rules))
    playing = _flops(plain_network(config.network.replace(extra_heads=()), config.rules))  # a search reads no extras
    found = []
    flops = positions = 0
    for row in store.metrics(run)[: run.iterations]:
        stage = staged[stages.stage_at(config, len(staged), row["iteration"] - 1)]
        flops += round(playing * (row["positions"] - positions) * stage.evaluations_per_move)
        flops += learning * _PASSES_AN_EXAMPLE * stage.learner.updates * stage.learner.batch_size
        positions = row["positions"]
        found.append(
            {
                "iteration": row["iteration"],
                "updates": row["iteration"] * config.learner.updates,
                "games": row["games"],
                "minutes": row["seconds"] / 60,
                "flops": flops,
            }
        )
    return found


def player_at(run: Run, store: Store, work: Work, options: str) -> str:
    return f"{name_of(store.folder(run.name).path)}@{work['iteration']},{options}".removesuffix(",")
