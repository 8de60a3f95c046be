import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { type Analysis, type Sizes } from "@refinery/ir";
import {
  compareTensors,
  type Comparison,
  contiguous,
  defaultTolerance,
  formatTensorType,
  InputError,
  type Tensor,
  type Tolerance,
} from "@refinery/tensor";
import type { Document, Reference } from "./document.ts";

/** Tells whether a reference was made from this text. Constants are named after their content. */
export function moduleDigest({ source, entry }: Pick<Document, "source" | "entry">): string {
  return bytesToHex(sha256(`${entry ?? ""}\n${source.text}`));
}

/** A fixed `atol` would pass anything in units where all values are tiny, so it follows their scale. */
function toleranceFor(tensor: Tensor): Tolerance {
  const { rtol, atol } = defaultTolerance(tensor.dtype);
  let scale = 0;
  for (const value of contiguous(tensor).data) {
    const size = Math.abs(Number(value));
    if (size > scale && size < Infinity) scale = size;
  }
  return { rtol, atol: Number((atol * (scale || 1)).toPrecision(2)) };
}

export interface Run extends Pick<Reference, "engine" | "release" | "sizes"> {
  readonly inputs: readonly Tensor[];
  readonly results: readonly Tensor[];
}

export function makeReference(
  document: Pick<Document, "source" | "entry">,
  analysis: Analysis,
  { inputs, results, ...run }: Run,
  tolerance: Partial<Tolerance> = {},
): Reference {
  return {
    ...run,
    module: moduleDigest(document),
    inputs: inputs.map((tensor, i) => ({ name: analysis.arguments[i].name, tensor })),
    results: results.map((tensor, i) => {
      const { rtol, atol } = toleranceFor(tensor);
      const { name } = analysis.results[i];
      return { name, tensor, rtol: tolerance.rtol ?? rtol, atol: tolerance.atol ?? atol };
    }),
  };
}

/** The stored inputs, with the stored sizes that the module still has by those names. */
export function storedRun(
  reference: Reference,
  analysis: Analysis,
): { inputs: Tensor[]; sizes: Sizes } {
  const { arguments: ports, results, dimensions } = analysis;
  const advice = "The module was changed since: save the bundle again.";
  if (ports.length !== reference.inputs.length || results.length !== reference.results.length) {
    throw new InputError(
      `The stored run has ${reference.inputs.length} inputs and ${reference.results.length} results, but the module has ${ports.length} and ${results.length}. ${advice}`,
    );
  }
  const inputs = reference.inputs.map(({ tensor }, i) => {
    if (tensor.dtype === ports[i].dtype) return tensor;
    throw new InputError(
      `The stored input for ${ports[i].name} is ${formatTensorType(tensor)}, but the module takes ${ports[i].dtype}. ${advice}`,
    );
  });
  const names = new Set(dimensions.map(({ name }) => name));
  const sizes = Object.entries(reference.sizes).filter(([name]) => names.has(name));
  return { inputs, sizes: Object.fromEntries(sizes) };
}

export interface Verdict extends Comparison, Tolerance {
  readonly name: string;
}

export function compareToReference(reference: Reference, results: readonly Tensor[]): Verdict[] {
  return reference.results.map(({ name, tensor, rtol, atol }, i) => {
    return { name, rtol, atol, ...compareTensors(results[i], tensor, { rtol, atol }) };
  });
}
