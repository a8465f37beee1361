"""Player names such as `runs/demo@12,sims=64`, checked before anything compiles. No JAX."""

import contextlib
import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from tibgo_jax.base.errors import NoModelError, UserError
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.base.settings import Settings
from tibgo_jax.game.rules import Rules, without_start
from tibgo_jax.players.options import (
    EngineOptions,
    GnuGoOptions,
    KataGoOptions,
    Knowledge,
    MinimaxOptions,
    ModelOptions,
    PatternOptions,
    RolloutOptions,
)
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import CLASSIC_KINDS, ClassicModel, Model, read_any_model, read_model
from tibgo_jax.search.config import SearchConfig

BUILT_IN = ("random", "rollouts", *CLASSIC_KINDS, pretrained.NAME, "gnugo", "katago")
# Only a guide's or a model's value may be a path: any other with a slash is the rest of the player's own.
_OPTION = re.compile(r"\s*(guide|model|[A-Za-z_]+(?=[^/\\]*$))\s*=\s*([^=]*?)\s*")
# Its nearest to our rules. It cannot see the bonuses, so it never resigns; and starting stones are no handicap.
_KATAGO_SETTINGS = (
    "koRule=SIMPLE,scoringRule=AREA,taxRule=NONE,multiStoneSuicideLegal=false,friendlyPassOk=false,"
    "whiteHandicapBonus=0,dynamicPlayoutDoublingAdvantageCapPerOppLead=0,allowResignation=false,resignThreshold=-1,"
    "numSearchThreads=1,ponderingEnabled=false,nnCacheSizePowerOfTwo=16,"
    "logAllGTPCommunication=false,logSearchInfo=false,logToStderr=false"
)
Options = TypeVar("Options", bound=Settings)


@dataclasses.dataclass(frozen=True)
class RandomSpec:
    name: str


@dataclasses.dataclass(frozen=True)
class SearchSpec:
    name: str
    search: SearchConfig
    model: Model | None = None  # the network that values leaves
    classic: ClassicModel | None = None
    is_shipped: bool = False  # then it leaves the rules to others, and its model follows the board's size
    knowledge: Knowledge | None = None  # playouts, patterns and ladders
    guide: "SearchSpec | None" = None  # whose policy biases the root
    rules: Rules | None = None  # that it was loaded for; by default those that it learned
    is_puct_by_default: bool = False  # no option asked for that search

    @property
    def trained(self) -> Model | ClassicModel | None:
        return self.model or self.classic

    def model_for(self, size: int) -> Model | None:
        if self.model and self.is_shipped and self.model.rules.size != size:
            return read_model(pretrained.path_for(size))
        return self.model


@dataclasses.dataclass(frozen=True)
class EngineSpec:
    name: str
    command: tuple[str, ...]
    timeout: float
    processes: int
    seed_words: tuple[str, ...] = ()  # after the command, with a game's seed in place of {seed}
    katago_model: Path | None = None


@dataclasses.dataclass(frozen=True)
class FunctionSpec:
    name: str
    function: Plugin  # of states, or of a key and states
    takes_key: bool

    @classmethod
    def of(cls, code: Callable[..., Any]) -> "FunctionSpec":
        function = Plugin("player", getattr(code, "__name__", type(code).__name__), code)
        with contextlib.suppress(UserError):
            function.check_call("states")
            return cls(function.name, function, takes_key=False)
        function.check_call("key", "states")
        return cls(function.name, function, takes_key=True)


PlayerSpec = RandomSpec | SearchSpec | EngineSpec | FunctionSpec


