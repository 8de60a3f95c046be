"""Times gradients and fits through the Python package, on one core.

Usage: beside.py SHARED [SECTION…]. Times are processor times, of Python and Node together.
"""

import importlib
import json
import os
import re
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import hlo_refinery as rf
import jax
import numpy as np
from hlo_refinery._node import using_node
from scipy.optimize import least_squares

# Before XLA and Node start their threads.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
SHARED = Path(sys.argv[1])
sys.path[:0] = [str(SHARED / folder) for folder in ("", "models", "fits")]
corpus = importlib.import_module("make")
corpus.configure_jax()
NODE = Path("/proc", str(using_node(lambda node: node.process.pid)))


def row(*cells: object) -> None:
    print(json.dumps(cells), flush=True)


def busy_ms(work: Callable[[], Any]) -> float:
    def now() -> float:
        threads = NODE.glob("task/*/schedstat")
        return time.process_time_ns() + sum(int(path.read_text().split()[0]) for path in threads)

    start = now()
    jax.block_until_ready(work())
    return (now() - start) / 1e6


def memory() -> None:
    model = rf.load(SHARED / "models/heat2d/model.mlir").grad([0, 1], mode="vjp")
    plate = np.random.default_rng(0).random((128, 128))
    model(plate, 0.2, 100_000, np.ones_like(plate))
    peak = re.findall(r"VmHWM:\s*(\d+)", (NODE / "status").read_text())
    row("MB for a gradient through 100,000 steps of heat2d", int(peak[0]) * 1024 / 1e6, 500, 1)


def gradient(name: str, inputs: Any, function: Callable[..., Any]) -> list[float] | None:
    """Our run, our gradient and JAX's, by every float argument of the sum of the results."""
    leaves, tree = jax.tree.flatten(inputs)
    moving = [i for i, leaf in enumerate(leaves) if leaf.dtype.kind == "f"]

    def smooth(*values: Any) -> list[Any]:
        results = jax.tree.leaves(function(*tree.unflatten(values)))
        return [result for result in results if result.dtype.kind in "fc"]

    def total(*values: Any) -> Any:
        return sum(result.real.sum() for result in smooth(*values))

    try:
        theirs = jax.jit(jax.value_and_grad(total, moving)).lower(*leaves).compile()
    except (ValueError, TypeError, NotImplementedError):
        # A loop whose length is an input, or no float result.
        return None
    model = rf.load(SHARED / "models" / name / "model.mlir")
    weights = [np.ones(result.shape, result.dtype) for result in jax.eval_shape(smooth, *leaves)]
    sides = (
        partial(model, *leaves),
        partial(model.grad(moving, mode="vjp"), *leaves, *weights),
        partial(theirs, *jax.device_put(leaves)),
    )
    return list(np.min([[busy_ms(side) for side in sides] for _ in range(4)], axis=0))


def gradients() -> None:
    sizes = json.loads((SHARED / "models/large.json").read_text())["sizes"]
    workloads, all_times = importlib.import_module("accept").workloads(), []
    for model in corpus.MODELS:
        name = model.name
        if name not in sizes | workloads:
            continue
        inputs = corpus.draw_inputs(model, sizes[name]) if name in sizes else workloads[name]
        if times := gradient(name, inputs, model.function):
            all_times.append(times)
            row(f"{name}: a gradient beside a run", times[1], times[0], 5)
            row(f"{name}: beside jax.grad", times[1], times[2], 1.5)
    run, ours, theirs = np.exp(np.log(all_times).mean(axis=0))
    row(f"Geometric mean of {len(all_times)}: beside a run", ours, run, 5)
    row(f"Geometric mean of {len(all_times)}: beside jax.grad", ours, theirs, 1.5)


def fit_times(name: str, formula: Callable[..., Any]) -> list[float]:
    problem = importlib.import_module("strd").read(name)
    start, path = problem.starts[1], SHARED / "fits/models" / f"{name}.mlir"

    def ours() -> None:
        rf.load(path).fit(problem.y, free="b", inputs={"b": start, "x": problem.x})

    def residuals(b: Any) -> Any:
        return formula(b, problem.x) - problem.y

    def theirs() -> None:
        least_squares(jax.jit(residuals), start, jax.jit(jax.jacfwd(residuals)))

    return [busy_ms(ours), busy_ms(theirs)]


def fits() -> None:
    formulas = runpy.run_path(str(SHARED / "fits/make.py"))["MODELS"]
    times = np.array([fit_times(*pair) for pair in formulas.items()])
    row("A NIST fit beside SciPy: geometric mean", *np.exp(np.log(times).mean(axis=0)), 1)
    row("The same: the worst", *times[np.argmax(times[:, 0] / times[:, 1])], 1)


for section in memory, gradients, fits:
    if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
        section()
