"""Why a move was a mistake: what the rules prove, joined to what the network expects after it and after a better one.

Each reason is a comparison that came out clearly. Where those leave most of the loss unexplained, there is no reason.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from tibgo_jax.base.coordinates import COLOUR_NAMES, corners, to_vertex
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.analysis import proofs
from tibgo_jax.search import life

Line = tuple[Sequence[int], np.ndarray | None]  # a move with its best answers; the owners expected after the move
_LIKELY, _UNLIKELY = 0.6, 0.35  # a chance has changed clearly if it goes from one to the other
_SETTLED = 0.8  # the mean certainty of the owners, from which groups can be counted
_SWAYED = 0.2  # a change in a point's expected owner, which runs from -1 to 1
_NAMED_CHAINS = 3
_NUMBERS = ("", "", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")


@dataclasses.dataclass(frozen=True)
class Reason:
    kind: str  # "capture", "ladder", "death", "escape", "ban", "eye", "waste", "corners", "groups" or "end"
    text: str
    points: tuple[int, ...] = ()  # that it speaks of
    worth: float = 0  # the points of the loss that it explains; infinite if the whole move was wasted


@dataclasses.dataclass(frozen=True)
class _Choice:
    """One of the two moves that are compared."""

    rules: Rules
    action: int
    state: State  # after it
    reply: int | None
    ownership: np.ndarray | None  # float32[P]: +1 is Black's

    @classmethod
    def of(cls, rules: Rules, before: State, line: Line) -> "_Choice":
        (action, *answers), ownership = line
        state = _after(rules, before, action)
        is_answered = answers and not state.is_over and referee.legal(state)[answers[0]]
        return cls(rules, action, state, answers[0] if is_answered else None, ownership)

    @property
    def name(self) -> str:
        return "passing" if self.action == self.rules.points else to_vertex(self.action, self.rules.size)

    @functools.cached_property
    def answered(self) -> State:
        return self.state if self.reply is None else _after(self.rules, self.state, self.reply)

    def chance(self, colour: int, points: np.ndarray) -> float:
        """That the colour owns them at the end. It is NaN, and so neither likely nor unlikely, without a network."""
        return math.nan if self.ownership is None else float(np.mean(1 + colour * self.ownership[points]) / 2)


@dataclasses.dataclass(frozen=True)
class _Mistake:
    rules: Rules
    before: State
    played: _Choice
    better: _Choice

    @property
    def mover(self) -> int:
        return int(self.before.to_play)

    @property
    def opponent(self) -> str:
        return COLOUR_NAMES[-self.mover]

    def chains(self, colour: int) -> list[np.ndarray]:
        return proofs.parts(np.asarray(self.before.stones) == colour)

    def vertex(self, point: int | None) -> str:
        assert point is not None
        return to_vertex(point, self.rules.size)

    def stones(self, chains: Sequence[np.ndarray]) -> str:
        """As "the seven stones at C3 and F2"."""
        count = int(np.sum(chains))
        *others, last = [self.vertex(int(chain.argmax())) for chain in chains[:_NAMED_CHAINS]] + ["elsewhere"] * (
            len(chains) > _NAMED_CHAINS
        )
        places = f"{', '.join(others)} and {last}" if others else last
        number = _NUMBERS[count] if count < len(_NUMBERS) else count
        return f"the {number} stones at {places}" if count > 1 else f"the stone at {places}"

    def chances(self, colour: int, chains: Sequence[np.ndarray]) -> str:
        """A sentence, if the network's two opinions differ clearly."""
        played, better = (each.chance(colour, np.any(chains, 0)) for each in (self.played, self.better))
        high, low = (better, played) if colour == self.mover else (played, better)
        if not (high >= _LIKELY and low <= _UNLIKELY):
            return ""
        whose = "Their" if np.sum(chains) > 1 else "Its"
        return f" {whose} chance to live is {played:.0%}, and {better:.0%} after {self.better.name}."

    def swing(self, chains: Sequence[np.ndarray]) -> float:
        """What the chains' fate is worth: their own points, or all the ground that is expected to go with them."""
        stones = np.any(chains, 0)
        if self.played.ownership is None or self.better.ownership is None:
            return 2.0 * stones.sum()
        lost = self.mover * (self.better.ownership - self.played.ownership)
        with_them = (part for part in proofs.parts(stones | (lost > _SWAYED)) if np.any(part & stones))
        return max(2.0 * stones.sum(), sum(float(lost[part].sum()) for part in with_them))

    def reason(self, kind: str, words: str, points: Sequence[np.ndarray] = (), worth: float = math.inf) -> Reason:
        """`words` go on from the move's name."""
        named = np.flatnonzero(np.any(points, 0)).tolist() if len(points) else []
        return Reason(kind, f"{self.played.name[0].upper()}{self.played.name[1:]} {words}", tuple(named), worth)


