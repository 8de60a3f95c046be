import {
  errorsOf,
  type InputFile,
  isHeavy,
  LIMITS,
  type Model,
  readModel,
  readText,
  supplyWeights,
} from "@refinery/ir";
import { Plan } from "@refinery/runner";
import {
  decodeText,
  InputError,
  isHdf5,
  isNpy,
  isSafetensors,
  isZip,
  loadHdf5,
  quoted,
  readArrays,
  type SpawnHdf5,
  type Tensor,
} from "@refinery/tensor";
import { readBundle } from "@refinery/workspace";
import type { Document, Source } from "../store/document.ts";
import type { Notice } from "../store/store.ts";
import { formatBytes } from "../ui/format.ts";
import type { Session } from "../worker/session.ts";
import { type Kinship, kinship } from "./kinship.ts";
import { looksLikeData, mentionsModule } from "./tables.ts";

export { assign } from "./assign.ts";

export interface Opened {
  /** All of a bundle. */
  readonly document?: Document | undefined;
  readonly source: Source;
  readonly original: InputFile | undefined;
  readonly arrays: ReadonlyMap<string, Tensor>;
  /** What reading did to it, which the text no longer shows. */
  readonly notes: readonly Notice[];
  /** The module's own name. */
  readonly name?: string | undefined;
  /** To the open model. */
  readonly kinship?: Kinship;
}

async function load(file: File | InputFile): Promise<InputFile> {
  if ("bytes" in file && file.bytes instanceof Uint8Array) return file as InputFile;
  const { name, size } = file as File;
  if (size > 2 * LIMITS.bytecodeBytes - 2 ** 24) {
    throw new InputError(
      `${name} holds ${formatBytes(size)}, more than a browser tab can read. Use the refinery command.`,
    );
  }
  const buffer = await (file as File).arrayBuffer().catch(() => {
    throw new InputError(
      `${name} cannot be read. If it is a folder, open its files or a zip of it.`,
    );
  });
  return { name, bytes: new Uint8Array(buffer) };
}

const spawnHdf5: SpawnHdf5 = async (...listeners) =>
  (await import("./hdf5-spawn.ts")).spawn(...listeners);

function opened(model: Model, original?: InputFile): Opened {
  const { name, text, resources, hints, arrays, diagnostics, module } = model;
  // The others are found again whenever the text is read, and listed with their places.
  const lost = diagnostics.filter(
    ({ code, span, severity }) => severity !== "error" && (code === "stripped" || !span),
  );
  const notes = lost.map(({ severity, message }) => ({ severity, message }));
  return { source: { name, text, resources, hints }, original, arrays, notes, name: module.name };
}

function kinshipOf(session: Session, model: Model, overwrites = false): Kinship {
  if (!overwrites && model.module.name !== session.model.module.name) return "stranger";
  const { analysis } = Plan.of(model, { entry: session.job.entry });
  return kinship(session.analysis, analysis, overwrites);
}

function holdsOnlyArrays({ name, bytes }: InputFile): boolean {
  if (isNpy(bytes) || isSafetensors(bytes) || isHdf5(bytes)) return true;
  if (isZip(bytes)) return /\.npz$/i.test(name);
  const head = decodeText(bytes.subarray(0, 1 << 16));
  return /\.(csv|tsv|json|dat)$/i.test(name) ? !mentionsModule(head) : looksLikeData(head);
}

/** Undefined when the files hold arrays and no module. */
export async function readFiles(
  session: Session,
  given: readonly (File | InputFile)[],
): Promise<Opened | undefined> {
  const files = await Promise.all(given.map(load));
  if (files.every(holdsOnlyArrays)) return undefined;
  const document = readBundle(files);
  if (document)
    return { document, source: document.source, original: undefined, arrays: new Map(), notes: [] };
  await loadHdf5(files, spawnHdf5);
  const model = readModel(files);
  refuseForeign(model, `${model.name}: `);
  // A zip would hold heavy weights once more.
  const original = files.length === 1 && !isHeavy(model.resources) ? files[0] : model.original;
  return { ...opened(model, original), kinship: kinshipOf(session, model) };
}

/** A module with a typo is worth opening; a shopping list is not. */
function refuseForeign({ module, text, diagnostics }: Model, place: string): void {
  if (module.functions.length > 0 || /\bfunc\.func\b|\bstablehlo\./.test(text)) return;
  const named = errorsOf(diagnostics).find(({ code }) => code === "foreign" || code === "bytecode");
  const advice =
    "This holds no StableHLO module, table or link. Export a module, with jax.export for example.";
  throw new InputError(place + (named?.message ?? advice));
}

/** `overwrites` is for a paste in place of the editor's text. */
export function readPaste(session: Session, text: string, overwrites: boolean): Opened {
  // Text from the editor needs the constants that were folded out of it. A stranger may not have them.
  const { source } = session.job;
  const edited = readText(text, source);
  refuseForeign(edited, "The paste was not opened. ");
  const kinship = kinshipOf(session, edited, overwrites);
  return { ...opened(kinship === "version" ? edited : readText(text)), kinship };
}

/** The open module with this text, and its large constants folded. */
export function fold({ job }: Session, text: string): Opened {
  return opened(readText(text, job.source));
}

export async function readArrayFiles(
  _: Session,
  files: readonly (File | InputFile)[],
  byColumn = true,
): Promise<Map<string, Tensor>> {
  const arrays = new Map<string, Tensor>();
  const loaded = await Promise.all(files.map(load));
  await loadHdf5(loaded, spawnHdf5);
  for (const { name, bytes } of loaded) {
    for (const [key, tensor] of readArrays(name, bytes, { byColumn })) {
      if (arrays.has(key)) throw new InputError(`Two of the files hold ${quoted(key)}. Load one.`);
      arrays.set(key, tensor);
    }
  }
  return arrays;
}

export async function withWeights(session: Session, files: readonly (File | InputFile)[]) {
  const model = supplyWeights(session.model, await readArrayFiles(session, files, false));
  return opened({ ...model, name: session.job.source.name, hints: session.job.source.hints });
}
