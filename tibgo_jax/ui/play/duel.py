"""A game against a player, one call a move. The terminal and notebooks play through it."""

import os
from html import escape
from typing import Self

import numpy as np

from tibgo_jax.arena.lineup import choose_rules
from tibgo_jax.base import plugins
from tibgo_jax.base.coordinates import COLOUR_NAMES, to_action, to_colour, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing import cards, svg
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.specs import name_of, parse_own_player
from tibgo_jax.records.record import Record
from tibgo_jax.runs import pretrained
from tibgo_jax.ui import boards
from tibgo_jax.ui.play.opponent import Opponent, choose

_WIDTH = 420


class Duel:
    """Your game against a player. Methods that change the game return it, so that a notebook draws it.

    Args:
        player: any but an outside engine, with its options.
        colour: yours, "black" or "white". By default you move first.
        rules: or "tibetan", "chinese" or a file. By default those of the player's model.
        seed: of the player's choices. By default a new one.
    """

    def __init__(
        self,
        player: str | os.PathLike[str] = pretrained.NAME,
        *,
        colour: str | None = None,
        rules: Rules | str | None = None,
        seed: int | None = None,
    ) -> None:
        plugins.renew()
        spec = parse_own_player(name_of(player), "play a person")
        chosen = choose_rules([spec], rules, None)
        self._opponent = Opponent.of(spec)
        self._person = chosen.first_colour if colour is None else to_colour(colour)
        self._random = np.random.default_rng(seed)
        self._analyst = Analyst(self._opponent.spec, chosen, int(self._random.integers(2**31)))
        self._tree = self._opponent.new_game(chosen, self._person)
        self._analyst.look(self._tree.states[-1], 1)  # compiles, so that the first reply is as prompt as any
        self._reply()

    @property
    def record(self) -> Record:
        return self._tree.record

    @property
    def is_over(self) -> bool:
        return self._tree.is_over

    def play(self, vertex: str) -> Self:
        """Plays a vertex such as "E5", or "pass", and has the player reply. An illegal move changes nothing."""
        before = self._tree
        self._tree = before.played(before.moves, to_action(str(vertex).strip(), self.record.rules.size))
        try:
            self._reply()
        except KeyboardInterrupt:  # or the person's next move would be played for the other side
            self._tree = before
            raise
        return self

    def undo(self) -> Self:
        """Takes back your last mark or your resignation, or else your last move and the reply."""
        own = [at for at, move in enumerate(self.record.moves) if move.colour == self._person]
        is_after_moves = self._tree.corrections or (self.is_over and not self._tree.states[-1].is_over)
        if not own and not is_after_moves:
            raise UserError("you have no move to take back")
        self._tree = self._tree.undone_to(self._tree.moves if is_after_moves else own[-1])
        return self

    def resign(self) -> Self:
        self._tree = self._tree.resigned(self._person)
        return self

    def mark(self, vertex: str) -> Self:
        """Once the game is counted: has the chain at a vertex live if it was taken for dead, and die if not."""
        self._tree = self._tree.toggled(to_action(str(vertex).strip(), self.record.rules.size))
        return self

    def play_on(self) -> Self:
        """Opens a counted game again, with you to move."""
        self._tree = self._tree.resumed(self._person)
        return self

    def hint(self) -> Insight:
        """The player's search of the present position."""
        if self.is_over:
            raise UserError("the game is over")
        return self._analyst.look(self._tree.states[-1], counting=self.record.counting)

    def __repr__(self) -> str:
        count = self._tree.count
        score = [boards.score_text(count, self.record.result)] if count else []
        return "\n".join([boards.board_text(self._tree.states[-1], count), *score, self._status()])

    def _repr_html_(self) -> str:
        state = self._tree.states[-1]
        overlay = ""
        caption = f"<b>{escape(self._status())}</b>"
        if count := self._tree.count:
            overlay = svg.count_overlay(count.owners, count.dead, state)
            rows = [[part, f"{black:g}", f"{white:g}"] for part, (black, white) in boards.score_rows(count).items()]
            caption += cards.table(["", "Black", "White"], rows)
        return cards.figure(svg.board_svg(state, overlay, width=_WIDTH), caption, _WIDTH)

    def _reply(self) -> None:
        state = self._tree.states[-1]
        simulations = self._opponent.simulations
        if not self.is_over and state.to_play != self._person:
            action = choose(
                self._analyst.look(state, simulations, counting=self.record.counting), simulations, self._random
            )
            self._tree = self._tree.played(self._tree.moves, action)

    def _status(self) -> str:
        if self.is_over:
            return boards.ending_text(self.record.rules, self._tree.states[-1], self.record.result)
        last = [
            f"{COLOUR_NAMES[each.colour]}: {to_vertex(each.action, self.record.rules.size)}. "
            for each in self.record.moves[-1:]
        ]
        return f"{''.join(last)}Your move, as {COLOUR_NAMES[self._person]}."
