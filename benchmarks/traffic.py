"""What crosses devices, read from the compiled iteration of the base recipe at width 64, on virtual CPU devices."""

import collections
import math
import re

import jax

from tibgo_jax import load_config
from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.training.selfplay.iteration import Program

COUNTS = (2, 8, 32)
COLLECTIVE = re.compile(r"= (.+?) (all-reduce|all-gather|all-to-all|reduce-scatter|collective-permute)[a-z-]*\(")

if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", max(COUNTS))
    for count in COUNTS:
        sizes = [f"selfplay.boards={4 * count}", f"learner.batch_size={4 * count}", "hardware.kernels=plain"]
        program = Program(load_config("gpu", ["network.width=64", *sizes]).filled(), board_mesh(count), "cpu")
        text = "".join(each.as_text() for each in compiler.side_by_side(*program.jobs().values()))
        calls = collections.Counter[str]()
        payload = collections.Counter[str]()
        for shapes, kind in COLLECTIVE.findall(text):
            for dtype, bits, dimensions in re.findall(r"([a-z]+)(\d+)\[([\d,]*)\]", shapes):
                name = f"{kind} of {dtype}{bits}"
                calls[name] += 1
                payload[name] += int(bits) // 8 * math.prod(map(int, re.findall(r"\d+", dimensions)))
        print(f"{count} devices:", *(f"{name}: {calls[name]} arrays, {payload[name]:,} bytes;" for name in calls))