def why(rules: Rules, before: State, played: Line, better: Line, points_lost: float | None = None) -> list[Reason]:
    """The reasons why `played` is worse than `better` for the mover in `before`, the plainest first.

    There is none unless together they explain over half of `points_lost`.
    """
    before = jax.device_get(before)
    mistake = _Mistake(rules, before, _Choice.of(rules, before, played), _Choice.of(rules, before, better))
    if mistake.played.state.is_over:
        return list(_ending(mistake))
    found = [
        reason for find in (_own_eyes, _vain_flight, _lost_stones, _spared_stones, _corners) for reason in find(mistake)
    ]
    found = found or list(_groups(mistake))  # where stones die, their groups are the least of it
    return found if 2 * sum(reason.worth for reason in found) > (points_lost or 0) else []


def _ending(mistake: _Mistake) -> Iterator[Reason]:
    if mistake.played.action == mistake.rules.points and not mistake.better.state.is_over:
        yield mistake.reason("end", f"ends the game, while there was still {mistake.better.name} to play.")


def _own_eyes(mistake: _Mistake) -> Iterator[Reason]:
    stones = np.asarray(mistake.before.stones)
    alive, eyes = life.beyond_capture(mistake.before)
    filled = [eye for eye in proofs.parts(eyes & (stones == 0)) if np.append(eye, False)[mistake.played.action]]
    if not filled or np.any(stones[proofs.beside(filled[0])] != mistake.mover):
        return
    if unsafe := proofs.parts(alive & ~life.beyond_capture(mistake.played.state)[0]):
        words = f"fills an eye of {mistake.stones(unsafe)}, which were alive beyond capture and no longer are."
        yield mistake.reason("eye", words, unsafe, mistake.swing(unsafe))
    else:
        walls = [chain for chain in mistake.chains(mistake.mover) if np.any(chain & proofs.beside(filled[0]))]
        yield mistake.reason(
            "waste", f"gains nothing: {mistake.stones(walls)} were already alive beyond capture.", walls
        )


def _vain_flight(mistake: _Mistake) -> Iterator[Reason]:
    for chain in mistake.chains(mistake.mover):
        is_flight = np.flatnonzero(proofs.liberties(mistake.before, chain)).tolist() == [mistake.played.action]
        if is_flight and proofs.is_laddered(mistake.rules, mistake.before, int(chain.argmax())):
            yield mistake.reason(
                "ladder", f"runs in vain: {mistake.stones([chain])} cannot escape the ladder.", [chain]
            )
            return


def _lost_stones(mistake: _Mistake) -> Iterator[Reason]:
    """The mover's."""
    colour = mistake.mover
    played, better = mistake.played, mistake.better
    alive = life.beyond_capture(played.state)[0]

    def fate(chain: np.ndarray) -> str | None:
        if np.any(alive & chain) or better.chance(colour, chain) < 0.5:
            return None
        if (proved := _capture_or_ladder(mistake.rules, played.answered, chain)) is not None:
            return None if _capture_or_ladder(mistake.rules, better.answered, chain) else proved
        return (
            "death" if played.chance(colour, chain) <= _UNLIKELY and better.chance(colour, chain) >= _LIKELY else None
        )

    for kind, chains in _by_fate(mistake.chains(colour), fate):
        stones = mistake.stones(chains)
        if kind == "capture":
            words = f"leaves {stones} in atari, and {mistake.opponent} captures at {mistake.vertex(played.reply)}."
        elif kind == "ladder":
            words = f"lets {mistake.opponent} catch {stones} in a ladder, from {mistake.vertex(played.reply)}."
        else:
            words = f"lets {stones} be captured{_shortage(played.state, chains)}."
        yield mistake.reason(kind, words + mistake.chances(colour, chains), chains, mistake.swing(chains))
        if kind == "capture":
            yield from _ban(mistake, played.answered)


