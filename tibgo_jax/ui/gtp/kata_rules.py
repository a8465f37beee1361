"""Rules in KataGo's words, for `kata-get-rules` and `kata-set-rules`. What we cannot play by is refused."""

import dataclasses
import json
from typing import Any

from tibgo_jax.base.errors import UserError
from tibgo_jax.game.rules import BASES, Rules
from tibgo_jax.records.record import Counting

_CHOICES: dict[str, tuple[Any, ...]] = {
    "base": tuple(BASES),  # ours: KataGo has no word for the ban and the bonuses
    "ko": ("SIMPLE", "POSITIONAL", "SITUATIONAL"),
    "scoring": ("AREA", "TERRITORY"),
    "tax": ("NONE", "SEKI"),
    "suicide": (False,),
    "hasButton": (False,),
    "whiteHandicapBonus": ("0", "N-1", "N"),
    "friendlyPassOk": (True, False),
}
_AREA = {"scoring": "AREA", "tax": "NONE"}
_TERRITORY = {"scoring": "TERRITORY", "tax": "SEKI"}
_USUAL = {"ko": "SIMPLE", "whiteHandicapBonus": "0", "friendlyPassOk": True}
_NAMED: dict[str, dict[str, Any]] = {
    "tibetan": _USUAL | _AREA | {"base": "tibetan"},
    "shangri-la": _USUAL | _AREA | {"base": "shangri-la", "komi": 0},
    "chinese": _USUAL | _AREA | {"whiteHandicapBonus": "N"},
    "chinese-kgs": _USUAL | _AREA | {"whiteHandicapBonus": "N", "ko": "POSITIONAL"},
    "aga": _USUAL | _AREA | {"whiteHandicapBonus": "N-1", "ko": "SITUATIONAL"},
    "japanese": _USUAL | _TERRITORY,
    "korean": _USUAL | _TERRITORY,
}
# KGS's names. Its New Zealand rules also allow suicide, which stays illegal.
KGS_RULES = {"chinese": "chinese-kgs", "japanese": "japanese", "aga": "aga"}
KGS_RULES |= {"new_zealand": json.dumps(_USUAL | _AREA | {"ko": "SITUATIONAL"})}


@dataclasses.dataclass(frozen=True)
class Scoring:
    """How the engine counts a game, and what it knows of the controller's ko rule."""

    is_judged: bool  # dead stones are taken off
    handicap_bonus: str  # White's points for N handicap stones
    by_territory: bool = False
    ko: str = "SIMPLE"

    @classmethod
    def usual(cls, rules: Rules, *, is_judged: bool) -> "Scoring":
        return cls(is_judged, _NAMED[rules.base]["whiteHandicapBonus"] if is_judged else "0")

    def counting(self, handicap: int = 0) -> Counting | None:
        if self.by_territory:
            return Counting("territory")
        points = {"0": 0, "N-1": max(handicap - 1, 0), "N": handicap}[self.handicap_bonus]
        return Counting("area", points) if self.is_judged else Counting("area", points, marks=()) if points else None


def described(rules: Rules, scoring: Scoring) -> dict[str, Any]:
    method = (_TERRITORY if scoring.by_territory else _AREA) | {"ko": scoring.ko}
    own = {"base": rules.base, "whiteHandicapBonus": scoring.handicap_bonus, "friendlyPassOk": scoring.is_judged}
    return {name: choices[0] for name, choices in _CHOICES.items()} | method | own


def parsed(text: str, rules: Rules, scoring: Scoring) -> tuple[Rules, Scoring]:
    """A name or a JSON object. Without `base` it means ordinary Go; the size, and any field not given, stay."""
    try:
        given = _NAMED.get(text.lower().replace("_", "-")) or dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise UserError(f"the rules are a JSON object, or one of {', '.join(_NAMED)}") from None
    wanted = described(rules, scoring) | {"base": "chinese"} | given
    rules = rules.replace(komi=wanted.pop("komi", rules.komi))
    for name, value in wanted.items():
        if value not in _CHOICES.get(name, ()):
            raise UserError(f"this engine cannot play with {name} {json.dumps(value)}")
    by_territory = wanted["scoring"] == "TERRITORY"
    if by_territory != (wanted["tax"] == "SEKI") or (by_territory and wanted["base"] != "chinese"):
        raise UserError("this engine counts AREA with tax NONE, or in ordinary Go TERRITORY with tax SEKI")
    if wanted["base"] != rules.base:
        rules = Rules.parse({"base": wanted["base"], "size": rules.size, "komi": rules.komi})
    is_judged = by_territory or bool(wanted["friendlyPassOk"])
    return rules, Scoring(is_judged, wanted["whiteHandicapBonus"], by_territory, wanted["ko"])
