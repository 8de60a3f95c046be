import type { Func, Module, Op, Region, Value } from "../../core/module.ts";
import { leaves, tensorType, type Type } from "../../core/types.ts";
import { attributesOf } from "../../ops/registry.ts";

/** What a value of this type is made of in the core. */
function partsOf(type: Type): Type[] {
  return leaves(type)
    .filter((leaf) => leaf.kind !== "token")
    .map((leaf) =>
      leaf.kind === "tensor" && leaf.quantization ? tensorType(leaf.dtype, leaf.shape) : leaf,
    );
}

function flattenFunction(func: Func): Func {
  const parts = new Map<Value, readonly Value[]>();
  const use = (value: Value): readonly Value[] => parts.get(value) ?? [value];

  function define(value: Value): readonly Value[] {
    const types = partsOf(value.type);
    if (types[0] === value.type) return [value];
    const made = types.map((type) => ({ ...value, type }));
    parts.set(value, made);
    return made;
  }

  function share(values: readonly Value[], all: readonly Value[]): void {
    let next = 0;
    for (const value of values) {
      parts.set(value, all.slice(next, (next += partsOf(value.type).length)));
    }
  }

  function flattenOp(op: Op): Op[] {
    const operands = op.operands.flatMap(use);
    switch (op.name) {
      case "stablehlo.tuple":
      case "stablehlo.optimization_barrier":
      case "stablehlo.after_all":
      case "stablehlo.create_token":
      case "stablehlo.async_done":
        share(op.results, operands);
        return [];
      case "stablehlo.get_tuple_element": {
        const { type } = op.operands[0];
        const before =
          type.kind === "tuple" ? type.elements.slice(0, attributesOf(op, op.name).index) : [];
        share(op.results, operands.slice(before.flatMap(partsOf).length));
        return [];
      }
      case "stablehlo.async_start": {
        share(op.regions[0].arguments, operands);
        const ops = op.regions[0].ops.flatMap(flattenOp);
        share(op.results, ops.pop()?.operands ?? []);
        return ops;
      }
      default: {
        const regions = op.regions.map(flattenRegion);
        return [{ ...op, operands, regions, results: op.results.flatMap(define) }];
      }
    }
  }

  function flattenRegion(region: Region): Region {
    return { arguments: region.arguments.flatMap(define), ops: region.ops.flatMap(flattenOp) };
  }

  return {
    ...func,
    body: flattenRegion(func.body),
    resultTypes: func.resultTypes.flatMap(partsOf),
    argumentAttributes: func.body.arguments.flatMap(({ type }, i) =>
      partsOf(type).map(() => func.argumentAttributes[i] ?? {}),
    ),
    resultAttributes: func.resultTypes.flatMap((type, i) =>
      partsOf(type).map(() => func.resultAttributes[i] ?? {}),
    ),
  };
}

/** Leaves only plain tensors: no tuples, tokens, futures or quantization parameters. */
export function flatten(module: Module): Module {
  return { ...module, functions: module.functions.map(flattenFunction) };
}
