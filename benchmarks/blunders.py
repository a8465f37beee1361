"""Whether the page names a planted blunder first. It needs Chromium. docs/playing.md has the figure.

python benchmarks/blunders.py FOLDER [--games 20] [--seed 0]

`pretrained` plays itself at 128 simulations, with noise in the first moves. Once in each game, a side that its search
takes to be ahead plays a random point of the first line. The game is kept if that side then loses.
"""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import typer
from page import served

import tibgo_jax
from tibgo_jax.base.hardware import compiler
from tibgo_jax.game.state import State
from tibgo_jax.players.searchers import NetworkSearcher
from tibgo_jax.search.evaluators import choose_uniformly

BOARDS = 32
NOISY_MOVES = 6
PLANTED = range(10, 30)  # moves that are played before it, at least


def planted_games(seed: int) -> Iterator[tuple[tibgo_jax.Record, int]]:
    """Each with the number of its blunder."""
    model = tibgo_jax.load_model("pretrained,sims=128")
    game = model.game
    searcher = NetworkSearcher(game, model.network, model.spec.search)
    generator = np.random.default_rng(seed)
    first_line = np.append(np.pad(np.zeros((game.rules.size - 2,) * 2, bool), 1, constant_values=True), False)

    def move(weights: Any, key: jax.Array, states: State, is_due: jax.Array) -> tuple[State, jax.Array, jax.Array]:
        noise = jax.random.gumbel(key, (BOARDS, game.rules.points + 1)) * (states.move_count < NOISY_MOVES)[:, None]
        found = searcher(weights, key, states, root_bias=noise)
        blunders = is_due & (found.value > 0) & ~states.is_over
        options = jax.vmap(game.legal)(states) & first_line & (found.visits == 0)
        actions = jnp.where(blunders, choose_uniformly(key, options), found.action)
        return jax.vmap(game.step)(states, actions), actions, blunders

    step = compiler.jit(move, jax.default_backend())
    while True:
        states = jax.vmap(game.init, axis_size=BOARDS)()
        earliest = generator.choice(PLANTED, BOARDS)
        planted = np.zeros(BOARDS, np.int32)
        played: list[jax.Array] = []
        while not states.is_over.all():
            key = jax.random.key(int(generator.integers(2**31)))
            states, actions, blunders = step(model.weights, key, states, (planted == 0) & (len(played) >= earliest))
            played.append(actions)
            planted[np.asarray(blunders)] = len(played)
        for board, winner in enumerate(np.asarray(jax.vmap(game.outcome)(states))):
            record = tibgo_jax.Record.from_actions(game.rules, np.array(played)[:, board])
            if planted[board] and record.moves[planted[board] - 1].colour == -winner:
                yield record, int(planted[board])


def main(folder: Path, games: int = 20, seed: int = 0) -> None:
    """The games are kept in FOLDER, each named for its blunder, and found there next time."""
    tibgo_jax.detect_hardware()
    folder.mkdir(parents=True, exist_ok=True)
    if len(list(folder.glob(f"{seed}-*.sgf"))) < games:
        for number, (record, blunder) in zip(range(games), planted_games(seed), strict=False):
            tibgo_jax.write_sgf(folder / f"{seed}-{number:03}-move-{blunder}.sgf", [record], overwrite=True)
    hits = 0
    seconds = []
    with served() as page:
        for path in sorted(folder.glob(f"{seed}-*.sgf"))[:games]:
            began = time.monotonic()
            page.set_input_files("#file", path)
            page.wait_for_selector("#review[aria-busy=true]:visible")
            page.wait_for_selector("#review[aria-busy=false]")
            seconds.append(time.monotonic() - began)
            listed = page.locator("#mistakes button").all_inner_texts()
            hits += bool(listed) and listed[0].partition(".")[0] == path.stem.rpartition("-")[2]
            print(f"{path.name}: {'; '.join(' '.join(each.split()) for each in listed[:3])}", flush=True)
    print(f"Named first in {hits} of {games}. A review took {statistics.median(seconds):.0f} s, by the median.")


if __name__ == "__main__":
    typer.run(main)
