"""A board and its score as plain text."""

import jax
import numpy as np

from tibgo_jax.formats.referee import result_text
from tibgo_jax.rules.coordinates import COLUMNS
from tibgo_jax.rules.scoring import Score
from tibgo_jax.rules.state import State


def board_text(state: State, ownership: np.ndarray | None = None) -> str:
    """X is Black and O is White. An empty point shows its owner in lower case if given, else * if banned."""
    size = state.size
    stones = np.asarray(state.stones).reshape(size, size)
    if ownership is None:
        empty = np.where(np.reshape(state.banned, (size, size)), "*", ".")
    else:
        empty = np.array(list(".xo"))[ownership]
    marks = np.where(stones == 0, empty, np.array(list(".XO"))[stones])
    rows = [f"{size - row:2} {' '.join(marks[row])}" for row in range(size)]
    return "\n".join(["   " + " ".join(COLUMNS[:size]), *rows])


def score_rows(score: Score) -> dict[str, tuple[float, float]]:
    """Black's and White's points for each part that gives any, and then in all."""
    parts: dict[str, jax.typing.ArrayLike] = {
        "Area": score.area,
        "Corners": score.corners,
        "Centre": score.centre,
        "Symbols": score.symbols,
        f"Group tax ({score.groups[0]} to {score.groups[1]})": score.group_tax,
        "Komi": np.maximum([-score.komi, score.komi], 0),
    }
    rows = {name: np.asarray(pair, float) + 0.0 for name, pair in parts.items() if name == "Area" or np.any(pair)}
    rows["Total"] = np.sum(list(rows.values()), 0)
    return {name: (float(black), float(white)) for name, (black, white) in rows.items()}


def score_text(score: Score) -> str:
    lines = [f"{name:22}{black:7g}{white:7g}" for name, (black, white) in score_rows(score).items()]
    result = result_text(float(score.total)) if score.total else "draw"
    return "\n".join([f"{'':22}{'Black':>7}{'White':>7}", *lines, f"Result: {result}"])
