import type { Analysis, Instance } from "../analysis/analysis.ts";
import { analyze } from "../analysis/analyze.ts";
import { isPlatformIndex } from "../analysis/signature.ts";
import { customCallTarget, type Region, type Value } from "../core/module.ts";
import { type SizedRegion, type SizedValue, sizedValue } from "../core/sized.ts";
import { lower } from "../passes/lower.ts";
import type { SizedFunc, SizedModule } from "../transform/sized/form.ts";
import { readSized } from "../transform/sized/read.ts";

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
