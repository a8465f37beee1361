"""`Rules`: every number of the game, as one frozen value. No JAX."""

import contextlib
from collections.abc import Iterable
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base.coordinates import BLACK, MAX_SIZE, MIN_SIZE, WHITE, to_action, to_vertices
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import Settings
from tibgo_jax.game import layouts

_TRADITIONAL_SIZE = 17
_CHINESE = {
    "first_player": "black",
    "recapture": "ko",
    "corner_bonus": 0,
    "centre_bonus": 0,
    "group_tax": 0,
    "komi": 7.5,
}
_SHANGRI_LA = {"corner_bonus": 40, "centre_bonus": 10, "group_tax": 0, "symbol_bonus": 0, "komi": 0}
BASES: dict[str, dict[str, Any]] = {
    "tibetan": {},
    "chinese": _CHINESE,
    "shangri-la": _SHANGRI_LA | {"size": _TRADITIONAL_SIZE},
}
_MAX_POINTS = 10_000  # for bonuses and komi: float32 still counts half points exactly


class Symbol(Settings):
    """A shape that earns `symbol_bonus` when a player's stones form it."""

    name: str
    shape: str

    @pydantic.field_validator("shape")
    @classmethod
    def _tidy(cls, diagram: str) -> str:
        return "\n".join(layouts.parse_shape(diagram))

    @property
    def orientations(self) -> list[layouts.Shape]:
        return layouts.orientations(layouts.parse_shape(self.shape))


