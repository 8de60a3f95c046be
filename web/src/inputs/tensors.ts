import { evaluate, formatShape, type Port } from "@refinery/ir";
import {
  broadcastInDim,
  contiguous,
  type Conversion,
  convertExactly,
  DTYPES,
  formatElement,
  formatTensorType,
  fromValues,
  generate,
  InputError,
  parseTensor,
  type Tensor,
} from "@refinery/tensor";
import { bindFormula } from "@refinery/workspace";
import { extentsOf } from "../shapes/extents.ts";
import { own } from "../store/document.ts";
import { type Problem, ProblemError } from "../store/problem.ts";
import { Cache, sameItems } from "../worker/cache.ts";
import type { Session } from "../worker/session.ts";
import { choiceOf } from "./choice.ts";

/** An input that has been checked, with the costly part still to do. */
interface Recipe {
  /** What the values depend on, besides the argument's type. */
  readonly keys: readonly unknown[];
  make(): Conversion;
}

function checkShape(tensor: Tensor, port: Port, shape: readonly number[]): void {
  if (sameItems(tensor.shape, shape)) return;
  const symbolic = formatShape({ ...port, kind: "tensor" });
  const concrete = formatTensorType({ dtype: port.dtype, shape });
  const wanted = symbolic === concrete ? concrete : `${symbolic} = ${concrete}`;
  const mismatch = `the data is ${formatTensorType(tensor)}, but the model takes ${wanted}`;
  throw new InputError(`${mismatch}. Change the sizes or the data.`);
}

/** Typing 0.1 for an f32 loses no digit that was typed, so it deserves no note. */
function convertTyped(typed: Tensor, port: Port): Conversion {
  const conversion = convertExactly(typed, port.dtype);
  if (!conversion.note || typed.data.length > 4096) return conversion;
  const { tensor } = conversion;
  const count = tensor.data.length / DTYPES[port.dtype].lanes;
  const kept = Array.from(
    { length: count },
    (_, i) =>
      formatElement(tensor, i).replace("+0j", "") === formatElement(typed, i).replace("+0j", ""),
  );
  return kept.every(Boolean) ? { tensor } : conversion;
}

function variable(session: Session, name: string): number | undefined {
  const size = own(session.sizes, name);
  if (size !== undefined) return size;
  const ports = session.analysis.arguments;
  const index = ports.findIndex((port) => port.name === name && port.shape.length === 0);
  if (index < 0 || choiceOf(session.job.inputs, ports[index], index).kind === "formula") {
    return undefined;
  }
  const { data, offset, dtype } = inputTensor(session, index).tensor;
  return DTYPES[dtype].lanes === 1 ? Number(data[offset]) : undefined;
}

function recipeOf(session: Session, port: Port, index: number, shape: readonly number[]): Recipe {
  const { dtype } = port;
  if (port.contents) {
    const values = port.contents.map((dim) => evaluate(dim, session.sizes) ?? NaN);
    return { keys: values, make: () => convertExactly(fromValues("f64", shape, values), dtype) };
  }
  const choice = choiceOf(session.job.inputs, port, index);
  switch (choice.kind) {
    case "value": {
      const typed = parseTensor(choice.text);
      if (typed.shape.length > 0) checkShape(typed, port, shape);
      const { tensor, note } = convertTyped(typed, port);
      const spread = () => (typed.shape.length > 0 ? tensor : broadcastInDim(tensor, shape, []));
      return { keys: [choice.text], make: () => ({ tensor: contiguous(spread()), note }) };
    }
    case "generator":
      return {
        keys: [JSON.stringify(choice)],
        make: () => ({ tensor: generate(choice.generator, dtype, shape, choice.seed) }),
      };
    case "formula": {
      const { formula, seed } = choice;
      const bound = bindFormula(formula, { dtype, shape }, seed, (name) => variable(session, name));
      // A formula stands for real numbers, so rounding them to the argument's type loses no data.
      const make = () => ({ tensor: convertExactly(bound.fill(), dtype).tensor });
      return { keys: [formula, seed, ...bound.reads], make };
    }
    case "array":
      checkShape(choice.tensor, port, shape);
      return { keys: [choice.tensor], make: () => convertExactly(choice.tensor, dtype) };
  }
}

function problemWith(port: Port, severity: Problem["severity"], message: string): Problem {
  return { code: "input", severity, message: `${port.name}: ${message}`, argument: port.name };
}

function forArgument<T>(session: Session, index: number, use: (recipe: Recipe) => T): T {
  const port = session.analysis.arguments[index];
  try {
    const shape = extentsOf(port.shape, session.sizes);
    if (!shape) throw new InputError("its shape cannot be worked out from these sizes.");
    const recipe = recipeOf(session, port, index, shape);
    return use({ ...recipe, keys: [port.dtype, shape.join(), ...recipe.keys] });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new ProblemError([problemWith(port, "error", error.message)]);
  }
}

const caches: Cache<Conversion>[] = [];

/** The same object for as long as the values are the same. */
export function inputTensor(session: Session, index: number): Conversion {
  caches.length = session.analysis.arguments.length;
  const cache = (caches[index] ??= new Cache());
  return forArgument(session, index, (recipe) => cache.get(recipe.keys, () => recipe.make()));
}

/** What is wrong with the inputs, found without generating any large one. */
export function checkInputs(session: Session): Problem[] {
  return session.analysis.arguments.flatMap((port, index) => {
    const choice = own(session.job.inputs, port.name);
    if (!choice || choice.kind === "generator") return [];
    try {
      const small =
        choice.kind === "array" || port.shape.every((dim) => typeof dim === "number" && dim <= 16);
      if (!small) return forArgument(session, index, () => []);
      const { note } = inputTensor(session, index);
      return note ? [problemWith(port, "warning", note)] : [];
    } catch (error) {
      if (error instanceof ProblemError) return error.problems;
      throw error;
    }
  });
}
