"""What the page can ask. It sends its game, as SGF, with every request: the server keeps none, so tabs share none."""

import functools
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tibgo_jax.base.coordinates import COLOUR_NAMES, MAX_SIZE, MIN_SIZE, to_colour, to_vertex
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import Settings
from tibgo_jax.drawing import markup, svg
from tibgo_jax.game import layouts, referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.analysis.config import MOST_MOVES
from tibgo_jax.players.analysis.insight import read_count
from tibgo_jax.players.specs import caution, check_plays
from tibgo_jax.records import counting, sgf_rules, sgf_text
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.records.opened_tree import OpenedGameTree
from tibgo_jax.records.record import checked_position
from tibgo_jax.ui import boards
from tibgo_jax.ui.play import primer
from tibgo_jax.ui.play.analysts import Analysts
from tibgo_jax.ui.play.opponent import Opponent, choose
from tibgo_jax.ui.play.reviews import Reviews, outlook

_MOST_NODES = 2 * MOST_MOVES  # of one line, with those that hold set-ups or comments
_MOST_HANDICAP = 9
Answer = dict[str, Any]


class NewGame(Settings):
    size: int
    colour: Literal["black", "white"]  # the person's
    handicap: int = Field(default=0, ge=0, le=_MOST_HANDICAP)  # the person's extra stones
    komi: float | None = None


class Line(Settings):
    """As `OpenedGameTree.along` takes it."""

    ranks: tuple[Annotated[int, Field(ge=0)], ...] = ()


class Position(Settings):
    sgf: str
    line: Line | None = None  # in an opened record
    at: int = Field(ge=0)  # moves played


class Play(Position):
    action: int


class Switch(Position):
    branch: int = Field(ge=0)  # among those of the position


class Turn(Position):
    colour: Literal["black", "white"]


class Question(Position):
    simulations: int = Field(ge=0)


