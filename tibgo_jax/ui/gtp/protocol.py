"""The framing of GTP version 2: lines in, responses out. It knows nothing of Go. No JAX."""

import dataclasses
import inspect
import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TextIO

from tibgo_jax.base.errors import UserError

# Takes the command's words. An iterator is a stream of lines, cut off by the next command.
Handler = Callable[..., str | Iterator[str] | None]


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
                if command := parse(line):
                    commands.put(command)
                has_input.set()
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
            write(f"?{command.id} {' '.join(str(error).split())}\n\n")
            continue
        if answer is None or isinstance(answer, str):
            write(f"={command.id} {answer or ''}\n\n")
            continue
        write(f"={command.id}\n")
        has_input.clear()
        for line in answer:
            if line:
                write(f"{line}\n")
            if has_input.is_set() or not commands.empty():
                break
        write("\n")


def _call(handlers: Mapping[str, Handler], command: Command) -> str | Iterator[str] | None:
    if command.name not in handlers:
        raise UserError("unknown command")
    try:
        inspect.signature(handlers[command.name]).bind(*command.arguments)
    except TypeError:
        raise UserError("syntax error: wrong number of arguments") from None
    return handlers[command.name](*command.arguments)
