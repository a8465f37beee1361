"""Which stones are dead, and whether anything is left to play for. docs/formats.md has the method.

Every count of a game, and every decision to stop playing one, asks `judge`. It runs on the host.
"""

import dataclasses
import functools
import operator
from collections.abc import Iterator

import jax
import numpy as np

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import moves
from tibgo_jax.game.core import bare_game
from tibgo_jax.game.point_sets import Grid, Points, each, grid_of
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State, stack
from tibgo_jax.search import enclosures, finishing

# Strength is a chain's mean ownership over playouts, from its own side.
_DEAD, _STRONG, _SURE = -0.2, 0.6, 0.8
_HELD = 0.5  # the mean ownership of a territory that is no longer open to invasion
_LARGEST_ZONE = 16  # empty points, that are read exactly
_POSITIONS, _LEAST_POSITIONS = 20_000, 300  # for all of a board's reading, about a second; and for any one chain
_LEAST_OPEN = 4  # points of a region that are not dame
_LEAST_FILLED = 1 / 4  # of a board that may be finished


def judge(rules: Rules, state: State) -> "Verdict":
    """The same position, with the same player to move, always gets the same verdict."""
    board = _Board.of(rules, np.asarray(state.stones))
    return _verdict(board, int(state.to_play), board.grid.pack(state.banned), follows_pass(state))


def in_haste(rules: Rules, state: State) -> "Verdict":
    """For a player with no time to judge: any of the opponent's stones may be dead, but for those beyond capture."""
    board = _Board.of(rules, stones := np.asarray(state.stones))
    capturable = (stones == -state.to_play) & ~beyond_capture(state)[0]
    return Verdict(board, int(state.to_play), board.grid.pack(capturable), board.grid.all)


def left_standing(rules: Rules, stones: np.ndarray) -> np.ndarray:
    """bool[P]: the dead stones at the end of a match's game. One that stopped with open ground has none."""
    board = _Board.of(rules, stones)
    verdict = _verdict(board, BLACK, 0, True) if is_well_filled(stones) else None
    return verdict.dead if verdict and verdict.is_enclosed else np.zeros(rules.points, bool)


def follows_pass(state: State) -> bool:
    return bool(np.asarray(state.recent_moves)[0] == state.size**2)


def dead_stones(rules: Rules, state: State, *, has_ended: bool) -> np.ndarray:
    """bool[P]. In a game that has not ended, none is dead unless the board looks finished."""
    return judge(rules, state).dead if has_ended or looks_finished(rules, state) else np.zeros(rules.points, bool)


def looks_finished(rules: Rules, state: State) -> bool:
    return is_well_filled(np.asarray(state.stones)) and judge(rules, state).is_enclosed


def is_well_filled(stones: np.ndarray) -> bool:
    """An emptier board is not worth the time of a verdict, unless people have stopped there."""
    return bool(np.count_nonzero(stones) >= _LEAST_FILLED * len(stones))


def beyond_capture(state: State) -> tuple[np.ndarray, np.ndarray]:
    """Each bool[P]: the stones that live though their owner never moves again, and the eyes that they do it with."""
    grid = grid_of(state.size)
    black, white = (grid.pack(np.asarray(state.stones) == colour) for colour in (BLACK, WHITE))
    both = enclosures.beyond_capture(grid, black, white), enclosures.beyond_capture(grid, white, black)
    alive, eyes = (grid.unpack(first | second) for first, second in zip(*both, strict=True))
    return alive, eyes


def chains_of(state: State, points: np.ndarray) -> np.ndarray:
    """bool[P]: the stones of the chains that hold any of `points`, bool[P]."""
    has_stone = np.asarray(state.stones) != 0
    names = np.asarray(state.chains)
    return has_stone & np.isin(names, names[points & has_stone])