class Service:
    def __init__(self, opponent: Opponent, rules: Rules, colour: str | None = None, seed: int | None = None) -> None:
        self._opponent = opponent
        self._rules = rules
        self._colour = colour or rules.first_player
        self._random = np.random.default_rng(seed)
        self.analysts = Analysts(opponent.spec, int(self._random.integers(2**31)))
        self._reviews = Reviews(opponent.spec, int(self._random.integers(2**31)))
        self._caution = functools.lru_cache(maxsize=16)(functools.partial(caution, opponent.spec))

    def about(self, body: Any) -> Answer:
        most = self._opponent.simulations
        sizes = [size for size in range(MIN_SIZE, MAX_SIZE + 1) if self._is_offered(size)]
        strengths = {0: "Gentle"} | ({most // 8: "Fair"} if most >= 16 else {}) | ({most: "Strong"} if most else {})
        return {
            "size": self._rules.size,
            "colour": self._colour,
            "komi": self._rules.komi,
            "most_handicap": {size: len(_extra_stones(self._resized(size), _MOST_HANDICAP)) for size in sizes},
            "is_tibetan": self._rules.base != "chinese",
            "sizes": sizes,
            "strengths": [{"simulations": count, "name": name} for count, name in strengths.items()],
            "simulations": self._opponent.spec.search.simulations,
        }

    def primer(self, body: Any) -> Answer:
        return {"lessons": list(primer.lessons(self._rules))}

    def new(self, body: Any) -> Answer:
        request = NewGame.parse(body)
        rules = self._resized(request.size)
        person = to_colour(request.colour)
        if request.komi is not None and request.komi != rules.komi:
            if abs(request.komi) >= rules.points:
                raise UserError(f"a komi of {request.komi:g} is as much as the whole board")
            rules = rules.replace(komi=request.komi)
        if len(stones := _extra_stones(rules, request.handicap)) < request.handicap:
            raise UserError(f"a {rules.size}×{rules.size} board has room for {len(stones)} extra stones")
        return self._view(self._opponent.new_game(rules.with_stones(person, stones), person))

    def open(self, upload: bytes, number: int) -> Answer:
        """With the rest of the file's text, which the page saves round the game."""
        collection = sgf_text.Collection.split(sgf_text.decode(upload))
        games = len(collection.games)
        try:
            tree = _tree(game := collection.game(number, MOST_MOVES), Line())
            is_unfinished_own = sgf_rules.is_ours(tree.steps[0].node) and not tree.is_over
            view = self._view(_tree(game, None) if is_unfinished_own else tree)
        except UserError as error:
            if games == 1 or not 1 <= number <= games:
                raise
            return {"error": f"game {number}: {error}", "games": games}  # the others can still be chosen
        return view | {"games": games, "around": collection.around(number)}

    def view(self, body: Any) -> Answer:
        request = Position.parse(body)
        return self._view(_tree(request.sgf, request.line), request.at)

    def play(self, body: Any) -> Answer:
        request = Play.parse(body)
        return self._view(_tree(request.sgf, request.line).played(request.at, request.action), request.at + 1)

    def switch(self, body: Any) -> Answer:
        request = Switch.parse(body)
        tree = _tree(request.sgf, request.line)
        if request.branch >= len(branches := tree.branches(checked_position(request.at, tree.moves))):
            raise UserError(f"that position has {len(branches)} variations")
        branch = branches[request.branch]
        return self._view(tree.along_branch(branch), request.at + (branch.move is not None))

    def review(self, body: Any) -> Answer:
        request = Position.parse(body)
        return self._reviews.advance(_tree(request.sgf, request.line).record)

    def undo(self, body: Any) -> Answer:
        request = Position.parse(body)
        return self._view(_tree(request.sgf, request.line).undone_to(request.at), request.at)

    def resign(self, body: Any) -> Answer:
        request = Turn.parse(body)
        return self._view(_tree(request.sgf, request.line).resigned(to_colour(request.colour)))

    def mark(self, body: Any) -> Answer:
        request = Play.parse(body)
        return self._view(_tree(request.sgf, request.line).toggled(request.action))

    def resume(self, body: Any) -> Answer:
        request = Turn.parse(body)
        return self._view(_tree(request.sgf, request.line).resumed(to_colour(request.colour)))

    def think(self, body: Any) -> Answer:
        request = Question.parse(body)
        most = self._opponent.spec.search.simulations
        if request.simulations > most:
            raise UserError(f"this player searches at most {most} simulations, not {request.simulations}")
        tree = _tree(request.sgf, request.line)
        state = tree.state(request.at)
        size = tree.record.rules.size
        if (analyst := self.analysts.get(counting.rules_by_area(tree.record))) is None:
            return {"compiling": True}
        if request.at == tree.moves and state.is_over and tree.count:
            insight = read_count(state, tree.count)
        else:
            insight = analyst.look(state, request.simulations, counting=tree.record.counting)
        overlays = {
            "policy": svg.policy_overlay(insight.policy, size),
            "visits": svg.visits_overlay(insight.visits, size),
        }
        if insight.ownership is not None:
            overlays["ownership"] = svg.ownership_overlay(insight.ownership, state)
        reply = {"action": choose(insight, request.simulations, self._random)} if insight.candidates else {}
        return outlook(insight) | reply | {"overlays": overlays}

    def _view(self, tree: GameTree, at: int | None = None) -> Answer:
        """What the page shows of a position, by default the last."""
        record = tree.record
        at = tree.moves if at is None else at
        state = tree.state(at)
        count = tree.count if at == tree.moves else None
        result = referee.result_text(count.lead) if count else record.result
        opened = tree if isinstance(tree, OpenedGameTree) else None
        overlay = svg.count_overlay(count.owners, count.dead, state) if count else ""
        branches = tree.branches(at)
        others = [(each.move.colour, each.move.action) for each in branches if each.move]
        marks = markup.variations_overlay(others, record.rules.size) + markup.marks_overlay(tree.marks(at), state)
        return {
            "sgf": tree.text,
            "line": opened and opened.line,
            "recorded_moves": opened.recorded_moves if opened else 0,
            "has_own_steps": not opened or opened.has_own_steps,
            "has_corrections": bool(tree.corrections),
            "at": at,
            "size": record.rules.size,
            "rules": str(record.rules),
            "caution": self._caution(record.rules),
            "doubts": " ".join(counting.doubts(record, count, is_finished=True)) if count else "",
            "black": record.black,
            "white": record.white,
            "moves": [
                {"colour": COLOUR_NAMES[move.colour].lower(), "vertex": to_vertex(move.action, record.rules.size)}
                for move in record.moves
            ],
            "board": svg.board_svg(state, overlay + marks),
            "has_marks": bool(marks),
            "to_play": COLOUR_NAMES[int(state.to_play)].lower(),
            "comment": tree.comment(at),
            "branches": [
                {"name": each.name, "action": each.move and each.move.action, "is_followed": each.is_followed}
                for each in branches
            ],
            "game": str(hash(record)),  # it changes whenever a review would
            "is_over": tree.is_over,
            "ending": boards.ending_text(record.rules, state, result) if tree.is_over and at == tree.moves else None,
            "recorded_result": record.result if record.result != result else "",
            "score": count and boards.score_rows(count),
            "may_mark": bool(count and record.counting),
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


def _extra_stones(rules: Rules, count: int) -> list[int]:
    """As many of them as fit."""
    return layouts.spare_points(rules.starting_stones, count, rules.size)


@functools.lru_cache(maxsize=8)
def _tree(game: str, line: Line | None) -> GameTree:
    """Stepping through a game replays it once."""
    sgf_text.checked_length(game, MOST_MOVES)
    tree = GameTree.parse(game) if line is None else OpenedGameTree.along(game, line.ranks)
    if len(tree.steps) > _MOST_NODES:
        raise UserError(f"the game is over the limit of {_MOST_NODES:,} nodes")
    return tree
