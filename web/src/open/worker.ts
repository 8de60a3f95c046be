import {
  type Analysis,
  errorsOf,
  type InputFile,
  LIMITS,
  type Model,
  readModel,
  readText,
  type Sizes,
  supplyWeights,
} from "@refinery/ir";
import { amend, type Given, matchInputs, withTypedScalars } from "@refinery/runner";
import {
  decodeText,
  InputError,
  isNpy,
  isSafetensors,
  isZip,
  quoted,
  readArrays,
  type Tensor,
  transpose,
} from "@refinery/tensor";
import { readBundle } from "@refinery/workspace";
import { type Document, type InputChoice, own, type Source } from "../store/document.ts";
import type { Notice } from "../store/store.ts";
import { formatBytes } from "../ui/format.ts";
import type { Session } from "../worker/session.ts";

export interface Opened {
  /** All of a bundle. */
  readonly document?: Document | undefined;
  readonly source: Source;
  readonly original: InputFile | undefined;
  readonly arrays: ReadonlyMap<string, Tensor>;
  /** What reading did to it, which the text no longer shows. */
  readonly notes: readonly Notice[];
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

function opened(model: Model, original?: InputFile): Opened {
  const { name, text, resources, hints, arrays, diagnostics } = model;
  // The others are found again whenever the text is read, and listed with their places.
  const lost = diagnostics.filter(
    ({ code, span, severity }) => severity !== "error" && (code === "stripped" || !span),
  );
  const notes = lost.map(({ severity, message }) => ({ severity, message }));
  return { source: { name, text, resources, hints }, original, arrays, notes };
}

function holdsOnlyArrays({ name, bytes }: InputFile): boolean {
  if (isNpy(bytes) || isSafetensors(bytes)) return true;
  if (isZip(bytes)) return /\.npz$/i.test(name);
  const head = decodeText(bytes.subarray(0, 1 << 16));
  if (/func\.func|^ML.R/s.test(head)) return false;
  return /\.(csv|tsv|json|dat)$/i.test(name) || /^[\s\d.,;e+-]*\d[\s\d.,;e+-]*$/i.test(head);
}

/** Undefined when the files hold arrays and no module. */
export async function readFiles(
  _: Session,
  given: readonly (File | InputFile)[],
): Promise<Opened | undefined> {
  const files = await Promise.all(given.map(load));
  if (files.every(holdsOnlyArrays)) return undefined;
  const document = readBundle(files);
  if (document)
    return { document, source: document.source, original: undefined, arrays: new Map(), notes: [] };
  const model = readModel(files);
  refuseForeign(model, `${model.name}: `);
  return opened(
    model,
    files.length === 1 ? files[0] : files.find(({ name }) => name === model.name),
  );
}

/** A module with a typo is worth opening; a shopping list is not. */
function refuseForeign({ module, text, diagnostics }: Model, place: string): void {
  if (module.functions.length > 0 || /\bfunc\.func\b|\bstablehlo\./.test(text)) return;
  const named = errorsOf(diagnostics).find(({ code }) => code === "foreign" || code === "bytecode");
  const advice = "This holds no StableHLO module. Export one, with jax.export for example.";
  throw new InputError(place + (named?.message ?? advice));
}

export function readPaste(_: Session, text: string): Opened {
  const model = readText(text);
  refuseForeign(model, "The paste was not opened. ");
  return opened(model);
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
  for (const { name, bytes } of await Promise.all(files.map(load))) {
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

export interface Assignment {
  readonly inputs: Readonly<Record<string, InputChoice>>;
  /** The defaults that no longer stand, now that there is real data. */
  readonly dropped: readonly string[];
  readonly sizes: Sizes;
}

function match(analysis: Analysis, arrays: ReadonlyMap<string, Tensor>, argument?: string): Given {
  if (argument === undefined) return matchInputs(analysis, arrays).inputs;
  const tensor = arrays.size === 1 ? [...arrays.values()][0] : arrays.get(argument);
  const others = analysis.arguments.flatMap(({ name }, i) => (name === argument ? [] : [i]));
  if (tensor) {
    const { inputs } = matchInputs(analysis, [[argument, tensor]], others);
    return inputs.map((input, i) => (others.includes(i) ? undefined : input));
  }
  const keys = [...arrays.keys()].slice(0, 8).map(quoted).join(", ");
  throw new InputError(
    `The file holds ${keys}, and none is called ${argument}. Drop it on the page to match them all.`,
  );
}

function assignment(session: Session, arrays: Given, label: string): Assignment {
  const { job } = session;
  const amended = amend(session.with({ sizes: {} }), { arrays, label });
  const added = Object.entries(amended.inputs).filter(([name, c]) => c !== own(job.inputs, name));
  return {
    inputs: withTypedScalars(session, Object.fromEntries(added), job.inputs),
    dropped: Object.keys(job.inputs).filter((name) => !Object.hasOwn(amended.inputs, name)),
    sizes: amended.sizes,
  };
}

const reversed = (tensor: Tensor) =>
  transpose(tensor, tensor.shape.map((_, axis) => axis).reverse());

/** Says why arrays do not fit, with what reversing the axes of one, or of all, would give. */
export function assign(
  session: Session,
  arrays: ReadonlyMap<string, Tensor>,
  label: string,
  argument?: string,
): Assignment | { message: string; transposed: Assignment | undefined } {
  const given = match(session.analysis, arrays, argument);
  const attempt = (tensors: Given, name: string) => {
    try {
      return assignment(session, tensors, name);
    } catch (error) {
      if (error instanceof InputError) return error;
      throw error;
    }
  };
  const plain = attempt(given, label);
  if (!(plain instanceof InputError)) return plain;
  const matrices = given.flatMap((tensor, i) => (tensor && tensor.shape.length > 1 ? [i] : []));
  const transposed = [...matrices.slice(0, 32).map((i) => [i]), matrices]
    .map((set) =>
      attempt(
        given.map((t, i) => (t && set.includes(i) ? reversed(t) : t)),
        label,
      ),
    )
    .find((outcome): outcome is Assignment => !(outcome instanceof InputError));
  return { message: `${label}: ${plain.message}`, transposed };
}