def _spared_stones(mistake: _Mistake) -> Iterator[Reason]:
    """The opponent's."""
    colour = -mistake.mover
    played, better = mistake.played, mistake.better

    def fate(chain: np.ndarray) -> str | None:
        if _capture_or_ladder(mistake.rules, played.state, chain) or played.chance(colour, chain) < 0.5:
            return None
        is_clear = better.chance(colour, chain) <= _UNLIKELY and played.chance(colour, chain) >= _LIKELY
        could_die = not np.any(life.beyond_capture(better.state)[0] & chain) if is_clear else False
        return _capture_or_ladder(mistake.rules, better.state, chain) or ("escape" if could_die else None)

    for kind, chains in _by_fate(mistake.chains(colour), fate):
        stones = mistake.stones(chains)
        if kind == "capture":
            words = f"misses the capture of {stones}, at {better.name}."
        elif kind == "ladder":
            words = f"misses a ladder, from {better.name}, that catches {stones}."
        elif played.reply is not None and life.beyond_capture(played.answered)[0][np.any(chains, 0)].all():
            words = f"lets {stones} live: after {mistake.vertex(played.reply)} they are beyond capture."
        else:
            words = f"lets {stones} live."
        # Once stones are captured, the owner of their points says nothing of them.
        words += mistake.chances(colour, chains) * (kind != "capture")
        yield mistake.reason(kind, words, chains, mistake.swing(chains))
        if kind == "capture":
            yield from _ban(mistake, better.state)


def _ban(mistake: _Mistake, after_capture: State) -> Iterator[Reason]:
    if (point := proofs.forbidden_retake(after_capture)) is not None:
        loser = COLOUR_NAMES[int(after_capture.to_play)]
        words = (
            f"The ban keeps {loser} from taking back at once at {mistake.vertex(point)}, as ordinary Go would allow."
        )
        yield Reason("ban", words, (point,))


def _corners(mistake: _Mistake) -> Iterator[Reason]:
    points = np.eye(mistake.rules.points, dtype=bool)[corners(mistake.rules.size)]
    for colour in (mistake.mover, -mistake.mover) if mistake.rules.corner_bonus else ():
        played, better = (
            math.prod(each.chance(colour, point) for point in points) for each in (mistake.played, mistake.better)
        )
        high, low = (better, played) if colour == mistake.mover else (played, better)
        if high >= _LIKELY and low <= _UNLIKELY:
            words = "gives up" if colour == mistake.mover else f"lets {mistake.opponent} win"
            odds = f"{COLOUR_NAMES[colour]}'s chance of all four is {played:.0%}, and {better:.0%}"
            odds += f" after {mistake.better.name}."
            worth = (high - low) * (mistake.rules.corner_bonus + mistake.rules.centre_bonus)
            yield mistake.reason("corners", f"{words} the corner bonus. {odds}", list(points), worth)


def _groups(mistake: _Mistake) -> Iterator[Reason]:
    def counts(choice: _Choice) -> list[int]:
        """The mover's and the opponent's expected areas that hold a stone."""
        if choice.ownership is None or np.abs(choice.ownership).mean() < _SETTLED:
            return []
        stones = np.asarray(choice.state.stones)
        areas = ((colour, proofs.parts(colour * choice.ownership > 0)) for colour in (mistake.mover, -mistake.mover))
        return [sum(bool(np.any(stones[area] == colour)) for area in each) for colour, each in areas]

    played, better = counts(mistake.played), counts(mistake.better)
    if played and better and (tax := mistake.rules.group_tax * (played[0] - played[1] - better[0] + better[1])) > 0:
        words = (
            f"costs {tax:g} point{'s' * (tax != 1)} of group tax: {COLOUR_NAMES[mistake.mover]} is expected to have "
            f"{played[0]} to {mistake.opponent}'s {played[1]}, "
            f"and {better[0]} to {better[1]} after {mistake.better.name}."
        )
        yield mistake.reason("groups", words, worth=tax)


def _shortage(state: State, chains: Sequence[np.ndarray]) -> str:
    """A clause, where they are one chain with few liberties."""
    whole = proofs.chain_at(state, int(chains[0].argmax()))
    count = proofs.liberties(state, whole).sum()
    is_short = count <= 2 and whole[np.any(chains, 0)].all()
    return f", with only {'one liberty' if count == 1 else 'two liberties'} left" if is_short else ""


def _capture_or_ladder(rules: Rules, state: State, chain: np.ndarray) -> str | None:
    """What the last move has done to the chain."""
    stone = int(chain.argmax())
    if not state.stones[stone]:
        return "capture"
    is_attacked = np.append(proofs.beside(proofs.chain_at(state, stone)), False)[state.recent_moves[0]]
    return "ladder" if is_attacked and proofs.is_laddered(rules, state, stone) else None


def _by_fate(
    chains: Sequence[np.ndarray], fate: Callable[[np.ndarray], str | None]
) -> Iterator[tuple[str, list[np.ndarray]]]:
    fates = [fate(chain) for chain in chains]
    for kind in ("capture", "ladder", "death", "escape"):
        if kind in fates:
            yield kind, [chain for chain, each in zip(chains, fates, strict=True) if each == kind]


def _after(rules: Rules, state: State, action: int) -> State:
    return jax.device_get(referee.play(rules, state, int(state.to_play), action))
