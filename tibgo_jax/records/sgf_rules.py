"""The rules, komi and way of counting that an SGF game states, or leaves to be assumed. See docs/formats.md."""

import json
import re
from typing import Any

from sgfmill import sgf_grammar

from tibgo_jax.base.errors import UserError
from tibgo_jax.game.rules import Rules
from tibgo_jax.records.record import Counting, Record

Node = dict[str, list[bytes]]
PERSON = "You"  # as a player's name
_VARIANT = "TIBGO"  # a private property: the rules that SGF has no word for, as JSON
_IN_SGF = ("size", "komi", "black_stones", "white_stones", "first_player")
_COUNTING = "TIBGOCOUNT"  # another: for a game of ours that is not counted as it stands, how it is
_TIBETAN = re.compile(r"tibet|mig.?mang|mimang|藏|ミマン|མིག་མང", re.IGNORECASE)
_SHANGRI_LA = re.compile(r"shangri|香格里拉", re.IGNORECASE)
_AS_IT_STANDS = re.compile(r"tromp|^tt$", re.IGNORECASE)
_TERRITORY = re.compile(r"jap[ao]n|korea|territory|^(jp|jpn|kr)$|日|[韩韓]|한국|일본", re.IGNORECASE)
_TAXED = re.compile(r"taxALL|stone.?scoring|ancient", re.IGNORECASE)  # two points a group
_BUTTON = re.compile(r"button(?!0)", re.IGNORECASE)
# Rules of area scoring, by whether White gets a point for each handicap stone, for all but the first, or for none.
# KataGo spells its rules out, as in koSIMPLEscoreAREAtaxNONEsui0whbN.
_ALL_STONES = re.compile(r"chin|^cn$|中|중국|\b(goe|ing)\b|whbN(?!-)", re.IGNORECASE)
_ALL_BUT_ONE = re.compile(r"\b[ab]ga\b|french|whbN-1", re.IGNORECASE)
_NO_STONES = re.compile(r"zealand|^nz$|scoreAREA|stone.?scoring|ancient", re.IGNORECASE)
_IN_STONES: dict[float, float] = {2.75: 5.5, 3.25: 6.5, 3.75: 7.5}  # Chinese counting gives half the points
_USUAL_KOMI = {"area": 7.5, "territory": 6.5}


def decide(info: Node, start: dict[str, Any], given: Rules | None) -> tuple[Rules, Counting | None, tuple[str, ...]]:
    """A game's rules, its way of counting, and a sentence for each thing that had to be assumed.

    Args:
        info: the game's properties.
        start: the fields of `Rules` that its board and first moves give.
        given: by the user, in place of those that it names.
    """
    variant = {"base": given.base, **given.changes} if given else _named_rules(info, start)
    is_ordinary = variant.get("base") == "chinese"
    counting, unsure = _ordinary_counting(info, may_be_territory=not given) if is_ordinary else (_by_area(info), "")
    komi, reason = _komi_of(info, start["size"], counting if is_ordinary else None)
    if komi is None and not is_ordinary and not given:
        komi = 0  # the rules' own is the paper's reading, and no custom of players
    usual = {} if komi is None else {"komi": komi}
    rules = Rules.parse((usual | variant if given and not text_of(info, "KM") else variant | usual) | start)
    is_guessed = rules.base == "shangri-la" and not given and not _SHANGRI_LA.search(text_of(info, "RU"))
    assumptions = (
        "The starting stones are those of the Shangri-la rules, so those are assumed." * is_guessed,
        unsure * (not given),
        reason and f"{reason}, so {rules.komi:g} is assumed.",
    )
    return rules, counting, tuple(filter(None, assumptions))


def described(record: Record) -> dict[str, str]:
    """The properties, besides `KM` and the stones, from which `decide` finds the record's rules again."""
    rules = record.rules
    variant = {key: value for key, value in rules.model_dump(mode="json").items() if key in rules.changes}
    variant = {key: value for key, value in variant.items() if key not in _IN_SGF}
    texts = {"RU": rules.base.capitalize(), _VARIANT: json.dumps(variant) if variant else ""}
    if counting := record.counting:
        texts |= {_COUNTING: f"{counting.method} {counting.handicap_points}{' button' * counting.has_button}"}
        texts |= {"RU": "Japanese"} if counting.method == "territory" else {}
    return texts


def is_ours(info: Node) -> bool:
    return any(value.startswith(b"tibgo-jax") for value in info.get("AP", []))


def takes_marks(info: Node) -> bool:
    return not _AS_IT_STANDS.search(text_of(info, "RU"))


