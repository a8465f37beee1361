"""The base of every config class, and reading settings from YAML with short errors."""

import codecs
import difflib
import operator
import reprlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

import pydantic
import yaml

from tibgo_jax.errors import UserError, suggest

MAX_FILE_BYTES = 1 << 20
AUTO: Any = "auto"
_MAY_BE_AUTO = pydantic.PlainSerializer(lambda value: value)  # marks a field, and has the word saved as it is
_Value = TypeVar("_Value")
# A setting that may be left to the run. It is typed as its value, which is all that compiled code ever sees.
Auto = Annotated[_Value, _MAY_BE_AUTO]


class Settings(pydantic.BaseModel):
    """Frozen and hashable, so that a value can be a static argument of `jax.jit`."""

    # Validating a default makes its 1 a 1.0, as a saved config has it. Else a resumed run would compile anew.
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _booleans_are_not_numbers(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        # YAML reads `yes` and `off` as booleans, which pydantic would take for 1 and 0.
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError(f"cannot be {str(value).lower()}: it is not an on/off setting")
        return value

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _let_auto_pass(cls, value: Any, check: Callable[[Any], Any], info: pydantic.ValidationInfo) -> Any:
        may_be_auto = _MAY_BE_AUTO in cls.model_fields[str(info.field_name)].metadata
        return value if may_be_auto and isinstance(value, str) and value == AUTO else check(value)

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validates plain data. Raises `UserError` with one line for each mistake."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            raise UserError("\n".join(_explain(cls, mistake) for mistake in error.errors()[:5])) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**dict(self), **changes})

    def value_at(self, key: str) -> Any:
        """`key` is dotted, as in "learner.updates"."""
        return operator.attrgetter(key)(self)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """As `replace`, by dotted keys."""
        changes = {key: value for key, value in values.items() if "." not in key}
        for name in {key.partition(".")[0] for key in values.keys() - changes.keys()}:
            inner = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
            changes[name] = getattr(self, name).with_values(inner)
        return self.replace(**changes)


def _explain(root: type[Settings], mistake: Mapping[str, Any]) -> str:
    key = ".".join(map(str, mistake["loc"]))
    if mistake["type"] == "extra_forbidden":
        return f"unknown key '{key}': {_nearest_key(key, list(_keys(root)))}"
    if mistake["type"] == "value_error":
        reason = str(mistake["ctx"]["error"])
    elif mistake["type"] == "missing":
        reason = "is required"
    elif mistake["type"] == "model_type":
        reason = f"should be a section of `key: value` lines, not {reprlib.repr(mistake['input'])}"
    else:
        reason = f"{mistake['msg'].removeprefix('Input ')}, not {reprlib.repr(mistake['input'])}"
    return f"{key}: {reason}" if key else reason


def _keys(section: type[Settings]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield field.alias or name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Settings):
                yield from (f"{name}.{key}" for key in _keys(kind))


def _nearest_key(key: str, keys: list[str]) -> str:
    section, _, name = ".".join(part for part in key.split(".") if not part.isdigit()).rpartition(".")
    siblings = [other for other in keys if other.rpartition(".")[0] == section]
    # The right name in the wrong section is as common as a misspelling.
    for candidates, cutoff in ((siblings, 0.8), (keys, 0.8), (siblings, 0.5)):
        by_name = {other.rpartition(".")[2]: other for other in reversed(candidates)}
        if nearest := difflib.get_close_matches(name, by_name, n=1, cutoff=cutoff):
            return f"did you mean '{by_name[nearest[0]]}'?"
    return suggest(key, siblings)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where plain YAML would quietly drop the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 010 as eight and 1:30 as ninety. Left as text, they reach pydantic as people meant them.
_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda _, node: int(node.value) if node.value.lstrip("+-").isdecimal() else node.value,
)


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        # PyYAML's constructors for tagged values raise whatever their conversion raises.
        raise UserError(f"{source}: not valid YAML: {str(error).partition(chr(10))[0]}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file, in any of the encodings that editors save."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for a config")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Keys and values are ASCII, so a comment in some legacy encoding can do no harm.
    values = parse_yaml(data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace"), str(path))
    if values is not None and not isinstance(values, dict):
        raise UserError(f"{path} should hold `key: value` lines, not {reprlib.repr(values)}")
    return values or {}
