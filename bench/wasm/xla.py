"""Makes the benchmark's inputs and times XLA on them, on one core.

Usage: xla.py SHARED SCRATCH. Each line of input is a request in JSON, and gets one line back.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import numpy as np

SHARED, SCRATCH = map(Path, sys.argv[1:3])
sys.path[:0] = [str(SHARED), str(SHARED / "models")]
sys.dont_write_bytecode = True
corpus = importlib.import_module("make")
corpus.configure_jax()
WORKLOADS = importlib.import_module("accept").workloads()
MODELS = {model.name: model for model in corpus.MODELS}


class Job:
    """A model, compiled. Without sizes it takes its workload's inputs, or its own."""

    def __init__(self, name: str, dims: dict[str, int] | None) -> None:
        folder = SHARED / ("models" if name in MODELS else "libraries") / name
        data = bytearray((folder / "model.jaxexport").read_bytes())
        if name in MODELS:
            inputs = corpus.draw_inputs(MODELS[name], dims) if dims else WORKLOADS[name]
        else:
            inputs = list(np.load(folder / "case0.inputs.npz").values())
        self.inputs = jax.device_put(inputs)
        lowered = jax.jit(jax.export.deserialize(data).call).lower(*self.inputs)
        start = time.perf_counter()
        self.compiled = lowered.compile()
        self.compile_ms = 1e3 * (time.perf_counter() - start)
        corpus.save_arrays(SCRATCH / "inputs.npz", "arg", inputs)
        corpus.save_arrays(SCRATCH / "expected.npz", "result", self.run())

    def run(self) -> Any:
        return jax.block_until_ready(self.compiled(*self.inputs))

    def run_ms(self) -> float:
        start = time.perf_counter()
        self.run()
        return 1e3 * (time.perf_counter() - start)


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "model" in request:
            job = Job(request["model"], request.get("dims"))
            print(job.compile_ms, flush=True)
        else:
            print(float(np.min([job.run_ms() for _ in range(request["runs"])])), flush=True)


if __name__ == "__main__":
    main()