def parse_player(name: str) -> RandomSpec | SearchSpec | EngineSpec:
    source, options = split_options(name)
    if source.startswith("gtp:"):
        engine = _checked(EngineOptions, name, options)
        return EngineSpec(name, _command(source.removeprefix("gtp:")), engine.timeout, engine.processes)
    if source == "random":
        if options:
            raise UserError(f"player '{name}': random takes no options")
        return RandomSpec(name)
    if source == "rollouts":
        return _playout_spec(name, _checked(RolloutOptions, name, options), None, is_shipped=True)
    if source == "gnugo":
        gnugo = _checked(GnuGoOptions, name, options)
        # It cannot see the bonuses, so it is not allowed to judge a game lost.
        flags = ("--mode", "gtp", "--chinese-rules", "--capture-all-dead", "--never-resign")
        command = find_gnugo(), *flags, "--level", str(gnugo.level)
        return EngineSpec(name, command, gnugo.timeout, gnugo.processes, ("--seed", "{seed}"))
    if source == "katago":
        return _katago_spec(name, _checked(KataGoOptions, name, options))
    try:
        trained = read_any_model(find_model(source))
        is_shipped = source in BUILT_IN
    except NoModelError as error:
        raise UserError(f"{error}{_hint(source)}") from None
    if isinstance(trained, Model):
        mixed = _checked(ModelOptions, name, options)
        spec = SearchSpec(name, mixed.config, trained, _patterns_for(mixed.knowledge), is_shipped, mixed.knowledge)
        return dataclasses.replace(spec, is_puct_by_default=mixed.is_puct_by_default)
    if trained.kind == "patterns":
        return _playout_spec(name, _checked(PatternOptions, name, options), trained, is_shipped)
    minimax = _checked(MinimaxOptions, name, options)
    return SearchSpec(name, minimax.config, None, trained, is_shipped, Knowledge(policy=None))


def check_starts_no_program(name: str) -> None:
    """For a player that a file names."""
    if name.startswith("gtp:"):
        raise UserError(
            f"a file asks to start the program {name.removeprefix('gtp:')!r}. "
            "If you trust it, add --allow-programs, or in Python allow_programs=True."
        )


def parse_own_player(name: str, task: str) -> RandomSpec | SearchSpec:
    spec = parse_player(name)
    if isinstance(spec, EngineSpec):
        raise UserError(f"{name} is an outside engine, which plays only in matches: it cannot {task}")
    return spec


def parse_searcher(name: str) -> SearchSpec:
    spec = parse_own_player(name, "analyze")
    if isinstance(spec, RandomSpec):
        raise UserError("the random player has no analysis")
    return spec


def parse_network(name: str, size: int | None) -> SearchSpec:
    """A model on a board of that size, or else its own. Its rules are fixed, though it be a shipped one."""
    spec = parse_player(name)
    if not isinstance(spec, SearchSpec) or spec.model is None:
        raise UserError(f"{name} has no network: name a run, a model file or pretrained")
    rules = spec.model.rules if size is None else spec.model.rules.resized(size)
    check_plays(spec, rules)
    return dataclasses.replace(spec, model=spec.model_for(rules.size), is_shipped=False, rules=rules)


def check_search_options(options: str) -> ModelOptions:
    """Options as they follow a model's name, such as `sims=16,search=puct`."""
    source, found = split_options(f"RUN,{options}" if options else "RUN")
    if source != "RUN":
        raise UserError(f"a player's options are written name=value, as in sims=64, not {options!r}")
    return _checked(ModelOptions, options, found)


def name_of(source: str | os.PathLike[str]) -> str:
    """Text is a player's name already. A path is always a path, even one that reads as another player or a flag."""
    name = os.fspath(source)
    is_ambiguous = name in BUILT_IN or name.startswith(("-", "gtp:"))
    return f"./{name}" if is_ambiguous and not isinstance(source, str) else name


def split_options(name: str) -> tuple[str, dict[str, str]]:
    """Options come off the end, so that a path or a command may itself hold commas."""
    source = name
    options = dict[str, str]()
    while not os.path.exists(source):
        rest, comma, last = source.rpartition(",")
        option = _OPTION.fullmatch(last) if comma and len(last) < 1000 else None
        if not option or (source.startswith("gtp:") and option[1] not in EngineOptions.model_fields):
            break
        if option[1] in options:
            raise UserError(f"player '{name}': {option[1]} is given twice")
        source = rest
        options[option[1]] = option[2]
    if not source or "\0" in source:
        raise UserError(f"{name!r} names no player")
    return source, options


