"""Mistakes that a user can put right."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The command line prints the message alone and exits with status 2."""


class NoModelError(UserError):
    """Nothing is at the path of a run or a model."""


class OffBoardError(UserError):
    """A vertex is well spelled, but the board is too small for it."""


class DivergedError(UserError):
    """A run's loss has ceased to be a number."""


class OutOfMemoryError(UserError):
    """A run does not fit its devices at these sizes."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Points at the nearest choice, or lists them all when none is near."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
