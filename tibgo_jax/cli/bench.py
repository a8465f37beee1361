"""`tibgo bench`."""

from typing import Annotated

import typer

from tibgo_jax.base.errors import UserError, suggest
from tibgo_jax.cli.options import AsJson, print_json
from tibgo_jax.drawing import text
from tibgo_jax.tools.bench import table


def command(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...", help="rules, inference, training, search, selfplay, arena, sweep; by default all."
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Turns that each side takes.")] = 5,
    scale: Annotated[float, typer.Option(min=0.001, max=1000, help="Multiplies every number of boards.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Time the rules, the network, the search, self-play and the arena beside their peers."""
    import jax

    from tibgo_jax.base.hardware import devices, memory
    from tibgo_jax.tools.bench.suite import PARTS, has_pgx
    from tibgo_jax.tools.bench.timing import Bench

    for part in parts or []:
        if part not in PARTS:
            raise UserError(f"no benchmark named '{part}': {suggest(part, PARTS)}")
    if not has_pgx():
        text.console(stderr=True).print("Pgx is left out. To time it too: pip install '.[peers]'")
    bench = Bench.here(rounds, scale)
    rows = []
    for part in parts or PARTS:
        text.console(stderr=True).print(f"Timing {part}...")
        rows += [{"part": part, **row} for row in PARTS[part](bench)]
    report = {
        "device": devices.describe(bench.mesh),
        "jax": jax.__version__,
        "rounds": rounds,
        "peak_bytes": memory.peak(bench.mesh),
        "rows": rows,
    }
    if as_json:
        print_json(report)
    else:
        table.show(text.console(), report)
