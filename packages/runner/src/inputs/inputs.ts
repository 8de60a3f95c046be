import {
  type Analysis,
  type Diagnostic,
  DiagnosticError,
  evaluate,
  formatShape,
  type Port,
  type Sizes,
  sizesFromInputs,
} from "@refinery/ir";
import {
  type Conversion,
  convertExactly,
  DTYPES,
  elementCount,
  formatTensorType,
  fromValues,
  InputError,
  type Tensor,
} from "@refinery/tensor";
import { Cache, sameItems } from "../cache.ts";
import { extentsOf, formatSizes } from "../sizes.ts";
import {
  arrayOf,
  choiceOf,
  type Choices,
  isGenerated,
  isStandIn,
  own,
  standIn,
} from "./choices.ts";
import { listed } from "./names.ts";
import { type Recipe, recipeOf } from "./recipe.ts";

export interface InputProblem extends Diagnostic {
  /** The argument whose input is at fault. */
  readonly argument: string;
}

/** A formula with more elements is not worked out only to be checked. */
const SMALL = 4096;

function problemWith(port: Port, code: string, message: string): InputProblem {
  return { code, severity: "error", message: `${port.name}: ${message}`, argument: port.name };
}

export function missingInputs(names: readonly string[]): InputProblem {
  const [has, it] = names.length > 1 ? ["have", "them"] : ["has", "it"];
  const message = `${listed(names)} ${has} no value. Give ${it}, or ask for generated values.`;
  return { code: "missing-input", severity: "error", message, argument: names[0] };
}

/** The values of a model's arguments at some sizes. */
export class Inputs {
  private readonly analysis: Analysis;
  private readonly sizes: Sizes;
  private readonly choices: Choices;
  private readonly caches: Cache<Conversion>[];

  constructor(analysis: Analysis, sizes: Sizes, choices: Choices, caches: Cache<Conversion>[]) {
    this.analysis = analysis;
    this.sizes = sizes;
    this.choices = choices;
    this.caches = caches;
    caches.length = analysis.arguments.length;
  }

  /** The names of the arguments that pass a test. One that is itself a size needs no value. */
  private where(test: (port: Port, index: number) => unknown): string[] {
    const ports = this.analysis.arguments.filter((port, i) => !port.contents && test(port, i));
    return ports.map(({ name }) => name);
  }

  /** Without any array, a run is a demonstration, and makes up what it lacks. */
  get hasData(): boolean {
    return this.where(({ name }) => arrayOf(own(this.choices, name))).length > 0;
  }

  get unset(): string[] {
    return this.where(({ name }) => !own(this.choices, name));
  }

  /** Those that nobody chose a value for, whether or not a default is written out. */
  get defaulted(): string[] {
    return this.where((port, i) => isStandIn(choiceOf(this.choices, port, i)));
  }

  get generated(): string[] {
    return this.where((port, i) => isGenerated(choiceOf(this.choices, port, i)));
  }

  /** The arguments whose arrays are of other sizes. */
  get misfits(): string[] {
    return this.where((port) => this.misfit(port));
  }

  /** One for each argument that has no choice. */
  standIns(seed = 0): Choices {
    const added = this.analysis.arguments.flatMap((port, i) =>
      port.contents || own(this.choices, port.name) ? [] : [[port.name, standIn(port, i, seed)]],
    );
    return Object.fromEntries(added);
  }

  /** The same object for as long as the values are the same. Leave it unchanged. */
  at(index: number): Conversion {
    const cache = (this.caches[index] ??= new Cache());
    return this.using(index, (recipe) => cache.get(recipe.keys, () => recipe.make()));
  }

  all(): Tensor[] {
    const { unset } = this;
    if (unset.length > 0 && this.hasData) throw new DiagnosticError([missingInputs(unset)]);
    return this.analysis.arguments.map((_, index) => this.at(index).tensor);
  }

  problems(): InputProblem[] {
    const { unset } = this;
    const found = this.analysis.arguments.flatMap((port, index): readonly InputProblem[] => {
      const choice = own(this.choices, port.name);
      if (!choice || choice.kind === "generator") return [];
      try {
        const count = elementCount(extentsOf(port.shape, this.sizes) ?? []);
        if (!arrayOf(choice) && count > SMALL) return this.using(index, () => []);
        const { note } = this.at(index);
        return note ? [{ ...problemWith(port, "rounded-input", note), severity: "warning" }] : [];
      } catch (fault) {
        if (fault instanceof DiagnosticError) return fault.diagnostics as InputProblem[];
        throw fault;
      }
    });
    return unset.length > 0 && this.hasData ? [missingInputs(unset), ...found] : found;
  }

  private misfit(port: Port): InputProblem | undefined {
    const array = arrayOf(own(this.choices, port.name));
    const shape = extentsOf(port.shape, this.sizes);
    if (!array || !shape || sameItems(array.shape, shape)) return undefined;
    const symbolic = formatShape({ ...port, kind: "tensor" });
    const concrete = formatTensorType({ dtype: port.dtype, shape });
    const wanted = symbolic === concrete ? concrete : `${symbolic} = ${concrete}`;
    const mismatch = `the data is ${formatTensorType(array)}, but the model takes ${wanted}.`;
    const alone = { ...this.analysis, arguments: [port] };
    const { sizes: dimensions, diagnostics } = sizesFromInputs(alone, [array]);
    if (diagnostics.length > 0) return problemWith(port, "input", `${mismatch} Give other data.`);
    const way = `Give data of that size, ask for generated values, or go back to ${formatSizes(dimensions)}.`;
    const fix = { label: `Set ${formatSizes(dimensions)}`, dimensions };
    return { ...problemWith(port, "input-size", `${mismatch} ${way}`), fix };
  }

  /** What a formula may read: the dimensions, and the real scalars that are not formulas. */
  private variable(name: string): number | undefined {
    const size = own(this.sizes, name);
    if (size !== undefined) return size;
    const ports = this.analysis.arguments;
    const index = ports.findIndex((port) => port.name === name && port.shape.length === 0);
    if (index < 0 || own(this.choices, name)?.kind === "formula") return undefined;
    const { data, offset, dtype } = this.at(index).tensor;
    return DTYPES[dtype].lanes === 1 ? Number(data[offset]) : undefined;
  }

  private recipe(port: Port, index: number, shape: readonly number[]): Recipe {
    if (!port.contents) {
      const choice = choiceOf(this.choices, port, index);
      return recipeOf(choice, port, shape, (name) => this.variable(name));
    }
    const keys = port.contents.map((dim) => evaluate(dim, this.sizes) ?? NaN);
    return { keys, make: () => convertExactly(fromValues("f64", shape, keys), port.dtype) };
  }

  private using<T>(index: number, use: (recipe: Recipe) => T): T {
    const port = this.analysis.arguments[index];
    const misfit = port.contents ? undefined : this.misfit(port);
    if (misfit) throw new DiagnosticError([misfit]);
    try {
      const shape =
        extentsOf(port.shape, this.sizes) ?? arrayOf(own(this.choices, port.name))?.shape;
      if (!shape) throw new InputError("its shape cannot be worked out from these sizes.");
      const recipe = this.recipe(port, index, shape);
      return use({ ...recipe, keys: [port.dtype, shape.join(), ...recipe.keys] });
    } catch (fault) {
      if (!(fault instanceof InputError) || fault instanceof DiagnosticError) throw fault;
      throw new DiagnosticError([problemWith(port, "input", fault.message)]);
    }
  }
}
