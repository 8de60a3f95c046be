"""Times calls from Python beside the least that a second process could cost."""

import json
import subprocess
import time
from collections.abc import Callable

import hlo_refinery as rf
import numpy as np
from hlo_refinery._node import find_node, using_node

NEGATE = """func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = stablehlo.negate %x : tensor<?xf64>
  return %y : tensor<?xf64>
}"""
# Takes all the bytes into a new buffer, and gives them back.
ECHO = """const { readSync, writeSync } = require("node:fs");
for (const size = Number(process.argv[1]); ; ) {
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size; ) at += readSync(0, bytes, at, size - at) || process.exit();
  for (let at = 0; at < size; ) at += writeSync(1, bytes, at);
}"""


def row(work: str, rounds: int, most: float, *sides: Callable[[], object]) -> None:
    """Medians of rounds taken in turns."""
    times = np.zeros((rounds, len(sides)))
    for at in np.ndindex(times.shape):
        start = time.perf_counter()
        sides[at[1]]()
        times[at] = 1e3 * (time.perf_counter() - start)
    print(json.dumps([work, *np.median(times, axis=0), most]))


model, tiny, large = rf.load(NEGATE), np.ones(4), np.ones(25_000_000)
row(
    "A warm call of a tiny model, beside an empty round trip",
    10_000,
    3,
    lambda: model(tiny),
    lambda: using_node(lambda node: node.call("ping")),
)

with subprocess.Popen(
    [find_node(), "-e", ECHO, str(large.nbytes)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
) as echo:

    def piped() -> None:
        assert echo.stdin and echo.stdout
        echo.stdin.write(large.data)
        echo.stdin.flush()
        assert len(echo.stdout.read(large.nbytes)) == large.nbytes

    row("200 MB in and out, beside a plain pipe", 7, 2, lambda: model(large), piped)
