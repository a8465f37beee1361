"""A duel in the terminal."""

import os
from pathlib import Path

from tibgo_jax.errors import UserError
from tibgo_jax.formats.sgf import to_sgf
from tibgo_jax.play.duel import Duel
from tibgo_jax.rules.coordinates import to_vertices
from tibgo_jax.runs.files import write_atomically
from tibgo_jax.views import text

_HELP = "Type a point such as E5, or pass, undo, hint, resign, save FILE or quit. X is Black, O is White, * is banned."


def play(duel: Duel) -> None:
    """Until `quit` or the end of the input. A finished game can still be saved or taken back."""
    print(f"{duel.record.rules}. {_HELP}\n\n{duel}")
    saved: set[Path] = set()
    while True:
        try:
            word, _, rest = input("> ").strip().partition(" ")
            if word.lower() in ("quit", "exit", "q"):
                return
            print(_save(duel, rest.strip(), saved) if word.lower() == "save" else _answer(duel, word.lower()))
        except UserError as error:
            print(text.printable(f"Refused: {error}."))
        except (EOFError, KeyboardInterrupt):
            print()
            return


def _answer(duel: Duel, word: str) -> str:
    if word in ("", "help", "?"):
        return _HELP
    if word == "hint":
        insight = duel.hint()
        line = to_vertices(insight.candidates[0].line, duel.record.rules.size)
        return f"Try {line[0]}. {text.outlook(insight.win_rate, insight.lead)} The line: {' '.join(line)}"
    return str(duel.undo() if word == "undo" else duel.resign() if word == "resign" else duel.play(word.upper()))


def _save(duel: Duel, name: str, saved: set[Path]) -> str:
    """It writes over no file but one that it saved itself."""
    if not name or "\0" in name:
        raise UserError("name a file, as in: save game.sgf")
    path = Path(os.path.abspath(os.path.expanduser(name)))  # noqa: PTH100 (`resolve` raises on a loop of links)
    if os.path.exists(path) and path not in saved:
        raise UserError(f"{path} exists: choose another name")
    write_atomically(path, to_sgf(duel.record))
    saved.add(path)
    return text.printable(f"Saved {path}.")
