"""Exact life and death, on the host: what can never be captured, and every way to attack an enclosed chain."""

import collections
from collections.abc import Iterator

from tibgo_jax.game.point_sets import Grid, Points, each

ROOMY = 7  # points of territory, in which a group lives whatever their shape
_Position = tuple[Points, Points, Points]  # the attacker's stones, the defender's, and the ban


class _TooHardError(Exception):
    """The reading ran out of positions."""


def beyond_capture(grid: Grid, own: Points, other: Points, enclosed: Points | None = None) -> tuple[Points, Points]:
    """The `own` stones that live though their owner never moves again, and their eyes (Benson 1976).

    The ban only takes moves from the attacker, so this holds under it too. Eyes are sought in `enclosed`, if given.
    """
    enclosed = grid.all & ~own if enclosed is None else enclosed
    too_large = grid.flood(~other & ~grid.beside(own), enclosed)
    eyes = list(grid.parts(enclosed & ~too_large))
    chains = {chain: grid.beside(chain) for chain in grid.parts(own, grid.beside(sum(eyes)))} if eyes[1:] else {}
    while True:
        # A region is an eye of each chain that has all its empty points for liberties.
        living = [chain for chain, near in chains.items() if sum(not eye & ~other & ~near for eye in eyes) >= 2]
        mortal = grid.beside(own & ~sum(living))
        if eyes == (eyes := [eye for eye in eyes if not eye & mortal]):
            return sum(living), sum(eyes)


class Fight:
    """An attack on one chain, in which both sides play within a zone. There is no ko threat from outside it.

    The chain lives if it gains a liberty outside the zone, if its side captures `ROOMY` stones at once, or if the
    attack fails: in seki, or by repeating a position.
    """

    def __init__(self, grid: Grid, recapture: str, zone: Points, chain: Points, most_positions: int) -> None:
        self.positions = 0  # read so far
        self._most_positions = most_positions
        self._grid = grid
        self._recapture = recapture
        self._zone = zone
        self._stone = chain & -chain
        self._won: set[_Position] = set()  # by the attacker, who is to move
        self._tried: set[_Position] = set()
        self._taken_for_lost: set[_Position] = set()
        self._successes = collections.Counter[Points]()  # of each point, for either side: a vital point is both's

    def is_captured(self, attackers: Points, defenders: Points, banned: Points, *, attacker_first: bool) -> bool | None:
        """With best play; None if that takes too many positions. `banned` binds the side that moves first."""
        read = self._attack if attacker_first else self._defend
        while True:
            self._tried, self._taken_for_lost = set(), set()
            try:
                is_captured = read(attackers, defenders, banned)
            except (_TooHardError, RecursionError):
                return None
            # A position met again while it was being read was taken for a failure, and may have turned out a win.
            if is_captured or not self._taken_for_lost & self._won:
                return is_captured

    def _attack(self, attackers: Points, defenders: Points, banned: Points) -> bool:
        position = attackers, defenders, banned
        if position in self._won:
            return True
        if position in self._tried:
            self._taken_for_lost.add(position)
            return False
        self._tried.add(position)
        self.positions += 1
        if self.positions > self._most_positions:
            raise _TooHardError
        is_won = self._is_plainly_won(*position)
        if is_won is None:
            is_won = any(
                self._counts(point, self._defend(*after)) for point, after in self._moves(attackers, defenders, banned)
            ) or bool(banned and self._defend(attackers, defenders, 0))
        if is_won:
            self._won.add(position)
        return is_won

    def _defend(self, attackers: Points, defenders: Points, banned: Points) -> bool:
        """Whether the chain is captured whatever its owner does."""
        return not defenders & self._stone or (
            not any(
                self._counts(point, (attackers ^ theirs).bit_count() >= ROOMY or not self._attack(theirs, own, ban))
                for point, (own, theirs, ban) in self._moves(defenders, attackers, banned)
            )
            and self._attack(attackers, defenders, 0)
        )

    def _moves(self, own: Points, other: Points, banned: Points) -> Iterator[tuple[Points, _Position]]:
        grid = self._grid
        empty = self._zone & ~(own | other)

        def promise(point: Points) -> tuple[int, int]:
            return self._successes[point], (grid.beside(point) & empty).bit_count()

        for point in sorted(each(empty & ~banned), key=promise, reverse=True):
            if after := grid.play(own, other, point, self._recapture):
                yield point, after

    def _counts(self, point: Points, succeeds: bool) -> bool:
        self._successes[point] += succeeds
        return succeeds

    def _is_plainly_won(self, attackers: Points, defenders: Points, banned: Points) -> bool | None:
        """For the attacker, who is to move. None if it takes reading."""
        grid, zone = self._grid, self._zone
        empty = grid.all & ~(attackers | defenders)
        liberties = grid.beside(grid.flood(self._stone, defenders)) & empty
        if liberties & ~zone:
            return False
        if liberties.bit_count() == 1 and not liberties & banned:
            return True
        walls = grid.flood(~zone, attackers)
        reach = grid.flood(self._stone, grid.all & ~walls)
        room = reach & ~defenders & ~grid.beside(walls)  # for eyes, or for a seki
        inner = room & attackers
        room &= ~grid.spoilt_by(walls) | inner | grid.beside(inner)
        if not reach & ~zone and (room.bit_count() < 2 or (room.bit_count() == 2 and grid.beside(room) & room)):
            return True
        enclosed = zone & ~defenders & ~grid.flood(~zone, grid.all & ~defenders)
        return False if beyond_capture(grid, defenders, attackers, enclosed)[0] & self._stone else None
