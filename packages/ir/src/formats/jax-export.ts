import { InputError } from "@refinery/tensor";
import { ByteBuffer } from "flatbuffers";
import type { Hints } from "../analysis/analysis.ts";
import { asString } from "../core/attributes.ts";
import type { Diagnostic } from "../core/diagnostic.ts";
import { LIMITS } from "../core/limits.ts";
import { defaultEntry, type Module } from "../core/module.ts";
import { isBytecode } from "./bytecode/container.ts";

// `Exported.serialize()` writes a FlatBuffer. Every version only adds fields, and most write 3 as
// their number, so the fields that are present tell more than the number does.

const EXPORTED = {
  inTree: 2,
  inAvals: 3,
  outTree: 4,
  devices16: 6,
  platforms: 9,
  orderedEffects: 10,
  module: 13,
  keptArguments: 15,
  vjp: 17,
  devices32: 18,
  uniqueAvals: 19,
  inAvalIndices: 22,
} as const;
const TREE = { kind: 0, children: 1, keys: 2, customData: 4 } as const;
const KIND = { leaf: 0, dict: 4, custom: 5 } as const;
const AVAL_SHAPE = 1;

function damaged(): InputError {
  return new InputError(
    "the jax.export file is cut short or damaged. Export or download it again.",
  );
}

/** The library reads past the end without complaint, so every vector is checked here. */
class Table {
  private readonly buffer: ByteBuffer;
  private readonly at: number;
  /** Tables can share their parts, so a small file could otherwise take any time to read. */
  private readonly budget: { left: number };

  constructor(buffer: ByteBuffer, at: number, budget = { left: 16 * buffer.capacity() }) {
    this.buffer = buffer;
    this.at = at;
    this.budget = budget;
  }

  field(slot: number): number | undefined {
    const offset = this.buffer.__offset(this.at, 4 + 2 * slot);
    return offset > 0 ? this.at + offset : undefined;
  }

  private range(field: number | undefined, width: number): [start: number, length: number] {
    if (field === undefined) return [0, 0];
    const [start, length] = [this.buffer.__vector(field), this.buffer.__vector_len(field)];
    this.budget.left -= length + 1;
    const fits = start >= 0 && length >= 0 && start + length * width <= this.buffer.capacity();
    if (!fits || this.budget.left < 0) throw damaged();
    return [start, length];
  }

  private vector<T>(slot: number, width: number, read: (at: number) => T): T[] {
    const [start, length] = this.range(this.field(slot), width);
    return Array.from({ length }, (_, i) => read(start + i * width));
  }

  private bytesAt(field: number | undefined): Uint8Array {
    const [start, length] = this.range(field, 1);
    return this.buffer.bytes().subarray(start, start + length);
  }

  private unsignedAt(at: number, width: 1 | 2 | 4): number {
    return this.buffer[`readUint${({ 1: 8, 2: 16, 4: 32 } as const)[width]}`](at) >>> 0;
  }

  /** The first bytes of a vector that may run past the end of the file. */
  peek(slot: number): Uint8Array {
    const field = this.field(slot);
    return this.buffer
      .bytes()
      .subarray(field === undefined ? Infinity : this.buffer.__vector(field));
  }

  bytes(slot: number): Uint8Array {
    return this.bytesAt(this.field(slot));
  }

  unsigned(slot: number, width: 1 | 2 | 4): number {
    const field = this.field(slot);
    return field === undefined ? 0 : this.unsignedAt(field, width);
  }

  numbers(slot: number, width: 2 | 4): number[] {
    return this.vector(slot, width, (at) => this.unsignedAt(at, width));
  }

  strings(slot: number): string[] {
    return this.vector(slot, 4, (at) => new TextDecoder().decode(this.bytesAt(at)));
  }

  table(slot: number): Table {
    const field = this.field(slot);
    if (field === undefined) throw damaged();
    return new Table(this.buffer, this.buffer.__indirect(field), this.budget);
  }

  tables(slot: number): Table[] {
    return this.vector(
      slot,
      4,
      (at) => new Table(this.buffer, this.buffer.__indirect(at), this.budget),
    );
  }
}

function root(bytes: Uint8Array): Table {
  const buffer = new ByteBuffer(bytes);
  return new Table(buffer, buffer.readInt32(0));
}

/** The format has no magic number of its own, so this looks for the module's. */
export function isJaxExport(bytes: Uint8Array): boolean {
  return (
    bytes.length > 8 &&
    bytes[2] === 0 &&
    bytes[3] === 0 &&
    isBytecode(root(bytes).peek(EXPORTED.module))
  );
}

