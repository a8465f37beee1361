"""Users' own code: networks, planes, losses and optimizers by name, and players. No JAX, until a plug-in imports it.

A config or model file holds only the name, and a signature of what the code computed. Code is run only where the user
has pointed at it, and only once a name that is not built in is asked for.
"""

import contextlib
import dataclasses
import functools
import inspect
import math
import os
import re
import runpy
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tibgo_jax.base.errors import UserError, suggest

VARIABLE = "TIBGO_PLUGINS"
Signatures = Mapping[str, list[list[float]]]  # by a plug-in's title: a few numbers for each thing that it computes
_TOLERANCE = 1e-3  # of a signature's largest number: devices and releases round differently


class _Fault(UserError):
    """It names its plug-in already."""


@dataclasses.dataclass(frozen=True, eq=False)
class Plugin:
    """It equals only itself, so code that is registered anew in a notebook meets no stale compiled program."""

    kind: str
    name: str
    code: Callable[..., Any]
    head: "Plugin | None" = None  # that a loss brings
    target: "Plugin | None" = None  # likewise

    def __post_init__(self) -> None:
        if not callable(self.code):
            raise UserError(f"the {self.title} should be a function or a class, not {self.code!r}")
        _REGISTRY.has_users_code = True

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        with self.blamed():
            return self.code(*arguments, **options)

    @property
    def title(self) -> str:
        return f"{self.kind} '{self.name}'"

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """A class is asked for its `__init__`, which Flax's metaclass hides."""
        code: Any = self.code
        return inspect.signature(functools.partial(code.__init__, None) if inspect.isclass(code) else code)

    def accepts(self, *arguments: str, **options: Any) -> bool:
        """Whether it can be called so, perhaps with more options."""
        with contextlib.suppress(TypeError):
            return self.signature.bind_partial(*arguments, **options) is not None
        return False

    def wanted(self, **offered: Any) -> dict[str, Any]:
        """Those for which it has a parameter."""
        return {name: value for name, value in offered.items() if name in self.signature.parameters}

    def check_call(self, *arguments: str, **options: Any) -> None:
        """Refuses code that cannot be called with exactly these. `arguments` are their names."""
        try:
            self.signature.bind(*arguments, **options)
        except TypeError as error:
            call = ", ".join([*arguments, *(f"{name}=..." for name in options)])
            raise self.fault(f"is called with ({call}), and takes {self.signature}: {error}") from None

    def fault(self, complaint: str, line: int | None = None) -> UserError:
        """At that line of its file, or else where it is defined."""
        file, defined = _place(self.code)
        return _Fault(f"{f'{file}, line {line or defined}: ' if file else ''}the {self.title} {complaint}")

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except _Fault:
            raise
        except Exception as error:
            raise self.fault(f"failed: {_summary(error)}", _last_line(error, _place(self.code)[0])) from error


@dataclasses.dataclass
class _Registry:
    plugins: dict[tuple[str, str], Plugin] = dataclasses.field(default_factory=dict)
    faults: dict[str, str] = dataclasses.field(default_factory=dict)  # of each file that was run; empty if none
    has_users_code: bool = False


_REGISTRY = _Registry()


def add(plugin: Plugin, built_in: Iterable[str]) -> None:
    if not isinstance(plugin.name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", plugin.name):
        raise UserError(f"a name is a word of letters, digits, _ and -, not {plugin.name!r}")
    if plugin.name in built_in:
        raise UserError(f"'{plugin.name}' is a built-in {plugin.kind}: choose another name")
    _REGISTRY.plugins[plugin.kind, plugin.name] = plugin


def find(kind: str, name: str, built_in: Iterable[str] = ()) -> Plugin:
    """`built_in` are the other names that could have been meant."""
    if name not in (own := names(kind)):
        hint = f"{suggest(name, known)} " if (known := [*built_in, *own]) else ""
        missing = f"no {kind} named {name!r}: {hint}(for one of your own, name its file in {VARIABLE})"
        raise UserError("\n".join([missing, *faults()]))
    return _REGISTRY.plugins[kind, name]


def names(kind: str) -> list[str]:
    for path in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
        _run_once(os.path.expanduser(path))
    return [name for each, name in _REGISTRY.plugins if each == kind]


def renew() -> None:
    """As if all were registered again: in a notebook, a helper or a constant may have changed since the last call."""

    def copy(plugin: Plugin) -> Plugin:
        head, target = (part and copy(part) for part in (plugin.head, plugin.target))
        return dataclasses.replace(plugin, head=head, target=target)

    _REGISTRY.plugins = {key: copy(each) for key, each in _REGISTRY.plugins.items()}


def faults() -> list[str]:
    """Of the files that failed when they were run. Nothing that they registered counts."""
    return [fault for fault in _REGISTRY.faults.values() if fault]


def has_users_code() -> bool:
    """Whether any could be part of a program that is compiled now. It runs no file."""
    return _REGISTRY.has_users_code


def changed(recorded: Signatures, now: Signatures) -> list[str]:
    """The titles of the plug-ins that compute something else than they did. Where nothing was recorded, none."""

    def is_same(old: list[float], new: list[float]) -> bool:
        most = _TOLERANCE * max(map(abs, [*old, *new, 0]))
        return len(old) == len(new) and all(math.isclose(a, b, abs_tol=most) for a, b in zip(old, new, strict=True))

    return [
        title
        for title, old in recorded.items()
        if title in now and not (len(old) == len(now[title]) and all(map(is_same, old, now[title])))
    ]


def _run_once(path: str) -> None:
    if path in _REGISTRY.faults:
        return
    _REGISTRY.faults[path] = ""  # first, since the file may itself load a config
    before = dict(_REGISTRY.plugins)
    if not os.path.isfile(path):
        _REGISTRY.faults[path] = f"{VARIABLE} names {path}, which is not a file"
        return
    try:
        runpy.run_path(path)
    except (Exception, SystemExit) as error:
        _REGISTRY.plugins = before
        line = error.lineno if isinstance(error, SyntaxError) and error.filename == path else _last_line(error, path)
        _REGISTRY.faults[path] = f"{path}{f', line {line}' if line else ''}: {_summary(error)}"


def _place(code: Any) -> tuple[str | None, int | None]:
    while isinstance(code, functools.partial):
        code = code.func
    code = inspect.unwrap(code.__init__ if inspect.isclass(code) else code)
    compiled = getattr(code, "__code__", None) or getattr(type(code).__call__, "__code__", None)
    return (compiled.co_filename, compiled.co_firstlineno) if compiled else (None, None)


def _last_line(error: BaseException, file: str | None) -> int | None:
    """The deepest in that file through which the error passed."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return lines[-1] if lines else None


def _summary(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line if isinstance(error, UserError) else f"{type(error).__name__}: {first_line}"
