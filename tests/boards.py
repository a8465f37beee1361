"""Positions as diagrams and moves as vertices. X is Black, O is White."""

import functools

import jax
import numpy as np

from tibgo_jax import Game, Rules
from tibgo_jax.base.coordinates import to_action, to_vertex

step = jax.jit(Game.step, static_argnums=0)
legal = jax.jit(Game.legal, static_argnums=0)
breakdown = jax.jit(Game.breakdown, static_argnums=0)
outcome = jax.jit(Game.outcome, static_argnums=0)


def grid(diagram):
    return np.array([[".XO".index(mark) for mark in row.split()] for row in diagram.strip().splitlines()]).choose(
        [0, 1, -1]
    )


def position(diagram, to_play, rules=Rules.tibetan, **changes):
    stones = grid(diagram)
    game = Game(rules(len(stones), **changes))
    return game, game.set_up(stones, to_play)


def play(game, state, vertices):
    actions = [to_action(vertex, game.rules.size) for vertex in vertices.split()]
    return functools.reduce(lambda state, action: step(game, state, action), actions, state)


def vertices(mask):
    """The names of the true points of a board, flat or square."""
    flat = np.ravel(mask)
    return {to_vertex(int(point), int(len(flat) ** 0.5)) for point in np.flatnonzero(flat)}


def forbidden(game, state):
    """The empty points that the mover may not play."""
    return vertices(~np.asarray(legal(game, state))[:-1] & (np.ravel(game.stones(state)) == 0))
