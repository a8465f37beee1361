"""Playouts, patterns, ladders, the sparse network and minimax."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from boards import grid, play, position, vertices

from tibgo_jax import Game, Rules, UserError, evaluate
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.base.coordinates import BLACK, WHITE, to_action
from tibgo_jax.game.state import stack
from tibgo_jax.players import searchers
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.specs import caution, parse_player
from tibgo_jax.runs.folder import find_model
from tibgo_jax.search import ladders, minimax, nnue, patterns, playouts
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, random_actions

GAME, KEY = Game(Rules.tibetan(5)), jax.random.key(0)
FIGHT = """
    . X O . .
    . . X . .
    . . . . O
    O . . O X
    . O . . ."""
SETTLED = """
    . X . X .
    X X X X X
    X X X X X
    O O O O O
    . O . O ."""
LADDER = """
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . X . . . .
    . . . X O . . . .
    . . . . . X . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . ."""
read_ladders = jax.jit(ladders.read_ladders, static_argnums=0)


def noisy(params, scale):
    random = np.random.default_rng(0)
    return {name: array + jnp.float32(random.normal(0, scale, array.shape)) for name, array in params.items()}


@pytest.mark.parametrize("colour", [BLACK, WHITE])
def test_playouts_value_a_settled_game_for_the_mover(colour):
    states = stack([GAME.set_up(grid(SETTLED), colour)] * 4)
    assert playouts.playout_evaluator(GAME, playouts.random_policy())(KEY, states).value.tolist() == [colour] * 4


def test_the_rule_policy_takes_the_first_rule_that_some_move_meets():
    choose = jax.jit(playouts.rule_policy().choose)

    def choices(state):
        return vertices(np.bincount(choose(KEY, stack([state] * 400)), minlength=25))

    before = GAME.set_up(grid(FIGHT.replace("X O", "X .")), WHITE)
    assert choices(play(GAME, before, "C5")) == {"D5"}  # takes the last stone, though E2 is in atari
    runs = GAME.set_up(grid("X O . . . \n . . . . . \n . . . . . \n . . . O . \n . . . O X"), BLACK)
    assert choices(runs) == {"A4"}  # at E2 the other stone would still be in atari
    touched = play(GAME, GAME.set_up(grid(". . . . . \n" * 2 + ". X . . . \n" + ". . . . . \n" * 2), WHITE), "C4")
    assert choices(touched) == {"B4", "C3"}
    quiet = GAME.set_up(grid(". O . . . \n" + ". . . . . \n" * 4), BLACK)
    assert choices(quiet) == vertices(np.ones(25)) - {"B5", "A5"}  # A5 is self-atari


def test_all_moves_as_first_finds_the_vital_point():
    three_in_a_row = """
        . . . X X
        X X X X X
        X X X X X
        O O O O O
        . O . O O"""
    game, state = position(three_in_a_row, BLACK, Rules.chinese, komi=0.5)
    gains = playouts.all_moves_as_first(game, playouts.random_policy(), KEY, stack([state]), 256)[0]
    assert vertices(gains == gains.max()) == {"B5"} and gains.max() > 0.1


def test_a_mixed_leaf_weighs_the_network_and_the_playout():
    def answering(value):
        return lambda key, states: Evaluation(jnp.full((1, 26), value), jnp.array([value]))

    found = searchers.mixed(answering(0.2), answering(-1.0), 0.25)(KEY, None)
    assert found.value[0] == pytest.approx(0.75 * 0.2 - 0.25) and found.logits[0, 0] == pytest.approx(0.2)
    spec = parse_player("pretrained,lambda=0.4,score=0.25")
    lead, playout = spec.search.score_share, (1 - spec.search.score_share) * spec.knowledge.playout_share
    assert (lead, playout) == pytest.approx((0.6 * 0.25, 0.4))


@pytest.mark.slow
def test_lambda_reaches_the_search(trained):
    def win_rate(options):
        return (
            Analyst(parse_player(f"{trained},sims=0{options}"), GAME.rules)
            .look(GAME.set_up(grid(SETTLED), BLACK))
            .win_rate
        )

    assert win_rate(",lambda=0.5,score=0,policy=rules") == pytest.approx((win_rate("") + 1) / 2, abs=1e-4)


def test_the_features_of_a_move():
    state = play(GAME, GAME.set_up(grid(FIGHT.replace("X O", "X .")), WHITE), "C5")
    found, legal = jax.jit(patterns.features)(state), GAME.legal(state)[:-1]
    marked = {name: vertices((found[name] > 0) & legal) for name in ("capture", "escape", "self_atari", "atari")}
    assert marked == {"capture": {"D5"}, "escape": {"E1"}, "self_atari": {"E1"}, "atari": {"D3", "E4"}}
    assert vertices(found["line"] == 2) == {"C3"}
    assert [int(found["last_move"][to_action(each, 5)]) for each in ("D5", "D4", "C3", "B3", "E1")] == [0, 1, 2, 3, 7]
    assert set(found["move_before"].tolist()) == {3}  # there was none


def test_a_pattern_is_the_same_turned_or_with_the_colours_swapped_and_not_otherwise():
    def pattern(stones, colour):
        return np.reshape(jax.jit(patterns.features)(GAME.set_up(stones, colour))["pattern"], (5, 5))

    stones = grid(FIGHT)
    usual = pattern(stones, BLACK)
    assert (pattern(np.rot90(stones), BLACK) == np.rot90(usual)).all()
    assert (pattern(-stones.T, WHITE) == usual.T).all()
    assert pattern(stones, WHITE)[1, 1] != usual[1, 1]
    assert len(np.unique(pattern(0 * stones, BLACK))) == 3  # corner, side and middle


@pytest.mark.slow
def test_the_ranker_sums_weights_and_the_products_of_all_pairs_and_playouts_draw_by_it():
    params, state = noisy(patterns.init(0), 0.3), GAME.set_up(grid(FIGHT), BLACK)
    rows = [np.asarray(params[name])[values] for name, values in jax.jit(patterns.features)(state).items()]
    expected = sum(row[:, 0] for row in rows) + sum((a * b)[:, 1:].sum(1) for a, b in itertools.combinations(rows, 2))
    np.testing.assert_allclose(jax.jit(patterns.ranker(params))(state), expected, atol=1e-4)

    chances = np.exp(expected) * np.asarray(GAME.legal(state))[:-1]
    counts = np.bincount(jax.jit(playouts.pattern_policy(params).choose)(KEY, stack([state] * 4000)), minlength=25)
    np.testing.assert_allclose(counts / 4000, chances / chances.sum(), atol=0.025)
    assert not counts[chances == 0].any()


@pytest.mark.slow
@pytest.mark.parametrize(("breakers", "winners"), [("", {"E4", "F5"}), ("C3", {"E4"}), ("C3 G7", set())])
def test_a_ladder_works_unless_it_meets_a_breaker(breakers, winners):
    stones, game = grid(LADDER), Game(Rules.tibetan(9))
    stones.flat[[to_action(vertex, 9) for vertex in breakers.split()]] = WHITE
    state = game.set_up(stones, BLACK)
    verdicts = read_ladders(game, state)
    assert vertices(verdicts > 0) == winners and not (verdicts < 0).any()
    assert vertices(read_ladders(game, play(game, state, "F5")) < 0) == ({"E4"} if "F5" in winners else set())


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "winners"), [(Rules.tibetan, {"C1", "E1"}), (Rules.chinese, {"E1"})])
def test_the_ban_closes_the_recapture_that_would_break_a_ladder(rules, winners):
    empty = ". . . . . . . . .\n"
    game, state = position(6 * empty + ". . X X . . . . .\n X X O O X . . . .\n O O . O . . . . .", BLACK, rules)
    assert vertices(read_ladders(game, state) > 0) == winners


@pytest.mark.slow
def test_an_updated_accumulator_equals_a_full_evaluation():
    params = noisy(nnue.init(0), 0.05)

    @jax.jit
    @jax.vmap
    def both_ways(state):
        children = jax.vmap(GAME.step, (None, 0))(state, jnp.arange(26))
        full = jax.vmap(lambda each: nnue.value(params, nnue.accumulate(params, each.stones), each.to_play))(children)
        taken = jnp.abs(state.stones).sum() + 1 - jnp.abs(children.stones).sum(-1)
        return nnue.child_values(GAME, params, state), -full, GAME.legal(state) & ~state.is_over, taken

    advance = jax.jit(lambda key, states: jax.vmap(GAME.step)(states, random_actions(key, states)))
    states, found = stack([GAME.init()] * 16), []
    for key in jax.random.split(KEY, 32):
        found.append(both_ways(states))
        states = advance(key, states)
    updated, full, is_legal, taken = map(np.concatenate, zip(*found, strict=True))
    np.testing.assert_allclose(updated[is_legal], full[is_legal], atol=1e-5)
    assert full[is_legal].std() > 0.05
    assert ((taken[:, :-1] > 2) & is_legal[:, :-1]).any() and ((taken[:, :-1] > 0) & is_legal[:, :-1]).sum(1).max() > 1


@pytest.mark.slow
def test_minimax_gives_up_a_refuted_move_and_passes_only_to_win():
    bait, sound, refutation = 0, 12, 24

    def child_values(state):
        stones = jax.vmap(GAME.step, (None, 0))(state, jnp.arange(26)).stones
        has_bait = stones[:, bait] > 0
        blacks = 0.5 * has_bait + 0.3 * (stones[:, sound] > 0) - 0.9 * (has_bait & (stones[:, refutation] < 0))
        return blacks * state.to_play

    search = jax.jit(
        functools.partial(minimax.search, GAME, child_values, config=SearchConfig(simulations=40, exploration=0.1))
    )
    empty = GAME.set_up(np.zeros((5, 5)), BLACK)
    assert search(empty, budget=1).action == bait
    found = search(empty, budget=40)
    assert found.action == sound and found.value == pytest.approx(0.3) and found.visits.sum() == 39
    assert found.action_values[bait] == pytest.approx(-0.4)

    wall = grid(". . . X O\n" * 4 + ". . . X .")
    winning, losing = (play(GAME, GAME.set_up(wall, -colour), "pass") for colour in (BLACK, WHITE))
    assert search(winning, budget=40).action == 25 and search(losing, budget=40).action != 25


@pytest.mark.slow
def test_knowledge_biases_the_root(trained):
    def prior(name, state):
        return Analyst(parse_player(name), Rules.tibetan(9)).look(state).policy

    state = Game(Rules.tibetan(9)).set_up(grid(LADDER), BLACK)
    expected = prior(f"{trained},sims=0", state)[:-1]
    expected[[to_action(vertex, 9) for vertex in ("E4", "F5")]] *= np.exp(3)
    biased = prior(f"rollouts,sims=1,ladders=true,guide={trained}", state)[:-1]
    np.testing.assert_allclose(biased, expected / expected.sum(), rtol=0.02)


def test_a_guide_brings_the_rules_of_its_run(trained):
    assert line_up([f"rollouts,guide={trained}", "random"]).rules == Rules.tibetan(5)
    assert "learned Tibetan 5×5" in caution(parse_player(f"patterns,guide={trained}"), Rules.tibetan(9))
    assert line_up(["rollouts,guide=pretrained", "random"]).rules == Rules.tibetan(9)


@pytest.mark.slow
def test_the_shipped_players_play_and_analyze():
    assert sum(find_model(name).stat().st_size for name in ("patterns", "minimax")) < 1e6
    for name in ("patterns,sims=0", "minimax,sims=8"):
        (match,) = evaluate(name, "random", games=16, rules=GAME.rules, quiet=True).matches
        assert match.score > 0.6 and not match.summary()["failures"], name
    insight = Analyst(parse_player("minimax,sims=8"), GAME.rules).look(GAME.set_up(grid(FIGHT), BLACK))
    assert sum(each.visits for each in insight.candidates) == 7
    assert insight.win_rate == max(each.win_rate for each in insight.candidates)


@pytest.mark.slow
def test_as_many_moves_are_searched_as_there_are_candidates(trained):
    insight = Analyst(parse_player(f"{trained},sims=20,candidates=20"), GAME.rules).look(GAME.init())
    assert np.count_nonzero(insight.visits) == 20


@pytest.mark.slow
def test_classic_players_show_rates_of_winning():
    start = GAME.init()
    table = searchers.checked_classic(parse_player("minimax").classic)
    margin = np.arctanh(nnue.child_values(GAME, table, start).max()) * 25 / 2
    rate = Analyst(parse_player("minimax,sims=0"), GAME.rules).look(start).win_rate
    assert 2 * rate - 1 == pytest.approx(int(start.to_play) * np.tanh(margin / 9.5), abs=1e-4) and abs(margin) > 0.1
    assert nnue.expected_result(np.float32([-1, 1]), 5).tolist() == [-1, 1]
    assert 0.1 < Analyst(parse_player("patterns,sims=0"), GAME.rules).look(start).win_rate < 0.9  # not one playout's


def test_patterns_is_rollouts_with_that_policy():
    short, long = parse_player("patterns"), parse_player("rollouts,policy=patterns")
    assert (short.search, short.knowledge, short.classic.kind) == (long.search, long.knowledge, long.classic.kind)
    assert parse_player("rollouts").search.moves_per_node is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rollouts,policy=pattern", "policy: should be 'random', 'rules' or 'patterns'"),
        ("rollouts,guide=no/such/run", "guide: no run or model file at no/such/run"),
        ("rollouts,guide=minimax", "where a network is needed"),
        ("pretrained,lamda=0.5", "did you mean 'lambda'"),
        ("pretrained,lambda=2", "lambda: should be less than or equal to 1"),
        ("pretrained,policy=rules", "only with lambda"),
        ("pretrained,search=puct,candidates=4", "candidates is for search=gumbel"),
        ("pretrained,sims=8,temperature=2", "temperature is for search=puct"),
        ("pretrained,search=gumbel,exploration=2", "exploration is for search=puct"),
        ("pretrained,sims=8,candidates=32", "needs at least as many sims"),
        ("pretrained,moves=4,candidates=32", "too few for candidates=32"),
        ("minimax,ladders=true", "unknown key 'ladders'"),
    ],
)
def test_a_bad_option_is_named(name, message):
    with pytest.raises(UserError, match=message):
        parse_player(name)
