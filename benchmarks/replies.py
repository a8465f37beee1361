"""How long the browser board takes to answer a click. It needs Chromium. docs/playing.md has the figures.

python benchmarks/replies.py [--size 9]    # it plays the hints, for one game or 40 moves
"""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time

import typer
from playwright.sync_api import Page, sync_playwright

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
    page.wait_for_selector("#status:has-text('Hint:')", timeout=600_000)


def main(size: int = 9, moves: int = 40) -> None:
    with tempfile.TemporaryDirectory() as cache, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.monotonic()
        command = ["tibgo", "play", "--size", str(size), "--port", "0", "--no-browser"]
        cold = {"XDG_CACHE_HOME": cache}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | cold) as server:
            try:
                assert server.stdout
                page.goto(re.findall(r"http://\S+", server.stdout.readline())[0])
                page.wait_for_selector("main[aria-busy=false]")
                hint(page)
                print(f"First hint {time.monotonic() - began:.0f} s after the command, with nothing compiled")
                seconds: list[float] = []
                while len(seconds) < moves and page.is_enabled("#hint"):
                    hint(page)
                    seconds.append(page.evaluate(TIME_A_MOVE))
            finally:
                server.terminate()
    print(f"{len(seconds)} replies: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    typer.run(main)
