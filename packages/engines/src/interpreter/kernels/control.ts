import {
  asBool,
  asString,
  calleeOf,
  denseTensor,
  type Op,
  type Value,
  yielded,
} from "@refinery/ir";
import { copyInto, type Tensor, zeros } from "@refinery/tensor";
import {
  demand,
  dtypeOf,
  intOf,
  type Kernels,
  otherAxes,
  scalarOf,
  type Scope,
} from "../kernel.ts";
import { hold, release } from "../ownership.ts";
import { capturedBy } from "../plan.ts";
import { alongAxes, narrow } from "../rows.ts";

/** For a loop of the form `for (i = start; i < limit; i += step)`, how to count its iterations. */
function tripCounter({ regions: [cond, body] }: Op) {
  const definitions = new Map([...cond.ops, ...body.ops].map((op) => [op.results[0], op]));
  const test = definitions.get(yielded(cond)[0]);
  if (asString(test?.attributes.comparison_direction) !== "LT") return undefined;
  const [counter, limit] = test!.operands;
  const index = cond.arguments.indexOf(counter);
  const increment = definitions.get(yielded(body)[index]);
  if (increment?.name !== "stablehlo.add" || increment.operands[0] !== body.arguments[index]) {
    return undefined;
  }
  return (carried: readonly Tensor[], scope: Scope): number | undefined => {
    function numberOf(value: Value): number {
      const constant = definitions.get(value)?.attributes.value;
      if (constant?.kind === "dense") return scalarOf(denseTensor(constant));
      if (cond.arguments.includes(value)) return scalarOf(carried[cond.arguments.indexOf(value)]);
      const captured = capturedBy(cond).has(value) || capturedBy(body).has(value);
      return captured ? scalarOf(scope.read(value)) : NaN;
    }
    const count = (numberOf(limit) - numberOf(counter)) / numberOf(increment.operands[1]);
    return Number.isFinite(count) ? Math.max(Math.ceil(count), 0) : undefined;
  };
}

function rankOf({ type }: Value): number {
  return type.kind === "tensor" ? type.shape.length : 0;
}

function sliceAt(tensor: Tensor, axis: number, index: number): Tensor {
  return alongAxes(narrow(tensor, axis, index, 1), otherAxes(tensor.shape.length, [axis]));
}

export const CONTROL: Kernels = {
  "func.call"(op) {
    const name = calleeOf(op);
    return (args, scope) => scope.call(scope.func(name), args);
  },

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
    const countTrips = tripCounter(op);
    return function* (carried, scope) {
      const count = countTrips?.(carried, scope);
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

  "chlo.scan"({ attributes, regions: [body], operands: values, results }) {
    const dimension = intOf(attributes, "dimension");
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
        const at = asBool(attributes.is_reverse) ? count - 1 - index : index;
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
};
