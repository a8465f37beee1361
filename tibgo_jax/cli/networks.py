"""`tibgo networks`."""

from typing import Annotated, Any

import typer

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.cli.options import AsJson, print_json
from tibgo_jax.config_files import load_config
from tibgo_jax.drawing import text
from tibgo_jax.networks.config import network_names
from tibgo_jax.ui import tables


def command(
    config: Annotated[str, typer.Argument(help="The config whose board, width, depth and heads are used.")] = "paper",
    speed: Annotated[bool, typer.Option("--speed", help="Also time each network's inference here.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the networks with their parameters and FLOPs, by default at the paper's settings."""
    settings = load_config(config).filled()
    log = text.console(stderr=True)

    from tibgo_jax.base.hardware import devices
    from tibgo_jax.networks.loading import fastest_network
    from tibgo_jax.tools.bench import networks
    from tibgo_jax.tools.bench.timing import Bench

    bench = Bench.here(rounds=3)
    rows: dict[str, dict[str, Any]] = {}
    for name in network_names():
        try:
            options = settings.network.options if name == settings.network.name else None
            shape = settings.network.replace(name=name, without=(), options=options)
            network = fastest_network(shape, settings.rules)
            rows[name] = {"parameters": network.parameters, "flops": networks.flops(network)}
        except UserError as error:
            log.print(f"{name} is left out: {error}")
            continue
        if speed:
            with log.status(f"Timing {name}"):
                rows[name]["positions_per_second"] = networks.positions_per_second(bench, network)
    for fault in plugins.faults():
        log.print(text.printable(f"A plug-in is left out: {fault}"), soft_wrap=True)
    if as_json:
        return print_json(rows)

    table = tables.plain_table(["Network"], ["Parameters", "MFLOP a position", *["Positions a second"] * speed])
    for name, row in rows.items():
        rate = [f"{row['positions_per_second']:,.0f}"] if speed else []
        table.add_row(name, f"{row['parameters']:,}", f"{row['flops'] / 1e6:.1f}", *rate)
    shape = settings.network
    out = text.console()
    where = f" On {devices.describe(bench.mesh)}." if speed else ""
    out.print(f"{settings.rules}; width {shape.width}, depth {shape.depth}, {shape.heads} heads.{where}")
    out.print(table)
