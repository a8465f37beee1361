"""A run's sizes, as a pure function of its config and its machine. docs/sizing.md gives the rules in words. No JAX."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator

from tibgo_jax.base.errors import OutOfMemoryError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import Config
from tibgo_jax.training.selfplay.stages import stages


@dataclasses.dataclass(frozen=True)
class Machine:
    platform: str  # "cpu", "gpu" or "tpu"
    devices: int  # of all processes; on a CPU, shards
    memory: float  # bytes that one device has for the run
    precision: str  # the fastest that it has units for
    width: int  # of the network that was timed, on the config's board
    speed: float  # that network's evaluations a second, on one device
    compile_seconds: float = 0  # that it took to trace and compile
    host_memory: float = math.inf  # bytes of its host's, for each device


@dataclasses.dataclass(frozen=True)
class Forecast:
    """What the time budget should come to."""

    iteration_seconds: float
    positions: float
    games: float
    updates: float
    device_bytes: float


@dataclasses.dataclass(frozen=True)
class _Platform:
    boards: tuple[int, ...]  # on one device, largest first. Fewer than the last would leave it idle.
    examples: tuple[int, ...]  # likewise, in a batch
    simulation_latency: float  # seconds, however few the boards: some 400 kernels, and loops that wait for the host
    update_latency: float
    search_cost: float  # of a simulation, in bare evaluations
    example_cost: float
    growth: float  # time goes as the width to this power
    usual_minutes: float  # the budget of a run that states none
    match_games: int


_CPU = _Platform((64, 32), (64, 32), 0, 0, 1.2, 4, 1.6, 10, 64)
_ACCELERATOR = _Platform(
    (4096, 2048, 1024, 512, 256, 128), (2048, 1024, 512, 256, 128), 3e-3, 1e-2, 1.4, 4, 1.2, 60, 512
)

# (width, simulations, the fewest games that they are worth it for)
_LADDER = (
    (192, 32, 3_000_000),
    (128, 16, 1_000_000),
    (96, 16, 500_000),
    (64, 16, 200_000),
    (48, 8, 100_000),
    (32, 4, 40_000),
    (24, 4, 0),
)
_LEAST_BATCH, _MOST_BATCH = 128, 8192  # over all devices; the least is also that of the boards
_WANTED_UPDATES = 8000
_FEWEST_UPDATES = 5000
_WANTED_GAMES_A_BOARD = 30  # one after another, so that each is played by a better network
_MOST_ITERATION_SECONDS = 10  # a signal waits for the iteration's end
_MOVES_A_POINT = 0.9  # in a game that ends once it is settled
_REPLAY_SHARE = 1 / 12  # of all the run's positions
_USUAL_REPLAY_BYTES = 4e9  # on a device, unless its boards need more. Every checkpoint holds them.
_HOST_SHARE = 0.25  # of the host's memory, at most, for the copy of the replay that a save makes
_MEMORY_SHARE = 0.8  # the rest is for cuDNN's workspace, matches, and our errors
_EARLY_SHARE = 0.2  # of the time, for the stages before the last
_LEAST_STAGED_MINUTES = 30
_STARTING_COST = 10  # of a run's two programs, in compilations of the network alone
_TRAINING_SHARE = 0.95  # the rest goes to matches and saving


def choose(config: Config, machine: Machine) -> Config:
    """Fills in every `auto`: the largest network that still gets games and updates enough, and sizes to suit it."""
    config = config.filled(config.usual_starts)
    best = None
    for width, simulations, fewest_games in _LADDER:
        if (sized := _sized(_with_rung(config, width, simulations), machine)) is not None:
            best = sized
            expected = forecast(sized, machine)
            if expected.games >= fewest_games and expected.updates >= _FEWEST_UPDATES:
                break
    if best is None:
        raise OutOfMemoryError(
            f"no sizes fit this run into the {max(machine.memory, 0) / 1e9:.1f} GB that a device has for it: "
            "set a smaller board or network, or leave more sizes at `auto`"
        )
    return best


def choose_by_timing(config: Config, measure: Callable[[Config], Machine]) -> tuple[Config, Machine]:
    """Times the narrowest network, and then the one that this points to, whose own speed sets the schedule."""
    machine = measure(_with_rung(config, *_LADDER[-1][:2]))
    chosen = choose(config, machine)
    if chosen.network.width != machine.width:
        machine = measure(chosen)
        chosen = choose(config.filled({"network.width": machine.width}), machine)
    return chosen, machine


def forecast(config: Config, machine: Machine) -> Forecast:
    """For a config whose sizes are chosen."""
    seconds = _iteration_seconds(config, machine)
    moves = config.selfplay.boards * config.selfplay.moves
    each = 0 if config.selfplay.doubling_iterations == AUTO else config.selfplay.doubling_iterations
    saved = each and each * sum(seconds - early for early in _early_seconds(config, machine))
    iterations = min((training_seconds(config, machine) + saved) / seconds, config.iterations or math.inf)
    return Forecast(
        iteration_seconds=seconds,
        positions=iterations * moves,
        games=iterations * moves / (_MOVES_A_POINT * config.rules.points),
        updates=iterations * config.learner.updates,
        device_bytes=(_replay_bytes(config) + _working_bytes(config)) / machine.devices,
    )


def budget_minutes(config: Config, platform: str) -> float:
    return config.total_minutes or config.minutes or _platform(platform).usual_minutes


def training_seconds(config: Config, machine: Machine) -> float:
    """What is left of the budget for iterations."""
    seconds = 60 * budget_minutes(config, machine.platform)
    return max(_TRAINING_SHARE * seconds - _STARTING_COST * machine.compile_seconds, seconds / 4)


def busy_shards(sizes: Iterable[int], most: int, processes: int = 1) -> int:
    """How many of `most` CPU shards these boards and examples keep busy. `auto` keeps any number busy."""
    explicit = [size for size in sizes if size != AUTO]
    least = _CPU.boards[-1]
    counts = range(processes, most + 1, processes)
    return max((n for n in counts if all(size % n == 0 and size >= n * least for size in explicit)), default=processes)


def _with_rung(config: Config, width: int, simulations: int) -> Config:
    step = config.network.width_step
    config = config.filled({"network.width": step * math.ceil(width / step), "search.simulations": simulations})
    return config.filled({"search.candidates": min(8, max(4, config.search.simulations // 2))})


def _sized(config: Config, machine: Machine) -> Config | None:
    """The largest batch that leaves updates enough, with the most boards that leave games enough. None if none fits."""
    rate = float(f"{0.01 * math.sqrt(24 / config.network.width):.2g}")
    games = _platform(machine.platform).match_games
    config = config.filled(
        {"hardware.precision": machine.precision, "learner.learning_rate": rate, "match.games": games}
    )

    def shortfall(each: Config) -> tuple[float, float]:
        expected = forecast(each, machine)
        games_a_board = expected.games / each.selfplay.boards
        return max(1, _WANTED_GAMES_A_BOARD / games_a_board), max(1, _WANTED_UPDATES / expected.updates)

    # `min` takes the first of equals, and the largest come first.
    if (best := min(_fitting(config, machine), key=shortfall, default=None)) is None:
        return None
    best = _staged(best, machine)
    if config.learner.decay_updates != AUTO:
        return best
    if config.iterations and not (config.minutes or config.total_minutes):
        horizon = config.iterations * best.learner.updates
    else:
        horizon = _coarse(forecast(best, machine).updates)
    return best.filled({"learner.decay_updates": min(max(1, horizon - best.learner.warmup_updates), 2**31 - 1)})


def _staged(config: Config, machine: Machine) -> Config:
    """Early stages, where the run is long enough to pay for compiling each."""
    early = sum(_early_seconds(config, machine))
    iterations = 0
    if early and budget_minutes(config, machine.platform) >= _LEAST_STAGED_MINUTES:
        by_time = training_seconds(config, machine) / early
        iterations = _coarse(_EARLY_SHARE * min(by_time, config.iterations or math.inf))
    return config.filled({"selfplay.doubling_iterations": iterations})


def _early_seconds(config: Config, machine: Machine) -> list[float]:
    """Of an iteration of each early stage."""
    return [_iteration_seconds(stage, machine) for stage in stages(config, machine.devices)[:-1]]


def _fitting(config: Config, machine: Machine) -> Iterator[Config]:
    """Each choice of boards and batch that fits the memory."""
    platform = _platform(machine.platform)
    for boards in _totals(config.selfplay.boards, platform.boards, machine.devices, math.inf):
        for batch in _totals(config.learner.batch_size, platform.examples, machine.devices, _MOST_BATCH):
            paced = _paced(config.filled({"selfplay.boards": boards, "learner.batch_size": batch}), machine)
            sized = _with_replay(paced, machine)
            is_small = _replay_bytes(sized) <= _HOST_SHARE * machine.host_memory * machine.devices
            may_be_large = config.replay.moves_per_board != AUTO or config.selfplay.boards != AUTO
            if forecast(sized, machine).device_bytes <= _MEMORY_SHARE * machine.memory and (is_small or may_be_large):
                yield sized


def _totals(given: int, on_a_device: tuple[int, ...], devices: int, most: float) -> list[int]:
    if given != AUTO:
        return [given]
    least = max(on_a_device[-1], math.ceil(_LEAST_BATCH / devices / on_a_device[-1]) * on_a_device[-1])
    return [devices * size for size in on_a_device if size > least and devices * size <= most] + [devices * least]


def _paced(config: Config, machine: Machine) -> Config:
    """Moves and updates for an iteration. A position that took more search is learned from more often."""
    reuse = min(4, max(1, config.search.simulations / 4))
    window = math.inf if config.replay.moves_per_board == AUTO else config.replay.moves_per_board
    for moves in (32, 16, 8, 4):
        paced = config.filled({"selfplay.moves": min(moves, window)})
        examples = reuse * paced.selfplay.boards * paced.selfplay.moves
        paced = paced.filled({"learner.updates": max(1, round(examples / paced.learner.batch_size))})
        if _iteration_seconds(paced, machine) <= _MOST_ITERATION_SECONDS:
            break
    return paced


def _with_replay(config: Config, machine: Machine) -> Config:
    """A share of the run's positions, as far as memory allows, and at least a few games a board."""
    # Of the whole budget, so that a start that finds its programs in the cache does not choose others.
    iterations = 60 * budget_minutes(config, machine.platform) / _iteration_seconds(config, machine)
    room = min(_USUAL_REPLAY_BYTES, _HOST_SHARE * machine.host_memory, _MEMORY_SHARE * machine.memory / 2)
    most = machine.devices * room / (config.selfplay.boards * _position_bytes(config)) - config.rules.max_moves
    wanted = min(_REPLAY_SHARE * iterations * config.selfplay.moves, most)
    least = max(4 * config.rules.points, config.selfplay.moves)
    return config.filled({"replay.moves_per_board": 128 * max(math.ceil(least / 128), int(wanted // 128))})


def _iteration_seconds(config: Config, machine: Machine) -> float:
    platform = _platform(machine.platform)
    selfplay = config.selfplay
    learner = config.learner
    evaluation = (config.network.width / machine.width) ** platform.growth / (machine.speed * machine.devices)
    simulation = platform.simulation_latency + platform.search_cost * evaluation * selfplay.boards
    update = platform.update_latency + platform.example_cost * evaluation * learner.batch_size
    return selfplay.moves * config.evaluations_per_move * simulation + learner.updates * update


def _position_bytes(config: Config) -> int:
    return 9 * config.rules.points + 100


def _replay_bytes(config: Config) -> int:
    return config.selfplay.boards * (config.replay.moves_per_board + config.rules.max_moves) * _position_bytes(config)


def _working_bytes(config: Config) -> float:
    """A little over what XLA's GPU compiler reports. Self-play and learning take turns, and use the same memory."""
    network = config.network
    capsules = config.network.capsules
    number = 4 if config.hardware.precision == "float32" else 2
    votes = capsules.inputs * capsules.hidden * capsules.hidden_length + capsules.hidden * network.width
    features = config.rules.points * (
        40 * (network.depth + 1) * network.width + 4 * votes * ("capsules" in network.parts)
    )
    board = number * features / 4 + 4 * (config.search.simulations + 1) * _position_bytes(config)
    return max(config.selfplay.boards * board, config.learner.batch_size * number * features)


def _coarse(count: float) -> int:
    """To steps of a fifth, so that a timing's noise seldom changes the run."""
    return round(float(f"{2 ** (round(4 * math.log2(max(count, 1))) / 4):.2g}"))


def _platform(name: str) -> _Platform:
    return _CPU if name == "cpu" else _ACCELERATOR
