"""The base of every config class, with short errors."""

import difflib
import math
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Self, TypeVar, get_args

import pydantic

from tibgo_jax.base.errors import UserError, suggest

AUTO: Any = "auto"
_MAY_BE_AUTO = pydantic.PlainSerializer(lambda value: value)  # marks a field, and has the word saved as it is
_POWER_OF_TEN = re.compile(r"[-+]?[0-9]+\.?[0-9]*[eE][-+]?[0-9]+")
_Value = TypeVar("_Value")
# A setting that may be left to the run. It is typed as its value, which is all that compiled code ever sees.
Auto = Annotated[_Value, _MAY_BE_AUTO]
# A number that a compiled program is given, so that another value needs no other program. Code may not branch on it.
Data = Annotated[_Value, "data"]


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

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _read_powers_of_ten(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        # YAML 1.1 leaves 1e3 as text, which pydantic reads as a float but not as a whole number.
        kind = cls.model_fields[str(info.field_name)].annotation
        is_whole = int in (kind, *get_args(kind))
        return float(value) if is_whole and isinstance(value, str) and _POWER_OF_TEN.fullmatch(value) else value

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

    @property
    def data_names(self) -> list[str]:
        """The fields that are `Data`."""
        return [name for name, field in type(self).model_fields.items() if "data" in field.metadata]

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**dict(self), **changes})

    def value_at(self, key: str) -> Any:
        """`key` is dotted, as in "learner.updates". An option that is not set is None."""
        name, _, rest = key.partition(".")
        value: Any = self.as_dict().get(name) if isinstance(self, Options) else getattr(self, name)
        return value.value_at(rest) if rest else value

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """As `replace`, by dotted keys."""
        changes = {key: value for key, value in values.items() if "." not in key}
        for name in {key.partition(".")[0] for key in values.keys() - changes.keys()}:
            inner = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
            changes[name] = getattr(self, name).with_values(inner)
        return self.replace(**changes)


class Options(Settings):
    """A section whose keys are a plug-in's to choose. Its values are numbers, text, on/off, or lists of those."""

    model_config = pydantic.ConfigDict(extra="allow")

    @property
    def data_names(self) -> list[str]:
        return list(self.as_dict())

    def as_dict(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @pydantic.model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        return {key: _plain(value) for key, value in sorted(values.items(), key=str) if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    value = float(value) if isinstance(value, str) and _POWER_OF_TEN.fullmatch(value) else value
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"an option is a number, text, on/off or a list, not {reprlib.repr(value)}")
    return value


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
