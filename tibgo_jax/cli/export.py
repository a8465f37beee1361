"""`tibgo export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.cli.options import check_writable
from tibgo_jax.errors import UserError
from tibgo_jax.runs import models
from tibgo_jax.runs.folder import find_model
from tibgo_jax.views.text import printable


def command(
    run: Annotated[str, typer.Argument(help="RUN for its newest model, or RUN@ITERATION.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default RUN-ITERATION.safetensors, here.")
    ] = None,
) -> None:
    """Write a run's model as one small file, which works wherever a player does."""
    source = find_model(run)
    model = models.read_model_or_table(source)
    iteration = model.provenance.get("iteration")
    name = source.resolve().parent.parent.name if source.parent.name == "models" else source.stem
    out = out or Path(f"{name}-{iteration if isinstance(iteration, int) else 'model'}{models.SUFFIX}")
    check_writable(out)
    if os.path.exists(out):
        try:
            models.read_model_or_table(out)
        except UserError:
            raise UserError(f"{out} exists and is not a model file: choose another --out") from None
    models.write_model(out, model)
    print(printable(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB): {model.rules}, iteration {iteration}."))
