import type { Engine, TaskOptions } from "@refinery/engines";
import { InputError, isComplex, isFloat, type Tensor } from "@refinery/tensor";
import { Tangents } from "../derivative.ts";
import { own } from "../inputs/choices.ts";
import type { Plan } from "../plan.ts";
import { canBeFree, MAX_PARAMETERS, numbersOf } from "./parameters.ts";
import type { Vector } from "./quadratic.ts";

export interface Sensitivity {
  readonly value: Tensor;
  /** For each float scalar among the inputs: its value, and the result's derivative by it. */
  readonly inputs: readonly {
    readonly name: string;
    readonly value: number;
    readonly slope: Tensor;
  }[];
}

/** How much each scalar input moves a result. */
export async function sensitivity(
  plan: Plan,
  result: number,
  engine: Engine,
  task?: TaskOptions,
): Promise<Sensitivity> {
  plan.admit();
  const { arguments: ports, results } = plan.analysis;
  const { name, dtype } = results[result];
  if (!isFloat(dtype) && !isComplex(dtype))
    throw new InputError(`${name} is ${dtype}, which has no derivative. Choose a float result.`);
  const elements = ports.flatMap((port, argument) =>
    port.shape.length === 0 && canBeFree(port) ? [{ argument, index: 0 }] : [],
  );
  if (elements.length === 0)
    throw new InputError("The model has no float scalar among its inputs.");
  if (elements.length > MAX_PARAMETERS)
    throw new InputError(
      `The model has ${elements.length} scalar inputs, and the limit here is ${MAX_PARAMETERS}. Use \`refinery grad\`.`,
    );
  const tangents = await Tangents.compile(plan, elements, [result], engine, task);
  try {
    const given = plan.inputs.all();
    const runs = [];
    for (const element of elements) runs.push(await tangents.along(given, element));
    const inputs = runs.map(({ slopes: [slope] }, j) => {
      const { argument } = elements[j];
      return { name: ports[argument].name, value: numbersOf(given[argument])[0], slope };
    });
    return { value: runs[0].values[0], inputs };
  } finally {
    tangents.dispose();
  }
}

/** The standard error of each number of the result, to first order, for independent inputs. */
export function uncertaintyOf(
  { value, inputs }: Sensitivity,
  uncertainties: Readonly<Record<string, number>>,
): Vector {
  const variance = numbersOf(value).fill(0);
  for (const { name, slope } of inputs) {
    const spread = own(uncertainties, name);
    if (spread) numbersOf(slope).forEach((rate, at) => (variance[at] += (rate * spread) ** 2));
  }
  return variance.map(Math.sqrt);
}
