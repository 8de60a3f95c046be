import {
  type Analysis,
  type Dim,
  evaluateExactly,
  formatDim,
  liftRecord,
  type Port,
  type Sizes,
  substitute,
} from "@refinery/ir";
import type { Signature } from "./library/types.ts";

/** What `inspect --json` and the library's `infer` both give. */
export function signatureOf(analysis: Analysis, sizes: Sizes): Signature {
  const spell = (dim: Dim) =>
    evaluateExactly(dim, sizes)?.toString() ?? formatDim(substitute(dim, sizes));
  const port = ({ name, dtype, shape }: Port) => ({ name, dtype, shape: shape.map(spell) });
  const lifted = liftRecord(analysis);
  return {
    dims: analysis.dimensions.map(({ name, min, max }) => ({
      name,
      min,
      max: max === Infinity ? null : max,
      size: Object.hasOwn(sizes, name) ? sizes[name] : null,
    })),
    constraints: analysis.constraints.map(({ text }) => text),
    ...(lifted && { lifted }),
    arguments: analysis.arguments.map(port),
    results: analysis.results.map(port),
  };
}
