import type { Hints } from "@refinery/ir";
import { type DType, InputError, isDType } from "@refinery/tensor";
import * as z from "zod/mini";
import {
  COLOR_MAPS,
  type Document,
  LINE_STYLES,
  PLOT_KINDS,
  PLOT_PARTS,
  type PlotChoice,
  type SliderRange,
} from "./document.ts";

// The JSON that describes a stored document, as docs/bundle-format.md documents it.
// Any change raises VERSION and adds a migration here: see docs/compatibility.md.

export const FORMAT = "refinery";
export const VERSION = 1;

/** With `satisfies`, this stops the build when a type has a field that would not be stored. */
type Fields<T> = Record<keyof T, z.ZodMiniType>;

const text = z.string();
const maybe = z.optional;
const named = <T extends z.ZodMiniType>(value: T) => z._default(z.record(text, value), {});
const nullable = <T extends z.ZodMiniType>(item: T) =>
  z.array(
    z.pipe(
      z.nullable(item),
      z.transform((value) => value ?? undefined),
    ),
  );
/** JSON has no word for these three. */
const real = z.union([
  z.number(),
  z.pipe(z.enum(["NaN", "Infinity", "-Infinity"]), z.transform(Number)),
]);
const tolerance = z.number().check(z.gte(0));

const range = z.object({
  min: real,
  max: real,
  log: maybe(z.boolean()),
} satisfies Fields<SliderRange>);

const array = {
  name: text,
  dtype: z.custom<DType>((name) => typeof name === "string" && isDType(name)),
  file: text,
};

const generator = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("constant"), value: real }),
  z.object({ kind: z.literal("normal"), mean: real, std: real }),
  z.object({ kind: z.enum(["uniform", "linspace"]), min: real, max: real }),
  z.object({ kind: z.enum(["iota", "spins", "bits", "bump", "identity", "positive-definite"]) }),
]);

const input = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("value"), text, range: maybe(range) }),
  z.object({ kind: z.literal("generator"), generator, seed: real }),
  z.object({ kind: z.literal("formula"), formula: text, seed: real }),
  z.object({ kind: z.literal("array"), ...array }),
]);

const plot = z.object({
  kind: maybe(z.enum(PLOT_KINDS)),
  part: maybe(z.enum(PLOT_PARTS)),
  axes: maybe(z.array(z.int())),
  at: maybe(z.array(z.int())),
  x: maybe(text),
  overlays: maybe(z.array(z.object({ name: text, style: maybe(z.enum(LINE_STYLES)) }))),
  xLabel: maybe(text),
  yLabel: maybe(text),
  logX: maybe(z.boolean()),
  logY: maybe(z.boolean()),
  colorMap: maybe(z.enum(COLOR_MAPS)),
  limits: maybe(z.tuple([real, real])),
} satisfies Fields<PlotChoice>);

const hints = z.object({
  platforms: maybe(z.array(text)),
  argumentNames: maybe(nullable(text)),
  argumentShapes: maybe(nullable(z.array(text))),
  resultNames: maybe(nullable(text)),
} satisfies Fields<Hints>);

const labels = maybe(z.record(text, z.object({ description: maybe(text), unit: maybe(text) })));

const manifest = z.object({
  title: text,
  authors: maybe(z.array(text)),
  license: maybe(text),
  citation: maybe(text),
  notes: z._default(text, ""),
  labels: maybe(z.object({ dimensions: labels, arguments: labels, results: labels })),
  source: z.object({
    name: text,
    file: text,
    constants: z._default(z.array(z.object({ name: text, file: text })), []),
    hints: z._default(hints, {}),
  }),
  original: maybe(z.object({ name: text, file: text })),
  entry: maybe(text),
  rename: named(text),
  sizes: named(real),
  sizeRanges: named(range),
  inputs: named(input),
  plots: named(plot),
  shown: maybe(text),
  traced: maybe(text),
  feedback: maybe(z.array(z.object({ result: text, argument: text }))),
  sliders: maybe(z.array(text)),
  reference: maybe(
    z.object({
      engine: text,
      release: text,
      module: text,
      sizes: named(z.int()),
      inputs: z.array(z.object(array)),
      results: z.array(z.object({ ...array, rtol: tolerance, atol: tolerance })),
    }),
  ),
} satisfies Fields<Document>);

export type Manifest = z.infer<typeof manifest>;

const header = z.object({ format: z.literal(FORMAT), version: z.int().check(z.gte(1)) });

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
  return checked(manifest, data);
}

function checked<T>(schema: z.ZodMiniType<T>, data: unknown): T {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const field = JSON.stringify(result.error.issues[0].path.join(".").slice(0, 200));
  throw new InputError(
    `the field ${field} of its manifest is missing or invalid. Ask for it again.`,
  );
}

export function printManifest(fields: object, indent: number): string {
  const spell = (_: string, value: unknown) =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  return JSON.stringify({ format: FORMAT, version: VERSION, ...fields }, spell, indent);
}
