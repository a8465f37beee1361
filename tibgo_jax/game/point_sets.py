"""Sets of points as Python integers, for reading on the host. A move takes microseconds, and nothing compiles."""

import functools
from collections.abc import Iterator

import numpy as np
from jax.typing import ArrayLike

Points = int  # a bit for each point, row by row, with a spare one after each row


class Grid:
    """The geometry of one size of board."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._row = size + 1
        self.all = self.pack(np.ones(size**2, bool))
        self.edge = self.all & ~self.pack(np.pad(np.ones((size - 2, size - 2), bool), 1))

    def pack(self, mask: ArrayLike) -> Points:
        """From bool[P]."""
        rows = np.zeros((self.size, self._row), bool)
        rows[:, :-1] = np.reshape(mask, (self.size, self.size))
        return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")

    def unpack(self, points: Points) -> np.ndarray:
        """To bool[P]."""
        count = self.size * self._row
        data = np.frombuffer(points.to_bytes(count // 8 + 1, "little"), np.uint8)
        return np.unpackbits(data, count=count, bitorder="little").reshape(self.size, -1)[:, :-1].ravel().astype(bool)

    def beside(self, points: Points) -> Points:
        """The neighbours of any of the points."""
        return (points << 1 | points >> 1 | points << self._row | points >> self._row) & self.all

    def flood(self, seeds: Points, within: Points) -> Points:
        """The points of `within` that are connected to those of the seeds that it holds."""
        row = self._row
        within &= self.all
        seeds &= within
        while seeds != (seeds := (seeds | seeds << 1 | seeds >> 1 | seeds << row | seeds >> row) & within):
            pass
        return seeds

    def parts(self, points: Points, seeds: Points = -1) -> Iterator[Points]:
        """The connected parts of `points` that hold a seed; by default all."""
        seeds &= points
        while seeds:
            yield (part := self.flood(seeds & -seeds, points))
            seeds &= ~part

    def spoilt_by(self, stones: Points) -> Points:
        """Where an eye would be false: these opposing stones hold two of its diagonals, or one at the edge."""
        row = self._row
        a, b, c, d = stones << row + 1, stones << row - 1, stones >> row - 1, stones >> row + 1
        return ((a | b) & (c | d) | a & b | c & d | (a | b | c | d) & self.edge) & self.all

    def play(self, own: Points, other: Points, point: Points, recapture: str) -> tuple[Points, Points, Points] | None:
        """As `moves.step`, on an empty point: the mover's stones, the opponent's and the ban. None for suicide."""
        own |= point
        breathing = self.beside(self.all & ~(own | other))
        around = self.beside(point)
        captured = sum(chain for chain in self.parts(other, around & ~breathing) if not chain & breathing)
        if not captured:
            return (own, other, 0) if point & breathing or self.flood(point, own) & breathing else None
        is_ko = captured.bit_count() == 1 and not around & ~other
        return own, other & ~captured, captured if recapture == "ban" or is_ko else 0


grid_of = functools.cache(Grid)


def each(points: Points) -> Iterator[Points]:
    """Each point as a set of its own."""
    while points:
        yield (point := points & -points)
        points ^= point
