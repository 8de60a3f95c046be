import { convertExactly, InputError, quoted, type Tensor, toBytes, within } from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import { type Span, walk } from "../core/module.ts";
import { isStatic, staticTensor, type StaticTensorType } from "../core/types.ts";
import { store } from "./fold.ts";
import type { Model } from "./model.ts";
import { readSource } from "./read-source.ts";

/** A constant whose data the exporter left out. */
export interface MissingWeight {
  /** The key of the array that supplies it: its resource's name, else its value's. */
  readonly name: string;
  readonly type: StaticTensorType;
  readonly span: Span;
}

export function missingWeights({ module }: Pick<Model, "module">): MissingWeight[] {
  const weights: MissingWeight[] = [];
  const taken = new Set<string>();
  for (const func of module.functions) {
    walk(func.body, ({ attributes: { value }, results, span }) => {
      if (value?.kind !== "elided" || !span) return;
      if (value.type.kind !== "tensor" || !isStatic(value.type)) return;
      let { name } = value;
      if (/^_*elided|^$/.test(name)) {
        // Values are named afresh in each function and region.
        const own = results[0]?.name ?? "weight";
        name = taken.has(own) ? `${own}.${weights.length}` : own;
      }
      taken.add(name);
      weights.push({ name, type: staticTensor(value.type), span });
    });
  }
  return weights;
}

const shapeOf = ({ shape }: { shape: readonly number[] }): string => `[${shape.join(", ")}]`;

/** Pairs by name, else by a shape that only one weight and one array have. */
function pair(weights: readonly MissingWeight[], arrays: ReadonlyMap<string, Tensor>) {
  const names = new Set(weights.map(({ name }) => name));
  const byShape = new Map<string, { keys: string[]; weights: number }>();
  for (const { name, type } of weights) {
    if (arrays.has(name)) continue;
    byShape.set(shapeOf(type), {
      keys: [],
      weights: (byShape.get(shapeOf(type))?.weights ?? 0) + 1,
    });
  }
  for (const [key, array] of arrays)
    if (!names.has(key)) byShape.get(shapeOf(array))?.keys.push(key);
  return weights.map(({ name, type }) => {
    if (arrays.has(name)) return name;
    const { keys = [], weights: rivals = 0 } = byShape.get(shapeOf(type)) ?? {};
    if (keys.length === 0 || (keys.length === 1 && rivals === 1)) return keys.at(0);
    throw new InputError(
      `More than one array or constant has the shape ${shapeOf(type)}. Save the array for this one under the key ${quoted(name)}.`,
    );
  });
}

const PLACEHOLDER = /(?:dense_resource|opaque|dense)<[^>]*>/;

/** The model with `arrays` in place of its elided constants. Those without an array stay elided. */
export function supplyWeights(model: Model, arrays: ReadonlyMap<string, Tensor>): Model {
  const weights = missingWeights(model).sort((a, b) => a.span.start - b.span.start);
  if (weights.length === 0) throw new InputError(`${model.name} has no elided constants.`);
  const keys = pair(weights, arrays);
  if (keys.every((key) => key === undefined)) {
    const wanted = weights.slice(0, 8).map(({ name, type }) => `${quoted(name)} ${shapeOf(type)}`);
    throw new InputError(`No array fits an elided constant. It needs ${wanted.join(", ")}.`);
  }
  const resources = new Map(model.resources);
  const notes: Diagnostic[] = [];
  let text = "";
  let copied = 0;
  weights.forEach(({ name, type, span }, i) => {
    const array = keys[i] === undefined ? undefined : arrays.get(keys[i]);
    if (!array) return;
    if (shapeOf(array) !== shapeOf(type)) {
      const reversed = shapeOf({ shape: array.shape.toReversed() }) === shapeOf(type);
      throw new InputError(
        `The constant ${quoted(name)} has the shape ${shapeOf(type)}, but its array has ${shapeOf(array)}.` +
          (reversed ? " Its axes are reversed: transpose it." : ""),
      );
    }
    const { tensor, note } = within(quoted(name), () => convertExactly(array, type.dtype));
    if (note)
      notes.push({ code: "rounded", severity: "warning", message: `${quoted(name)}: ${note}` });
    const bytes = toBytes(tensor);
    const op = model.text.slice(span.start, span.end);
    text += model.text.slice(copied, span.start);
    text += op.replace(PLACEHOLDER, `dense_resource<${store(resources, bytes)}>`);
    copied = span.end;
  });
  const edited = readSource(text + model.text.slice(copied), { name: model.name, resources });
  const diagnostics = [...notes, ...edited.diagnostics];
  return { ...edited, diagnostics, format: model.format, hints: model.hints, arrays: model.arrays };
}
