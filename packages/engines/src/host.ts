// What the engines that keep their tensors in this process have in common.
import { fail, type Func } from "@refinery/ir";
import { copy, InputError, type Tensor } from "@refinery/tensor";
import { type Executable, isResident, type Resident, type TaskOptions } from "./engine.ts";

export function checkInputs({ body }: Func, inputs: readonly Tensor[]): void {
  if (inputs.length !== body.arguments.length) {
    throw new InputError(`The model takes ${body.arguments.length} inputs, not ${inputs.length}.`);
  }
  body.arguments.forEach(({ type, span }, i) => {
    const { dtype, shape } = inputs[i];
    const fits =
      type.kind !== "tensor" ||
      (type.dtype === dtype &&
        type.shape.length === shape.length &&
        type.shape.every((size, axis) => size === null || size === shape[axis]));
    if (fits) return;
    const wanted = `${type.dtype}[${type.shape.map((size) => size ?? "?").join(", ")}]`;
    fail(
      "input-type",
      `Input ${i} is ${dtype}[${shape.join(", ")}], but the model takes ${wanted}.`,
      span,
    );
  });
}

function resident(result: Tensor): Resident {
  let held: Tensor | undefined = result;
  return {
    resident: true,
    dtype: result.dtype,
    shape: result.shape,
    async read() {
      if (!held) throw new Error("this result was disposed");
      return copy(held);
    },
    dispose: () => (held = undefined),
  };
}

export function hostExecutable(
  facts: Omit<Executable, "run" | "runResident">,
  compute: (inputs: readonly Tensor[], options?: TaskOptions) => Promise<readonly Tensor[]>,
): Executable {
  async function run(given: readonly (Tensor | Resident)[], options?: TaskOptions) {
    const inputs = await Promise.all(
      given.map(async (input) => (isResident(input) ? input.read() : input)),
    );
    const started = performance.now();
    const results = await compute(inputs, options);
    return { results, runMs: performance.now() - started, transferMs: 0 };
  }

  return {
    ...facts,
    run,
    async runResident(inputs, options) {
      const outcome = await run(inputs, options);
      return { ...outcome, results: outcome.results.map(resident) };
    },
  };
}
