"""The page of `tibgo play` in Chromium, for the scripts that measure it."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright

PATIENCE = 600_000  # milliseconds


@contextlib.contextmanager
def served(*arguments: str, **environment: str) -> Iterator[Page]:
    """Ready for the first move."""
    command = ["tibgo", "play", *arguments, "--port", "0", "--no-browser"]
    with (
        sync_playwright() as playwright,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as server,
    ):
        try:
            assert server.stdout
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(PATIENCE)
            page.goto(re.findall(r"http://\S+", server.stdout.readline())[0])
            page.get_by_text("To the board").click()
            page.wait_for_selector("main[aria-busy=false]")
            yield page
        finally:
            server.terminate()
