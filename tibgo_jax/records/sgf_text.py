"""From the bytes of an SGF file, however it was saved, to the text of each game. No JAX."""

import codecs
import contextlib
import dataclasses
import re
from pathlib import Path
from typing import Self

import chardet

from tibgo_jax.base.errors import UserError

MAX_BYTES = 16 << 20
MAX_DEPTH = 10_000  # some servers open a bracket for every move
MAX_MOVES = 30_000  # on a main line, as in `Rules`

# Their own bytes show these, so they are always candidates.
_EVIDENT = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "iso2022_jp_2")
_UNDECLARED = ("gb18030", "cp932", "big5hkscs", "cp949", "cp1252")
_CHARSET = re.compile(rb"(?<![A-Za-z])CA\s*\[\s*([\w-]{1,30})\s*\]", re.IGNORECASE)
_DECLARABLE = re.compile(
    r"gb\w+|big5\w*|shift_jis|euc_jp|euc_kr|cp9(32|49|50)|cp125\d|iso8859-([1-9]|1[03-6])|koi8-[ru]"
)
_WIDER = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "cp950": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso8859-1": "cp1252",
}

# A value may run to the end of the text, or an unclosed one would be scanned again and again.
_VALUE = r"\[[^\\\]]*+(?:\\.[^\\\]]*+)*+\]?"
_NEXT_BRACKET = re.compile(rf"(?:[^\[()]++|{_VALUE})*+([()]|\Z)", re.DOTALL)
_NEXT_MOVE = re.compile(rf"(?:[^\[)A-Za-z]++|{_VALUE}|(?![BWbw]\s*\[|Black|White)[A-Za-z]++)*+[A-Za-z]++", re.DOTALL)
_VALUE_OR_ODD_NAME = re.compile(rf"{_VALUE}|(?<![A-Za-z])([a-z]++|[A-Z][a-z]|[a-z][A-Z])(?=\s*\[)", re.DOTALL)
_PROPERTY = re.compile(rf"\s*([A-Za-z]+)(?:\s*{_VALUE})+", re.DOTALL)
# Brackets in the text round the games open none: a game has a property, and a usual one if its root lacks the `;`.
_ROOT_NAMES = "GM|FF|SZ|CA|AP|ST|KM|HA|RU|RE|PB|PW|BR|WR|TE|EV|RO|GN|DT|PC|US|SO|TM|AB|AW"
_GAME_START = re.compile(rf"\((?=\s*+;[\s;(]{{0,200}}+[A-Za-z]{{1,64}}\s*\[|\s*+(?i:{_ROOT_NAMES})\s*\[)")
# In a double-byte encoding a `]` or a backslash can be the second half of a character. After an odd number of high
# bytes, then, a `]` ends a value only if SGF goes on from it.
_GOES_ON = rb"(?:[\s;()]*+[A-Za-z]{1,64}\s*\[|(?<!\\\])\s*\[|[\s;]*+\)[^\[\]]*+(?!\]))"
_LEGACY_VALUE = re.compile(
    rb"\[((?:[^\\\]\x81-\xfe]++|[\x81-\xfe]{2}|[\x81-\xfe]\\*+(?:\](?!%b))?|\\[\x00-\x80]?)*+)(\]?)" % _GOES_ON
)


@dataclasses.dataclass(frozen=True)
class Collection:
    """A file's games, and the text before, between and after them."""

    games: tuple[str, ...]
    notes: tuple[str, ...]  # one more than the games

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None
        if len(data) > MAX_BYTES:
            raise UserError(f"the file is over the limit of {MAX_BYTES >> 20} MB")
        return cls.split(decode(data))

    @classmethod
    def split(cls, text: str) -> Self:
        """A cut-off last game is passed on as it is."""
        games = []
        notes = []
        position = 0
        while start := _GAME_START.search(text, position):
            notes.append(text[position : start.start()])
            depth = 0
            for token in _NEXT_BRACKET.finditer(text, start.start()):
                depth += (token[1] == "(") - (token[1] == ")")
                position = token.end()
                if depth > MAX_DEPTH:
                    raise UserError(f"variations are nested over the limit of {MAX_DEPTH:,} deep")
                if depth == 0:
                    break
            games.append(text[start.start() : position])
        if not games:
            raise UserError("no SGF game found: a game begins with '(;' and a property")
        return cls(tuple(games), (*notes, text[position:]))

    def game(self, number: int, most_moves: int = MAX_MOVES) -> str:
        """Counting from 1."""
        if not 1 <= number <= len(self.games):
            raise UserError(f"there is no game {number}: the file holds {len(self.games)}")
        return checked_length(self.games[number - 1], most_moves)

    def around(self, number: int) -> tuple[str, str]:
        """All the text before that game, and all after it, to be written as UTF-8."""
        parts = [part for game, note in zip(self.games, self.notes[1:], strict=True) for part in (_as_utf8(game), note)]
        return self.notes[0] + "".join(parts[: 2 * number - 2]), "".join(parts[2 * number - 1 :])


def decode(data: bytes) -> str:
    """The values' ends are found in the bytes, so that a wrong encoding can garble a name but never a move."""
    legacy = _declared(data) or _UNDECLARED
    found = chardet.detect(
        data.rstrip(b"\0\x1a"),  # padding would have it taken for binary
        max_bytes=MAX_BYTES,
        include_encodings=(*_EVIDENT, *legacy),
        no_match_encoding=legacy[0],
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"
    if encoding in _EVIDENT:
        return data.decode(encoding, "replace")
    parts = [part.decode(encoding, "replace") for part in _LEGACY_VALUE.split(data)]  # text, value, `]`, text...
    parts[1::3] = ["[" + re.sub(r"(?s)(\\.)|[\\\]]", _escaped, value) for value in parts[1::3]]
    return "".join(parts)


def checked_length(game: str, most_moves: int = MAX_MOVES) -> str:
    """It reads no further than the limit. The main line ends at the first closing bracket."""
    position = 0
    for _ in range(most_moves + 1):
        if not (move := _NEXT_MOVE.match(game, position)):
            return game
        position = move.end()
    raise UserError(f"the game is over the limit of {most_moves:,} moves")


def standard(game: str) -> str:
    """With the root's `;`, and with odd property names in capitals: FF[3] would drop their small letters."""
    rooted = re.sub(r"\A\(\s*+(?!;)", "(;", game)
    return _VALUE_OR_ODD_NAME.sub(lambda found: found[0].upper() if found[1] else found[0], rooted)


def _as_utf8(game: str) -> str:
    """The game's text with its root's `CA` saying so."""
    position = len(re.match(r"\(\s*;?", game)[0])  # type: ignore[index]
    while found := _PROPERTY.match(game, position):
        if found[1].upper() == "CA":
            return f"{game[: found.start()]}CA[UTF-8]{game[found.end() :]}"
        position = found.end()
    return game if game.isascii() else f"{game[:position]}CA[UTF-8]{game[position:]}"


def _declared(data: bytes) -> tuple[str, ...]:
    """The legacy encoding that `CA` names, if any. It is one candidate, as editors leave `CA` as it was."""
    with contextlib.suppress(LookupError):
        if (found := _CHARSET.search(data)) and _DECLARABLE.fullmatch(name := codecs.lookup(found[1].decode()).name):
            return (_WIDER.get(name, name),)
    return ()


def _escaped(found: re.Match[str]) -> str:
    return found[1] or "\\" + found[0]