@dataclasses.dataclass(frozen=True)
class _Board:
    grid: Grid
    recapture: str
    black: Points
    white: Points

    @classmethod
    def of(cls, rules: Rules, stones: np.ndarray) -> "_Board":
        grid = grid_of(rules.size)
        return cls(grid, rules.recapture, grid.pack(stones > 0), grid.pack(stones < 0))

    @property
    def empty(self) -> Points:
        return self.grid.all & ~(self.black | self.white)

    def sides(self, stones: Points) -> tuple[Points, Points]:
        """All the stones of their colour, and all of the other."""
        return self.of_colour(BLACK if stones & self.black else WHITE)

    def of_colour(self, colour: int) -> tuple[Points, Points]:
        """Its stones, and the other's."""
        return (self.black, self.white) if colour == BLACK else (self.white, self.black)

    def liberties_after(self, own: Points, point: Points) -> int:
        """Of the chain that a stone on the point would make. One that captures counts as safe."""
        grid, other = self.grid, self.grid.all & ~self.empty & ~own
        after = grid.play(own, other, point, self.recapture)
        if after and after[1] != other:
            return 2
        return (grid.beside(grid.flood(point, own | point)) & self.empty & ~point).bit_count()

    def chains(self, seeds: Points = -1) -> Iterator[Points]:
        return (chain for own in (self.black, self.white) for chain in self.grid.parts(own, seeds))

    def without(self, stones: Points) -> "_Board":
        return dataclasses.replace(self, black=self.black & ~stones, white=self.white & ~stones)

    @functools.cached_property
    def neutral(self) -> Points:
        """The empty regions that both colours border."""
        black, white = (self.grid.flood(self.grid.beside(own), self.empty) for own in (self.black, self.white))
        return self.empty & ~(black ^ white)

    @functools.cached_property
    def open_ground(self) -> list[Points]:
        """The neutral regions that are more than dame."""
        dame = self.grid.beside(self.black) & self.grid.beside(self.white)
        return [region for region in self.grid.parts(self.neutral) if (region & ~dame).bit_count() >= _LEAST_OPEN]

    @functools.cached_property
    def secure(self) -> Points:
        """The stones that live without reading: beyond capture, or in a group with ample territory."""
        grid, found = self.grid, 0
        for own, other in ((self.black, self.white), (self.white, self.black)):
            territory = grid.flood(grid.beside(own), self.empty & ~self.neutral)
            room = territory & ~grid.spoilt_by(other)
            found |= enclosures.beyond_capture(grid, own, other)[0]
            found |= own & sum(
                area for area in grid.parts(own | territory) if (area & room).bit_count() >= enclosures.ROOMY
            )
        return found

    @functools.cached_property
    def ownership(self) -> np.ndarray:
        """float[P]: Black's mean over playouts, half of which each colour begins. Few finished boards need it."""
        stones = self.grid.unpack(self.black).astype(int) - self.grid.unpack(self.white)
        starts = [jax.device_get(moves.set_up(stones.tolist(), colour)) for colour in (BLACK, WHITE)]
        rules = bare_game(self.grid.size, self.recapture).rules
        return finishing.final_owners(rules, jax.random.key(0), stack(starts * (finishing.PLAYOUTS // 2))).mean(0)

    def strength(self, stones: Points) -> float:
        """Of stones of one colour."""
        return float(self.ownership[self.grid.unpack(stones)].mean()) * (BLACK if stones & self.black else WHITE)

    def zone(self, stones: Points, *, others_live: bool = False) -> Points:
        """Where the fight over these stones takes place: all that they can reach, up to the walls of either colour.

        It is empty if that is too much to read. With `others_live`, no playouts are asked which chains are walls.
        """
        grid = self.grid

        def is_wall(chain: Points) -> bool:
            has_room = grid.flood(grid.beside(chain), self.empty & ~zone).bit_count() > 1
            return has_room and bool(others_live or chain & self.secure or self.strength(chain) > _STRONG)

        zone = stones
        while True:
            zone |= grid.flood(grid.beside(zone), self.empty)
            if (zone & self.empty).bit_count() > _LARGEST_ZONE:
                return 0
            if not (weak := sum(chain for chain in self.chains(grid.beside(zone) & ~zone) if not is_wall(chain))):
                return zone
            zone |= weak


@dataclasses.dataclass(frozen=True, eq=False)
class Verdict:
    """Masks are bool[P]."""

    _board: _Board
    _to_play: int
    _dead: Points
    _unsettled: Points  # the zones of chains whose life depends on who moves first

    @property
    def dead(self) -> np.ndarray:
        return self._board.grid.unpack(self._dead)

    @property
    def seki(self) -> np.ndarray:
        """The living stones beside a point that nobody can fill."""
        grid, filled = self._board.grid, self._filled
        left = (point for point in each(filled.neutral) if not grid.beside(point) & filled.secure)
        return grid.unpack(sum(filled.chains(grid.beside(sum(left)))) & ~self._cleared.empty)

    @property
    def is_enclosed(self) -> bool:
        """Whether, without the dead stones, all but the dame is somebody's."""
        return not self._cleared.open_ground

    @functools.cached_property
    def contested(self) -> np.ndarray:
        """Where more is at stake than dame: fights, open ground, stones in atari, and territory that is too loose."""
        board, cleared, grid = self._board, self._cleared, self._board.grid
        liberties = (grid.beside(chain) & cleared.empty for chain in cleared.chains())
        found = self._unsettled
        for points in (*cleared.open_ground, *(left for left in liberties if left.bit_count() == 1)):
            found |= points
        for region in grid.parts(cleared.empty & ~cleared.neutral):
            owner = BLACK if grid.beside(region) & cleared.black else WHITE
            if region.bit_count() > _LARGEST_ZONE and owner * board.ownership[grid.unpack(region)].mean() < _HELD:
                found |= region
        return grid.unpack(found & board.empty)

    def worth_playing(self, *, counts_dame: bool) -> np.ndarray:
        """bool[P + 1]: the mover's actions that may change the count. With nothing left, only the pass."""
        dame = counts_dame * sum(_safe_points(self._cleared, self._to_play)) & self._board.empty
        return np.append(self.contested | self._board.grid.unpack(dame), self.contested.any() or not dame)

    def for_capturing(self) -> np.ndarray:
        """bool[P + 1]: the mover's actions while the opponent's dead stones must come off, and any once they have.

        To a search that is sure to win, any move is as good as a capture. The others would only draw the game out.
        """
        board, grid = self._board, self._board.grid
        own, other = board.of_colour(self._to_play)
        theirs = grid.flood(grid.beside(other & ~self._dead), self._cleared.empty & ~self._cleared.neutral)
        if not other & self._dead:
            return np.append(~grid.unpack(theirs), True)
        useful = board.empty & ~theirs & (board.neutral | grid.beside(other) | grid.spoilt_by(other))
        safe = sum(point for point in each(useful) if board.liberties_after(own, point) > 1)
        # A sacrifice comes last, and is one only if the reading has proved that it kills.
        return np.append(grid.unpack(safe or useful & ~self._unsettled), False)

    @property
    def dame_lead(self) -> int:
        """What Black gains, by area, if the players fill the dame in turn."""
        black, white = ((own & self._cleared.empty).bit_count() for own in self._filled.of_colour(BLACK))
        return black - white

    @functools.cached_property
    def _cleared(self) -> _Board:
        return self._board.without(self._dead)

    @functools.cached_property
    def _filled(self) -> _Board:
        board, colour = self._cleared, self._to_play
        while move := next(((at, each) for each in (colour, -colour) for at in _safe_points(board, each)), None):
            point, mover = move
            board = dataclasses.replace(
                board, black=board.black | point * (mover == BLACK), white=board.white | point * (mover == WHITE)
            )
            colour = -mover
        return board


def _safe_points(board: _Board, colour: int) -> Iterator[Points]:
    """The dame: points beside both colours that a player can fill without a capture, a self-atari or losing a seki."""
    grid = board.grid
    own, other = board.of_colour(colour)
    for point in each(board.empty & grid.beside(other) & grid.beside(own)):
        after = grid.play(own, other, point, board.recapture)
        if not after or after[1] != other or board.liberties_after(own, point) < 2:
            continue
        frail = sum(board.chains(grid.beside(point) & ~board.secure))
        if frail & own and frail & other and (zone := board.zone(frail, others_live=True)):
            fight = enclosures.Fight(grid, board.recapture, zone, frail & own, _POSITIONS // 3)
            if fight.is_captured(other, own | point, 0, attacker_first=True) is not False:
                continue
        yield point


@functools.lru_cache(maxsize=256)
def _verdict(board: _Board, to_play: int, banned: Points, has_passed: bool) -> Verdict:
    dead = proved = 0
    fights = {}  # the zones of chains that go to whoever moves first
    too_hard = {0}
    left = _POSITIONS
    for chain in sorted(board.chains(~board.secure), key=int.bit_count, reverse=True):
        own, other = board.sides(chain)
        is_attacked = bool(chain & board.black) == (to_play == WHITE)
        may_die = is_dead = None
        if (zone := board.zone(chain)) not in too_hard:
            fight = enclosures.Fight(board.grid, board.recapture, zone, chain, max(left // 3, _LEAST_POSITIONS))
            may_die = fight.is_captured(other, own, banned * is_attacked, attacker_first=True)
            is_dead = may_die and fight.is_captured(other, own, banned * (not is_attacked), attacker_first=False)
            left -= fight.positions
        if is_dead is None:
            too_hard.add(zone)
            is_dead = board.strength(chain) < _DEAD
        else:
            proved |= chain
            if may_die and not is_dead:
                fights[chain] = zone
                # Whoever moves first wins it, unless the players have passed that chance up.
                is_dead = board.strength(chain) < _DEAD if has_passed else is_attacked
        dead |= chain * is_dead
    dead = _with_open_ground_cleared(board, _outermost(board, dead), proved)
    idle = board.without(dead).secure if fights else 0  # stones that only a dead group could capture
    unsettled = functools.reduce(operator.or_, (zone for chain, zone in fights.items() if not chain & idle), 0)
    return Verdict(board, to_play, dead, unsettled)


def _outermost(board: _Board, dead: Points) -> Points:
    """Stones inside a dead group can be captured too, but they have killed it."""
    grid, found = board.grid, 0
    for own, other in ((board.black, board.white), (board.white, board.black)):
        found |= dead & own & grid.flood(grid.beside(other & ~dead), board.empty | dead & own)
    return found


def _with_open_ground_cleared(board: _Board, dead: Points, proved: Points) -> Points:
    """Playouts let many a dead group live. But people stop only when all but the dame is enclosed.

    So where both colours border open ground, the weaker is dead, unless it is sure to live.
    """
    grid = board.grid
    if board.empty.bit_count() > (1 - _LEAST_FILLED) * grid.size**2:
        return dead
    for region in board.without(dead).open_ground:
        living = board.without(dead)
        if not all(borders := [grid.beside(region) & own for own in (living.black, living.white)]):
            continue  # an earlier region has settled this one
        weaker, stronger = living.sides(min(borders, key=board.strength))
        # The ground, with all of the weaker side's that it leads to, up to the walls of the stronger.
        pocket = grid.flood(region, grid.all & ~stronger) & weaker
        if not pocket & (proved | board.secure) and max(map(board.strength, board.chains(pocket))) < _SURE:
            dead |= pocket
    return dead
