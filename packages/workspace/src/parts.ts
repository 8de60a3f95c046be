import { isHeavy } from "@refinery/ir";
import {
  convertExactly,
  type DType,
  InputError,
  isNpy,
  quoted,
  readNpy,
  type Tensor,
  within,
  writeNpy,
} from "@refinery/tensor";
import type { Document, InputChoice, NamedTensor } from "./document.ts";
import { parseManifest, printManifest } from "./manifest.ts";

// A stored document is a set of files. Bundles, links and browser storage all hold the same ones.

export const MANIFEST = "manifest.json";
export const MAX_MANIFEST_BYTES = 2 ** 24;
const MAX_TEXT_BYTES = 2 ** 28;

/** A file before it is encoded. It stays the same object while its content does. */
export type Part = string | Uint8Array | Tensor;

export function partBytes(part: Part): Uint8Array {
  if (typeof part === "string") return new TextEncoder().encode(part);
  return part instanceof Uint8Array ? part : writeNpy(part);
}

function mapValues<A, B>(record: Readonly<Record<string, A>>, change: (value: A) => B) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

/** The constants that are read from bytecode are views of its bytes. */
function rangeIn(whole: Uint8Array, part: Uint8Array): [number, number] | undefined {
  const start = part.byteOffset - whole.byteOffset;
  const end = start + part.length;
  return part.buffer === whole.buffer && start >= 0 && end <= whole.length
    ? [start, end]
    : undefined;
}

/** No name that a user chose becomes a path: files are numbered. */
export function toParts(document: Document, indent = 0): Map<string, Part> {
  const { source, original, inputs, reference, played, fit } = document;
  const parts = new Map<string, Part>([[MANIFEST, ""]]);
  const paths = new Map<Part, string>();
  const add = (path: string, part: Part): string => {
    if (!paths.has(part)) {
      paths.set(part, path);
      parts.set(path, part);
    }
    return paths.get(part) ?? path;
  };
  const array = ({ name, tensor }: NamedTensor, path: string) => {
    return { name, dtype: tensor.dtype, file: add(`${path}.npy`, tensor) };
  };
  const extension = /\.[a-z\d]{1,12}$/i.exec(original?.name ?? "")?.[0] ?? "";
  const originalPath = `original${extension}`;
  const holder = isHeavy(source.resources) ? original?.bytes : undefined;
  let arrays = 0;
  const choices = (given: Document["inputs"]) =>
    mapValues(given, (choice) =>
      choice.kind === "array" ? { kind: "array", ...array(choice, `data/${arrays++}`) } : choice,
    );
  const stateArray = (tensor: Tensor) => array({ name: "", tensor }, `data/${arrays++}`);
  const fields = {
    ...document,
    source: {
      name: source.name,
      file: add("model.mlir", source.text),
      constants: [...source.resources].map(([name, bytes], i) => {
        const range = holder && rangeIn(holder, bytes);
        return range
          ? { name, file: add(originalPath, holder), range }
          : { name, file: add(`constants/${i}.bin`, bytes) };
      }),
      hints: source.hints,
    },
    original: original && {
      name: original.name,
      file: add(originalPath, original.bytes),
    },
    fit: fit && {
      ...fit,
      observed: fit.observed && array(fit.observed, "fit/observed"),
      sigma: fit.sigma && array(fit.sigma, "fit/sigma"),
    },
    // Before `inputs`, so that an array which both hold lies where NumPy users look for it.
    reference: reference && {
      ...reference,
      inputs: reference.inputs.map((input, i) => array(input, `inputs/arg${i}`)),
      results: reference.results.map((result, i) => {
        return { ...array(result, `results/result${i}`), rtol: result.rtol, atol: result.atol };
      }),
    },
    inputs: choices(inputs),
    played: played && {
      ...played,
      legs: played.legs.map((leg) => ({
        ...leg,
        inputs: choices(leg.inputs),
        state: leg.state && mapValues(leg.state, stateArray),
      })),
    },
  };
  // Reading it back puts the fields in one order, and shows now that it will open later.
  const manifest = within("The document cannot be saved", () =>
    parseManifest(printManifest(fields, 0)),
  );
  return parts.set(MANIFEST, `${printManifest(manifest, indent)}\n`);
}

export function fromParts(files: ReadonlyMap<string, Uint8Array>): Document {
  const bytes = (path: string): Uint8Array => {
    const file = files.get(path);
    if (!file) throw new InputError(`${quoted(path)} is missing from it. Ask for it again.`);
    return file;
  };
  const slice = (path: string, range: readonly [number, number] | undefined): Uint8Array => {
    if (!range) return bytes(path);
    const [start, end] = range;
    if (0 <= start && start <= end && end <= bytes(path).length)
      return bytes(path).subarray(start, end);
    throw new InputError(`a constant lies outside ${quoted(path)}. Ask for it again.`);
  };
  const text = (path: string, limit: number): string => {
    if (bytes(path).length > limit) {
      throw new InputError(`${quoted(path)} is over the limit of ${limit} bytes.`);
    }
    return new TextDecoder().decode(bytes(path));
  };
  // A manifest may name one large file many times.
  const tensors = new Map<string, Tensor>();
  const array = ({ name, dtype, file }: { name: string; dtype: DType; file: string }) => {
    const tensor = tensors.get(file) ?? readTensor(file, bytes(file), dtype);
    if (tensor.dtype !== dtype) throw new InputError(`${quoted(file)} has two element types.`);
    tensors.set(file, tensor);
    return { name, tensor };
  };
  const manifest = parseManifest(text(MANIFEST, MAX_MANIFEST_BYTES));
  const { source, original, inputs, reference, played, fit } = manifest;
  const choices = (stored: typeof inputs) =>
    mapValues(stored, (choice): InputChoice =>
      choice.kind === "array" ? { kind: "array", ...array(choice) } : choice,
    );
  return {
    ...manifest,
    source: {
      name: source.name,
      text: text(source.file, MAX_TEXT_BYTES),
      resources: new Map(
        source.constants.map(({ name, file, range }) => [name, slice(file, range)]),
      ),
      hints: source.hints,
    },
    fit: fit && {
      ...fit,
      observed: fit.observed && array(fit.observed),
      sigma: fit.sigma && array(fit.sigma),
    },
    original: original && { name: original.name, bytes: bytes(original.file) },
    inputs: choices(inputs),
    played: played && {
      ...played,
      legs: played.legs.map((leg) => ({
        ...leg,
        inputs: choices(leg.inputs),
        state: leg.state && mapValues(leg.state, (held) => array({ ...held, name: "" }).tensor),
      })),
    },
    reference: reference && {
      ...reference,
      inputs: reference.inputs.map(array),
      results: reference.results.map((result) => {
        return { ...array(result), rtol: result.rtol, atol: result.atol };
      }),
    },
  };
}

/** NumPy lacks bf16 and its kin, so those are stored in a wider type. */
function readTensor(path: string, bytes: Uint8Array, dtype: DType): Tensor {
  if (!isNpy(bytes)) throw new InputError(`${quoted(path)} is not a .npy array.`);
  const stored = within(quoted(path), () => readNpy(bytes));
  const { tensor, note } = within(quoted(path), () => convertExactly(stored, dtype));
  if (note) throw new InputError(`${quoted(path)} holds values that are not ${dtype}.`);
  return tensor;
}
