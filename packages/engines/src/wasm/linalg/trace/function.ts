// Functions of traced code, their scratch memory, and their loops that threads share.
import type { WasmFunction } from "../../binary/module.ts";
import type { Linker } from "../../graph/node.ts";
import { forEach, when } from "./control.ts";
import { here, Scope, within } from "./scope.ts";
import { emitted, int, type Operand, type Type, Value, wasmType } from "./value.ts";

/** Multiplications below which waking the other threads costs more than it saves. */
const MIN_SHARED_WORK = 100_000;
const CACHE_LINE = 64;

/** An i32 of which each thread has its own. */
class Global {
  readonly #index: number;

  constructor({ module }: Linker) {
    this.#index = module.global();
  }

  get(): Value {
    return emitted("i32", [], (code) => code.with("global.get", this.#index));
  }

  set(value: Operand): void {
    int(value).push(here().code).with("global.set", this.#index);
  }
}

/** What has been traced into one module. */
class Library {
  readonly linker: Linker;
  /** By source, and then by the types and the plain values among its arguments. */
  readonly functions = new Map<unknown, Map<string, WasmFunction>>();
  /** Scratch memory is a stack, free from `top` to `limit`. */
  readonly top: Global;
  readonly limit: Global;
  /** The functions that take from it. */
  readonly allocating = new Set<WasmFunction>();
  /** Set while a thread does its part of a shared loop, which then shares no other. */
  readonly sharing: Global;
  /** Where each kernel for the threads finds its arguments. */
  readonly mailboxes = new Map<WasmFunction, readonly number[]>();

  constructor(linker: Linker) {
    this.linker = linker;
    [this.top, this.limit, this.sharing] = [0, 1, 2].map(() => new Global(linker));
  }
}

const libraries = new WeakMap<Linker, Library>();
let library: Library | undefined;

/** A function without parameters, which the engine calls. */
export function entryPoint(linker: Linker, body: () => void): WasmFunction {
  library = libraries.get(linker) ?? new Library(linker);
  libraries.set(linker, library);
  const fn = linker.module.function([], []);
  try {
    fill(fn, body);
  } finally {
    library = undefined;
  }
  return fn;
}

function fill(fn: WasmFunction, body: () => Value | void): void {
  const { top, allocating } = library!;
  const [frame, scope] = [new Scope(fn), new Scope(fn)];
  within(scope, () => body()?.push(scope.code));
  within(frame, () => {
    const mark = allocating.has(fn) && top.get();
    frame.code.open("block", fn.results[0]).append(scope.code).end();
    if (mark) top.set(mark);
  });
  fn.code.append(frame.code);
}

/** Returns from the function that is being traced. */
export function finish(result?: Value): void {
  const { code, depth } = here();
  (result?.push(code) ?? code).with("br", depth);
}

/** A copy of nested arrays and objects, with each value in them replaced. */
function mapValues<Tree>(tree: Tree, f: (value: Value) => unknown): Tree {
  if (tree instanceof Value) return f(tree) as Tree;
  if (typeof tree !== "object" || tree === null) return tree;
  const copy: Tree = Array.isArray(tree) ? [] : Object.create(Object.getPrototypeOf(tree));
  for (const key of Object.keys(tree) as (keyof Tree)[]) copy[key] = mapValues(tree[key], f);
  return copy;
}

function valuesIn(tree: unknown): Value[] {
  const values: Value[] = [];
  mapValues(tree, (value) => values.push(value));
  return values;
}

/** The function that `source` gives for arguments like these. `trace` fills a new one. */
function specialised(
  source: unknown,
  args: unknown,
  [parameters, results]: readonly [readonly Type[], readonly Type[]],
  trace: (fn: WasmFunction) => Value | void,
): WasmFunction {
  const { functions, linker } = library!;
  const known = functions.get(source) ?? new Map<string, WasmFunction>();
  functions.set(source, known);
  const key = JSON.stringify(mapValues(args, ({ type }) => type));
  if (!known.has(key)) {
    const fn = linker.module.function(parameters.map(wasmType), results.map(wasmType));
    known.set(key, fn);
    fill(fn, () => trace(fn));
  }
  return known.get(key)!;
}

function call<Args extends unknown[]>(
  body: (...args: Args) => Value | void,
  args: Args,
  results: readonly Type[],
): void {
  const values = valuesIn(args);
  const fn = specialised(body, args, [values.map(({ type }) => type), results], () => {
    let position = 0;
    return body(...mapValues(args, ({ type }) => new Value(type, here(), position++)));
  });
  for (const value of values) value.push(here().code);
  here().code.with("call", fn.index);
}

/**
 * Makes `body` a WebAssembly function, which may call itself. The values among its arguments, at
 * any depth, become parameters. It is traced once for each combination of all the rest.
 */
export function procedure<Args extends unknown[]>(
  body: (...args: Args) => void,
): (...args: Args) => void {
  return (...args) => call(body, args, []);
}

/** The same for one with a result. */
export function returning<Args extends unknown[]>(
  type: Type,
  body: (...args: Args) => Value,
): (...args: Args) => Value {
  return (...args) => {
    call(body, args, [type]);
    return emitted(type, [], () => {});
  };
}

/**
 * A loop whose trips do not depend on each other. Threads share it if its `work`, an f64 that
 * counts multiplications, is enough. A trip must bring its own scratch memory, or take none.
 */
export function sharedLoop<Args extends unknown[]>(
  body: (trip: Value, ...args: Args) => void,
): (trips: Value, work: Value, ...args: Args) => void {
  const run = procedure((from: Value, to: Value, args: Args) =>
    forEach(from, to, (trip) => body(trip, ...args)),
  );
  function share(trips: Value, args: Args): void {
    const { linker, sharing, mailboxes } = library!;
    const values = valuesIn(args);
    const kernel = specialised(run, args, [["i32", "i32"], []], (fn) => {
      // Two words each, which is room for an f64.
      const words = values.map(() => [linker.word(), linker.word()][0]);
      mailboxes.set(fn, words);
      let position = 0;
      const received = mapValues(args, ({ type }) =>
        emitted(type, [int(0)], (code) => code.memory(`${type}.load`, words[position++])),
      );
      sharing.set(1);
      run(new Value("i32", here(), 0), new Value("i32", here(), 1), received);
      sharing.set(0);
    });
    const { code } = here();
    mailboxes.get(kernel)!.forEach((word, i) => {
      values[i].push(code.i32(0)).memory(`${values[i].type}.store`, word);
    });
    linker.share(trips.push(code), kernel);
  }
  return (trips, work, ...args) =>
    when(
      work.gt(MIN_SHARED_WORK).and(trips.gt(1)).and(library!.sharing.get().not()),
      () => share(trips, args),
      () => run(int(0), trips, args),
    );
}

/** a b + c of vectors, in one rounding if the host can. */
export function multiplyAdd(a: Value, b: Value, c: Value): Value {
  if (!library!.linker.module.relaxed) return a.mul(b).add(c);
  return emitted(a.type, [a, b, c], (code) => code.op(`${a.type}.relaxed_madd`));
}

/** Gives this thread its scratch memory. */
export function useScratch(address: Value, bytes: number): void {
  library!.top.set(address);
  library!.limit.set(address.add(bytes));
}

/** The address of scratch memory that is the function's until it returns. */
export function reserve(bytes: Value): Value {
  const { top, limit, allocating } = library!;
  allocating.add(here().fn);
  const rounded = top.get().add(CACHE_LINE - 1);
  const address = rounded.and(-CACHE_LINE);
  top.set(address.add(bytes));
  // Too low an estimate of the need must stop the run, and not overwrite another array.
  const overflows = emitted("i32", [limit.get(), top.get()], (code) => code.op("i32.lt_u"));
  when(overflows, () => here().code.op("unreachable"));
  return address;
}
