"""`tibgo export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.cli.options import check_writable
from tibgo_jax.errors import UserError
from tibgo_jax.runs import models, pretrained
from tibgo_jax.runs.folder import find_model
from tibgo_jax.views.text import printable


def command(
    run: Annotated[str, typer.Argument(help="RUN for its newest model, RUN@ITERATION, or pretrained.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default RUN-ITERATION.safetensors, here.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=1, help="With pretrained: the model for this board size.")] = None,
) -> None:
    """Write a run's model as one small file, which works wherever a player does."""
    if size and run != pretrained.NAME:
        raise UserError(f"--size chooses among the pretrained models, and {run} has one size only")
    source = find_model(run, size)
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
