"""The framing of GTP version 2: lines in, responses out. It knows nothing of Go. No JAX."""

import dataclasses
import inspect
import queue
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TextIO

from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.text import printable
from tibgo_jax.ui.gtp.words import SYNTAX, Refusal


@dataclasses.dataclass(frozen=True)
class Stream:
    """A response that is written as it comes. An empty line is a chance to stop, and is not written."""

    lines: Iterator[str]
    is_endless: bool  # then any input cuts it off


Handler = Callable[..., str | Stream | None]  # takes the command's words


@dataclasses.dataclass(frozen=True)
class Command:
    id: str
    name: str
    arguments: list[str]


def parse(line: str) -> Command | None:
    """None for a line that holds no command."""
    words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]", "", line).partition("#")[0].replace("\t", " ").split(" ")
    words = [word for word in words if word]
    if not words:
        return None
    id_ = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
    return Command(id_, words[0] if words else "", words[1:])


def serve(handlers: Mapping[str, Handler], lines: Iterable[str], out: TextIO) -> None:
    """Answers until `quit` or the end of the input."""
    commands: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
    has_input = threading.Event()

    def read() -> None:
        try:
            for line in lines:
                has_input.set()  # first, or a command could be taken for input after itself
                if command := parse(line):
                    commands.put(command)
                if command and command.name == "quit":
                    break
        finally:
            commands.put(None)
            has_input.set()

    def write(text: str) -> None:
        out.write(text)
        out.flush()

    threading.Thread(target=read, daemon=True).start()
    while command := commands.get():
        try:
            answer = _call(handlers, command)
        except UserError as error:
            write(f"?{command.id} {_explained(error)}\n\n")
            continue
        if not isinstance(answer, Stream):
            write(f"={command.id} {answer or ''}\n\n")
            continue
        has_input.clear()
        write(f"={command.id}\n")
        for line in answer.lines:
            if line:
                write(f"{line}\n")
            if answer.is_endless and (has_input.is_set() or not commands.empty()):
                break
        write("\n")


def say(*notes: str) -> None:
    """To the person, on standard error, which controllers show in their console."""
    for note in filter(None, notes):
        print(printable(note), file=sys.stderr, flush=True)


def _explained(error: UserError) -> str:
    """The reply. Whatever it leaves out goes to standard error."""
    reason = printable(" ".join(str(error).split()))
    if not isinstance(error, Refusal):
        return reason
    say(reason)
    return error.reply


def _call(handlers: Mapping[str, Handler], command: Command) -> str | Stream | None:
    if command.name not in handlers:
        raise UserError("unknown command")
    try:
        inspect.signature(handlers[command.name]).bind(*command.arguments)
    except TypeError:
        raise Refusal(SYNTAX, f"wrong number of arguments for {command.name}") from None
    return handlers[command.name](*command.arguments)
