"""Resigning a hopeless game, as people expect."""

import collections

from tibgo_jax.players.analysis.insight import Insight, for_mover

_HOPELESS = 0.05  # a win rate
_TURNS = 3  # running, at which the game must look so
_LEAST_MOVES = 1 / 3  # of the board's points: a handicap game looks hopeless at its start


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
