"""How long the browser board takes to answer a click. It needs Chromium. docs/playing.md has the figures.

python benchmarks/replies.py [--size 9]    # it plays the hints, for one game or 40 moves
"""

import statistics
import tempfile

import typer
from page import served
from playwright.sync_api import Page

# Resolves with the seconds from a click on the hinted point until the reply is on the board.
TIME_A_MOVE = """() => new Promise(resolve => {
    const main = document.querySelector("main"), began = performance.now();
    const box = document.querySelector("#board .hint")?.getBoundingClientRect();
    const centre = box && {clientX: box.x + box.width / 2, clientY: box.y + box.height / 2};
    document.querySelector(box ? "#board" : "#pass").dispatchEvent(new MouseEvent("click", centre));
    const look = () => main.ariaBusy === "false" && resolve((performance.now() - began) / 1000);
    new MutationObserver(look).observe(main, {attributes: true});
})"""


def hint(page: Page) -> None:
    page.click("#hint")
    page.wait_for_selector("#status:has-text('Hint:')")


def main(size: int = 9, moves: int = 40) -> None:
    with tempfile.TemporaryDirectory() as cache, served("--size", str(size), XDG_CACHE_HOME=cache) as page:
        hint(page)
        seconds: list[float] = []
        while len(seconds) < moves and page.is_enabled("#hint"):
            hint(page)
            seconds.append(page.evaluate(TIME_A_MOVE))
    print(f"{len(seconds)} replies: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    typer.run(main)
