"""Reading a config from a file and overrides. No JAX."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tibgo_jax.base.errors import UserError, suggest
from tibgo_jax.base.settings import Settings
from tibgo_jax.base.yaml_text import parse_yaml, read_yaml
from tibgo_jax.config import Config, RunConfig
from tibgo_jax.game.rules import BASES, Rules

Kind = TypeVar("Kind", bound=RunConfig)
_DEEPEST_KEY = 8
_PACKAGE = Path(__file__).parent
# A wheel carries the configs inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """Reads the settings of a self-play run.

    Args:
        source: a YAML file, or the name of a shipped config such as "cpu".
        overrides: changes as `--set` takes them, such as "learner.updates=8".

    Returns:
        A frozen config. A size that the run is to choose is "auto".
    """
    return read_config(Config, source, overrides)


def read_config(kind: type[Kind], source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Kind:
    """As `load_config`, for any method. The file may also hold another method's settings; `overrides` may not."""
    path = find_config(os.fspath(source))
    config = with_overrides(kind, _read_with_bases(path), overrides)
    own = [_read_with_bases(path, with_shipped=False), *map(_parse_override, overrides)]
    return config.naming(key for values in own for key in _dotted_keys(values))


def with_overrides(kind: type[Kind], values: dict[str, Any], overrides: Sequence[str]) -> Kind:
    """`values` are a file's, and `overrides` the user's own words."""
    values = kind.own_values(values)
    changes = functools.reduce(_merge, map(_parse_override, overrides), dict[str, Any]())
    config = kind.parse(_extended(values, changes))
    is_typed = "match.opponent" in _dotted_keys(changes)
    return config.from_file(config.match.opponent) if isinstance(config, Config) and not is_typed else config


def load_rules(source: str, usual_size: int | None = None) -> Rules:
    """Named rules at `usual_size`, or a YAML file: a config, or the lines of its `rules`."""
    if source in BASES:
        return Rules.parse({"base": source} | ({} if usual_size is None else {"size": usual_size}))
    if not os.path.isfile(source):
        raise UserError(f"no rules or file named '{source}': {suggest(source, BASES)}")
    values = _read_with_bases(Path(source))
    try:
        is_config = values.keys() & Config.model_fields.keys()
        return Config.parse(Config.own_values(values)).rules if is_config else Rules.parse(values)
    except UserError as error:
        raise UserError(f"{source}: {error}") from None


def find_config(source: str, beside: Path = Path()) -> Path:
    return find_yaml(source, SHIPPED, "config file or shipped config", beside)


def shipped_files(folder: Path = SHIPPED) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def find_yaml(source: str, shipped_in: Path, what: str, beside: Path = Path()) -> Path:
    shipped = shipped_files(shipped_in)
    if source in shipped:
        return shipped[source]
    if os.path.isfile(beside / source):
        return beside / source
    raise UserError(f"no {what} named '{source}': {suggest(source, shipped)}")


def read_settings(path: Path) -> dict[str, Any]:
    """A file's settings in sections, whether it has them so or by dotted keys, as `--set` does."""
    if not (values := read_yaml(path)):
        raise UserError(f"{path} is empty: it holds no settings")
    return _in_sections(values, str(path))


def _in_sections(values: Mapping[Any, Any], source: str) -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for key, value in values.items():
        name, dot, rest = str(key).partition(".")
        if rest.count(".") > _DEEPEST_KEY:
            raise UserError(f"{source}: unknown key '{key[:40]}...'")
        value = {rest: value} if dot else value
        value = _in_sections(value, source) if isinstance(value, dict) else value
        sections[name] = _joined(sections.get(name), value, f"{source}: '{key}'")
    return sections


def _joined(first: Any, second: Any, what: str) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if not (isinstance(first, dict) and isinstance(second, dict)):
        raise UserError(f"{what} gives a setting twice")
    return first | {key: _joined(first.get(key), value, what) for key, value in second.items()}


def _read_with_bases(path: Path, children: tuple[Path, ...] = (), *, with_shipped: bool = True) -> dict[str, Any]:
    if path.resolve() in children:
        raise UserError(f"{path} extends itself")
    if not with_shipped and path.resolve().is_relative_to(SHIPPED.resolve()):
        return {}
    values = read_settings(path)
    if "extends" not in values:
        return _merge({}, values)
    if not (base := values.pop("extends")):
        raise UserError(f"{path}: extends is empty: name a config, as in `extends: base`, or leave the line out")
    base_path = find_config(str(base), path.parent)
    return _extended(_read_with_bases(base_path, (*children, path.resolve()), with_shipped=with_shipped), values)


def _dotted_keys(values: Mapping[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        yield from (f"{key}.{inner}" for inner in _dotted_keys(value)) if isinstance(value, dict) else [key]


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        field = Config.model_fields.get(key)
        if value is None and field and isinstance(field.default, Settings):
            continue  # a section whose lines are all commented out
        is_section = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if is_section else value
    return merged


def _extended(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A run's config spells out what the base and size of its rules imply. That must not outlast a change of either."""
    old, new = values.get("rules"), changes.get("rules")
    if isinstance(old, dict) and isinstance(new, dict) and new.keys() & {"base", "size"}:
        with contextlib.suppress(UserError):  # it is reported afterwards, unless a change mends it
            unusual = {"base", "size", *Rules.parse(old).changes}
            values = {**values, "rules": {key: value for key, value in old.items() if key in unusual}}
    return _merge(values, changes)


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise UserError(f"--set takes key=value, as in learner.batch_size=64, not {override!r}")
    return _in_sections({key.strip(): parse_yaml(text, f"--set {key}")}, "--set")
