import functools
import itertools
import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from boards import play, position, vertices
from conftest import TINY, run_as_shipped
from jax.sharding import PartitionSpec
from reference import ReferenceGame
from rings import GAME, sample

from tibgo_jax import load_config
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.hardware import traces
from tibgo_jax.base.hardware.devices import AXIS, board_mesh
from tibgo_jax.config import LearnerConfig, ReplayConfig, SelfPlayConfig
from tibgo_jax.game import symmetries
from tibgo_jax.networks.heads import Prediction
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.networks.packing import Packing
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation
from tibgo_jax.training import learner, optimizers
from tibgo_jax.training.batches import Batch
from tibgo_jax.training.losses import losses
from tibgo_jax.training.selfplay import actor, iteration, replay, turns
from tibgo_jax.training.selfplay.iteration import Program
from tibgo_jax.training.settings import PlaySettings

TINYNET = load_config(TINY, ["network.name=tinynet"]).network
BOARDS, MOVES, WINDOW = 3, 7, 10
REPLAY = ReplayConfig(moves_per_board=WINDOW)


def packed(weights):
    return Packing.of(weights, "vector").pack(weights)


def flat(key, states):
    return Evaluation(jnp.zeros((len(states.to_play), 26)).at[:, -1].set(1.5), jnp.zeros(len(states.to_play)))


@pytest.fixture(scope="module")
def history():
    """Self-play after each of many rounds: games span rounds, and the ring wraps several times."""
    config = SelfPlayConfig(boards=BOARDS, moves=MOVES, earliest_pass=0.3)
    play_round = jax.jit(
        functools.partial(actor.play, GAME, flat, settings=PlaySettings(SearchConfig(simulations=2), config, REPLAY))
    )
    ring = replay.empty(GAME.rules, GAME.init(), config, REPLAY)
    now = actor.SelfPlay(jax.vmap(GAME.init, axis_size=BOARDS)(), ring, actor.Tally.zero())
    return [now := jax.device_get(play_round(jax.random.key(round_), now)) for round_ in range(20)]


def finished_positions(history, board):
    """(state, policy, reference game at its end) for each move of a finished game, replayed from the ring."""
    stored = []
    for now in history:
        ring = now.replay
        slots = np.arange(ring.moves[board] - MOVES, ring.moves[board]) % ring.slots
        stored += [jax.tree.map(lambda a, at=(board, slot): a[at], (ring.states, ring.policy)) for slot in slots]
    stored.append((jax.tree.map(lambda a: a[board], history[-1].states), None))
    finished, current, reference = [], [], ReferenceGame(GAME.rules)
    for (state, policy), (following, _) in itertools.pairwise(stored):
        np.testing.assert_array_equal(GAME.stones(state), reference.grid(reference.board))
        current.append((state, policy))
        if following.move_count:
            reference.play(int(following.recent_moves[0]))
            continue
        # The move that ended the game is not stored, so its result has to be one of the legal endings.
        endings = []
        for action in np.flatnonzero(reference.legal()):
            ending = ReferenceGame(GAME.rules)
            ending.__dict__.update(reference.__dict__)
            ending.play(action)
            endings += [ending] * ending.is_over()
        assert endings
        finished += [(*entry, endings) for entry in current]
        current, reference = [], ReferenceGame(GAME.rules)
    return finished, len(current)


