"""How often the judge of dead stones is right, on games whose truth is known. docs/formats.md has the figures.

python benchmarks/judging.py FILE.sgf --size 9 --games 300 --seed 1    # Tibetan games of the shipped model
python benchmarks/judging.py FILE.sgf --size 19 --games 50 --seed 1 --katago NETWORK    # ordinary ones of KataGo's

The games are played only if the file is not there yet.
"""

import contextlib
import dataclasses
import itertools
import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import typer
from scipy.stats import binomtest

from tibgo_jax import Game, Rules, detect_hardware, load_model, read_sgf, write_sgf
from tibgo_jax.arena.matches import openings
from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, to_action
from tibgo_jax.base.hardware import compiler
from tibgo_jax.game import knowledge, moves, referee, scoring
from tibgo_jax.game.state import State, stack
from tibgo_jax.players import searchers
from tibgo_jax.players.gtp_client import GtpClient
from tibgo_jax.players.loaded import LoadedModel
from tibgo_jax.players.specs import parse_searcher
from tibgo_jax.records import counting
from tibgo_jax.records.record import Counting, Move, Record
from tibgo_jax.records.results import stated_ending
from tibgo_jax.search import life

OPENING_MOVES = 4
BATCH = 32
KATAGO_SETTINGS = (
    "rules=chinese,maxVisits=1,numSearchThreads=1,chosenMoveTemperatureEarly=0.8,allowResignation=false,"
    "resignThreshold=-1,ponderingEnabled=false,nnCacheSizePowerOfTwo=16,"
    "logAllGTPCommunication=false,logSearchInfo=false,logToStderr=false"
)


def to_the_very_end(state: State) -> jax.Array:
    """The legal moves, but no pass while a point outside the mover's own area can be played without self-atari."""
    points = moves.legal(state)[:-1]
    is_untried = points & (scoring.ownership(state.stones).ravel() != state.to_play)
    may_pass = ~jnp.any(is_untried & ~knowledge.read_tactics(state).is_self_atari)
    return jnp.append(points & ~(moves.safe_eyes(state) & ~moves.false_eyes(state)), may_pass)


def tibetan_games(size: int, games: int, seed: int, sims: int) -> list[Record]:
    """One that runs into the move limit has no true end, and is left out."""
    rules = Rules.tibetan(size)
    game = Game(rules)
    searcher, weights = searchers.load(parse_searcher(f"pretrained,sims={sims},score=0.5"), rules)

    def move(key: jax.Array, states: State) -> tuple[State, jax.Array]:
        with_komi = states.replace(extra_komi=game.komi(states))
        action = searcher(weights, key, with_komi, allowed=to_the_very_end).action
        return jax.vmap(game.step)(states, action), action

    step = compiler.jit(move, jax.default_backend())
    key = jax.random.key(seed)
    records: list[Record] = []
    for first in itertools.count(0, BATCH):
        states, actions = openings(game, key, first + jnp.arange(BATCH), OPENING_MOVES)
        played = list(actions.T)
        while not states.is_over.all():
            states, action = step(jax.random.fold_in(key, len(played)), states)
            played.append(action)
        ended = np.transpose(played)[np.asarray(states.move_count) < rules.max_moves]
        records += [Record.from_actions(rules, each) for each in ended]
        if len(records) >= games:
            break
    return records[:games]


def cuts(record: Record, model: LoadedModel) -> tuple[Record, Record]:
    """The game up to where its count stops changing; and from there up to where its players first see that.

    The count is of the board without the stones that were to be captured. The players see it once their network
    gives every stone to its last owner, at two turns running.
    """
    states = jax.device_get(list(record.states()))
    owners = counting.count_board(record.rules, states[-1]).owners

    def is_counted_alike(state: State) -> bool:
        return np.array_equal(
            counting.count_board(record.rules, state, np.asarray(state.stones) * owners < 0).owners, owners
        )

    def is_seen(state: State) -> bool:
        expected = np.ravel(np.asarray(model.predict(stack([state])).ownership)) * state.to_play
        return bool(np.all(expected * owners * (state.stones != 0) >= 0))

    last = len(states) - 1
    steady = next((at + 1 for at in reversed(range(last)) if not is_counted_alike(states[at])), 0)
    seen = next((at for at in range(steady, last) if is_seen(states[at]) and is_seen(states[at + 1])), last)
    first, second = (dataclasses.replace(record.cut(at), counting=Counting()) for at in (steady, seen))
    return first, second


def katago_games(size: int, games: int, seed: int, network: Path) -> list[Record]:
    """It passes over dead stones, as people do. The result is its `final_score`."""
    rules = Rules.chinese(size)
    settings = f"{KATAGO_SETTINGS},searchRandSeed={seed},nnRandSeed={seed}"
    command = "katago", "gtp", "-model", str(network), "-config", os.devnull, "-override-config", settings
    records: list[Record] = []
    with contextlib.closing(GtpClient(command, timeout=600)) as engine:
        while len(records) < games:
            for line in (f"boardsize {size}", "clear_board", f"komi {rules.komi}"):
                engine.send(line)
            played: list[Move] = []
            while [move.action for move in played[-2:]] != [rules.points] * 2:
                colour = BLACK * (-1) ** len(played)
                played.append(Move(colour, to_action(engine.send("genmove", COLOUR_NAMES[colour]), size)))
            records.append(Record(rules, tuple(played), result=engine.send("final_score"), counting=Counting()))
    return records


def show(name: str, ours: np.ndarray, truth: np.ndarray) -> None:
    def share(agrees: np.ndarray) -> str:
        low, high = binomtest(int(agrees.sum()), len(agrees)).proportion_ci(method="wilson")
        return f"{agrees.sum()} of {len(agrees)} ({low:.1%} to {high:.1%})"

    print(f"{name}: the same winner in {share(np.sign(ours) == np.sign(truth))}; margin in {share(ours == truth)}")


def main(
    file: Path, size: int = 9, games: int = 100, seed: int = 0, sims: int = 32, katago: Path | None = None
) -> None:
    detect_hardware()
    if not file.exists():
        write_sgf(file, katago_games(size, games, seed, katago) if katago else tibetan_games(size, games, seed, sims))
    records = read_sgf(file)
    truth = np.array([stated_ending(record.result)[1] for record in records])
    ends = {"At the two passes": records}
    if not katago:
        model = load_model(size=size)
        steady, seen = zip(*(cuts(record, model) for record in records), strict=True)
        ends = {"Where the count stops changing": list(steady), "Where the players see that": list(seen)}
    for name, each in ends.items():
        positions = [(record.rules, record.state()) for record in each]
        counts = [counting.count_board(*position, life.judge(*position).dead) for position in positions]
        show(f"{name}, judged", np.array([count.lead for count in counts]), truth)
        show(f"{name}, as they stand", np.array([referee.score(*position).total for position in positions]), truth)


if __name__ == "__main__":
    typer.run(main)
