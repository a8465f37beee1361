"""The selection rule of a network's player, worked by hand, and which players use it."""

import types

import jax.numpy as jnp
import numpy as np
import pytest

from tibgo_jax import UserError, load_config
from tibgo_jax.players.specs import parse_player
from tibgo_jax.search import puct
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED
from tibgo_jax.tools.positions import for_targets


def choice(logits, visits, values, depth=1, **settings):
    """Of a node whose own mean is 0."""
    node = types.SimpleNamespace(
        children_prior_logits=jnp.array([logits]),
        children_visits=jnp.array([visits]),
        node_visits=jnp.array([1 + sum(visits)]),
        node_values=jnp.zeros(1),
        qvalues=lambda _: jnp.array(values),
    )
    config = SearchConfig(**{"untried_penalty": 0.2, "exploration": 1} | settings)
    return int(puct.select(config, None, node, 0, depth))


def test_an_untried_move_is_worth_a_little_less_than_its_parent():
    # The tried move has value + 0.81 * 2 / 4, and the other -0.2 * 0.9 + 0.19 * 2. They are level at -0.205.
    logits = np.log([0.81, 0.19])
    assert [choice(logits, [3, 0], [value, 0]) for value in (-0.2, -0.21)] == [0, 1]


def test_the_temperature_softens_the_prior_and_more_so_at_the_root():
    # At 2 the prior is the test above's. At the root it is 0.753, and the two are level at -0.056.
    logits = 2 * np.log([0.81, 0.19])
    assert [choice(logits, [3, 0], [value, 0], temperature=2) for value in (-0.2, -0.21)] == [0, 1]
    assert [choice(logits, [3, 0], [value, 0], depth=0, temperature=2) for value in (-0.05, -0.06)] == [0, 1]


def test_a_closed_move_is_not_tried_though_all_others_lose():
    assert choice([0, MASKED], [50, 0], [-1, 0]) == 0


def test_a_better_value_outweighs_some_visits_but_an_unvisited_move_is_never_played():
    visits = jnp.array([[40, 20, 0]] * 2)
    assert puct.best(visits, jnp.array([[-0.9, -0.87, 0], [-0.9, -0.86, 0]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "plays", "is_tuned", "teaches"),
    [
        ("pretrained", "puct", True, "gumbel"),
        ("pretrained,sims=16", "gumbel", False, "gumbel"),
        ("pretrained,sims=16,search=puct", "puct", True, "puct"),
        ("pretrained,temperature=1", "puct", True, "puct"),
        ("pretrained,search=gumbel", "gumbel", False, "gumbel"),
        ("pretrained,candidates=4", "gumbel", False, "gumbel"),
        ("pretrained,lambda=0.5", "gumbel", False, "gumbel"),
        ("rollouts,search=puct", "puct", False, "puct"),
    ],
)
def test_which_search_a_name_gets(name, plays, is_tuned, teaches):
    spec = parse_player(name)
    assert (spec.search.algorithm, spec.search.untried_penalty is not None) == (plays, is_tuned)
    assert for_targets(spec).search.algorithm == teaches


def test_a_config_is_refused_a_temperature_that_its_search_would_ignore():
    changes = ["search.algorithm=puct", "search.temperature=2"]
    with pytest.raises(UserError, match="set untried_penalty too"):
        load_config("smoke", changes)
    assert load_config("smoke", [*changes, "search.untried_penalty=0.16"]).search.temperature == 2
