"""`tibgo analyze`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.outputs import Output
from tibgo_jax.cli.options import AsItStands, AsJson, Force, RulesName, Seed, Size, print_json, rules_for_records
from tibgo_jax.drawing import text
from tibgo_jax.players.analysis.config import MISTAKES, MOST_MOVES
from tibgo_jax.players.specs import parse_searcher
from tibgo_jax.records import sgf_text
from tibgo_jax.runs import pretrained


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.sgf", help="A game record.")],
    player: Annotated[
        str,
        typer.Option(
            "--player", metavar="PLAYER", help="The judge: any player but random or an engine, as in runs/cpu,sims=200."
        ),
    ] = pretrained.NAME,
    game: Annotated[int, typer.Option(min=1, help="Which game of a collection.")] = 1,
    mistakes: Annotated[int, typer.Option(min=0, help="How many of the largest to list.")] = MISTAKES,
    rules: RulesName = None,
    size: Size = None,
    as_it_stands: AsItStands = False,
    seed: Seed = 0,
    as_json: AsJson = False,
    sgf: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a copy of the record with the analysis in it.")
    ] = None,
    force: Force = False,
) -> None:
    """Judge every move of a game, and list its largest mistakes. --size is for files that state none."""
    spec = parse_searcher(player)
    chosen = rules_for_records(rules, size)
    output = Output.claim(sgf, ".sgf", overwrite=force) if sgf else None
    log = text.console(stderr=True)
    try:
        collection = sgf_text.Collection.read(file)
        source = collection.game(game, MOST_MOVES)

        from tibgo_jax.base.hardware import starting
        from tibgo_jax.players.analysis.reviewer import review
        from tibgo_jax.records.game_tree import GameTree
        from tibgo_jax.ui.review import annotated, show_review

        starting.for_playing()
        tree = GameTree.parse(source, chosen, size)
        record = dataclasses.replace(tree.record, counting=None) if as_it_stands else tree.record
        with log.status("Compiling and searching"):
            summary = review(record, spec, seed).summary(mistakes)
    except UserError as error:
        raise UserError(f"{file}: {error}") from None

    if len(collection.games) > 1:
        log.print(f"This is game {game} of {len(collection.games)}: --game chooses another.")
    if as_json:
        print_json(summary)
    else:
        show_review(text.console(), summary)
    if output:
        before, after = collection.around(game)
        output.write((before + annotated(tree, summary).text.rstrip() + (after or "\n")).encode(errors="replace"))
