"""From the bytes of an SGF file, however it was saved, to the text of each game. No JAX."""

import codecs
import contextlib
import re
from pathlib import Path

from tibgo_jax.errors import UserError

MAX_BYTES = 16 << 20
MAX_DEPTH = 10_000  # some servers open a bracket for every move

_GAME_START = re.compile(r"\(\s*;")
# A value may run to the end of the text, or an unclosed one would be scanned again and again.
_VALUE_OR_BRACKET = re.compile(r"\[[^\\\]]*+(?:\\.[^\\\]]*+)*+\]?|[()]", re.DOTALL)
_PROPERTY = re.compile(r"\s*([A-Za-z]+)(?:\s*\[[^\\\]]*+(?:\\.[^\\\]]*+)*+\])+", re.DOTALL)
_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[\s*([\w-]{1,30})\s*\]")
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"the file is over the limit of {MAX_BYTES >> 20} MB")
    return decode(data)


def decode(data: bytes) -> str:
    """Decoding has to come before parsing: half of a GBK character can be a `]` or a backslash."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if data.startswith(codecs.BOM_UTF8):
        return data.decode("utf-8-sig", "replace")
    declared, utf8 = _declared_charset(data), _try(data, "utf-8")
    # Editors change the encoding and leave CA alone. But a short GBK name can be valid UTF-8 by chance.
    if utf8 is not None and (declared not in _WIDER.values() or re.search("[\u0800-\uffff]", utf8)):
        return utf8
    if declared and (text := _try(data, declared)) is not None:
        return text
    if utf8 is not None:
        return utf8
    chinese = _try(data, "gb18030")
    if chinese is not None and not _is_misread_latin(chinese):
        return chinese
    lenient = data.decode("utf-8", "replace")
    is_cut_utf8 = len(re.findall("[\x80-\ufffc]", lenient)) > lenient.count("\ufffd")
    return lenient if is_cut_utf8 else data.decode("cp1252", "replace")


def split_games(text: str) -> list[str]:
    """The games of a collection. Text round them is skipped, and a cut-off last game is passed on as it is."""
    games, position = [], 0
    while start := _GAME_START.search(text, position):
        depth, position = 0, len(text)
        for token in _VALUE_OR_BRACKET.finditer(text, start.start()):
            depth += (token[0] == "(") - (token[0] == ")")
            if depth > MAX_DEPTH:
                raise UserError(f"variations are nested over the limit of {MAX_DEPTH:,} deep")
            if depth == 0:
                position = token.end()
                break
        games.append(text[start.start() : position])
    if not games:
        raise UserError("no SGF game found: a game begins with '(;'")
    return games


def nth_game(games: list[str], number: int) -> str:
    """Counting from 1."""
    if not 1 <= number <= len(games):
        raise UserError(f"there is no game {number}: the file holds {len(games)}")
    return games[number - 1]


def declared_utf8(game: str) -> str:
    """The game's text with its root's `CA` saying UTF-8, for writing it as that."""
    start = _GAME_START.match(game)
    assert start, "a game from `split_games`"
    position = start.end()
    while found := _PROPERTY.match(game, position):
        if found[1] == "CA":
            return f"{game[: found.start()]}CA[UTF-8]{game[found.end() :]}"
        position = found.end()
    return f"{game[:position]}CA[UTF-8]{game[position:]}"


def _declared_charset(data: bytes) -> str | None:
    """None also for Latin-1, which programs declare by default whatever they write."""
    if found := _CHARSET.search(data):
        with contextlib.suppress(LookupError):
            name = codecs.lookup(found[1].decode()).name
            if name != "iso8859-1" and _try(b"(;CA[]\\n)", name) == "(;CA[]\\n)":
                return _WIDER.get(name, name)
    return None


def _try(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except (ValueError, LookupError):
        return None


def _is_misread_latin(text: str) -> bool:
    """An accented letter read as GBK turns into a lone ideograph inside a Latin word."""
    inside_words = re.findall(r"(?<=[A-Za-z])[^\x00-\x7f](?![^\x00-\x7f])|(?<![^\x00-\x7f])[^\x00-\x7f](?=[a-z])", text)
    return 2 * len(inside_words) >= len(re.findall(r"[^\x00-\x7f]", text))
