"""Stones laid out by hand rather than played: starting positions and symbol shapes. No JAX."""

import math
from collections.abc import Sequence

from tibgo_jax.base.coordinates import neighbours, to_vertex
from tibgo_jax.base.errors import UserError

Shape = tuple[str, ...]  # rows of `X` (own stone), `.` (no own stone) and `?` (anything)


def tibetan_stones(size: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Black's and White's starting stones. They alternate round the third line, White at the top left."""
    if size < 7:
        return (), ()  # the 3-3 points touch or coincide
    far = size - 3
    stops = range(0, far - 2, 4 if size == 17 else far - 2)
    ring = [(2, 2 + i) for i in stops] + [(2 + i, far) for i in stops]
    ring += [(far, far - i) for i in stops] + [(far - i, 2) for i in stops]
    vertices = tuple(to_vertex(row * size + column, size) for row, column in ring)
    return vertices[1::2], vertices[0::2]


def most_handicap(size: int) -> int:
    """The stones for which GTP's specification has fixed places."""
    return 0 if size < 7 else 9 if size > 7 and size % 2 else 4


def handicap_stones(count: int, size: int) -> list[int]:
    """The points of a fixed handicap of two stones or more, in the pattern of GTP's specification."""
    if count > most_handicap(size):
        raise UserError(f"a {size}×{size} board has no fixed places for {count} handicap stones")
    near = 2 if size < 12 else 3
    middle = size // 2
    far = size - 1 - near
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    has_centre = count > 4 and count % 2
    places = (corners + sides)[: count - has_centre] + [(middle, middle)] * has_centre
    return [row * size + column for row, column in places]


def spare_points(stones: Sequence[int], count: int, size: int) -> list[int]:
    """Up to `count` for extra stones, off the first two lines: each as far as can be from all stones before it."""
    edge = min(2, size // 2 - 1)
    inner = [row * size + column for row in range(edge, size - edge) for column in range(edge, size - edge)]
    taken = [point for point, colour in enumerate(stones) if colour]
    before = len(taken)

    def room(point: int) -> float:
        return min((math.dist(divmod(point, size), divmod(other, size)) for other in taken), default=0)

    while len(taken) < before + count and (free := [point for point in inner if point not in taken]):
        taken.append(max(free, key=room))
    return taken[before:]


def label_chains(stones: Sequence[int], size: int) -> list[int]:
    """Names each stone's chain by one of its points. Refuses a chain without a liberty."""
    labels = list(range(size**2))
    seen: set[int] = set()
    for first, colour in enumerate(stones):
        if not colour or first in seen:
            continue
        chain = [first]
        has_liberty = False
        seen.add(first)
        for point in chain:
            labels[point] = first
            for beside in neighbours(point, size):
                has_liberty |= not stones[beside]
                if stones[beside] == colour and beside not in seen:
                    seen.add(beside)
                    chain.append(beside)
        if not has_liberty:
            raise UserError(f"impossible position: the chain at {to_vertex(first, size)} has no liberty")
    return labels


def parse_shape(diagram: str) -> Shape:
    rows = tuple(row for line in diagram.upper().splitlines() if (row := "".join(line.split())))
    if strange := set("".join(rows)) - set("X.?"):
        raise UserError(f"a shape is drawn with X, . and ?, not {min(strange)!r}")
    if len({len(row) for row in rows}) > 1:
        raise UserError("the rows of a shape must be equally long")
    if "X" not in "".join(rows):
        raise UserError("a shape needs at least one X")
    return rows


def orientations(shape: Shape) -> list[Shape]:
    """The distinct rotations and reflections of a shape, sorted."""
    found = set()
    for _ in range(4):
        shape = tuple("".join(column) for column in zip(*shape[::-1], strict=True))
        found |= {shape, shape[::-1]}
    return sorted(found)
