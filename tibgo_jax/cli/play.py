"""`tibgo play`."""

import threading
import webbrowser
from typing import Annotated

import typer

from tibgo_jax.arena.lineup import choose_rules
from tibgo_jax.base.coordinates import COLOUR_NAMES, to_colour
from tibgo_jax.cli.options import RulesName, Size
from tibgo_jax.config import MAX_SEED
from tibgo_jax.drawing import text
from tibgo_jax.players.specs import parse_own_player


def command(
    player: Annotated[
        str, typer.Argument(help="A run, a model file, or a built-in player but gnugo. Its sims is the top strength.")
    ] = "pretrained,sims=200",
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="By default 8917, or any free one if that is taken.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    terminal: Annotated[bool, typer.Option("--terminal", help="Play here, not in a browser.")] = False,
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", help="Yours: black or white. By default the first to move.")
    ] = None,
    rules: RulesName = None,
    size: Size = None,
    seed: Annotated[int | None, typer.Option(min=0, max=MAX_SEED, help="By default a new one each time.")] = None,
) -> None:
    """Play against a model, or step through a record, on a page that only this computer can open."""
    spec = parse_own_player(player, "play a person")
    chosen = choose_rules([spec], rules, size)
    colour = colour and COLOUR_NAMES[to_colour(colour)].lower()

    from tibgo_jax.base.hardware import starting

    starting.for_playing()
    if terminal:
        from tibgo_jax.ui.play import terminal as in_terminal
        from tibgo_jax.ui.play.duel import Duel

        with text.console(stderr=True).status("Compiling the search"):
            duel = Duel(player, colour=colour, rules=chosen, seed=seed)
        in_terminal.play(duel)
        return

    from tibgo_jax.ui.play import server
    from tibgo_jax.ui.play.opponent import Opponent
    from tibgo_jax.ui.play.service import Service

    with server.listen(port) as listener:
        service = Service(Opponent.of(spec), chosen, colour, seed)
        service.analysts.get(chosen)  # begins to compile
        address = f"http://{server.LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"The board is at {address} (Ctrl-C stops it).", flush=True)
        if not no_browser:
            # In a thread, because a browser that runs in the terminal returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve(service, listener)
