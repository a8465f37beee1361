"""The arguments and the lines of Leela Zero's and KataGo's analysis commands."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tibgo_jax.base.coordinates import BLACK, COLOUR_WORDS, to_vertices
from tibgo_jax.game.state import State
from tibgo_jax.players.analysis.insight import Insight, for_mover
from tibgo_jax.ui.gtp import words
from tibgo_jax.ui.gtp.words import SYNTAX, Refusal

_USUAL_CENTISECONDS = 100
_COUNTS = ("minmoves", "maxmoves")
# GUIs ask for the last six whether or not they get them.
_SWITCHES = (
    "ownership",
    "rootInfo",
    "ownershipStdev",
    "movesOwnership",
    "movesOwnershipStdev",
    "pvVisits",
    "pvEdgeVisits",
    "noResultValue",
)
_DEEPEST = 1_000_000


@dataclasses.dataclass(frozen=True)
class Request:
    is_kata: bool
    colour: int
    seconds: float  # between lines
    least_moves: int
    most_moves: int | None
    switches: frozenset[str]
    closed: np.ndarray | None  # as for `Analyst.look_further`

    @classmethod
    def parse(cls, arguments: Sequence[str], state: State, *, is_kata: bool) -> "Request":
        rest = list(arguments)
        colour = words.colour(rest.pop(0)) if rest and rest[0].lower() in COLOUR_WORDS else int(state.to_play)
        interval = words.seconds(rest.pop(0)) if rest and rest[0][0] in "0123456789." else _USUAL_CENTISECONDS
        counts: dict[str, int] = {}
        switches = set()
        limits = []
        while rest:
            key = rest.pop(0)
            if key == "interval" and rest:
                interval = words.seconds(rest.pop(0))
            elif key in _COUNTS and rest:
                counts[key] = words.whole_number(rest.pop(0))
            elif key in _SWITCHES and is_kata and rest and rest[0].lower() in ("true", "false"):
                switches |= {key} if rest.pop(0).lower() == "true" else set()
            elif key in ("allow", "avoid") and len(rest) >= 3:
                limits.append((key, *(rest.pop(0) for _ in range(3))))
            else:
                raise Refusal(SYNTAX, f"{key!r} is no option of this command, or lacks its value")
        closed = _closed(limits, state) if limits else None
        moves = counts.get("minmoves", 0), counts.get("maxmoves")
        return cls(is_kata, colour, interval / 100, *moves, frozenset(switches), closed)

    def line(self, insight: Insight) -> str:
        """From the mover's side."""
        entries = []
        for order, move in enumerate(insight.with_candidates(self.least_moves)[: self.most_moves]):
            pv = to_vertices(move.line, insight.state.size)
            prior = f"{move.prior:.6f}" if self.is_kata else round(10000 * move.prior)
            figures = f"visits {move.visits} {self._outlook(move.win_rate, move.lead)} prior {prior}"
            entries.append(f"info move {pv[0]} {figures} order {order} pv {' '.join(pv)}")
        if "rootInfo" in self.switches:
            entries.append(f"rootInfo visits {insight.visits.sum()} {self._outlook(insight.win_rate, insight.lead)}")
        if "ownership" in self.switches and insight.ownership is not None:
            entries.append(" ".join(["ownership", *(f"{owner:.3f}" for owner in self.colour * insight.ownership)]))
        return " ".join(entries)

    def _outlook(self, win_rate: float, lead: float | None) -> str:
        own = for_mover(win_rate, self.colour)
        if not self.is_kata:
            return f"winrate {round(10000 * own)}"
        points = "" if lead is None else f" scoreMean {self.colour * lead:.3f} scoreLead {self.colour * lead:.3f}"
        return f"winrate {own:.6f}{points}"


def _closed(limits: Sequence[tuple[str, ...]], state: State) -> np.ndarray:
    """Each limit is its word, a colour, vertices joined by commas, and the depth until which it holds."""
    depths = np.zeros((2, state.size**2 + 1), np.int32)
    allowed = np.zeros(depths.shape, bool)
    for key, player, vertices, depth in limits:
        side = int(words.colour(player) != BLACK)
        parts = [part for part in vertices.split(",") if part and part.lower() != "resign"]
        named = [action for part in parts for action in _actions(part, state.size)]
        until = min(words.whole_number(depth), _DEEPEST)
        if not until:
            raise Refusal(SYNTAX, f"the depth of {key} is at least 1")
        is_named = np.isin(np.arange(depths.shape[1]), named)
        depths[side] = np.maximum(depths[side], until * (is_named if key == "avoid" else ~is_named))
        allowed[side] |= is_named & (key == "allow")
    if len({key for key, *_ in limits}) > 1:
        raise Refusal(SYNTAX, "allow and avoid do not go together")
    return np.where(allowed | (depths == 0), 0, depths + int(state.move_count)).astype(np.int32)


def _actions(word: str, size: int) -> list[int]:
    """Of a vertex, or of a rectangle between two, as A1:C3."""
    corners = [words.action(vertex, size) for vertex in word.split(":", 1)]
    if len(corners) == 1:
        return corners
    if size**2 in corners:
        raise Refusal(SYNTAX, "a pass is no corner of a rectangle")
    rows, columns = (range(min(pair), max(pair) + 1) for pair in np.divmod(corners, size))
    return [row * size + column for row in rows for column in columns]
