import { Code, type NumberType, TYPE_CODES, type ValueType } from "./code.ts";

export const PAGE_BYTES = 65536;

interface Signature {
  readonly parameters: readonly ValueType[];
  readonly results: readonly ValueType[];
}

export interface Import extends Signature {
  readonly module: string;
  readonly name: string;
}

export class WasmFunction implements Signature {
  readonly index: number;
  readonly parameters: readonly ValueType[];
  readonly results: readonly ValueType[];
  readonly locals: ValueType[] = [];
  readonly code = new Code();
  exportName: string | undefined;

  constructor(index: number, parameters: readonly ValueType[], results: readonly ValueType[]) {
    this.index = index;
    this.parameters = parameters;
    this.results = results;
  }

  local(type: ValueType): number {
    return this.parameters.length + this.locals.push(type) - 1;
  }
}

/** A module that imports its memory as `host.memory`. */
export class WasmModule {
  /** Whether its code may use relaxed SIMD. */
  readonly relaxed: boolean;
  readonly #imports: readonly Import[];
  readonly #functions: WasmFunction[] = [];
  /** Each one's type and first value. */
  readonly #globals: Code[] = [];

  constructor(imports: readonly Import[], relaxed: boolean) {
    this.relaxed = relaxed;
    this.#imports = imports;
  }

  function(parameters: readonly ValueType[], results: readonly ValueType[]): WasmFunction {
    const index = this.#imports.length + this.#functions.length;
    const fn = new WasmFunction(index, parameters, results);
    this.#functions.push(fn);
    return fn;
  }

  /** A mutable i32 that starts at zero. */
  global(): number {
    return this.#globals.push(new Code().raw([TYPE_CODES.i32, 1]).i32(0)) - 1;
  }

  /** A vector that never changes. It is declared mutable, so that a compiler has to load it. */
  vectorGlobal(type: NumberType, value: number | bigint): number {
    return this.#globals.push(new Code().raw([TYPE_CODES.v128, 1]).vector(type, [value])) - 1;
  }

  encode(memory: { pages: number; shared: boolean }): Uint8Array<ArrayBuffer> {
    const signatures = new Map<string, { index: number; signature: Signature }>();
    const typeOf = (signature: Signature): number => {
      const key = `${signature.parameters.join()}>${signature.results.join()}`;
      if (!signatures.has(key)) signatures.set(key, { index: signatures.size, signature });
      return signatures.get(key)!.index;
    };
    const imports = new Code().unsigned(this.#imports.length + 1);
    for (const entry of this.#imports) {
      name(name(imports, entry.module), entry.name).byte(0).unsigned(typeOf(entry));
    }
    name(name(imports, "host"), "memory").raw([2, memory.shared ? 3 : 1]);
    imports.unsigned(memory.pages).unsigned(memory.pages);
    const functions = list(new Code(), this.#functions, (code, fn) => code.unsigned(typeOf(fn)));
    const types = list(new Code(), [...signatures.values()], (code, { signature }) => {
      code.byte(0x60);
      for (const side of [signature.parameters, signature.results]) {
        list(code, side, (_, type) => code.byte(TYPE_CODES[type]));
      }
    });
    const globals = list(new Code(), this.#globals, (code, global) => code.append(global).end());
    const exported = this.#functions.filter((fn) => fn.exportName !== undefined);
    const exports = list(new Code(), exported, (code, fn) =>
      name(code, fn.exportName!).byte(0).unsigned(fn.index),
    );
    const bodies = list(new Code(), this.#functions, (code, fn) => {
      const locals = list(new Code(), fn.locals, (c, type) => c.byte(1).byte(TYPE_CODES[type]));
      code.unsigned(locals.length + fn.code.length + 1);
      code.append(locals).append(fn.code).end();
    });
    const module = new Code().raw([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);
    const sections = { 1: types, 2: imports, 3: functions, 6: globals, 7: exports, 10: bodies };
    for (const [id, section] of Object.entries(sections)) {
      module.byte(Number(id)).unsigned(section.length).append(section);
    }
    return module.bytes;
  }
}

function name(code: Code, text: string): Code {
  return list(code, [...new TextEncoder().encode(text)], (_, byte) => code.byte(byte));
}

function list<T>(code: Code, items: readonly T[], write: (code: Code, item: T) => void): Code {
  code.unsigned(items.length);
  for (const item of items) write(code, item);
  return code;
}
