"""How the players of some games end them, and what they make of the Tibetan rules. docs/pretrained.md has the figures.

python benchmarks/habits.py GAMES.sgf    # from `tibgo eval --sgf`; GNU Go judges which stones are dead
"""

import collections
import contextlib
from pathlib import Path

import jax
import numpy as np
import typer

from tibgo_jax import read_sgf
from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, WHITE, to_action, to_vertex
from tibgo_jax.game import referee
from tibgo_jax.game.state import State
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.specs import find_gnugo
from tibgo_jax.records.record import Record


def dead_stones(judge: GtpClient, state: State) -> list[int]:
    stones = np.asarray(state.stones)
    judge.send("boardsize", str(state.size))
    judge.send("clear_board")
    for point in np.flatnonzero(stones).tolist():
        judge.send("play", COLOUR_NAMES[int(stones[point])], to_vertex(point, state.size))
    return [to_action(vertex, state.size) for vertex in judge.send("final_status_list", "dead").split()]


def without(state: State, points: list[int]) -> State:
    """Fit for scoring only: its chains are not named again."""
    is_kept = ~np.isin(np.arange(state.size**2), points)
    return state.replace(black=state.black * is_kept, white=state.white * is_kept)


def only_the_ban_saves(after: State) -> bool:
    """Whether the last move captured into a snapback: its chain of several stones has one liberty, which is banned."""
    if not after.banned.any():
        return False
    last = after.recent_moves[0]
    return bool(after.in_atari[last] and np.sum((after.chains == after.chains[last]) & after.in_atari) > 1)


def habits(judge: GtpClient, record: Record) -> dict[int, dict[str, int]]:
    """Counts for each colour."""
    states = jax.device_get(list(record.states()))
    passing = record.rules.points
    scores = [referee.score(record.rules, state) for state in states]
    owners = scores[-1].ownership.ravel()
    dead = dead_stones(judge, states[-1])
    cleared_total = referee.score(record.rules, without(states[-1], dead)).total
    settled = max(i + 1 for i, score in enumerate(scores) if i == 0 or (score.ownership.ravel() != owners).any())
    counts = {}
    for side, colour in enumerate((BLACK, WHITE)):
        own = [(i, move.action) for i, move in enumerate(record.moves) if move.colour == colour]
        snapbacks = [action for i, action in own if only_the_ban_saves(states[i + 1])]
        leaves_dead = any(owners[point] == -colour for point in dead)
        has_won = scores[-1].total * colour > 0
        counts[colour] = {
            "games": 1,
            "games won": int(has_won),
            "games that ended with two passes": int(all(move.action == passing for move in record.moves[-2:])),
            "games that ended with dead stones of the opponent": int(leaves_dead),
            "of those, games not won": int(leaves_dead and not has_won),
            "games with a better result once dead stones are removed": int(
                np.sign(cleared_total * colour) > np.sign(scores[-1].total * colour)
            ),
            "stones played after the last change of any point's owner": sum(
                i >= settled and action != passing for i, action in own
            ),
            "games with the corner bonus": int(scores[-1].corners[side] > 0),
            "captures into a snapback that the ban forbids": len(snapbacks),
            "of those, points kept to the end": sum(int(owners[action] == colour) for action in snapbacks),
        }
    return counts


def main(games: Path) -> None:
    records = read_sgf(games)
    totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    with contextlib.closing(GtpClient((find_gnugo(), "--mode", "gtp", "--chinese-rules"), 120)) as judge:
        for record in records:
            counts = habits(judge, record)
            totals[record.black].update(counts[BLACK])
            totals[record.white].update(counts[WHITE])
    for player, total in totals.items():
        print(player, *(f"  {name}: {count}" for name, count in total.items()), sep="\n")


if __name__ == "__main__":
    typer.run(main)