def check_plays(spec: PlayerSpec, rules: Rules) -> None:
    if not isinstance(spec, SearchSpec):
        return
    if spec.guide:
        check_plays(spec.guide, rules)
    if (model := spec.model) and model.network.heads == "paper" and model.rules.size != rules.size:
        raise UserError(
            f"{spec.name} has `paper` heads for size {model.rules.size}, so it cannot play on size {rules.size}"
        )


def caution(spec: PlayerSpec, rules: Rules) -> str:
    """A warning where the player's model learned another game than this, or else nothing."""
    if not isinstance(spec, SearchSpec):
        return ""
    player = spec.guide or spec
    model = player.model_for(rules.size) or player.classic
    if isinstance(model, Model) and model.network.planes == "komi":
        rules = rules.replace(komi=model.rules.komi)
    if model is None or without_start(model.rules) == without_start(rules):
        return ""
    return f"The model learned {model.rules}, so its judgement of this game is rough."


def find_gnugo() -> str:
    # Debian puts it with the games, which are not on root's PATH.
    found = shutil.which("gnugo") or shutil.which("gnugo", path="/usr/games:/usr/local/games")
    if not found:
        raise UserError("GNU Go is not installed (on Debian or Ubuntu: apt-get install gnugo)")
    return found


def _katago_spec(name: str, options: KataGoOptions) -> EngineSpec:
    if not (program := shutil.which("katago")):
        raise UserError("KataGo is not installed: no program on the PATH is named katago")
    if not os.path.isfile(model := os.path.expanduser(options.model)):
        raise UserError(f"player '{name}': there is no file {model}")
    settings = f"maxVisits={options.visits},{_KATAGO_SETTINGS}"
    command = program, "gtp", "-model", str(Path(model).absolute()), "-config", os.devnull, "-override-config", settings
    seed_words = "-override-config", "searchRandSeed={seed},nnRandSeed={seed}"
    return EngineSpec(name, command, options.timeout, options.processes, seed_words, Path(model))


def _playout_spec(name: str, options: RolloutOptions, classic: ClassicModel | None, is_shipped: bool) -> SearchSpec:
    guide = None
    if options.guide is not None:
        try:
            model = read_model(find_model(options.guide))
        except UserError as error:
            raise UserError(f"player '{name}': guide: {error}") from None
        guide = SearchSpec(options.guide, SearchConfig(simulations=0), model, is_shipped=options.guide in BUILT_IN)
    knowledge = options.knowledge
    return SearchSpec(name, options.config, None, classic or _patterns_for(knowledge), is_shipped, knowledge, guide)


def _patterns_for(knowledge: Knowledge | None) -> ClassicModel | None:
    """The shipped patterns, where the playouts follow them."""
    classic = read_any_model(find_model("patterns")) if knowledge and knowledge.policy == "patterns" else None
    return classic if isinstance(classic, ClassicModel) else None


def _checked(kind: type[Options], name: str, options: dict[str, str]) -> Options:
    try:
        return kind.parse(options)
    except UserError as error:
        raise UserError(f"player '{name}': {error}") from None


def _command(text: str) -> tuple[str, ...]:
    """The words of a command. No shell ever sees them."""
    try:
        words = [text] if shutil.which(text) else shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read the command {text!r}: {str(error).lower()}") from None
    program = os.path.expanduser(words[0]) if words else ""
    if not shutil.which(program):
        raise UserError(f"gtp:{text}: no program named '{program}'")
    return (program, *words[1:])


def _hint(source: str) -> str:
    if "," in source:
        return "; options are written name=value, as in RUN,sims=64"
    return "" if os.sep in source else f"; the built-in players are {', '.join(BUILT_IN)} and gtp:COMMAND"
