"""A command's arguments, and the errors whose wording GTP fixes. No JAX."""

import contextlib
import math
from collections.abc import Iterator

from tibgo_jax.base.coordinates import COLOUR_WORDS, to_action
from tibgo_jax.base.errors import OffBoardError, UserError

SYNTAX = "syntax error"


class Refusal(UserError):
    """Controllers compare the reply, so the reason goes to standard error."""

    def __init__(self, reply: str, reason: object) -> None:
        super().__init__(f"{reply}: {reason}")
        self.reply = reply


@contextlib.contextmanager
def refused_as(reply: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except UserError as error:
        raise Refusal(reply, error) from None


def colour(word: str) -> int:
    if word.lower() not in COLOUR_WORDS:
        raise Refusal(SYNTAX, f"{word!r} is not a colour")
    return COLOUR_WORDS[word.lower()]


def action(word: str, size: int, off_board: str = SYNTAX) -> int:
    try:
        return to_action(word, size)
    except UserError as error:
        raise Refusal(off_board if isinstance(error, OffBoardError) else SYNTAX, error) from None


def number(word: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(found := float(word)) and abs(found) < 2**31:
            return found
    raise Refusal(SYNTAX, f"{word!r} is not a number in range")


def whole_number(word: str) -> int:
    if not word.isdecimal():
        raise Refusal(SYNTAX, f"{word!r} is not a whole number")
    return int(number(word))


def seconds(word: str) -> float:
    return max(number(word), 0)
