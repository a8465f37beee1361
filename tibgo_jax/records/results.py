"""A game's result, as people write it in a record: in SGF's notation, or in English, Chinese, Japanese or Korean."""

import math
import re
import unicodedata

from tibgo_jax.base.coordinates import BLACK, DRAWS, WHITE

_COLOUR = re.compile(r"^([bw])\s*\+|\b(black|white)\b|([黑黒흑白백])")
_WINS = re.compile(r"\+|\bw[io]ns?\b|[胜勝승]")
_LOSES = re.compile(r"\b(?:resign(?:s|ed)|los(?:es|t)|g[ai]ves? up)\b|[负負패]|投了|[认認][输輸]")
_BREAK = re.compile(r"[;。]|,(?![0-9])")
_DRAWN = re.compile(r"\bdraw\b|和棋|持碁|ジゴ|무승부")
_RESIGNED = re.compile(r"\+\s*r|resign|g[ai]ves? up|中[盘盤押]|投了|[认認][输輸]|불계")
_OFF_THE_BOARD = re.compile(r"\+\s*[tf]|\btime|forfeit|[时時][间間]|超[时時]|反則|不[战戦戰]|시간|반칙|기권")
# Whole points, then a fraction or a half, then the unit. The count of moves that may come first has a unit of its own.
_MARGIN = re.compile(
    r"(?<![0-9.,/])(?=[0-9半반])([0-9]{1,5}(?:[.,][0-9]+)?(?![0-9/]))?[\s又]*(?:([0-9])/([1-9]))?([半반])?\s*"
    r"(?![0-9.,]|\s*(?:[手수]|moves))(zi\b|子|[目집])?([半반])?"
)


def stated_ending(result: str) -> tuple[float, float]:
    """Black's result, and margin in points; each is NaN where `result` does not state it.

    A win by time or forfeit says nothing of the board, so it states neither.
    """
    text = _plain(result)
    if text in DRAWS or _DRAWN.search(text):
        return 0, 0
    winner, clause = _winner(text)
    if not winner or _OFF_THE_BOARD.search(text):
        return math.nan, math.nan
    found = next((each for each in _MARGIN.finditer(clause) if each[0].strip()), None)
    is_a_total = (
        found and re.match("[胜勝负負]", clause[found.end() :]) and found[5] == "子" and len(found[1] or "") > 2
    )
    if not found or is_a_total or _RESIGNED.search(text):
        return winner, math.nan
    whole, numerator, denominator, half, unit, last_half = found.groups()
    margin = float((whole or "0").replace(",", ".")) + int(numerator or 0) / int(denominator or 1)
    margin += 0.5 * bool(half or last_half)
    return winner, winner * margin * (2 if unit in ("zi", "子") else 1)  # a stone changes hands, so it counts twice


def is_uncounted(result: str) -> bool:
    """Whether it says that the game was decided by resignation, time or forfeit."""
    text = _plain(result)
    return bool(_winner(text)[0] and (_RESIGNED.search(text) or _OFF_THE_BOARD.search(text)))


def _plain(result: str) -> str:
    return unicodedata.normalize("NFKC", result[:200]).replace("\u2044", "/").strip().lower()


def _winner(text: str) -> tuple[int, str]:
    """With the clause that says so; 0 if none does. Another may speak of the komi, or of the loser."""
    for clause in _BREAK.split(text):
        verbs = [(found.start(), sign) for sign, verb in ((1, _WINS), (-1, _LOSES)) if (found := verb.search(clause))]
        if verbs and (named := _COLOUR.search(clause)):
            return (BLACK if named[0][0] in "b黑黒흑" else WHITE) * min(verbs)[1], clause
    return 0, ""
