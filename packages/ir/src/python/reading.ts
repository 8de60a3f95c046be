import type { Analysis, Instance } from "../analysis/analysis.ts";
import { analyze } from "../analysis/analyze.ts";
import { isPlatformIndex } from "../analysis/signature.ts";
import { rewriteModule } from "../build/rewrite.ts";
import { asInts } from "../core/attributes.ts";
import {
  customCallTarget,
  type Module,
  type Op,
  type Region,
  type Value,
  walk,
} from "../core/module.ts";
import { type SizedRegion, type SizedValue, sizedValue, tensorOf } from "../core/sized.ts";
import { literalOf } from "../ops/registry.ts";
import { lower } from "../passes/lower.ts";
import type { SizedFunc, SizedModule } from "../transform/sized/form.ts";
import { readSized } from "../transform/sized/read.ts";

/** torch-mlir counts the steps of an `arange` as `ceil(n / step)` in floats, which sizes cannot follow. */
function withWholeCounts(module: Module): Module {
  const makers = new Map<Value, Op>();
  for (const { body } of module.functions)
    walk(body, (op) => op.results.forEach((value) => makers.set(value, op)));
  const operandsOf = (value: Value | undefined, name: string) => {
    const op = value && makers.get(value);
    return op?.name === `stablehlo.${name}` ? op.operands : [];
  };
  return rewriteModule(module, (op, b) => {
    const [rounded] = op.name === "stablehlo.convert" ? op.operands : [];
    const [count, by] = operandsOf(operandsOf(rounded, "ceil")[0], "divide").map(
      (x) => operandsOf(x, "convert")[0],
    );
    const step =
      by && tensorOf(by).shape.length === 0 ? asInts(literalOf(makers.get(by)))?.[0] : undefined;
    if (!count || !step || step < 1 || tensorOf(rounded).dtype !== "f64") return undefined;
    if (![count, by, op.results[0]].every((value) => tensorOf(value).dtype === "i64"))
      return undefined;
    if (step === 1) return [count];
    return [b.over(b.select(b.compare("GT", count, 0), b.plus(count, step - 1), count), step)];
  });
}

/** The analysis with as many sizes as possible in formulas. */
export function settled(analysis: Analysis): Analysis {
  return analysis.dataDependent.length === 0
    ? analysis
    : analyze(withWholeCounts(analysis.module), analysis.options);
}

/** Of a module for several platforms, the CPU's part. JAX lowers it again for any other. */
export function sizedForm(analysis: Analysis): SizedModule {
  const { entry, options } = analysis;
  const platform = Math.max(options.hints?.platforms?.indexOf("cpu") ?? 0, 0);
  return readSized(analysis, entry && isPlatformIndex(entry.func, 0) ? platform : undefined);
}

/** A module that has no sized form, op for op, with the shapes that are known. It is only for reading. */
export function roughForm(given: Analysis): SizedModule {
  const { entry, instances, dimensions } = analyze(lower(given.module), given.options);
  function copy({ func, shapes }: Instance): SizedFunc {
    const values = new Map<Value, SizedValue>();
    const use = (value: Value) => {
      const shape = shapes.get(value);
      if (!values.has(value))
        values.set(
          value,
          shape?.kind === "tensor"
            ? sizedValue(shape, shape.shape, value)
            : sizedValue({ dtype: "i1" }, [], value),
        );
      return values.get(value)!;
    };
    const region = (own: Region): SizedRegion => ({
      arguments: own.arguments.map(use),
      ops: own.ops
        .filter((op) => customCallTarget(op) !== "shape_assertion")
        .map((op) => ({
          ...op,
          operands: op.operands.map(use),
          results: op.results.map(use),
          regions: op.regions.map(region),
        })),
    });
    return { ...func, body: region(func.body) };
  }
  const others = new Map(
    instances.filter(({ func }) => func !== entry!.func).map((own) => [own.func, own]),
  );
  return {
    functions: [entry!, ...others.values()].map(copy),
    dimensions: dimensions.map(({ name }) => name),
    requirements: given.constraints,
    contents: new Map(
      given.arguments.flatMap(({ contents }, i) => (contents ? [[i, contents] as const] : [])),
    ),
  };
}
