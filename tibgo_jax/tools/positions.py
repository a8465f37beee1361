"""A player's games against itself, as rows of positions with its search's targets."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.tournament import batch_for, playing_mesh
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import AXIS, BY_BOARD, EVERYWHERE, platform_of
from tibgo_jax.base.stopping import Interrupted
from tibgo_jax.game import knowledge, moves, scoring
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State, select, stack
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.players.searchers import Searcher
from tibgo_jax.players.specs import SearchSpec
from tibgo_jax.search.evaluators import random_actions
from tibgo_jax.search.policies import SearchResult
from tibgo_jax.search.reading import mean_result

Columns = dict[str, Any]
_MOST_BYTES = 4e9


def play(spec: SearchSpec, rules: Rules, options: MatchOptions, on_game: Callable[[], None]) -> Columns:
    """Every game that begins is finished, or short ones would be too many. The rows are in order of game and move."""
    model = spec.model_for(rules.size)
    game = Game(rules, model.network.planes if model else "rules")
    _check_fits(game, options.games)
    mesh = playing_mesh()
    player = DevicePlayer.load(for_targets(spec), rules, mesh)
    assert player.searcher
    boards = batch_for(rules, [player], options.games, options.batch, mesh)
    specs = (EVERYWHERE, EVERYWHERE, BY_BOARD), BY_BOARD
    step = functools.partial(_move, game, player.searcher, options.opening_moves)
    move = compiler.sharded(step, mesh, platform_of(mesh), *specs)

    states = jax.device_put(stack([game.init()] * boards), NamedSharding(mesh, BY_BOARD))
    numbers = np.arange(boards, dtype=np.int32)
    leads = np.full(options.games, np.nan, np.float32)  # until the game ends
    owners = np.zeros((options.games, rules.points), np.int8)
    steps: list[Columns] = []
    try:
        while (is_live := numbers < options.games).any():
            key = jax.random.fold_in(jax.random.key(options.seed), len(steps))
            states, rows, score = move(player.weights, key, states)
            rows, score = jax.device_get((rows, score))
            has_ended = rows.pop("is_last") & is_live
            steps.append({name: column[is_live] for name, column in (rows | {"game": numbers}).items()})
            owners[numbers[has_ended]] = score.ownership[has_ended].reshape(-1, rules.points)
            leads[numbers[has_ended]] = score.total[has_ended]
            numbers[has_ended] = numbers.max() + 1 + np.arange(has_ended.sum())
            for _ in range(has_ended.sum()):
                on_game()
    except KeyboardInterrupt:
        if np.isnan(leads).all():
            raise
        raise Interrupted(_with_endings(steps, leads, owners)) from None
    return _with_endings(steps, leads, owners)


def for_targets(spec: SearchSpec) -> SearchSpec:
    """With Gumbel's search unless PUCT was asked for: its target improves on the policy at any number of visits."""
    if not spec.is_puct_by_default:
        return spec
    return dataclasses.replace(spec, search=spec.search.replace(algorithm="gumbel"))


def _move(
    game: Game, searcher: Searcher, opening_moves: int, weights: Any, key: jax.Array, states: State
) -> tuple[State, Columns, scoring.Score]:
    """On every board. One whose game ends begins another."""
    search_key, opening_key = jax.random.split(jax.random.fold_in(key, lax.axis_index(AXIS)))
    found = searcher(
        weights, search_key, states.replace(extra_komi=game.komi(states)), explore=True, allowed=_until_settled
    )
    is_random = states.move_count < opening_moves
    action = jnp.where(is_random, random_actions(opening_key, states), found.action)
    after = jax.vmap(game.step)(states, action)
    rows = {
        "move": states.move_count,
        "stones": game.stones(states),
        "to_play": states.to_play,
        "planes": jax.vmap(game.observe)(states),
        "legal": jax.vmap(game.legal)(states),
        "action": action,
        "policy": jnp.minimum(found.policy, 1),
        "search_value": found.value,
        "is_random": is_random,
        "value": _expected_result(states, found),
        "is_last": after.is_over,
    }
    score = jax.vmap(functools.partial(scoring.final_score, game.rules))(after)
    return jax.vmap(select, (0, None, 0))(after.is_over, game.init(), after), rows, score


def _expected_result(states: State, found: SearchResult) -> jax.Array:
    """float32[B]: the mover's, after the best move."""
    value = found.value if found.tree is None else jax.vmap(mean_result)(found.tree, found.best) * states.to_play
    return jnp.clip(value, -1, 1)


def _until_settled(state: State) -> jax.Array:
    """No pass while a border can be filled. The targets count the board as it stands, so dead stones must come off."""
    return moves.legal(state).at[-1].set(~knowledge.borders(state)[0].any())


def _with_endings(steps: list[Columns], leads: np.ndarray, owners: np.ndarray) -> Columns:
    """The rows of the games that have ended."""
    games = np.concatenate([step["game"] for step in steps])
    order = np.argsort(games, kind="stable")
    order = order[~np.isnan(leads[games[order]])]
    columns = {name: np.concatenate([step.pop(name) for step in steps])[order] for name in list(steps[0])}
    score = leads[columns["game"]] * columns["to_play"]
    return columns | {
        "value": np.where(columns["is_random"], columns["value"], np.sign(score)),  # no result follows from chance
        "score": score,
        "ownership": owners[columns["game"]] * columns["to_play"][:, None],
    }


def _check_fits(game: Game, games: int) -> None:
    """For games of about a move a point."""
    planes = jax.eval_shape(lambda: game.observe(game.init()))
    a_game = game.rules.points * (planes.size * planes.dtype.itemsize + 7 * game.rules.points)
    if games > (most := int(_MOST_BYTES / a_game)):
        raise UserError(
            f"{games:,} games would take over {_MOST_BYTES / 1e9:.0f} GB on this board: "
            f"write at most {most:,} to a file, and more with another --seed"
        )
