import type { Hints } from "@refinery/ir";
import { type DType, InputError, isDType } from "@refinery/tensor";
import * as v from "valibot";
import {
  COLOR_MAPS,
  type Course,
  type Document,
  type FitSetup,
  type Freedom,
  type Leg,
  LINE_STYLES,
  PLOT_KINDS,
  PLOT_PARTS,
  type PlotChoice,
  type SliderRange,
} from "./document.ts";

// The JSON that describes a stored document, as docs/reference/bundle-format.md documents it.
// The first change after a release raises VERSION: see docs/reference/bundle-format.md.

export const FORMAT = "refinery";
export const VERSION = 2;

/** With `satisfies`, this stops the build when a type has a field that would not be stored. */
type Fields<T> = Record<keyof T, v.GenericSchema>;

const text = v.string();
const maybe = v.optional;
const int = v.pipe(v.number(), v.safeInteger());
/** By way of a map, since `v.record` drops a name such as `constructor` without a word. */
const record = <T extends v.GenericSchema>(value: T) =>
  v.pipe(
    v.custom<object>((given) => given instanceof Object && !Array.isArray(given)),
    v.transform((given) => new Map(Object.entries(given))),
    v.map(text, value),
    v.transform((map) => Object.fromEntries(map)),
  );
const named = <T extends v.GenericSchema>(value: T) => maybe(record(value), {});
const nullable = <T extends v.GenericSchema>(item: T) =>
  v.array(
    v.pipe(
      v.nullable(item),
      v.transform((value) => value ?? undefined),
    ),
  );
/** JSON has no word for these three. */
const real = v.union([
  v.number(),
  v.pipe(v.picklist(["NaN", "Infinity", "-Infinity"]), v.transform(Number)),
]);
const tolerance = v.pipe(v.number(), v.finite(), v.minValue(0));

const range = v.object({
  min: real,
  max: real,
  log: maybe(v.boolean()),
} satisfies Fields<SliderRange>);

const array = {
  name: text,
  dtype: v.custom<DType>((name) => typeof name === "string" && isDType(name)),
  file: text,
};

const generator = v.variant("kind", [
  v.object({ kind: v.literal("constant"), value: real }),
  v.object({ kind: v.literal("normal"), mean: real, std: real }),
  v.object({ kind: v.picklist(["uniform", "linspace"]), min: real, max: real }),
  v.object({
    kind: v.picklist(["iota", "spins", "bits", "bump", "identity", "positive-definite"]),
  }),
]);

const standIn = maybe(v.boolean());

const input = v.variant("kind", [
  v.object({ kind: v.literal("value"), text, range: maybe(range), standIn }),
  v.object({ kind: v.literal("generator"), generator, seed: real, standIn }),
  v.object({ kind: v.literal("formula"), formula: text, seed: real }),
  v.object({ kind: v.literal("array"), ...array }),
]);

const plot = v.object({
  kind: maybe(v.picklist(PLOT_KINDS)),
  part: maybe(v.picklist(PLOT_PARTS)),
  axes: maybe(v.array(int)),
  at: maybe(v.array(int)),
  x: maybe(text),
  overlays: maybe(v.array(v.object({ name: text, style: maybe(v.picklist(LINE_STYLES)) }))),
  xLabel: maybe(text),
  yLabel: maybe(text),
  logX: maybe(v.boolean()),
  logY: maybe(v.boolean()),
  colorMap: maybe(v.picklist(COLOR_MAPS)),
  limits: maybe(v.strictTuple([real, real])),
} satisfies Fields<PlotChoice>);

const hints = v.object({
  platforms: maybe(v.array(text)),
  argumentNames: maybe(nullable(text)),
  argumentShapes: maybe(nullable(v.array(text))),
  resultNames: maybe(nullable(text)),
  droppedArguments: maybe(v.array(int)),
} satisfies Fields<Hints>);

const labels = maybe(record(v.object({ description: maybe(text), unit: maybe(text) })));

const feedback = v.array(v.object({ result: text, argument: text }));
const step = v.pipe(int, v.minValue(1));

const leg = v.object({
  from: step,
  inputs: named(input),
  feedback,
  state: maybe(record(v.object({ dtype: array.dtype, file: text }))),
} satisfies Fields<Leg>);

const course = v.pipe(
  v.object({ step, legs: v.pipe(v.array(leg), v.minLength(1)) } satisfies Fields<Course>),
  v.check(({ step, legs }) =>
    legs.every(
      ({ from, state }, i) =>
        from <= step && (i > 0 ? from > legs[i - 1].from : from === 1 || state !== undefined),
    ),
  ),
);

const manifest = v.object({
  title: text,
  authors: maybe(v.array(text)),
  license: maybe(text),
  citation: maybe(text),
  notes: maybe(text, ""),
  labels: maybe(v.object({ dimensions: labels, arguments: labels, results: labels })),
  source: v.object({
    name: text,
    file: text,
    constants: maybe(
      v.array(v.object({ name: text, file: text, range: maybe(v.strictTuple([int, int])) })),
      [],
    ),
    hints: maybe(hints, {}),
  }),
  original: maybe(v.object({ name: text, file: text })),
  entry: maybe(text),
  rename: named(text),
  sizes: named(real),
  sizeRanges: named(range),
  inputs: named(input),
  plots: named(plot),
  shown: maybe(text),
  traced: maybe(text),
  feedback: maybe(feedback),
  wiredInOrder: maybe(v.boolean()),
  played: maybe(course),
  sliders: maybe(v.array(text)),
  showsCode: maybe(v.boolean()),
  fit: maybe(
    v.object({
      free: v.array(
        v.object({
          name: text,
          elements: maybe(v.array(int)),
          min: maybe(real),
          max: maybe(real),
        } satisfies Fields<Freedom>),
      ),
      result: maybe(text),
      observed: maybe(v.object(array)),
      sigma: maybe(v.object(array)),
    } satisfies Fields<FitSetup>),
  ),
  uncertainties: maybe(record(tolerance)),
  reference: maybe(
    v.object({
      engine: text,
      release: text,
      module: text,
      sizes: named(int),
      inputs: v.array(v.object(array)),
      generated: maybe(v.array(text)),
      results: v.array(v.object({ ...array, rtol: tolerance, atol: tolerance })),
    }),
  ),
} satisfies Fields<Omit<Document, "leavesDefaults">>);

export type Manifest = v.InferOutput<typeof manifest> & Pick<Document, "leavesDefaults">;

const header = v.object({ format: v.literal(FORMAT), version: v.pipe(int, v.minValue(1)) });

export function parseManifest(json: string): Manifest {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch {
    throw new InputError("its manifest is not valid JSON. Ask for it again.");
  }
  const { version } = checked(header, data);
  if (version > VERSION) {
    throw new InputError(
      `it has format version ${version}, and this release reads up to version ${VERSION}. Update Refinery.`,
    );
  }
  const fields = checked(manifest, data);
  if (version > 1) return fields;
  return { ...fields, leavesDefaults: true, ...(!fields.feedback && { wiredInOrder: true }) };
}

function checked<T>(schema: v.GenericSchema<unknown, T>, data: unknown): T {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const field = JSON.stringify((v.getDotPath(result.issues[0]) ?? "").slice(0, 200));
  throw new InputError(
    `the field ${field} of its manifest is missing or invalid. Ask for it again.`,
  );
}

export function printManifest(fields: object, indent: number): string {
  const spell = (_: string, value: unknown) =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  return JSON.stringify({ format: FORMAT, version: VERSION, ...fields }, spell, indent);
}
