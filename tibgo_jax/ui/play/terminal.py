"""A duel in the terminal."""

from tibgo_jax.base.coordinates import to_vertices
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.outputs import Output
from tibgo_jax.drawing import text
from tibgo_jax.records.sgf import to_sgf
from tibgo_jax.ui.play.duel import Duel

_HELP = (
    "Type a point such as E5, or pass, undo, hint, resign, save FILE or quit. X is Black, O is White, * is banned. "
    "After the count, a stone's point marks it dead or alive, and continue plays on."
)


def play(duel: Duel) -> None:
    """Until `quit` or the end of the input. A finished game can still be saved or taken back."""
    print(f"{duel.record.rules}. {_HELP}\n\n{duel}")
    saved: set[bytes] = set()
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
    if action := {"undo": duel.undo, "resign": duel.resign, "continue": duel.play_on}.get(word):
        return str(action())
    return str(duel.mark(word.upper()) if duel.is_over else duel.play(word.upper()))


def _save(duel: Duel, name: str, saved: set[bytes]) -> str:
    """It writes over no file but one that is as it saved it, unless the name follows `--force`."""
    path = name.removeprefix("--force").strip()
    if not path:
        raise UserError("name a file, as in: save game.sgf")
    output = Output.claim(path, ".sgf", overwrite=path != name, is_own=saved.__contains__)
    game = to_sgf(duel.record)
    output.write(game)
    saved.add(game)
    return text.printable(f"Saved {output.path.absolute()}.")
