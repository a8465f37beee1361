"""The search, for a user's own function of positions."""

from collections.abc import Callable
from typing import Any

import jax

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State, check_is_batch
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation
from tibgo_jax.search.policies import SearchResult, search


def batched_search(
    game: Game,
    predict: Callable[[State], Any],
    key: jax.Array,
    states: State,
    *,
    explore: bool = False,
    **settings: Any,
) -> SearchResult:
    """Searches a batch of positions as self-play does. It is pure: put it under `jax.jit`.

    Args:
        game: its rules are the model of the search.
        predict: states [B] -> (logits [B, size**2 + 1], the mover's values [B]); or a loaded model's `predict`.
        key: for the noise.
        states: [B], the roots.
        explore: whether to add self-play's noise.
        settings: any of a config's `search` section, as `simulations=64` or `algorithm="puct"`.

    Returns:
        For each board, `action` and the mover's `value`; and by action, the `policy` to learn from, `visits`,
        `action_values` and the `prior`.
    """
    config = SearchConfig.parse(settings)
    if AUTO in (config.simulations, config.candidates):
        raise UserError("only a run can choose what is `auto`: give a number")
    check_is_batch(states, game.rules.size)

    def evaluate(key: jax.Array, states: State) -> Evaluation:
        found = predict(states)
        found = Evaluation(*found) if isinstance(found, tuple) and len(found) == 2 else found
        wanted = (len(states.to_play), game.rules.points + 1), (len(states.to_play),)
        shapes = tuple(getattr(getattr(found, name, None), "shape", None) for name in ("logits", "value"))
        if shapes != wanted:
            raise UserError(f"predict should return logits and values of shapes {wanted}, not {shapes}")
        own = found if isinstance(found, Evaluation) else Evaluation(found.logits, found.value)
        return own.replace(logits=own.logits.astype("float32"), value=own.value.astype("float32"))

    return search(game, evaluate, key, states, config, explore=explore)
