"""The game behind Pgx's interface. Only `pgx_env` imports this, so Pgx stays optional."""

import math
import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from flax import struct

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.files import write_atomically
from tibgo_jax.drawing.svg import board_svg
from tibgo_jax.game.core import Game
from tibgo_jax.game.planes import PLANE_NAMES
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import HISTORY, State

_PGX_NAMES = *(f"{side}_stones_{age}" for age in range(HISTORY) for side in ("own", "opponent")), "white_to_play"
_PGX_PLANES = np.array([PLANE_NAMES.index(name) for name in _PGX_NAMES])
_WIDTH = 300  # of a board's picture


@struct.dataclass
class PgxState(pgx.State):
    _game: State
    _colours: jax.Array  # int8[2]: of each player

    @property
    def game_state(self) -> State:
        """What `Game` and a loaded model take."""
        return self._game

    @property
    def env_id(self) -> Any:
        return _nearest_id(self._game.size)

    def to_svg(self, **style: Any) -> str:
        """Pgx's own drawing reads its Go's fields. A batch is laid out in a square."""
        batch = jax.device_get(self._game if np.ndim(self.terminated) else jax.tree.map(lambda a: a[None], self._game))
        count = len(batch.to_play)
        across = math.ceil(math.sqrt(count))
        boards = "".join(
            f'<g transform="translate({row % across * _WIDTH} {row // across * _WIDTH})">'
            f"{board_svg(jax.tree.map(lambda field, row=row: field[row], batch), width=_WIDTH)}</g>"
            for row in range(count)
        )
        extent = f'width="{across * _WIDTH}" height="{math.ceil(count / across) * _WIDTH}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {extent}>{boards}</svg>'

    def save_svg(self, filename: str | os.PathLike[str], **style: Any) -> None:
        write_atomically(Path(filename), self.to_svg().encode())


class PgxEnv(pgx.Env):
    """As in Pgx's Go, the key decides which player has which colour."""

    def __init__(self, rules: Rules, planes: str | None) -> None:
        super().__init__()
        self.game = Game(rules, planes or "rules")
        self._planes = slice(None) if planes else _PGX_PLANES

    def _init(self, key: jax.Array) -> PgxState:
        colours = jnp.where(jax.random.bernoulli(key), 1, -1).astype(jnp.int8) * np.array([BLACK, WHITE], np.int8)
        return self._state_of(self.game.init(), colours, jnp.int32(0))

    def _step(self, state: PgxState, action: jax.Array, key: jax.Array | None) -> PgxState:
        return self._state_of(self.game.step(state._game, action), state._colours, state._step_count)

    def _observe(self, state: PgxState, player_id: jax.Array) -> jax.Array:
        return self.game.observe(state._game.replace(to_play=state._colours[player_id]))[..., self._planes]

    @property
    def id(self) -> Any:
        return _nearest_id(self.game.rules.size)

    @property
    def version(self) -> str:
        return "v0"

    @property
    def num_players(self) -> int:
        return 2

    def _state_of(self, now: State, colours: jax.Array, steps: jax.Array) -> PgxState:
        fields = {
            "current_player": jnp.int32(colours[1] == now.to_play),
            "observation": self.game.observe(now)[..., self._planes],
            "rewards": jnp.float32(self.game.outcome(now) * colours),
            "terminated": now.is_over,
            "truncated": jnp.bool_(False),
            "legal_action_mask": self.game.legal(now),
        }
        return PgxState(**fields, _step_count=steps, _game=now, _colours=colours)


def _nearest_id(size: int) -> str:
    """Pgx accepts only its own games' ids."""
    return "go_9x9" if size < 14 else "go_19x19"
