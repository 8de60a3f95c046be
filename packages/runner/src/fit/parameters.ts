import type { Analysis, Port } from "@refinery/ir";
import {
  contiguous,
  copy,
  elementCount,
  formatTensorType,
  InputError,
  type Tensor,
  unravel,
} from "@refinery/tensor";
import type { Freedom } from "@refinery/workspace";
import type { Element } from "../derivative.ts";
import type { Vector } from "./quadratic.ts";
import type { Box } from "./trust-region.ts";

/** Each iteration runs the model once for each, and decomposes a square matrix of them. */
export const MAX_PARAMETERS = 500;

export function canBeFree({ dtype }: Port): boolean {
  return dtype === "f64" || dtype === "f32";
}

export const numbersOf = (tensor: Tensor): Vector =>
  new Float64Array(contiguous(tensor).data as Float64Array);

/** The free elements of a model's inputs, as one vector. */
export class Parameters implements Box {
  readonly elements: readonly Element[];
  /** Such as `rate` or `b[0]`. */
  readonly labels: readonly string[];
  readonly start: Vector;
  readonly min: Vector;
  readonly max: Vector;
  private readonly inputs: readonly Tensor[];

  constructor({ arguments: ports }: Analysis, inputs: readonly Tensor[], free: readonly Freedom[]) {
    if (free.length === 0) throw new InputError("No input is free. Choose at least one to fit.");
    const all = free.flatMap(({ name, elements, min = -Infinity, max = Infinity }) => {
      const argument = ports.findIndex((port) => port.name === name);
      if (argument < 0) throw new InputError(`The model has no argument ${name} to fit.`);
      const input = inputs[argument];
      const count = elementCount(input.shape);
      const type = `${name} is ${formatTensorType(input)}`;
      if (!canBeFree(ports[argument]))
        throw new InputError(`${type}. Only f64 and f32 can be fitted.`);
      if ((elements?.length ?? count) > MAX_PARAMETERS) throw tooMany(elements?.length ?? count);
      if (!(min < max)) throw new InputError(`The lower bound of ${name} must be below its upper.`);
      const values = numbersOf(input);
      return (elements ?? [...values.keys()]).map((index) => {
        if (!(index >= 0 && index < count))
          throw new InputError(`${type}, and has no element ${index}.`);
        const label =
          input.shape.length > 0 ? `${name}[${unravel(input.shape, index).join(", ")}]` : name;
        const value = values[index];
        if (!(Number.isFinite(value) && value >= min && value <= max))
          throw new InputError(
            `${label} starts at ${value}. Give it a value between ${min} and ${max}.`,
          );
        return { argument, index, label, value, min, max };
      });
    });
    if (all.length > MAX_PARAMETERS) throw tooMany(all.length);
    if (all.length === 0) throw new InputError("The free inputs are empty. Choose another.");
    this.labels = all.map(({ label }) => label);
    const twice = this.labels.find((label, i) => this.labels.indexOf(label) < i);
    if (twice !== undefined) throw new InputError(`${twice} is freed twice. Name it once.`);
    this.elements = all;
    this.inputs = inputs;
    this.start = Float64Array.from(all, ({ value }) => value);
    this.min = Float64Array.from(all, ({ min }) => min);
    this.max = Float64Array.from(all, ({ max }) => max);
  }

  /** The places of the arguments that hold them. */
  get arguments(): number[] {
    return [...new Set(this.elements.map(({ argument }) => argument))];
  }

  /** The model's inputs with `x` put in, over `base`. */
  inputsAt(x: Vector, base = this.inputs): Tensor[] {
    const inputs = [...base];
    for (const argument of this.arguments) inputs[argument] = copy(inputs[argument]);
    this.elements.forEach(({ argument, index }, j) => (inputs[argument].data[index] = x[j]));
    return inputs;
  }
}

function tooMany(count: number): InputError {
  return new InputError(
    `That is ${count} free values, and a fit takes up to ${MAX_PARAMETERS}. Free fewer, or give \`refinery grad\`'s module to an optimiser of your own.`,
  );
}