/** A namedtuple stores its field names as JSON, and an OrderedDict its keys. */
function customKeys(tree: Table): unknown[] {
  try {
    const keys: unknown = JSON.parse(new TextDecoder().decode(tree.bytes(TREE.customData)));
    return Array.isArray(keys) ? keys : [];
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}

/** The path to each array of a pytree, in JAX's spelling: `args[0]['position']`. */
function leafPaths(tree: Table, path: string, paths: string[] = [], depth = 0): string[] {
  if (depth > LIMITS.nesting) throw damaged();
  const kind = tree.unsigned(TREE.kind, 1);
  if (kind === KIND.leaf) paths.push(path);
  const keys = kind === KIND.custom ? customKeys(tree) : tree.strings(TREE.keys);
  const children = tree.tables(TREE.children);
  children.forEach((child, i) => {
    const key = keys.length === children.length ? keys[i] : undefined;
    const step = typeof key !== "string" ? `[${i}]` : kind === KIND.dict ? `['${key}']` : `.${key}`;
    leafPaths(child, path + step, paths, depth + 1);
  });
  return paths;
}

export interface JaxExport {
  readonly bytecode: Uint8Array;
  /** How many arrays the function took, and the places of those that the module takes. */
  readonly argumentCount: number;
  readonly kept: readonly number[];
  /** The author's reverse derivative, if one was stored. */
  vjp(): JaxExport | undefined;
  /** What the file says of `module`, once that is read from the bytecode. */
  describe(module: Module): { hints: Hints; notes: Diagnostic[] };
}

export function readJaxExport(bytes: Uint8Array): JaxExport {
  return exportIn(root(bytes));
}

function exportIn(file: Table): JaxExport {
  const platforms = file.strings(EXPORTED.platforms);
  const unique = file.tables(EXPORTED.uniqueAvals);
  const indices = file.numbers(EXPORTED.inAvalIndices, 4);
  const avals = indices.length > 0 ? indices.map((i) => unique[i]) : file.tables(EXPORTED.inAvals);
  const [args, kwargs] = file.table(EXPORTED.inTree).tables(TREE.children);
  if (!kwargs) throw damaged();
  const paths = leafPaths(kwargs, "kwargs", leafPaths(args, "args"));
  const kept = file.numbers(EXPORTED.keptArguments, 2);
  const shapes = kept.map((i) => {
    if (!avals[i] || paths[i] === undefined) throw damaged();
    return avals[i].strings(AVAL_SHAPE);
  });
  const results = leafPaths(file.table(EXPORTED.outTree), "result");
  const devices = file.unsigned(EXPORTED.devices32, 4) || file.unsigned(EXPORTED.devices16, 2);
  // Each ordered effect puts a token before the arguments, and one before the results.
  const tokens = file.tables(EXPORTED.orderedEffects).map(() => undefined);

  const notes: Diagnostic[] = [];
  const note = (code: string, message: string) => notes.push({ code, severity: "note", message });
  const isKept = new Set(kept);
  const dropped = paths.filter((_, i) => !isKept.has(i));
  if (dropped.length > 0) {
    const some = dropped.slice(0, 8).join(", ") + (dropped.length > 8 ? ", …" : "");
    note("dropped-arguments", `JAX left out ${some}, which the function does not use.`);
  }
  if (devices > 1) note("devices", `It was exported for ${devices} devices, and runs here on one.`);

  const describe = (module: Module) => {
    const main = defaultEntry(module);
    const wrapped = module.functions.find((func) => func.name === "_wrapped_jax_export_main");
    const own = main?.body.arguments.slice(platforms.length > 1 ? 1 : 0) ?? [];
    if (!main || own.length !== tokens.length + kept.length) return { hints: { platforms }, notes };
    // The module's own names are the Python parameters', which say more than positions do.
    const isNamed = [main, wrapped].some((func) =>
      func?.body.arguments.some(({ location }) => location?.kind === "name"),
    );
    const hints: Hints = {
      platforms,
      droppedArguments: paths.flatMap((_, i) => (isKept.has(i) ? [] : [i])),
      argumentNames: isNamed ? undefined : [...tokens, ...kept.map((i) => paths[i])],
      argumentShapes: [
        ...tokens,
        // A PRNG key has axes in the module that its shape in JAX leaves out.
        ...shapes.map((shape, i) => {
          const { type } = own[tokens.length + i];
          const sizes = type.kind === "tensor" ? type.shape : [];
          return [...shape, ...sizes.slice(shape.length).map(String)];
        }),
      ],
      resultNames: [...tokens, ...results].map(
        (path, i) =>
          asString(main.resultAttributes[i]?.["jax.result_info"])?.match(/^result.*/)?.[0] ?? path,
      ),
    };
    return { hints, notes };
  };
  const vjp = () => (file.field(EXPORTED.vjp) ? exportIn(file.table(EXPORTED.vjp)) : undefined);
  return {
    bytecode: file.bytes(EXPORTED.module),
    argumentCount: paths.length,
    kept,
    vjp,
    describe,
  };
}