@pytest.mark.slow
def test_every_position_waits_for_its_game_and_gets_its_result_under_every_symmetry(history):
    ring, table = history[-1].replay, symmetries.table(5)
    expected = {}
    for board in range(BOARDS):
        finished, waiting = finished_positions(history, board)
        assert (len(finished) + waiting, waiting) == (MOVES * len(history), ring.waiting[board])
        assert ring.ready[board] == ring.slots - waiting >= WINDOW
        for number, (state, policy, endings) in enumerate(finished[-ring.ready[board] :]):
            planes, legal = np.asarray(GAME.observe(state)).reshape(25, -1), np.asarray(GAME.legal(state))
            for symmetry, view in enumerate(table):
                inputs = (
                    planes[view[:-1]].tobytes(),
                    legal[view].tobytes(),
                    policy[view].astype("f").tobytes(),
                )
                for end in endings:
                    owners = end.grid(end.owners()).ravel()[view[:-1]] * state.to_play
                    example = (*inputs, end.score() * state.to_play, tuple(owners))
                    expected.setdefault(example, set()).add((board, number, symmetry))

    drawn = jax.device_get(sample(ring, 12_000, REPLAY))
    np.testing.assert_array_equal(drawn.value, np.sign(drawn.score))
    seen = set()
    for *inputs, score, owners in zip(
        drawn.planes, drawn.legal, drawn.policy, drawn.score, drawn.ownership, strict=True
    ):
        seen |= expected[(*(part.tobytes() for part in inputs), score, tuple(owners))]
    assert len(seen) == 8 * ring.ready.sum()


def test_the_tally_counts_what_was_played(history):
    last = history[-1]
    assert last.tally.positions == BOARDS * MOVES * len(history)
    assert last.tally.games == last.replay.games.sum() > 10
    assert last.tally.game_moves == last.tally.positions - last.states.move_count.sum()
    scores = np.concatenate([last.replay.score[board, : last.replay.games[board]] for board in range(BOARDS)])
    assert (last.tally.black_wins, last.tally.white_wins) == (np.sum(scores > 0), np.sum(scores < 0))


def test_the_guards_keep_eyes_but_allow_a_connection_and_a_late_pass():
    diagram = """
        . X . X O
        X X X O O
        X X X X O
        O O O O O
        . O . O ."""
    game, state = position(diagram, BLACK)
    assert vertices(turns.guarded_moves(SelfPlayConfig(), state.replace(move_count=13))) == {"C5", "pass"}
    empty = game.init()
    may_pass = [turns.guarded_moves(SelfPlayConfig(), empty.replace(move_count=count))[-1] for count in (12, 13)]
    assert may_pass == [False, True]
    unguarded = SelfPlayConfig(keep_eyes=False, settle_borders=False, earliest_pass=0)
    np.testing.assert_array_equal(turns.guarded_moves(unguarded, state), game.legal(state))


def test_self_play_passes_only_once_dead_stones_at_the_border_are_taken():
    diagram = """
        O . X O .
        X X X O .
        . . X O O
        . . X O .
        . . X O ."""
    game, state = position(diagram, BLACK)
    config = SelfPlayConfig(earliest_pass=0)
    assert not turns.guarded_moves(config, state)[-1]
    assert turns.guarded_moves(config.replace(settle_borders=False), state)[-1]
    assert turns.guarded_moves(config, play(game, state, "B5 pass"))[-1]


@pytest.mark.parametrize("colour", [BLACK, WHITE])
def test_no_guard_forces_a_seki_open(colour):
    diagram = """
        X . O . X
        X X X X X
        O O O O O
        O . O . O
        O O O O O"""
    _, state = position(diagram, colour)
    assert turns.guarded_moves(SelfPlayConfig(), state.replace(move_count=13))[-1]
    # Before the earliest pass too, since any other move is a self-atari.
    assert turns.guarded_moves(SelfPlayConfig(), state)[-1]


def test_losses_by_hand():
    batch = Batch(
        planes=None,
        legal=jnp.array([[True, False, True]]),
        policy=jnp.array([[1.0, 0, 0]]),
        value=jnp.array([1.0]),
        score=jnp.array([1.0]),
        ownership=jnp.array([[1.0, -1.0]]),
    )
    prediction = Prediction(jnp.array([[0.0, 9, 0]]), jnp.array([0.5]), jnp.array([0.0]), jnp.zeros((1, 2)))
    found = losses(prediction, batch, LearnerConfig(value_weight=2, score_weight=4, ownership_weight=3))
    assert found["loss"] == pytest.approx(np.log(2) + 2 * 0.25 + 4 * 0.125 + 3 * np.log(2))
    assert found["policy_entropy"] == pytest.approx(np.log(2))  # over the legal moves