class Rules(Settings):
    """`base` and `size` choose the defaults of the other fields; docs/rules.md explains each."""

    base: Literal["tibetan", "chinese", "shangri-la"] = "tibetan"
    size: int = Field(default=9, ge=MIN_SIZE, le=MAX_SIZE)
    first_player: Literal["black", "white"] = "white"
    black_stones: tuple[str, ...] = ()
    white_stones: tuple[str, ...] = ()
    recapture: Literal["ban", "ko"] = "ban"
    max_moves: int = Field(default=1, ge=1, le=30_000)
    corner_bonus: float = Field(default=20, ge=0, le=_MAX_POINTS)
    centre_bonus: float = Field(default=5, ge=0, le=_MAX_POINTS)
    group_tax: float = Field(default=1, ge=0, le=_MAX_POINTS)
    symbol_bonus: float = Field(default=8, ge=0, le=_MAX_POINTS)
    symbols: tuple[Symbol, ...] = ()
    komi: float = Field(default=-1, ge=-_MAX_POINTS, le=_MAX_POINTS)

    @classmethod
    def tibetan(cls, size: int = 9, **changes: Any) -> Self:
        """Tibetan Go.

        Args:
            size: of the board, 5 to 19. It decides the starting stones.
            changes: any other field, as `komi=0`.
        """
        return cls.parse({"base": "tibetan", "size": size, **changes})

    @classmethod
    def chinese(cls, size: int = 9, komi: float = 7.5, **changes: Any) -> Self:
        """Ordinary Go, with area scoring and simple ko.

        Args:
            size: of the board, 5 to 19.
            komi: given to White.
            changes: any other field, as `black_stones=["C3"]`.
        """
        return cls.parse({"base": "chinese", "size": size, "komi": komi, **changes})

    @classmethod
    def shangri_la(cls, size: int = 17, **changes: Any) -> Self:
        """Tibetan Go as professionals played it at Shangri-la: twice the bonuses, and no komi or group tax.

        Args:
            size: of the board, 5 to 19.
            changes: any other field.
        """
        return cls.parse({"base": "shangri-la", "size": size, **changes})

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. With another `base` or `size`, what had its usual value gets the new one."""
        if changes.keys() & {"base", "size"}:
            return self.parse({"base": self.base, "size": self.size, **self.changes, **changes})
        return super().replace(**changes)

    @property
    def points(self) -> int:
        """The number of points, which is also the action that passes."""
        return self.size**2

    @property
    def first_colour(self) -> int:
        return BLACK if self.first_player == "black" else WHITE

    @property
    def starting_stones(self) -> list[int]:
        """The colour on each point before the first move."""
        stones = [0] * self.points
        for colour, vertices in ((BLACK, self.black_stones), (WHITE, self.white_stones)):
            for vertex in vertices:
                point = to_action(vertex, self.size)
                if point == self.points:
                    raise UserError("a pass is not a starting stone")
                if stones[point]:
                    raise UserError(f"two starting stones on {vertex}")
                stones[point] = colour
        return stones

    @property
    def changes(self) -> dict[str, Any]:
        """The fields in which these rules differ from their base at their size."""
        standard = self.parse({"base": self.base, "size": self.size})
        return {name: value for name, value in self if value != getattr(standard, name)}

    def resized(self, size: int) -> Self:
        """The same variant on another board."""
        return self.replace(size=size)

    def with_stones(self, colour: int, points: Iterable[int]) -> Self:
        """With more starting stones."""
        name = "black_stones" if colour == BLACK else "white_stones"
        return self.replace(**{name: (*getattr(self, name), *to_vertices(points, self.size))})

    def __str__(self) -> str:
        in_words = {
            "first_player": f"{self.first_player.capitalize()} first",
            "black_stones": "other starting stones",
            "white_stones": "other starting stones",
            "recapture": "with the ban" if self.recapture == "ban" else "with ko for the ban",
            "max_moves": f"at most {self.max_moves} moves",
            "symbols": f"symbols: {' and '.join(symbol.name for symbol in self.symbols)}",
        }
        changes = sorted(self.changes.items(), key=lambda change: change[0] != "komi")
        words = [in_words.get(name) or f"{name.replace('_', ' ')} {value:g}" for name, value in changes]
        return ", ".join([f"{self.base.capitalize()} {self.size}×{self.size}", *dict.fromkeys(words)])

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        base = str(values.get("base"))
        defaults = dict(BASES.get(base, {}))
        # A bad size is left for its own field to report.
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            size = int(float((defaults | values).get("size", cls.model_fields["size"].default)))
            if MIN_SIZE <= size <= MAX_SIZE:
                defaults["max_moves"] = 2 * size**2
                if base != "chinese":
                    is_turned = base == "shangri-la" and size == _TRADITIONAL_SIZE  # by a quarter, which swaps them
                    stones = layouts.tibetan_stones(size)
                    defaults["black_stones"], defaults["white_stones"] = stones[::-1] if is_turned else stones
        return defaults | values

    @pydantic.field_validator("black_stones", "white_stones", mode="before")
    @classmethod
    def _tidy_stones(cls, vertices: Any) -> Any:
        if isinstance(vertices, str) or vertices is None:
            vertices = (vertices or "").replace(",", " ").split()
        if isinstance(vertices, list | tuple) and all(isinstance(vertex, str) for vertex in vertices):
            return sorted(vertex.upper() for vertex in vertices)
        raise ValueError("should be a list of vertices such as [C3, G7]")

    @pydantic.model_validator(mode="after")
    def _check_layouts(self) -> Self:
        layouts.label_chains(self.starting_stones, self.size)
        names: dict[layouts.Shape, str] = {}
        for symbol in self.symbols:
            shape = symbol.orientations[0]
            if max(len(shape), len(shape[0])) > self.size:
                raise UserError(f"the symbol '{symbol.name}' does not fit on the board")
            if shape in names:
                raise UserError(f"the symbols '{names[shape]}' and '{symbol.name}' are the same shape")
            names[shape] = symbol.name
        return self


def without_start(rules: Rules) -> Rules:
    """A search never sees the start, so games that differ only there share its compilation."""
    return rules.replace(black_stones=(), white_stones=(), first_player="black")


def without_komi(rules: Rules) -> Rules:
    """For a program that gets the komi with its states, and so serves any."""
    return rules.replace(komi=0)
