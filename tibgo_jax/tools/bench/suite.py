"""The comparisons that `tibgo bench` makes. docs/performance.md reads them."""

import dataclasses
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

from tibgo_jax.base.hardware import memory
from tibgo_jax.config_files import load_config
from tibgo_jax.networks.loading import fastest_network
from tibgo_jax.networks.network import Network
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.tools.bench import arena, networks, rules, selfplay
from tibgo_jax.tools.bench.timing import Bench

Rows = Iterator[dict[str, Any]]
_ACCELERATOR_SIZES = ["network.width=64", "search.simulations=16", "search.candidates=8", "selfplay.boards=2048"]


def has_pgx() -> bool:
    return importlib.util.find_spec("pgx") is not None


def _network(name: str) -> Network:
    config = load_config(name).filled()
    return fastest_network(config.network, config.rules)


def _other_form(network: Network) -> Network:
    return dataclasses.replace(network, kernels="fused" if network.kernels == "plain" else "plain")


def _rules(bench: Bench) -> Rows:
    is_cpu = bench.platform == "cpu"
    for is_tuned in (False, True) if is_cpu else (False,):
        each = dataclasses.replace(bench, is_tuned=is_tuned)
        for size, on_a_cpu in ((9, 1024), (17, 256)):
            boards = bench.boards(on_a_cpu if is_cpu else 16 * on_a_cpu)
            options = "our" if is_tuned else "JAX's"
            what = f"random play, {boards} boards of {size}×{size}, {options} compiler options"
            ours = rules.ours(each, size, boards)
            peer = (
                rules.pgx(each, size, boards)
                if has_pgx()
                else dataclasses.replace(rules.ours(each, size, boards), name="itself")
            )
            yield from each.compare(what, "steps", ours, peer)


def _inference(bench: Bench) -> Rows:
    network = _network("paper")
    boards = bench.batch(64)
    forms = (networks.inference(bench, each, boards) for each in (network, _other_form(network)))
    what = f"inference, paper size ({networks.flops(network) / 1e6:.0f} MFLOP), batch {boards}"
    yield from bench.compare(what, "positions", *forms, networks.matmul_ceiling(bench, network))


def _training(bench: Bench) -> Rows:
    network = _network("paper")
    examples = bench.batch(32)
    forms = (networks.training(bench, each, examples) for each in (network, _other_form(network)))
    forward = dataclasses.replace(networks.inference(bench, network, examples), name="its own inference")
    yield from bench.compare(f"training step, paper size, batch {examples}", "positions", *forms, forward)


def _search(bench: Bench) -> Rows:
    boards = bench.batch(64)
    config = SearchConfig(simulations=200)
    for size in (9, 17):
        workloads = [
            selfplay.free_search(bench, size, boards, config),
            selfplay.free_search(bench, size, boards, config.replace(moves_per_node=None), stock=True),
            selfplay.free_search(bench, size, boards, config, stock=True),
        ]
        short = selfplay.free_search(bench, size, boards, config.replace(simulations=32))
        short.name = "itself at 32 simulations"
        what = f"search at 200 simulations, free evaluator, {boards} boards of {size}×{size}"
        yield from bench.compare(what, "simulations", *workloads, short)


def _selfplay(bench: Bench) -> Rows:
    boards = bench.batch(64)
    at_32 = SearchConfig(simulations=32)
    cases = (("cpu", load_config("cpu").filled().search, False), ("cpu", at_32, True), ("paper", at_32, True))
    for name, config, is_beside_pgx in cases:
        network = _network(name)
        others = [dataclasses.replace(networks.inference(bench, network, boards), name="bare inference")]
        if is_beside_pgx and has_pgx():
            others.append(selfplay.pgx(bench, network, boards, config))
        what = f"self-play, `{name}` network, {config.simulations} simulations, {boards} boards"
        yield from bench.compare(what, "evaluations", selfplay.ours(bench, network, boards, config), *others)


def _arena(bench: Bench) -> Rows:
    for simulations in (0, 16):
        yield arena.match(bench, simulations)


def _sweep(bench: Bench) -> Rows:
    config = load_config("base", [] if bench.platform == "cpu" else _ACCELERATOR_SIZES).filled()
    network = fastest_network(config.network, config.rules)
    ceiling = networks.matmul_ceiling(bench, network)
    for share in (0.25, 1, 3, 10):
        boards = bench.boards(int(share * config.selfplay.boards))
        workload = selfplay.ours(bench, network, boards, config.search)
        if workload.device_bytes > 0.8 * (memory.available(bench.mesh) or float("inf")):
            break
        what = f"self-play, {config.search.simulations} simulations, {boards} boards"
        (row,) = bench.compare(what, "evaluations", workload, ceiling)
        yield row | {"positions_per_second": row["rate"]["median"] / (config.search.simulations + 1)}


PARTS: dict[str, Callable[[Bench], Rows]] = {
    "rules": _rules,
    "inference": _inference,
    "training": _training,
    "search": _search,
    "selfplay": _selfplay,
    "arena": _arena,
    "sweep": _sweep,
}
