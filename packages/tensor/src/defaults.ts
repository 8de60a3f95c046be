import { type DType, DTYPES } from "./dtype.ts";
import type { Generator } from "./generate.ts";

/** The first rule with one of a name's words decides. */
type Rules = readonly (readonly [words: string, generator: Generator])[];

const constant = (value: number): Generator => ({ kind: "constant", value });
const uniform = (min: number, max: number): Generator => ({ kind: "uniform", min, max });
const normal = (std: number): Generator => ({ kind: "normal", mean: 0, std });

const FLOAT_SCALARS: Rules = [
  ["dt timestep step stepsize lr rate", constant(0.01)],
  ["tol tolerance eps epsilon atol rtol", constant(1e-6)],
  ["softening noise sigma resolution scattering damping friction viscosity", constant(0.1)],
  // Explicit diffusion schemes in two dimensions are stable below 0.25.
  ["fourier cfl courant alpha diffusivity nu eccentricity", constant(0.2)],
  ["box", constant(10)],
  ["cutoff", constant(2.5)],
  ["beta p probability", constant(0.5)],
];

const FLOAT_ARRAYS: Rules = [
  ["edges bins times time grid query", { kind: "linspace", min: 0, max: 5 }],
  ["eccentricity probability probabilities prob fraction", uniform(0, 0.9)],
  [
    "mass masses m sigma variance var std error errors density rho pressure energy energies pt r " +
      "radius radii distance distances length lengths scale width leakage parameters",
    uniform(0.5, 1.5),
  ],
  ["covariance cov hessian stiffness conductance gram metric", { kind: "positive-definite" }],
  ["temperature image", { kind: "bump" }],
  ["spin spins", { kind: "spins" }],
  ["velocity velocities vel v w weight weights bias kernel", normal(0.3)],
];

const INTEGER_SCALARS: Rules = [
  ["index idx i j axis kind mode branch start offset seed", constant(0)],
];

const INTEGER_ARRAYS: Rules = [
  ["spin spins", { kind: "spins" }],
  ["count counts hits histogram", uniform(1, 20)],
  ["permutation perm order track", { kind: "iota" }],
];

function wordsOf(name: string): string[] {
  const spaced = name.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
  return spaced.match(/\p{L}+/gu) ?? [];
}

/**
 * Values that a physics model is likely to accept, judged by the argument's name: positive masses,
 * a small time step, a modest step count. Other integer arrays hold 0 and 1, so that they index
 * any table with two rows.
 */
export function defaultGenerator(name: string, dtype: DType, rank: number): Generator {
  const words = wordsOf(name);
  const pick = (rules: Rules) =>
    rules.find(([list]) => list.split(" ").some((word) => words.includes(word)))?.[1];
  const { kind, bits } = DTYPES[dtype];
  if (kind === "boolean") return rank === 0 ? constant(1) : uniform(0, 1);
  if (kind === "complex") return rank === 0 ? constant(1) : normal(0.3);
  if (kind === "float") {
    if (rank === 0) return pick(FLOAT_SCALARS) ?? constant(1);
    const chosen = pick(FLOAT_ARRAYS) ?? normal(1);
    return chosen.kind === "positive-definite" && rank < 2 ? uniform(0.5, 1.5) : chosen;
  }
  if (kind === "unsigned" && words.some((word) => /^(p?rng|p?rngkey|keys?)$/.test(word))) {
    return { kind: "bits" };
  }
  if (rank === 0) return pick(INTEGER_SCALARS) ?? constant(bits < 8 ? 1 : 10);
  return pick(INTEGER_ARRAYS) ?? uniform(0, 1);
}