def handicap_of(info: Node) -> int:
    """0 for none. A handicap of one is only the first move. Korean servers write `HD`."""
    count = re.match(r"[0-9]{1,3}", text_of(info, "HA") or text_of(info, "HD"))
    return int(count[0]) if count and int(count[0]) > 1 else 0


def text_of(node: Node, name: str) -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else ""


def _named_rules(info: Node, start: dict[str, Any]) -> dict[str, Any]:
    name = text_of(info, "RU")

    def has_stones_of(base: str) -> bool:
        usual = Rules.parse({"base": base, "size": start["size"]})
        # Our own games name their rules, and may begin from any stones.
        return not (is_ours(info) and name) and all(
            start[key] == getattr(usual, key) != () for key in ("black_stones", "white_stones")
        )

    if _SHANGRI_LA.search(name) or (has_stones_of("shangri-la") and not has_stones_of("tibetan")):
        named: dict[str, Any] = {"base": "shangri-la"}
    elif _TIBETAN.search(name) or has_stones_of("tibetan"):
        named = {"base": "tibetan"}
    else:
        named = {"base": "chinese"} | ({"group_tax": 2} if _TAXED.search(name) else {})
    try:
        return named | json.loads(text_of(info, _VARIANT) or "{}")
    except (ValueError, TypeError, RecursionError):
        raise UserError(f"{_VARIANT}[...] should hold a JSON object of rules") from None


def _by_area(info: Node) -> Counting | None:
    """None for the games of programs that capture every dead stone."""
    is_arena = is_ours(info) and _COUNTING not in info and PERSON not in (text_of(info, "PB"), text_of(info, "PW"))
    return Counting() if takes_marks(info) and not is_arena else None


def _ordinary_counting(info: Node, *, may_be_territory: bool) -> tuple[Counting | None, str]:
    """By the rules that the file names, and a sentence if it names none that are known."""
    name = text_of(info, "RU")
    if may_be_territory and _TERRITORY.search(name):
        return Counting("territory"), ""
    if own := re.fullmatch(r"area ([0-9]{1,3})( button)?", text_of(info, _COUNTING)):
        return Counting("area", int(own[1]), has_button=bool(own[2])), ""
    if not _by_area(info):
        return None, ""
    handicap = handicap_of(info)
    kinds = (_ALL_STONES, handicap), (_ALL_BUT_ONE, max(handicap - 1, 0)), (_NO_STONES, 0)
    for names, points in kinds:
        if names.search(name):
            return Counting("area", points, has_button=bool(_BUTTON.search(name))), ""
    unknown = f"The rules {name[:40]!r} are not known" if name else "The record names no rules"
    # Korean servers have properties of their own, and these words for a point are those of territory.
    if may_be_territory and ({"TE", "RD"} <= info.keys() or re.search("[집目]", text_of(info, "RE"))):
        return Counting("territory"), f"{unknown}, so it is counted by territory, as its source does."
    return Counting("area", kinds[1][1]), f"{unknown}, so it is counted by area."


def _komi_of(info: Node, size: int, ordinary: Counting | None) -> tuple[float | None, str]:
    """None for the rules' own; and the start of a sentence, if it is not the record's."""
    is_even = text_of(info, "HA") in ("", "0") and not handicap_of(info)
    if not text_of(info, "KM"):
        is_free = ordinary is not None and (handicap_of(info) or ordinary.method == "territory")
        return (0.5 if handicap_of(info) else 0) if is_free else None, "The record states no komi"
    is_fox = any(re.search(rb"foxwq|YuanYu", value) for value in info.get("AP", []))
    komi = _in_points(text_of(info, "KM"), size, is_fox) if not is_ours(info) else _number(text_of(info, "KM"))
    if komi == 0 and is_fox and is_even and ordinary:
        return _USUAL_KOMI[ordinary.method], "Fox writes a komi of 0 for the usual one"
    return komi, ""


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise UserError(f"KM[{text[:20]}] is not a number") from None


def _in_points(text: str, size: int, is_fox: bool) -> float:
    """Servers also write the komi in stones, and in hundredths of either."""
    komi = _number(text)
    hundredths = komi / 100
    if is_fox and abs(komi) >= 25:
        return (_IN_STONES | {3.5: 7}).get(hundredths, hundredths)
    if hundredths in (0.5, 3.75, 5.5, 6.5, 7, 7.5, 8) and komi > size**2:
        return _IN_STONES.get(hundredths, hundredths)
    if abs(komi) > size**2 or text in ("50", "275", "325", "350"):
        raise UserError(f"KM[{text[:20]}] is not a komi in points on a {size}×{size} board: correct it, as to KM[7.5]")
    return _IN_STONES.get(komi, komi)