def test_the_schedule_has_its_own_horizon():
    rate = optimizers.schedule(
        LearnerConfig(learning_rate=1, warmup_updates=9, decay_updates=100, final_rate_share=0.2)
    )
    assert [float(rate(update)) for update in (0, 9, 59, 109, 10**6)] == pytest.approx([0.1, 1, 0.6, 0.2, 0.2])


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_the_learner_fits_a_batch(history, optimizer):
    network = Network(TINYNET.replace(width=8), 5, 36)
    config = LearnerConfig(learning_rate=0.02, optimizer=optimizer)
    batch, weights = (
        sample(history[-1].replay, 16, REPLAY),
        network.init(0),
    )
    start = learner.start(weights, config)
    _, curve = jax.lax.scan(lambda now, _: learner.update(network, now, batch, config), start, length=60)
    floor = -jax.scipy.special.xlogy(batch.policy, batch.policy).sum(-1).mean()  # the targets' own entropy
    excess = {name: values for name, values in curve.items() if "loss" in name}
    excess["policy_loss"] -= floor
    assert [name for name, values in excess.items() if values[-1] > 0.85 * values[0]] == []


@pytest.mark.slow
@pytest.mark.parametrize("kernels", ["plain", "batch_last", "fused"])
def test_four_devices_give_the_mean_gradient_of_their_shares_in_one_all_reduce(history, kernels):
    config = load_config(TINY).learner
    batch = sample(history[-1].replay, 16, REPLAY)
    # On so few real boards a channel can be nearly constant, and its norm then magnifies rounding past any tolerance.
    batch = batch.replace(planes=np.random.default_rng(0).random(batch.planes.shape) < 0.2)
    plain, network = (Network(TINYNET, 5, 36, each) for each in ("plain", kernels))
    weights = packed(jax.device_get(plain.init(0)))
    of_one = jax.jit(lambda part: learner.gradient(learner.network_loss(plain, part, config), weights))
    shares = [of_one(jax.tree.map(lambda field, at=at: field[at : at + 4], batch)) for at in range(0, 16, 4)]
    gradient, batch_stats, figures = jax.tree.map(lambda *each: np.mean(each, 0), *shares)
    four = jax.shard_map(
        lambda part: learner.gradient(learner.network_loss(network, part, config), weights, AXIS),
        mesh=board_mesh(4),
        in_specs=PartitionSpec(AXIS),
        out_specs=PartitionSpec(),
        check_vma=False,
    )
    lowered = jax.jit(four).lower(batch)
    expected = gradient, batch_stats, figures | {"gradient_norm": np.linalg.norm(gradient)}
    chex.assert_trees_all_close(lowered.compile()(batch), expected, rtol=5e-3, atol=2e-4)
    assert lowered.as_text().count("stablehlo.all_reduce") == 1


@pytest.mark.parametrize("size", [1e-9, 1.0, 1e4])
def test_float16_gives_the_gradient_of_float32_whether_it_would_vanish_or_overflow(size):
    def loss(weights):
        return {"loss": size * weights.params["kernel"].astype(jnp.float16).astype(jnp.float32).sum()}, {}

    weights = Weights({"kernel": jnp.ones(4)}, {})
    _, _, figures = learner.gradient(loss, packed(weights), precision="float16")
    assert figures["gradient_norm"] == pytest.approx(2 * size, rel=0.01, abs=0)


@pytest.mark.slow
def test_a_tinynets_gradient_is_truer_in_float16_than_in_bfloat16(history):
    # One batch's error varies several times over, as a norm magnifies the rounding of a nearly constant channel.
    config = LearnerConfig()
    batches = [sample(history[-1].replay, 16, REPLAY, seed=seed) for seed in range(16)]

    def gradients(precision):
        network = Network(TINYNET, 5, 36, precision=precision)

        @jax.jit
        def gradient(weights, batch):
            loss = learner.network_loss(network, batch, config)
            return learner.gradient(loss, weights, None, precision)[0]

        weights = packed(jax.device_get(network.init(0)))
        return np.stack([gradient(weights, batch) for batch in batches])

    exact = gradients("float32")
    half, brain = (np.linalg.norm(gradients(each) - exact, axis=1).mean() for each in ("float16", "bfloat16"))
    assert 0 < half < 0.5 * brain


