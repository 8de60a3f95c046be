import {
  convertExactly,
  elementCount,
  InputError,
  isInteger,
  quoted,
  type Tensor,
  toBytes,
  within,
} from "@refinery/tensor";
import { type DenseAttribute, denseTensor } from "../core/attributes.ts";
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

/** Any constant of a module, with or without its data. */
interface Constant extends MissingWeight {
  /** The same whichever constants an export leaves out, so that one export's weights suit another. */
  readonly key: string;
  readonly value: DenseAttribute | undefined;
}

const UNNAMED = /^_*elided|^$/;

function constantsOf({ module }: Pick<Model, "module">): Constant[] {
  const found: (Omit<Constant, "key"> & { func: string; own: string })[] = [];
  for (const func of module.functions) {
    walk(func.body, ({ attributes: { value }, results, span }) => {
      if ((value?.kind !== "elided" && value?.kind !== "dense") || !span) return;
      if (value.type.kind !== "tensor" || !isStatic(value.type)) return;
      const [name, dense] = value.kind === "dense" ? [value.resource ?? "", value] : [value.name];
      const own = results[0]?.name ?? "weight";
      found.push({
        name,
        type: staticTensor(value.type),
        span,
        value: dense,
        func: func.name,
        own,
      });
    });
  }
  // Values are named afresh in each function and region.
  const counts = new Map<string, number>();
  const count = (name: string) => counts.set(name, (counts.get(name) ?? 0) + 1).get(name) ?? 0;
  for (const { own } of found) count(own);
  const taken = new Set<string>();
  let missing = 0;
  return found.map(({ func, own, ...constant }) => {
    let key = constant.name;
    if (UNNAMED.test(key) || key.startsWith("folded_")) {
      key = counts.get(own) === 1 ? own : `${func}.${own}.${count(`${func} ${own}`)}`;
    }
    if (constant.value) return { ...constant, key, name: key };
    let { name } = constant;
    if (UNNAMED.test(name)) name = taken.has(own) ? `${own}.${missing}` : own;
    taken.add(name);
    missing++;
    return { ...constant, key, name };
  });
}

export function missingWeights(model: Pick<Model, "module">): MissingWeight[] {
  const missing = constantsOf(model).filter(({ value }) => !value);
  return missing.map(({ name, type, span }) => ({ name, type, span }));
}

/** Shorter lists of integers are shapes, axes and seeds. */
const MOST_INDICES = 16;

function isWeight({ value, type }: Constant): boolean {
  if (!value || value.resource !== undefined) return value !== undefined;
  const isIndex = isInteger(type.dtype) && elementCount(type.shape) <= MOST_INDICES;
  return !value.splat && !isIndex;
}

/** The model's weights, under the keys by which `supplyWeights` takes them back. */
export function weightsOf(model: Pick<Model, "name" | "module">): Map<string, Tensor> {
  const weights = constantsOf(model).filter(isWeight);
  if (weights.length > 0) return new Map(weights.map((w) => [w.key, denseTensor(w.value!)]));
  throw new InputError(
    `${model.name} holds no weights. If its export left them out, or made them arguments, they are in a file beside it.`,
  );
}

const shapeOf = ({ shape }: { shape: readonly number[] }): string => `[${shape.join(", ")}]`;

/** Pairs by name, else by a shape that only one weight and one array have. */
function pair(weights: readonly Constant[], arrays: ReadonlyMap<string, Tensor>) {
  const named = weights.map(({ name, key }) => [name, key].find((own) => arrays.has(own)));
  const names = new Set(named);
  const byShape = new Map<string, { keys: string[]; weights: number }>();
  // A weight that is there is replaced only by its key.
  for (const { type } of weights.filter(({ value }, i) => !value && named[i] === undefined)) {
    byShape.set(shapeOf(type), {
      keys: [],
      weights: (byShape.get(shapeOf(type))?.weights ?? 0) + 1,
    });
  }
  for (const [key, array] of arrays)
    if (!names.has(key)) byShape.get(shapeOf(array))?.keys.push(key);
  return weights.map(({ name, type }, i) => {
    if (named[i] !== undefined) return named[i];
    const { keys = [], weights: rivals = 0 } = byShape.get(shapeOf(type)) ?? {};
    if (keys.length === 0 || (keys.length === 1 && rivals === 1)) return keys.at(0);
    throw new InputError(
      `More than one array or constant has the shape ${shapeOf(type)}. Save the array for this one under the key ${quoted(name)}.`,
    );
  });
}

const PLACEHOLDER = /(?:dense_resource|opaque|dense)<[^>]*>/;

/**
 * The model with `arrays` in place of its elided constants, or of its weights when it lacks none.
 * Those without an array stay as they are.
 */
export function supplyWeights(model: Model, arrays: ReadonlyMap<string, Tensor>): Model {
  const constants = constantsOf(model).sort((a, b) => a.span.start - b.span.start);
  const missing = constants.filter(({ value }) => !value);
  const weights = missing.length > 0 ? missing : constants.filter(isWeight);
  if (weights.length === 0) throw new InputError(`${model.name} has no elided constants.`);
  const keys = pair(weights, arrays);
  const used = new Set(keys);
  const stray = missing.length > 0 ? undefined : [...arrays.keys()].find((key) => !used.has(key));
  if (stray !== undefined) {
    throw new InputError(
      `${model.name} has no elided constants, and no weight called ${quoted(stray)}. Save its weights as .npz to see their keys.`,
    );
  }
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
