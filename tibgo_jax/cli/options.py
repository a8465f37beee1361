"""Options that several commands share."""

import json
from typing import Annotated, Any

import typer

from tibgo_jax.config import MAX_SEED
from tibgo_jax.config_files import load_rules
from tibgo_jax.game.rules import Rules

RulesName = Annotated[
    str | None, typer.Option("--rules", metavar="RULES", help="tibetan, shangri-la, chinese or a YAML file.")
]
Size = Annotated[int | None, typer.Option(help="The board's size, 5 to 19.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="The random seed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an output file that exists.")]
AllowPrograms = Annotated[
    bool, typer.Option("--allow-programs", help="Let a gtp: player that a file names start its program.")
]
AsItStands = Annotated[bool, typer.Option("--as-it-stands", help="Count by area with every stone alive.")]
Minutes = Annotated[float | None, typer.Option(help="Stop after this long, compilation included.")]
TotalMinutes = Annotated[float | None, typer.Option(help="Stop once all starts of the run add up to this long.")]
Iterations = Annotated[int | None, typer.Option(help="Stop when the run has this many in all.")]
RunSeed = Annotated[int | None, typer.Option(help="The random seed.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]


def config_changes(
    minutes: float | None,
    iterations: int | None,
    seed: int | None,
    sets: list[str] | None,
    total_minutes: float | None = None,
) -> list[str]:
    """All as `--set` takes them. A limit given as a flag replaces all of the config's."""
    limits = {"minutes": minutes, "total_minutes": total_minutes, "iterations": iterations}
    no_limits = [f"{key}=null" for key in limits if any(value is not None for value in limits.values())]
    flags = limits | {"seed": seed}
    return [*no_limits, *(sets or []), *(f"{key}={value}" for key, value in flags.items() if value is not None)]


def rules_for_records(rules: str | None, size: int | None) -> Rules | None:
    """`--rules`, for a command whose `--size` is only for files that state none."""
    if size is not None:
        Rules.chinese(size)  # refuses a size that no board has
    return load_rules(rules) if rules else None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
