import {
  decodeText,
  InputError,
  isHdf5,
  isNpy,
  isSafetensors,
  isText,
  isZip,
  quoted,
  readArrays,
  type Tensor,
  unzip,
  within,
} from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import { LIMITS } from "../core/limits.ts";
import { isBytecode } from "./bytecode/container.ts";
import { isHeavy, type Resources } from "./fold.ts";
import { foreignBinary, foreignFolder } from "./foreign.ts";
import { isJaxExport, readJaxExport } from "./jax-export.ts";
import type { InputFile, Model } from "./model.ts";
import { decodeFolded } from "./module-file.ts";
import { loadBytecode, readText } from "./read-text.ts";
import { isTorchMeta, withTorchWeights } from "./torch-xla.ts";

function readOne(file: InputFile): Model {
  const model = within(file.name, () => readContent(file));
  // Such a file says no more than the model does, and would hold the weights again, in hex.
  const isBulk = model.format === "text" && isHeavy(model.resources);
  return { ...model, original: isBulk ? undefined : file };
}

function readContent({ name, bytes }: InputFile): Model {
  const common = { name, hints: {}, arrays: new Map<string, Tensor>() };
  if (isBytecode(bytes)) return { ...common, format: "bytecode", ...loadBytecode(bytes) };
  if (isJaxExport(bytes)) {
    const exported = readJaxExport(bytes);
    const loaded = loadBytecode(exported.bytecode);
    const { hints, notes } = exported.describe(loaded.module);
    const diagnostics = [...notes, ...loaded.diagnostics];
    return { ...common, format: "jax-export", ...loaded, hints, diagnostics };
  }
  if (isNpy(bytes) || isSafetensors(bytes) || isHdf5(bytes)) throw onlyArrays();
  const foreign = foreignBinary(bytes);
  if (foreign) throw new InputError(foreign);
  if (!isText(bytes)) {
    throw new InputError(
      "it is not StableHLO text, MLIR bytecode or a jax.export file, or it is cut short. Export or download it again.",
    );
  }
  if (bytes.length <= LIMITS.textBytes) return readText(decodeText(bytes), { name });
  const resources: Resources = new Map();
  return readText(decodeFolded(bytes, resources), { name, resources });
}

function onlyArrays(): InputError {
  return new InputError(
    "it holds arrays but no module. Open it together with the module that takes them.",
  );
}

/** How much a file can tell of a module; 0 for one that holds none. */
function rank({ name, bytes }: InputFile): number {
  if (isJaxExport(bytes)) return 4;
  if (isBytecode(bytes)) return 3;
  if (!isText(bytes)) return 0;
  const head = decodeText(bytes.subarray(0, 1 << 20));
  if (/^[ \t]*(?:#loc\d* = |"?(?:builtin\.)?module\b.*\{$|"?func\.func\b)/m.test(head)) {
    // A README or a script may quote a module.
    return /\.(?:md|py|jl|log)$/i.test(name) ? 1 : 2;
  }
  return head.includes("func.func") || /\.mlir$/i.test(name) ? 1 : 0;
}

const stem = (name: string): string => name.replace(/\.[^./\\]*$/, "");

/** One module may come in several formats, under one name. Different modules need a choice. */
function chooseModule(
  files: readonly InputFile[],
): { main: InputFile; copies: InputFile[] } | undefined {
  const ranked = files.map((file) => ({ file, rank: rank(file) })).filter((item) => item.rank > 0);
  ranked.sort((a, b) => b.rank - a.rank);
  if (ranked.length === 0) return undefined;
  const copies = ranked
    .filter((item) => item.rank > 1 || ranked[0].rank === 1)
    .map((item) => item.file);
  if (copies.some(({ name }) => stem(name) !== stem(copies[0].name))) {
    const names = copies.slice(0, 5).map(({ name }) => quoted(name));
    throw new InputError(
      `there are ${copies.length} modules here: ${names.join(", ")}. Open one of them, with its arrays. If they are one model at several sizes, lift that one, and add the rest there.`,
    );
  }
  return { main: copies[0], copies };
}

function holdsArrays({ name, bytes }: InputFile): boolean {
  const isBinary = [isNpy, isZip, isSafetensors, isHdf5].some((test) => test(bytes));
  return isBinary || /\.(?:csv|tsv|json)$/i.test(name);
}

/** Adds the arrays of the other files. A file that is left out is named in a note. */
function withArrays(model: Model, files: readonly InputFile[]): Model {
  const arrays = new Map(model.arrays);
  const diagnostics = [...model.diagnostics];
  const say = (severity: Diagnostic["severity"], message: string) =>
    diagnostics.push({ code: "unused-file", severity, message });
  const others = files.filter((file) => !holdsArrays(file)).map(({ name }) => quoted(name));
  if (others.length > 0) {
    const more = others.length > 5 ? ` and ${others.length - 5} more` : "";
    say("note", `Left out ${others.slice(0, 5).join(", ")}${more}: neither a module nor arrays.`);
  }
  for (const { name, bytes } of files.filter(holdsArrays)) {
    let own: Map<string, Tensor>;
    try {
      own = readArrays(name, bytes, { byColumn: true });
    } catch (error) {
      // JSON beside a module is as often a manifest as data, and HDF5 a checkpoint.
      if (!(error instanceof InputError) || !(/\.json$/i.test(name) || isHdf5(bytes))) throw error;
      say("warning", `Left out ${error.message}`);
      continue;
    }
    const twice = [...own.keys()].find((key) => arrays.has(key));
    if (twice === undefined) for (const [key, tensor] of own) arrays.set(key, tensor);
    else say("warning", `Left out ${quoted(name)}: an earlier file also holds ${quoted(twice)}.`);
  }
  return { ...model, arrays, diagnostics };
}

/** An archive of nothing but .npy files is a .npz, and stays whole. Inner archives are not opened. */
function unpack(file: InputFile): InputFile[] {
  if (!isZip(file.bytes)) return [file];
  const entries = [...within(file.name, () => unzip(file.bytes))];
  const isNpz = entries.every(([, bytes]) => isNpy(bytes));
  return isNpz ? [file] : entries.map(([name, bytes]) => ({ name, bytes }));
}

/**
 * Opens a module, with any arrays that came along, from files or zip archives told apart by content.
 * Throws InputError where there is no text to show; faults in a text are the model's diagnostics.
 */
export function readModel(given: readonly InputFile[]): Model {
  if (given.length === 0) throw new InputError("There is no file to open.");
  const [first] = given;
  if (given.length === 1 && !isZip(first.bytes)) return readOne(first);
  const files = given.flatMap(unpack);
  const place = given.length === 1 ? first.name : `${first.name} and ${given.length - 1} more`;
  const { main, copies } = within(place, () => {
    const chosen = chooseModule(files);
    if (chosen) return chosen;
    const foreign =
      foreignFolder(files.map(({ name }) => name)) ??
      files.map(({ bytes }) => foreignBinary(bytes)).find((message) => message !== undefined);
    if (foreign) throw new InputError(foreign);
    if (files.some(holdsArrays)) throw onlyArrays();
    throw new InputError("there is no StableHLO text, MLIR bytecode or jax.export file here.");
  });
  const model = readOne(main);
  const rest = files.filter((file) => !copies.includes(file));
  const meta = rest.find(isTorchMeta);
  if (!meta) return withArrays(model, rest);
  const torch = withTorchWeights(model, meta, rest);
  return withArrays(
    torch.model,
    rest.filter((file) => file !== meta && !torch.used.has(file)),
  );
}
