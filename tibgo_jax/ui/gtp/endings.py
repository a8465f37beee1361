"""Ending a game as people expect: resigning a hopeless one, and capturing dead stones when that is asked for."""

import collections

import jax
import numpy as np

from tibgo_jax.base.coordinates import BLACK
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.analysis import proofs
from tibgo_jax.players.analysis.insight import Insight, for_mover
from tibgo_jax.records import counting, judge
from tibgo_jax.search.endgame import idle_points

_HOPELESS = 0.05  # a win rate
_TURNS = 3  # running, at which the game must look so
_LEAST_MOVES = 1 / 3  # of the board's points: a handicap game looks hopeless at its start
_idle = jax.jit(idle_points)


class Despair(collections.Counter[int]):
    """For each colour, the turns running at which its game has looked hopeless."""

    def grows(self, insight: Insight) -> bool:
        """Notes a turn, and says whether it is time to resign.

        The lead must agree, by a line's worth of points: it knows the komi, which a network's win rate may not.
        """
        state = insight.state
        colour = int(state.to_play)
        is_behind = insight.lead is None or colour * insight.lead < -state.size
        is_late = state.move_count >= _LEAST_MOVES * state.size**2
        is_hopeless = for_mover(insight.win_rate, colour) < _HOPELESS and is_behind and is_late
        self[colour] = self[colour] + 1 if is_hopeless else 0
        return self[colour] >= _TURNS


def closed_in_cleanup(rules: Rules, state: State, *, can_judge: bool) -> np.ndarray:
    """As for `Analyst.look_further`: the opponent's ground, and while they have dead stones, idle points and pass."""
    # With no time to judge them, any of their stones may be dead, but for those beyond capture.
    dead = judge.judge(rules, state).dead if can_judge else _capturable(state, -int(state.to_play))
    has_work = np.any(dead & (state.stones == -state.to_play))
    # To a search that is sure to win, an invasion is as good as a capture. It would only draw the game out.
    is_theirs = counting.count_board(rules, state, dead).owners == -state.to_play
    actions = np.append(is_theirs | (_idle(state) & has_work), has_work)
    closed = np.zeros((2, rules.points + 1), np.int32)
    closed[int(state.to_play != BLACK)] = actions * (int(state.move_count) + 1)
    return closed


def _capturable(state: State, colour: int) -> np.ndarray:
    return (np.asarray(state.stones) == colour) & ~proofs.beyond_capture(state)[0]
