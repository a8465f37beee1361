"""What a run makes of the empty board in ordinary Go, whose value is known on small boards. See docs/methods.md.

python benchmarks/truth.py FOLDER [--size 5] [--minutes 5]
"""

from pathlib import Path

import jax
import typer

from tibgo_jax import detect_hardware, load_config, load_model, read_metrics, train

BLACKS_LEAD = {5: 25, 6: 4, 7: 9}  # by area: 5×5 is solved, and the others are the accepted figures


def main(folder: Path, size: int = 5, minutes: float = 5, seed: int = 1) -> None:
    detect_hardware()
    changes = ["rules.base=chinese", f"rules.size={size}", f"minutes={minutes}", f"seed={seed}", "match.every=0"]
    train(load_config("cpu", changes), folder)
    model = load_model(folder)
    start = model.predict(jax.vmap(model.game.init, axis_size=1)())
    assert start.lead is not None
    last = read_metrics(folder)[-1]
    print(
        f"After {last['games']:,} games the fair komi is {last['fair_komi']}, and should be {BLACKS_LEAD.get(size)}. "
        f"At komi {model.game.rules.komi} Black's value is {start.value[0]:.2f}, and lead {start.lead[0]:.1f}."
    )


if __name__ == "__main__":
    typer.run(main)
