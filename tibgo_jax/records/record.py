"""The record of a game, and any position in it."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

import numpy as np
from jax.typing import ArrayLike

from tibgo_jax.base.coordinates import COLOUR_NAMES, WHITE, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.cards import game_card
from tibgo_jax.game import moves, referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State


@dataclasses.dataclass(frozen=True, slots=True)
class Move:
    colour: int
    action: int


@dataclasses.dataclass(frozen=True)
class SetUp:
    """Stones added or removed by hand, and perhaps a change of turn."""

    stones: tuple[tuple[int, int], ...]  # (point, colour), with 0 for emptied
    to_play: int | None = None


@dataclasses.dataclass(frozen=True)
class Counting:
    """How people count a game: they agree on the dead stones, and take them off first."""

    method: Literal["area", "territory"] = "area"
    handicap_points: int = 0  # that White gets beside the komi, under some rules of area scoring
    marks: tuple[tuple[int, int], ...] | None = None  # (point, owner), where the territories were agreed
    has_button: bool = False  # half a point for the first to pass


@dataclasses.dataclass(frozen=True)
class Record:
    """A game that begins from its rules' starting stones and first player."""

    rules: Rules
    events: tuple[Move | SetUp, ...] = ()
    black: str = ""
    white: str = ""
    result: str = ""  # as the record states it, such as "B+3" or "W+R"
    counting: Counting | None = None  # None: by area, as the board stands
    assumptions: tuple[str, ...] = dataclasses.field(default=(), compare=False)  # sentences: what its file left open

    @classmethod
    def from_actions(cls, rules: Rules, actions: ArrayLike, *, black: str = "", white: str = "") -> Self:
        """The record of a game from a loop of your own.

        Args:
            rules: of its `Game`, from whose starting position it was played.
            actions: int[moves], as `Game.step` took them. Any after the game's end are left out.
            black: that player's name.
            white: likewise.

        Returns:
            A record, with its result if the game ended. An illegal move is an error that names it.
        """
        played = np.asarray(actions)
        if played.ndim != 1 or (played.size and not np.issubdtype(played.dtype, np.integer)):
            raise UserError(f"actions should be one game's whole numbers, not {played.dtype}{list(played.shape)}")
        state = moves.set_up(rules.starting_stones, rules.first_colour)
        events = []
        for number, action in enumerate(played.tolist(), 1):
            if state.is_over:
                break
            if not 0 <= action <= rules.points:
                raise UserError(f"move {number}: {action} is no action on a {rules.size}×{rules.size} board")
            events.append(Move(int(state.to_play), action))
            try:
                state = referee.play(rules, state, events[-1].colour, action)
            except UserError as error:
                raise UserError(f"move {number}: {error}") from None
        result = referee.result_text(float(referee.score(rules, state).total)) if state.is_over else ""
        return cls(rules, tuple(events), black, white, result)

    @property
    def moves(self) -> list[Move]:
        return [event for event in self.events if isinstance(event, Move)]

    def state(self, moves: int | None = None) -> State:
        """Replays the game.

        Args:
            moves: how many to play; by default all.

        Returns:
            The position after them. Only the last can be over.
        """
        total = len(self.moves)
        wanted = total if moves is None else checked_position(moves, total)
        return next(state for played, state in enumerate(self.states()) if played == wanted)

    def states(self) -> Iterator[State]:
        """The position before each move, with its mover to play, and then the last."""
        for state, event in zip(self.positions(), [*self.events, None], strict=True):
            if not isinstance(event, SetUp):
                yield state if event is None else referee.turn_of(state, event.colour)

    def positions(self) -> Iterator[State]:
        """The start, and the position after each event."""
        state = moves.set_up(self.rules.starting_stones, self.rules.first_colour)
        number = 0
        yield state
        for event in self.events:
            number += isinstance(event, Move)
            try:
                state = self._apply(state, event)
            except UserError as error:
                where = "move" if isinstance(event, Move) else "set-up after move"
                raise type(error)(f"{where} {number}: {error}") from None
            yield state

    def with_events(self, events: Iterable[Move | SetUp]) -> Self:
        """The result and the marks were those of another end, so they go."""
        counting = self.counting and dataclasses.replace(self.counting, marks=None)
        return dataclasses.replace(self, events=tuple(events), result="", counting=counting)

    def cut(self, moves: int) -> Self:
        """The game up to the position after that many moves, if it has more."""
        later = [at for at, event in enumerate(self.events) if isinstance(event, Move)][moves:]
        if not later:
            return self
        following = self.events[later[0]]
        assert isinstance(following, Move)
        return self.with_events([*self.events[: later[0]], SetUp((), following.colour)])

    def card(self, width: int = 360) -> str:
        """The game as HTML, with a slider."""
        names = [f"{COLOUR_NAMES[move.colour]} {to_vertex(move.action, self.rules.size)}" for move in self.moves]
        notes = f"Black: {self.black or '?'}", f"White: {self.white or '?'}", f"Result: {self.result or 'none'}"
        return game_card(list(self.states()), names, notes, width)

    def _repr_html_(self) -> str:
        return self.card()

    def _apply(self, state: State, event: Move | SetUp) -> State:
        if isinstance(event, Move):
            return referee.play(self.rules, state, event.colour, event.action)
        to_play = event.to_play or int(state.to_play)
        if not event.stones:
            return referee.turn_of(state, to_play)
        stones = dict(enumerate(np.asarray(state.stones).tolist())) | dict(event.stones)
        return moves.set_up(list(stones.values()), to_play).replace(move_count=state.move_count)


def played_handicap(played: Sequence[Move], size: int) -> int:
    """The stones with which Black opened before White played any, or 0 if that is no handicap.

    If White then moves twice running, it was a position being laid out.
    """
    stones = [at for at, move in enumerate(played) if move.action < size**2]
    count = next((count for count, at in enumerate(stones) if played[at].colour == WHITE), len(stones))
    reply = [move.colour for move in played[stones[count] :][:2]] if count < len(stones) else []
    return count if count > 1 and reply != [WHITE, WHITE] else 0


def checked_position(at: int, total: int) -> int:
    if not 0 <= at <= total:
        raise UserError(f"the game has {total} moves, so there is no position after {at}")
    return at
