import { InputError, isComplex, isFloat } from "@refinery/tensor";
import type { Analysis, Port } from "../../analysis/analysis.ts";
import { Builder, type SizedBuilder } from "../../build/builder.ts";
import { fail, grouped } from "../../core/diagnostic.ts";
import { type Module, yielded } from "../../core/module.ts";
import type { SizedRegion } from "../../core/sized.ts";
import { pick } from "../../ops/definition.ts";
import { type SizedModule } from "../sized/form.ts";
import { inlineCalls } from "../sized/inline.ts";
import { withArgumentNames } from "../sized/names.ts";
import { readSized } from "../sized/read.ts";
import { writeSized } from "../sized/write.ts";
import { activeValues } from "./activity.ts";
import { expanded } from "./expand.ts";
import { Forward } from "./forward.ts";
import { withoutDead } from "./live.ts";
import { Reverse } from "./reverse.ts";
import { fresh, orZero, type V } from "./site.ts";

/** With its functions written out. */
export const MAX_OPS = 200_000;
/** Going back copies a body again for each loop around it. This many ops take about 1.5 GB. */
const MAX_MADE = 500_000;

export interface DerivativeOptions {
  /**
   * Each gives the model's results first.
   * - `grad`: then the gradient of the scalar result `of` for each of `wrt`.
   * - `jvp`: also takes a tangent for each of `wrt`, and gives one for each float or complex result.
   * - `vjp`: also takes a weight w for each such result r, and gives the gradient of Σ Re(conj(w) r).
   */
  readonly mode: "grad" | "jvp" | "vjp";
  /** Places among the analysis's arguments. */
  readonly wrt: readonly number[];
  /** A place among its results. The only real scalar, unless stated. */
  readonly of?: number | undefined;
  /** The results to keep; all, unless stated. */
  readonly results?: readonly number[] | undefined;
}

export interface Derivative {
  readonly module: Module;
}

const isSmooth = ({ dtype }: Port) => isFloat(dtype) || isComplex(dtype);
const isRealScalar = ({ dtype, shape }: Port) => isFloat(dtype) && shape.length === 0;

function scalarResult({ results }: Analysis, of: number | undefined): number {
  const scalars = [...results.keys()].filter((i) => isRealScalar(results[i]));
  if (of === undefined ? scalars.length === 1 : scalars.includes(of)) return of ?? scalars[0];
  const fault = of === undefined ? "" : `, and ${results[of].name} is not one`;
  const way =
    scalars.length > 0
      ? `Choose one of ${pick(results, scalars)
          .map(({ name }) => name)
          .join(", ")}`
      : "The model has none";
  throw new InputError(
    `A gradient needs a real scalar result${fault}. ${way}; the jvp and vjp modes take any result.`,
  );
}

/** What a derivative takes and gives, checked. */
export function derivativePorts(analysis: Analysis, { mode, wrt, of, results }: DerivativeOptions) {
  const args = pick(analysis.arguments, wrt);
  if (args.length === 0) throw new InputError("Choose at least one argument to differentiate by.");
  args.forEach(({ name, dtype, span }, k) => {
    if (wrt.indexOf(wrt[k]) < k) throw new InputError(`${name} is named twice. Name it once.`);
    if (!isSmooth(args[k]))
      fail(
        "no-derivative",
        `${name} is ${dtype}, so nothing has a derivative by it. Choose a float or complex argument.`,
        span,
      );
  });
  const kept = results ?? [...analysis.results.keys()];
  const measured =
    mode === "grad"
      ? [scalarResult(analysis, of)]
      : kept.filter((i) => isSmooth(analysis.results[i]));
  if (measured.length === 0)
    throw new InputError("The model has no float or complex result, so it has no derivative.");
  const called = (prefix: string, ports: readonly Port[]) =>
    ports.map((port) => ({
      ...port,
      name: `${prefix}_${port.name.replace(/^result\b\W*(?=[a-z_])|['\]]/gi, "").replace(/\W+/g, "_")}`,
    }));
  const outputs = pick(analysis.results, measured);
  const taken =
    mode === "grad" ? [] : mode === "jvp" ? called("d", args) : called("weight", outputs);
  const given = mode === "jvp" ? called("d", outputs) : called("grad", args);
  return {
    kept,
    measured,
    ports: {
      arguments: [...analysis.arguments, ...taken],
      results: [...pick(analysis.results, kept), ...given],
    },
  };
}

/** The module with this body for its entry, under the ports' names. */
export function withBody(
  sized: SizedModule,
  body: SizedRegion,
  ports: Pick<Analysis, "arguments" | "results">,
): Module {
  const [entry, ...others] = sized.functions;
  const main = withArgumentNames({ ...entry, body, resultAttributes: [] }, ports);
  return writeSized({ ...sized, functions: [main, ...others] });
}

/** The derivative of the program as it is written, as an ordinary module with the same placeholders. */
export function differentiate(analysis: Analysis, options: DerivativeOptions): Derivative {
  const { mode } = options;
  const { kept, measured, ports } = derivativePorts(analysis, options);
  const sized = readSized(analysis);
  let made = 0;
  const top: SizedBuilder = new Builder(sized.functions[0], ({ span }) => {
    if (++made > MAX_MADE)
      fail(
        "too-large",
        `The derivative passes the limit of ${grouped(MAX_MADE)} ops. Put repeated steps in a loop, nest fewer loops, or use forward mode, which is smaller.`,
        span,
      );
  });
  // A platform index comes first, and is no port.
  const moving = ({ arguments: args }: SizedRegion) =>
    options.wrt.map((i) => args[i + args.length - analysis.arguments.length]);
  const activeIn = (region: SizedRegion) =>
    activeValues(region, moving(region), pick(yielded(region), measured));
  const inlined = inlineCalls(sized, MAX_OPS);
  const model = expanded(top, inlined, activeIn(inlined));
  made = 0;
  const [args, wrt, outputs] = [model.arguments, moving(model), yielded(model)];
  const seeds = (mode === "grad" ? [] : mode === "jvp" ? wrt : pick(outputs, measured)).map(fresh);
  const active = activeIn(model);
  const pass = mode === "jvp" ? new Forward(active) : new Reverse(active, model);

  const body = top.regionOn(
    [...args, ...seeds],
    (b): V[] => {
      if (pass instanceof Forward) {
        pass.seed(wrt, seeds);
        const all = pass.run(b, model, args, measured);
        return [...pick(all, kept), ...all.slice(outputs.length)];
      }
      const values = pass.run(b, model, args);
      const weights = mode === "grad" ? [b.fill(values[measured[0]], 1)] : seeds;
      const sums = new Map<V, V>();
      pass.pull(
        b,
        model,
        outputs.map((_, i) => weights[measured.indexOf(i)]),
        sums,
      );
      return [...pick(values, kept), ...wrt.map((value) => orZero(b, sums.get(value), value))];
    },
    "func.return",
  );
  return { module: withBody(sized, withoutDead(body, pass.pinned), ports) };
}
