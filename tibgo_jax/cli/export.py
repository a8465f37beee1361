"""`tibgo export`."""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.base.coordinates import MAX_SIZE, MIN_SIZE
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.outputs import Output
from tibgo_jax.cli.options import Force
from tibgo_jax.drawing.text import printable
from tibgo_jax.runs import models, pretrained
from tibgo_jax.runs.folder import RunFolder, find_model


def command(
    run: Annotated[str, typer.Argument(help="RUN for its newest model, RUN@ITERATION, or pretrained.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default RUN-ITERATION.safetensors, here.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=MIN_SIZE, max=MAX_SIZE, help="With pretrained: the model that plays this size.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a run's model as one small file, which works wherever a player does."""
    if size and run != pretrained.NAME:
        raise UserError(f"--size chooses among the pretrained models, and {run} has one size only")
    source = find_model(run, size)
    model = models.read_any_model(source)
    iteration = model.provenance.get("iteration")
    output = Output.claim(out or Path(_name_for(source, iteration) + models.SUFFIX), models.SUFFIX, overwrite=force)
    data = models.model_bytes(model)
    output.write(data)
    if not output.is_stream():  # which may be where this would go
        print(printable(f"Wrote {output.path} ({len(data) / 1e6:.2f} MB): {model.rules}, iteration {iteration}."))


def _name_for(source: Path, iteration: object) -> str:
    if source.parent == pretrained.FOLDER:
        return source.stem if source.stem in models.CLASSIC_KINDS else f"{pretrained.NAME}-{source.stem}"
    above = source.resolve().parent.parent
    name = above.name if RunFolder(above).is_run() else source.stem
    return f"{name}-{iteration if isinstance(iteration, int) else 'model'}"
