import { countedLoop, type Value } from "@refinery/ir";
import { copyInto, type Tensor, zeros } from "@refinery/tensor";
import { demand, dtypeOf, type Kernels, otherAxes, scalarOf } from "../kernel.ts";
import { hold, release } from "../ownership.ts";
import { alongAxes, narrow } from "../rows.ts";

function rankOf({ type }: Value): number {
  return type.kind === "tensor" ? type.shape.length : 0;
}

function sliceAt(tensor: Tensor, axis: number, index: number): Tensor {
  return alongAxes(narrow(tensor, axis, index, 1), otherAxes(tensor.shape.length, [axis]));
}

export const CONTROL = {
  "func.call":
    (_, { callee }) =>
    (args, scope) =>
      scope.call(scope.func(callee), args),

  "stablehlo.if":
    ({ regions }) =>
    ([pred], scope) =>
      scope.run(regions[scalarOf(pred) ? 0 : 1], []),

  "stablehlo.case":
    ({ regions }) =>
    ([index], scope) =>
      scope.run(regions[scalarOf(index)] ?? regions.at(-1), []),

  "stablehlo.while"(op) {
    const [cond, body] = op.regions;
    const loop = countedLoop(op);
    return function* (carried, scope) {
      const outer = (value: Value) =>
        scalarOf(carried[op.operands.indexOf(value)] ?? scope.read(value));
      const count = loop?.counts(outer).trips as number | undefined;
      for (let index = 0; ; index++) {
        const iteration = { index, count };
        for (const tensor of carried) hold(tensor, 1);
        const [proceed] = yield* scope.run(cond, [...carried], iteration);
        for (const tensor of carried) hold(tensor, -1);
        if (!scalarOf(proceed)) return carried;
        carried = yield* scope.run(body, carried, iteration);
        // A loop with no ops in it must be cancellable too.
        if (index % 1024 === 1023) yield;
      }
    };
  },

  "chlo.scan"({ regions: [body], operands: values, results }, { dimension, isReverse }) {
    // The body sees an input without the scanned axis, and a carry as it is.
    const inputCount = values.filter(
      (value, i) => rankOf(value) > rankOf(body.arguments[i]),
    ).length;
    const outputCount = results.length - (values.length - inputCount);
    return function* (operands, scope) {
      const inputs = operands.slice(0, inputCount).map(release);
      let carried = operands.slice(inputCount);
      const declared = results.map(({ type }) => (type.kind === "tensor" ? type.shape : []));
      const count = inputs[0]?.shape[dimension] ?? declared[0][dimension] ?? 0;
      demand(
        inputs.every(({ shape }) => shape[dimension] === count),
        () => `its inputs differ in length along axis ${dimension}.`,
      );
      const outputs: Tensor[] = [];
      for (let index = 0; index < count; index++) {
        const at = isReverse ? count - 1 - index : index;
        const args = [...inputs.map((input) => sliceAt(input, dimension, at)), ...carried];
        carried = yield* scope.run(body, args, { index, count });
        carried.splice(0, outputCount).forEach((part, i) => {
          outputs[i] ??= zeros(part.dtype, part.shape.toSpliced(dimension, 0, count));
          copyInto(sliceAt(outputs[i], dimension, at), part);
        });
      }
      for (let i = outputs.length; i < outputCount; i++) {
        outputs.push(
          zeros(
            dtypeOf(results[i]),
            declared[i].map((size) => size ?? 0),
          ),
        );
      }
      return [...outputs, ...carried];
    };
  },
} satisfies Kernels;
