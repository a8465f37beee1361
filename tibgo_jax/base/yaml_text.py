"""Reading YAML as people write it, within limits, with short errors. No JAX."""

import codecs
import math
import re
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from tibgo_jax.base.errors import UserError

MAX_FILE_BYTES = 1 << 20
_MOST_VALUES = 20_000  # with every alias written out
_MOST_DEPTH = 50
_LEADING_TABS = re.compile(
    r"^ *\t[ \t]*(?=#|\r?$)", re.MULTILINE
)  # on a line that holds no value; LibYAML refuses them


class _Loader(yaml.CSafeLoader):
    """LibYAML's parser, which unlike PyYAML's own takes a tab for a space within a line."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, where plain YAML would quietly drop the first."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault(f"'{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_float: Callable[[Any], float] = yaml.constructor.SafeConstructor().construct_yaml_float
# YAML 1.1 reads 010 as eight and 1:30 as ninety. Left as text, they reach pydantic as people meant them.
_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda _, node: int(node.value) if node.value.lstrip("+-").isdecimal() else node.value,
)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: node.value if ":" in node.value else _float(node))


def parse_yaml(text: str, source: str) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        rest = text.splitlines()[error.problem_mark.line :] if error.problem_mark else []
        hint = "; indent with spaces, not tabs" if rest and rest[0].lstrip(" ").startswith("\t") else ""
        raise UserError(f"{source}{line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        # PyYAML's constructors for tagged values raise whatever their conversion raises.
        raise UserError(f"{source}: not valid YAML: {str(error).partition(chr(10))[0]}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file, in any of the encodings that YAML allows."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for a config")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Keys and values are ASCII, so a comment in some legacy encoding can do no harm.
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    values = parse_yaml(_LEADING_TABS.sub("", text), str(path))
    if values is not None and not isinstance(values, dict):
        raise UserError(f"{path} should hold `key: value` lines, not {reprlib.repr(values)}")
    return values or {}


def _check_size(text: str) -> None:
    """By the parser's events, before anything is built: ten lines of aliases can stand for a billion values."""
    total: float = 0
    sizes: dict[str | None, float] = {}  # by anchor
    opened: list[tuple[str | None, float]] = []  # each one's anchor, and the total before it
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = math.inf  # until it ends, so that it cannot hold itself
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            total += sizes[event.anchor]
        if len(opened) > _MOST_DEPTH:
            raise _fault(f"it is nested over {_MOST_DEPTH} deep", event.start_mark)
        if total > _MOST_VALUES:
            raise _fault(f"with its aliases written out, it holds over {_MOST_VALUES:,} values", event.start_mark)


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, mark)
