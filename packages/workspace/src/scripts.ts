import {
  atFullPrecision,
  customCallPlatform,
  customCallTarget,
  type Module,
  moduleText,
  walk,
} from "@refinery/ir";
import { type DType, isComplex, writeNpz } from "@refinery/tensor";
import { zip } from "./bundle.ts";
import type { NamedTensor } from "./document.ts";
import { partBytes } from "./parts.ts";

// The scripts are the same for every model. Names reach them as JSON, so none becomes code.

const PYTHON = `"""Runs model.mlir on inputs.npz and writes results.npz. Needs: pip install jax"""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
from jax.extend import mlir
from jaxlib.mlir.dialects import stablehlo

jax.config.update("jax_enable_x64", True)
here = Path(__file__).parent
about = json.loads((here / "model.json").read_text(encoding="utf-8"))
with np.load(here / "inputs.npz") as saved:
    inputs = [saved[f"arg{i}"].astype(a["dtype"]) for i, a in enumerate(about["arguments"])]

# JAX calls a module through an export, so make one with this signature and put the module in it.
def stand_in(*_):
    return [jax.numpy.zeros(r["shape"], r["dtype"]) for r in about["results"]]

exported = jax.export.export(jax.jit(stand_in, keep_unused=True), platforms=[about["platform"]])(*inputs)
module = mlir.serialize_portable_artifact((here / "model.mlir").read_bytes(), stablehlo.get_current_version())
model = dataclasses.replace(exported, mlir_module_serialized=module).call

with jax.default_device(jax.devices(about["platform"])[0]):
    results = [np.asarray(result) for result in model(*inputs)]
for described, result in zip(about["results"], results):
    print(ascii(described["name"]), result.dtype, result.shape, result, sep="\\n")
# A .npz file has no bfloat16 or the like, and float32 holds their values exactly.
plain = [result if result.dtype.isbuiltin == 1 else result.astype(np.float32) for result in results]
np.savez(here / "results.npz", **{f"result{i}": result for i, result in enumerate(plain)})
`;

const JULIA = `# Runs model.mlir on inputs.npz. Needs: import Pkg; Pkg.add(["Reactant", "NPZ"])
using NPZ, Reactant

code = read(joinpath(@__DIR__, "model.mlir"), String)
saved = npzread(joinpath(@__DIR__, "inputs.npz"))
inputs = [Reactant.to_rarray(saved["arg$i"]; track_numbers=true) for i in 0:(length(saved) - 1)]
results = @jit Reactant.Ops.hlo_call(code, inputs...)
foreach(display, results)
`;

/** As NumPy and ml_dtypes spell it. */
function numpyName(dtype: DType): string {
  if (isComplex(dtype)) return dtype === "complex<f32>" ? "complex64" : "complex128";
  if (dtype === "i1") return "bool";
  const name = dtype === "index" ? "i64" : dtype;
  return name.replace("f", "float").replace("i", "int").replace("E", "_e").toLowerCase();
}

function callsLapack({ functions }: Module): boolean {
  let found = false;
  for (const { body } of functions) {
    walk(body, (op) => (found ||= customCallPlatform(customCallTarget(op) ?? "") === "cpu"));
  }
  return found;
}

export interface Refined {
  /** A static module whose entry is `@main`. */
  readonly module: Module;
  readonly platform: "cpu" | "cuda" | "rocm";
  readonly inputs: readonly NamedTensor[];
  readonly results: readonly { name: string; dtype: DType; shape: readonly number[] }[];
}

/** A zip of a refined module, its inputs, and scripts that run it without Refinery. */
export function writeScripts({
  module,
  platform,
  inputs,
  results,
}: Refined): Uint8Array<ArrayBuffer> {
  const describe = ({ name, dtype, shape }: Refined["results"][number]) => {
    return { name, dtype: numpyName(dtype), shape };
  };
  const about = {
    // A model with a routine that the GPU lacks was left for the CPU.
    platform: callsLapack(module) ? "cpu" : platform,
    arguments: inputs.map(({ name, tensor }) => describe({ ...tensor, name })),
    results: results.map(describe),
  };
  const files = Object.entries({
    "model.mlir": moduleText(atFullPrecision(module)),
    "model.json": `${JSON.stringify(about, undefined, 2)}\n`,
    "inputs.npz": writeNpz(inputs.map(({ tensor }, i) => [`arg${i}`, tensor])),
    "run.py": PYTHON,
    "run.jl": JULIA,
  });
  return zip(new Map(files.map(([path, part]) => [path, partBytes(part)])));
}
