"""What the page can ask. It sends its game, as SGF, with every request: the server keeps none, so tabs share none."""

import functools
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tibgo_jax.analysis.analyst import caution
from tibgo_jax.arena.specs import check_plays
from tibgo_jax.errors import UserError
from tibgo_jax.formats import referee, sgf_text
from tibgo_jax.formats.kifu import Kifu
from tibgo_jax.play.analysts import Analysts
from tibgo_jax.play.opponent import Opponent, choose
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.coordinates import COLOUR_NAMES, MAX_SIZE, MIN_SIZE, to_colour, to_vertex, to_vertices
from tibgo_jax.settings import Settings
from tibgo_jax.views import cards, svg, text

MOST_EVENTS = 1500  # moves and set-ups in one game
Answer = dict[str, Any]


class NewGame(Settings):
    size: int
    colour: Literal["black", "white"]  # the person's


class Position(Settings):
    sgf: str
    at: int = Field(ge=0)  # moves played


class Play(Position):
    action: int


class Resignation(Position):
    colour: Literal["black", "white"]


class Question(Position):
    simulations: int = Field(ge=0)


class Service:
    def __init__(self, opponent: Opponent, rules: Rules, colour: str | None = None, seed: int | None = None) -> None:
        self._opponent, self._rules, self._colour = opponent, rules, colour or rules.first_player
        self._random = np.random.default_rng(seed)
        self.analysts = Analysts(opponent.spec, int(self._random.integers(2**31)))
        self._caution = functools.lru_cache(maxsize=16)(functools.partial(caution, opponent.spec))

    def about(self, body: Any) -> Answer:
        most = self._opponent.simulations
        strengths = {0: "Gentle"} | ({most // 8: "Fair"} if most >= 16 else {}) | ({most: "Strong"} if most else {})
        return {
            "size": self._rules.size,
            "colour": self._colour,
            "sizes": [size for size in range(MIN_SIZE, MAX_SIZE + 1) if self._is_offered(size)],
            "strengths": [{"simulations": count, "name": name} for count, name in strengths.items()],
            "simulations": self._opponent.spec.search.simulations,
        }

    def new(self, body: Any) -> Answer:
        request = NewGame.parse(body)
        return self._view(self._opponent.new_game(self._resized(request.size), to_colour(request.colour)))

    def open(self, upload: bytes, number: int) -> Answer:
        games = sgf_text.split_games(sgf_text.decode(upload))
        game = sgf_text.nth_game(games, number)
        try:
            return self._view(_kifu(game)) | {"games": len(games)}
        except UserError as error:
            if len(games) == 1:
                raise
            return {"error": f"game {number}: {error}", "games": len(games)}  # the others can still be chosen

    def view(self, body: Any) -> Answer:
        request = Position.parse(body)
        return self._view(_kifu(request.sgf), request.at)

    def play(self, body: Any) -> Answer:
        request = Play.parse(body)
        return self._view(_kifu(request.sgf).played(request.at, request.action))

    def undo(self, body: Any) -> Answer:
        request = Position.parse(body)
        return self._view(_kifu(request.sgf).undone_to(request.at), request.at)

    def resign(self, body: Any) -> Answer:
        request = Resignation.parse(body)
        return self._view(_kifu(request.sgf).resigned(to_colour(request.colour)))

    def think(self, body: Any) -> Answer:
        request, most = Question.parse(body), self._opponent.spec.search.simulations
        if request.simulations > most:
            raise UserError(f"this player searches at most {most} simulations, not {request.simulations}")
        kifu = _kifu(request.sgf)
        state, size = kifu.state(request.at), kifu.record.rules.size
        if (analyst := self.analysts.get(kifu.record.rules)) is None:
            return {"compiling": True}
        insight = analyst.look(state, request.simulations)
        overlays = {
            "policy": svg.policy_overlay(insight.policy, size),
            "visits": svg.visits_overlay(insight.visits, size),
        }
        if insight.ownership is not None:
            overlays["ownership"] = svg.ownership_overlay(insight.ownership, state)
        answer: Answer = {"win_rate": insight.win_rate, "lead": insight.lead, "overlays": overlays}
        for best in insight.candidates[:1]:
            overlays["hint"] = svg.hint_overlay(best.action, size)
            answer |= {
                "line": to_vertices(best.line, size),
                "action": choose(insight, request.simulations, self._random),
            }
        return answer | {"outlook": text.outlook(insight.win_rate, insight.lead), "simulations": request.simulations}

    def _view(self, kifu: Kifu, at: int | None = None) -> Answer:
        """What the page shows of a position, by default the last."""
        record, at = kifu.record, kifu.moves if at is None else at
        state, overlay, rows = kifu.state(at), "", None
        result = record.result
        if state.is_over:
            lead, overlay, rows = cards.counted(record.rules, state)
            result = referee.result_text(lead)
        return {
            "sgf": kifu.text,
            "at": at,
            "size": record.rules.size,
            "rules": str(record.rules),
            "caution": self._caution(record.rules),
            "black": record.black,
            "white": record.white,
            "moves": [
                {"colour": COLOUR_NAMES[move.colour].lower(), "vertex": to_vertex(move.action, record.rules.size)}
                for move in record.moves
            ],
            "board": svg.board_svg(state, overlay),
            "to_play": COLOUR_NAMES[int(state.to_play)].lower(),
            "comment": kifu.comment(at),
            "ending": text.result_words(result) if kifu.is_over and at == kifu.moves else None,
            "recorded_result": record.result if record.result != result else "",
            "score": rows,
        }

    def _resized(self, size: int) -> Rules:
        rules = self._rules.resized(size)
        check_plays(self._opponent.spec, rules)
        return rules

    def _is_offered(self, size: int) -> bool:
        """Only odd boards from 7 have starting stones."""
        try:
            return size == self._rules.size or (size % 2 == 1 and size >= 7 and bool(self._resized(size)))
        except UserError:
            return False


@functools.lru_cache(maxsize=8)
def _kifu(game: str) -> Kifu:
    """Stepping through a game replays it once."""
    kifu = Kifu.parse(game)
    if len(kifu.record.events) > MOST_EVENTS:
        raise UserError(f"the game is over the limit of {MOST_EVENTS:,} moves")
    return kifu
