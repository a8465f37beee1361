"""`tibgo selfplay`."""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import choose_rules
from tibgo_jax.base import stopping
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.outputs import Output
from tibgo_jax.cli.options import Force, RulesName, Seed, Size
from tibgo_jax.drawing.text import printable
from tibgo_jax.players.specs import SearchSpec, parse_player
from tibgo_jax.ui.running import games_bar, say_interrupted

_USUAL = MatchOptions()


def command(
    player: Annotated[str, typer.Argument(help="Any of ours that searches, with its options: pretrained,sims=16.")],
    games: Annotated[int, typer.Option(help="How many to play.")] = _USUAL.games,
    out: Annotated[Path, typer.Option(metavar="FILE", help="NumPy's npz.")] = Path("games.npz"),
    seed: Seed = _USUAL.seed,
    rules: RulesName = None,
    size: Size = None,
    opening_moves: Annotated[int, typer.Option(help="Random moves that begin each game.")] = _USUAL.opening_moves,
    batch: Annotated[int | None, typer.Option(help="Games in play at once.")] = None,
    force: Force = False,
) -> None:
    """Have a player play itself, and write each position with the search's targets."""
    options = _USUAL.replace(games=games, seed=seed, opening_moves=opening_moves, batch=batch)
    if not isinstance(spec := parse_player(player), SearchSpec):
        raise UserError(f"{player} has no search of ours to give targets: name a model, rollouts, patterns or minimax")
    chosen = choose_rules([spec], rules, size)
    output = Output.claim(out, ".npz", overwrite=force)

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.tools import positions
    from tibgo_jax.training import position_files

    starting.for_playing()
    try:
        with stopping.sigterm_as_ctrl_c(), games_bar(games) as advance:
            columns = positions.play(spec, chosen, options, advance)
    except stopping.Interrupted as stop:
        say_interrupted(part := output.for_a_part())
        part.write(position_files.file_bytes(chosen, player, stop.so_far))
        raise typer.Exit(stopping.INTERRUPTED) from None
    output.write(position_files.file_bytes(chosen, player, columns))
    if not output.is_stream():
        print(printable(f"Wrote {output.path}: {chosen}; {games:,} games with {len(columns['game']):,} positions."))
