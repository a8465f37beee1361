"""Whether the page names a planted blunder first. It needs Chromium. docs/playing.md has the figure.

python benchmarks/blunders.py FOLDER [--games 20] [--seed 0]

`pretrained` plays itself at 32 simulations, with self-play's noise in the first moves. Each game is then played again with
one of the winner's moves replaced by a random one, and is kept if that loses it. No review has a say in the choice.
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
from tibgo_jax.search.evaluators import random_actions

BOARDS = 32
NOISY_MOVES = 6
PLANTED = range(10, 30)  # moves played before it


def planted_games(seed: int) -> Iterator[tuple[tibgo_jax.Record, int]]:
    """Each with the number of its blunder."""
    model = tibgo_jax.load_model("pretrained,sims=32")
    game = model.game
    searcher = NetworkSearcher(game, model.network, model.spec.search)
    generator = np.random.default_rng(seed)

    def move(weights: Any, key: jax.Array, states: State, given: jax.Array, at: jax.Array) -> tuple[State, jax.Array]:
        noise = jax.random.gumbel(key, (BOARDS, game.rules.points + 1)) * (states.move_count < NOISY_MOVES)[:, None]
        searched = jax.lax.cond(
            jnp.all(given >= 0), lambda: given, lambda: searcher(weights, key, states, root_bias=noise).action
        )
        actions = jnp.where(
            states.move_count == at, random_actions(key, states), jnp.where(given >= 0, given, searched)
        )
        return jax.vmap(game.step)(states, actions), actions

    step = compiler.jit(move, jax.default_backend())

    def play(before: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As in `before` until move `at`, which is random. Gives the actions, [moves, B], and the winners."""
        states = jax.vmap(game.init, axis_size=BOARDS)()
        actions = np.full(before.shape, game.rules.points, np.int32)
        for number, given in enumerate(before):
            if not states.is_over.all():
                key = jax.random.key(int(generator.integers(2**31)))
                states, actions[number] = step(model.weights, key, states, np.where(number < at, given, -1), at)
        return actions, np.asarray(jax.vmap(game.outcome)(states))

    while True:
        first, winners = play(np.zeros((game.rules.max_moves, BOARDS), np.int32), np.full(BOARDS, -1))
        at = generator.choice(PLANTED[::2], BOARDS) + (winners != game.rules.first_colour)
        second, later_winners = play(first, at)
        for board in np.flatnonzero(winners * later_winners < 0):
            yield tibgo_jax.Record.from_actions(game.rules, second[:, board]), int(at[board]) + 1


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