def test_a_gradient_that_no_scale_can_save_is_reported_as_it_is():
    def loss(weights):
        return {"loss": jnp.nan * weights.params["kernel"].sum()}, {}

    _, _, figures = learner.gradient(loss, packed(Weights({"kernel": jnp.ones(4)}, {})), precision="float16")
    assert np.isnan(figures["gradient_norm"])


@pytest.mark.slow
def test_an_iteration_traces_once_and_moves_nothing_to_or_from_the_host(monkeypatch):
    for name in ("_play", "_learn"):
        monkeypatch.setattr(iteration, name, chex.assert_max_traces(getattr(iteration, name), n=1))
    program = Program(load_config(TINY).replace(network=TINYNET), board_mesh(4), "cpu")
    state, iterate = program.new_state(), program.compile()
    with jax.transfer_guard("disallow"):
        for _ in range(3):
            state, measures = iterate(state)
    assert state.iteration == 3 and measures.is_finite and measures.played.tally.positions == 8 * 8
    assert len(state.replay.policy.sharding.device_set) == 4
    assert len({np.asarray(board).tobytes() for board in state.replay.states.black}) == 8  # no two shards alike


@pytest.mark.slow
@pytest.mark.parametrize(
    ("platform", "name", "precision"),
    [("cuda", "gpu", "float16"), ("tpu", "tpu", "bfloat16"), ("cuda", "paper", "float32")],
)
def test_an_iteration_lowers_for_accelerators_without_callbacks_or_cpu_kernels(platform, name, precision):
    config = load_config(name, [f"hardware.precision={precision}"]).filled()
    program = Program(config, board_mesh(4), "gpu" if name == "gpu" else platform)  # `paper` gets plain kernels
    exported = (jax.export.export(each, platforms=[platform])(*shapes) for each, shapes in program.jobs().values())
    module = re.sub(r"(?m)^#loc.*", "", "".join(each.mlir_module() for each in exported))  # locations name this test
    assert "stablehlo.convolution" in module  # a CPU's kernels have none
    groups = f"_group_count = {program.config.network.width // 2}"  # XLA's own depthwise, or its gradient
    assert ("feature" if program.network.kernels == "plain" else "batch") + groups in module
    for unwanted in ("callback", "infeed", "outfeed", "stablehlo.send", "all_gather"):
        assert unwanted not in module


@pytest.mark.slow
def test_our_compiler_options_leave_every_function_that_training_uses_right(monkeypatch):
    program = Program(load_config("cpu", ["search.algorithm=puct"]).filled(), board_mesh(1), "cpu")
    monkeypatch.setattr(traces, "_folder", lambda: None)  # a kept trace hides its operations
    monkeypatch.setattr(iteration, "_jitted", iteration._jitted.__wrapped__)
    traced = "".join(str(each.trace(*shapes).jaxpr) for each, shapes in program.jobs().values())
    names = "exp expm1 log log1p logistic tanh sqrt rsqrt cbrt sin cos tan atan asin acos sinh cosh erf erf_inv"
    used = {name: getattr(jax.lax, name) for name in names.split() if re.search(rf"= {name}\b", traced)}
    assert {"exp", "tanh", "rsqrt"} <= used.keys()

    def apply_all(x):
        return {name: function(x) for name, function in used.items()}

    x = np.linspace(0.01, 0.99, 256, dtype="f")
    ours = run_as_shipped(apply_all, x, xla_backend_optimization_level=1)
    chex.assert_trees_all_close(ours, jax.jit(apply_all)(x), rtol=1e-4)
