import {
  compareTensors,
  type Comparison,
  contiguous,
  copy,
  defaultTolerance,
  DTYPES,
  elementCount,
  generate,
  realPart,
  roundMinifloat,
  type Tensor,
  type Tolerance,
} from "@refinery/tensor";

// Whether two sets of results are the same but for rounding. No fixed absolute tolerance can say:
// 2 beside 1e6 may be exact, or what is left of a sum of millions. So where a relative tolerance
// fails, the model is run again on inputs that differ in their last place, to see how far rounding
// moves each element. docs/sharing.md gives the rule.

export interface Verdict extends Comparison, Tolerance {
  readonly name: string;
}

export interface Expected extends Tolerance {
  readonly name: string;
  readonly tensor: Tensor;
}

const NUDGES = 3;
/** How many times the measured noise, or the rounding of the largest element, is still noise. */
const MARGIN = 16;
/** In f64, a difference below this share of the largest element is taken for rounding. */
const RESOLUTION = 2 ** -46;

function epsilon({ dtype }: Tensor): number {
  const { kind, minifloat } = DTYPES[realPart(dtype)];
  if (kind !== "float") return 0;
  return minifloat ? 2 ** -minifloat.mantissaBits : realPart(dtype) === "f32" ? 2 ** -23 : 2 ** -52;
}

function largest(tensor: Tensor): number {
  let scale = 0;
  for (const value of contiguous(tensor).data) {
    const size = Math.abs(Number(value));
    if (size > scale && size < Infinity) scale = size;
  }
  return scale;
}

/** A fixed `atol` would pass anything in units where all values are tiny, so it follows their scale. */
export function toleranceFor(tensor: Tensor, stated: Partial<Tolerance> = {}): Tolerance {
  const { rtol, atol } = defaultTolerance(tensor.dtype);
  const scaled = Number((atol * (largest(tensor) || 1)).toPrecision(2));
  return { rtol: stated.rtol ?? rtol, atol: stated.atol ?? scaled };
}

function nudged(input: Tensor, step: number, seed: number): Tensor {
  if (epsilon(input) === 0) return input;
  const result = copy(input);
  const data = result.data as Float64Array;
  const { minifloat } = DTYPES[input.dtype];
  const shares = generate({ kind: "uniform", min: -2, max: 2 }, "f64", [data.length], seed).data;
  const size = Math.max(step, epsilon(input));
  for (let i = 0; i < data.length; i++) {
    const share = Number(shares[i]);
    const value = data[i] * (1 + size * (share + Math.sign(share)));
    data[i] = minifloat ? roundMinifloat(minifloat, value) : value;
  }
  return result;
}

/** For each element, the most that it moved. */
function noiseOf(result: Tensor, others: readonly Tensor[]): Float64Array {
  const { data } = contiguous(result);
  const { lanes } = DTYPES[result.dtype];
  const noise = new Float64Array(elementCount(result.shape));
  for (const other of others.filter(({ shape }) => shape.join() === result.shape.join())) {
    contiguous(other).data.forEach((value, i) => {
      const moved = Math.abs(Number(value) - Number(data[i]));
      const at = Math.floor(i / lanes);
      if (moved > noise[at]) noise[at] = moved;
    });
  }
  return noise;
}

type Rerun = (inputs: readonly Tensor[]) => Promise<readonly Tensor[]>;

/** An `atol` other than that of `toleranceFor` is the author's own, and is taken as it stands. */
export async function judge(
  { inputs, results }: { inputs: readonly Tensor[]; results: readonly Tensor[] },
  expected: readonly (Expected | undefined)[],
  rerun: Rerun,
): Promise<Verdict[]> {
  const reruns = new Map<number, (readonly Tensor[])[]>();
  async function nudgedRuns(step: number) {
    const runs = reruns.get(step) ?? [];
    while (runs.length < NUDGES) {
      const seed = inputs.length * runs.length;
      // A model may refuse inputs that are no longer exact. That shows no noise.
      runs.push(await rerun(inputs.map((x, i) => nudged(x, step, seed + i))).catch(() => results));
    }
    reruns.set(step, runs);
    return runs;
  }

  const verdicts: Verdict[] = [];
  for (const [index, want] of expected.entries()) {
    if (!want) continue;
    const { name, tensor, rtol, atol } = want;
    const actual = results[index];
    const step = epsilon(tensor);
    const isStated = step === 0 || atol !== toleranceFor(tensor).atol;
    let comparison = compareTensors(actual, tensor, { rtol, atol: isStated ? atol : 0 });
    if (!isStated && !comparison.equal && comparison.maxAbsoluteError < Infinity) {
      const noise = noiseOf(
        actual,
        (await nudgedRuns(step)).map((run) => run[index]),
      );
      const scale = largest(tensor);
      // A result that is nothing but noise, such as a total momentum, has no scale of its own.
      const scales = inputs.filter(epsilon).map(largest).filter(Boolean);
      const negligible = defaultTolerance(tensor.dtype).atol * Math.min(...scales);
      const allowed = noise.map((moved) => {
        const rounding = moved > 0 ? (rtol * moved) / (2 * step) : MARGIN * step * scale;
        const residue = moved <= negligible ? MARGIN * moved : 0;
        return Math.max(
          Math.min(rounding + (step < RESOLUTION ? RESOLUTION * scale : 0), scale && atol),
          residue,
        );
      });
      comparison = compareTensors(actual, tensor, { rtol, atol: allowed });
      if (
        !comparison.equal &&
        noise.some((moved) => MARGIN * moved > comparison.maxAbsoluteError)
      ) {
        const why =
          "Rounding the inputs moves this result as much, so it is too sensitive to check.";
        comparison = { ...comparison, message: `${comparison.message}. ${why}` };
      }
    }
    verdicts.push({ name, rtol, atol, ...comparison });
  }
  return verdicts;
}
