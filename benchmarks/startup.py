"""How long each command takes to its first answer, with nothing cached and then again. docs/performance.md has figures.

python benchmarks/startup.py [train|sweep|eval|analyze|score|gtp|play|load_model]...
"""

import contextlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

import typer

TIBGO = [sys.executable, "-c", "from tibgo_jax.cli.main import main; main()"]
PREDICT = """
import jax, tibgo_jax
tibgo_jax.detect_hardware()
model = tibgo_jax.load_model(size={size})
model.predict(jax.vmap(model.game.init, axis_size=64)()).value.block_until_ready()
"""


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def line_with(pattern: str, process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return next(found[0] for line in process.stdout if (found := re.search(pattern, line)))


def finish(*command: str) -> float:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic()


def train(size: int) -> float:
    """To the end of an iteration. The second time it resumes."""
    with running(*TIBGO, "train") as process:
        line_with("^iteration", process)
        return time.monotonic()


def sweep(size: int) -> float:
    return finish(*TIBGO, "experiment", str(Path(__file__).with_name("sweep.yaml")), "--dir", tempfile.mkdtemp(dir="."))


def gtp(size: int) -> float:
    with running(*TIBGO, "gtp", "pretrained", "--size", str(size)) as process:
        print("genmove white", file=process.stdin, flush=True)
        line_with("^= ", process)
        return time.monotonic()


def play(size: int) -> float:
    """To the first hint, asked for as the page asks."""
    with running(*TIBGO, "play", "--size", str(size), "--port", "0", "--no-browser") as process:
        address = line_with(r"http://\S+", process)
        local = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask(name: str, body: object) -> dict[str, object]:
            with local.open(f"{address}api/{name}", json.dumps(body).encode()) as answer:
                return dict(json.load(answer))

        sgf = ask("new", {"size": size, "colour": "white"})["sgf"]
        while ask("think", {"sgf": sgf, "at": 0, "simulations": 200}).get("compiling"):
            pass
        return time.monotonic()


PARTS: dict[str, Callable[[int], float]] = {
    "train": train,
    "sweep": sweep,
    "eval": lambda size: finish(*TIBGO, "eval", "pretrained,sims=2", "random", "--size", str(size), "--games", "2"),
    "analyze": lambda size: finish(*TIBGO, "analyze", f"opening-{size}.sgf", "--player", "pretrained,sims=4"),
    "score": lambda size: finish(*TIBGO, "score", f"ending-{size}.sgf"),
    "gtp": gtp,
    "play": play,
    "load_model": lambda size: finish(sys.executable, "-c", PREDICT.format(size=size)),
}


def write_records(size: int) -> None:
    """Two walls that divide the board, and then two passes; and their first four moves."""
    rows = "abcdefghijklmnopqrs"[:size]
    moves = [f";{colour}[{column}{row}]" for row in rows for colour, column in ("Bd", "We")]
    for name, played in (("opening", moves[:4]), ("ending", [*moves, ";B[];W[]"])):
        Path(f"{name}-{size}.sgf").write_text(f"(;GM[1]SZ[{size}]RU[Tibetan]{''.join(played)})")


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(parts: list[str] | None = typer.Argument(None), size: list[int] = typer.Option([9, 17])) -> None:  # noqa: B008
    for part in parts or PARTS:
        for each in size[:1] if part in ("train", "sweep") else size:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                os.environ["XDG_CACHE_HOME"] = folder
                write_records(each)
                for cache in ("cold", "cached")[: 1 if part == "sweep" else 2]:
                    began, used = time.monotonic(), cpu_seconds()
                    seconds = PARTS[part](each) - began
                    print(
                        f"{part}, {each}, {cache}: {seconds:.1f} s, {cpu_seconds() - used:.0f} CPU-seconds", flush=True
                    )


if __name__ == "__main__":
    typer.run(main)
