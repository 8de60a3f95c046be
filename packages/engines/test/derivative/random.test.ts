import { printModule } from "@refinery/ir";
import { fromValues, realPart } from "@refinery/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RANDOM_OPS } from "../random-ops.ts";
import { RandomProgram } from "../random-program.ts";
import { execute } from "../run.ts";
import { derived, inner, isSmooth, noiseLike, numbers, run } from "./support.ts";

const numRuns = Number(process.env.REFINERY_RUNS ?? 8);
const isDouble = ({ dtype }) => realPart(dtype) === "f64";

/** Takes f64 wherever an op allows it, since a difference in f32 shows little. */
class Smooth extends RandomProgram {
  constructor(gen) {
    super(gen);
    const { oneOf } = this;
    this.oneOf = (items) => {
      const doubles = items.filter((item) => item === "f64" || item === "complex<f64>");
      return oneOf(doubles.length > 0 ? doubles : items);
    };
  }
}

const moved = (x, by, step) => {
  const direction = numbers(by);
  return fromValues(
    x.dtype,
    x.shape,
    numbers(x).map((value, i) => value + step * direction[i]),
  );
};

const STEPPED = ["bitwise", "counting", "bitcast", "reducePrecision", "randomBits", "loop"];
const NAMES = Object.keys(RANDOM_OPS).filter((name) => !STEPPED.includes(name));

test.each(NAMES)(
  "around %s, forward mode agrees with differences, and reverse with forward",
  async (name) => {
    let compared = 0;
    const property = fc.asyncProperty(fc.gen(), async (gen) => {
      const program = new Smooth(gen);
      for (let i = 0; i < 2; i++) {
        RANDOM_OPS[program.oneOf(NAMES)](program);
        RANDOM_OPS[name](program);
      }
      const module = program.module();
      const wrt = program.inputs.flatMap((x, i) => (isDouble(x) ? [i] : []));
      // Off the ties and the jumps.
      const at = program.inputs.map((x, i) => (isDouble(x) ? moved(x, noiseLike(x, i), 0.01) : x));
      const values = await execute(module, at);
      if (wrt.length === 0 || !values.some(isSmooth)) return;
      let jvp;
      try {
        jvp = derived(module, "jvp", wrt);
      } catch (fault) {
        return expect(fault.message).toMatch(
          /of complex numbers|by its first operand|stablehlo.scatter has a derivative only/,
        );
      }
      const seeds = wrt.map((i) => noiseLike(at[i], 100 + i));
      const tangents = (await run(jvp, [...at, ...seeds])).slice(values.length);
      const shifted = async (step) =>
        (
          await execute(
            module,
            at.map((x, i) => (wrt.includes(i) ? moved(x, seeds[wrt.indexOf(i)], step) : x)),
          )
        )
          .filter(isSmooth)
          .map(numbers);
      const [far, near, back, farBack] = await Promise.all([2e-6, 1e-6, -1e-6, -2e-6].map(shifted));
      const weights = tangents.map((tangent, k) => {
        const weight = numbers(noiseLike(tangent, 200 + k));
        numbers(tangent).forEach((slope, i) => {
          const [fine, coarse] = [
            (near[k][i] - back[k][i]) / 2e-6,
            (far[k][i] - farBack[k][i]) / 4e-6,
          ];
          const tolerance = 1e-5 * (1 + Math.abs(fine)) + 1e-8 * Math.abs(near[k][i]);
          if (!isDouble(tangent)) weight[i] = 0;
          if (!isDouble(tangent) || !(Math.abs(fine - coarse) < tolerance / 10)) return;
          expect(
            Math.abs(slope - fine),
            `element ${i} of tangent ${k} of ${printModule(module)}`,
          ).toBeLessThan(tolerance);
          compared++;
        });
        return fromValues(tangent.dtype, tangent.shape, weight);
      });
      if (![...values, ...tangents].flatMap(numbers).every(Number.isFinite)) return;
      const gradients = (await run(derived(module, "vjp", wrt), [...at, ...weights])).slice(
        values.length,
      );
      const [pushed, pulled] = [inner(weights, tangents), inner(gradients, seeds)];
      expect(Math.abs(pulled.value - pushed.value), printModule(module)).toBeLessThanOrEqual(
        1e-9 * (pushed.size + pulled.size),
      );
    });
    await fc.assert(property, { seed: NAMES.indexOf(name), numRuns, endOnFailure: true });
    expect(compared).toBeGreaterThan(20);
  },
);
