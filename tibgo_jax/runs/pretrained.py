"""The models that ship in the package. docs/pretrained.md is their card. No JAX."""

from pathlib import Path

from tibgo_jax.base.errors import UserError
from tibgo_jax.game.rules import Rules
from tibgo_jax.runs.models import SUFFIX

NAME = "pretrained"
FOLDER = Path(__file__).parent.parent / "models"  # each file is named for its board, as 9x9


def path_for(size: int | None = None) -> Path:
    """The model trained on the nearest board size; of two, the smaller. By default that of the usual rules."""
    by_size = {int(path.stem.partition("x")[0]): path for path in FOLDER.glob(f"[0-9]*x*[0-9]{SUFFIX}")}
    if not by_size:
        raise UserError(f"this installation lacks the pretrained models, which belong in {FOLDER}")
    wanted = size or Rules.tibetan().size
    return by_size[min(sorted(by_size), key=lambda trained: abs(trained - wanted))]
