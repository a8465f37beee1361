"""How Tibetan Go differs, for a newcomer: small diagrams, played and counted by the real rules."""

from collections.abc import Iterator

from tibgo_jax.base.coordinates import WHITE, to_action
from tibgo_jax.drawing import svg
from tibgo_jax.game import moves, referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records.counting import count_board

_SIZE = 7
_SNAPBACK = "....... ....... ....... ....... ..XXX.. .XOOOX. .XOX.X."
_CORNERS = ".XO.OX. .XOOOX. .XO.OX. .XOOOX. .XXXXX. ....... ......."
_GROUPS = ".O.OX.. OOOOX.. XXXXX.. ....... ..XXXXX ..XOOOO ..XO.O."


def lessons(rules: Rules) -> Iterator[dict[str, str]]:
    """One for each way in which these rules differ from ordinary Go."""
    if rules.base == "chinese":
        return
    small = Rules.tibetan(_SIZE)
    first = rules.first_player.capitalize()
    komi = (
        f"{'White' if rules.komi > 0 else 'Black'} gets {_points(abs(rules.komi))}"
        if rules.komi
        else "there is no komi"
    )
    yield _lesson("The start", f"Stones stand ready on the board. {first} moves first, and {komi}.", Game(rules).init())
    if rules.recapture == "ban":
        words = "White has just captured. Black must wait a turn to play there, so there is no snapback."
        yield _lesson("The ban", words, referee.play(small, _position(_SNAPBACK), WHITE, to_action("E1", _SIZE)))
    if rules.corner_bonus:
        centre = f", and the centre would give {rules.centre_bonus:g} more" if rules.centre_bonus else ""
        words = f"Stones count, and what they surround. Black has all four corners, for {_points(rules.corner_bonus)}"
        yield _counted("The corners", f"{words}{centre}.", small, _CORNERS)
    if rules.group_tax:
        words = f"Each group beyond the opponent's costs {_points(rules.group_tax)}. White has two, and Black one."
        yield _counted("The group tax", words, small, _GROUPS)


def _counted(title: str, words: str, rules: Rules, diagram: str) -> dict[str, str]:
    count = count_board(rules, state := _position(diagram))
    return _lesson(title, words, state, svg.count_overlay(count.owners, count.dead, state))


def _lesson(title: str, words: str, state: State, overlay: str = "") -> dict[str, str]:
    return {"title": title, "text": words, "board": svg.board_svg(state, overlay)}


def _position(diagram: str) -> State:
    return moves.set_up([{"X": 1, "O": -1, ".": 0}[mark] for mark in diagram.replace(" ", "")], WHITE)


def _points(amount: float) -> str:
    return f"{amount:g} point{'s' * (amount != 1)}"
