import { asList, asString, attr, type Attribute, type Attributes } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { LIMITS } from "../../core/limits.ts";
import {
  customCallTarget,
  type Func,
  functionsByName,
  type Op,
  type Region,
  type Value,
} from "../../core/module.ts";
import { staticTensor, type Type } from "../../core/types.ts";
import { CALL } from "../../library/attributes.ts";
import { printAttribute, printType } from "../../syntax/attribute-printer.ts";
import { attributesFor, attributesOf, fieldsOf, literalOf } from "../../ops/registry.ts";
import type { Export } from "./exports.ts";

/** One program that stands for all the exports, with the types and attributes of the first. */
export interface Template {
  /** The entry comes first. */
  readonly functions: readonly Func[];
  /** The op that each export has in this place. */
  readonly peers: ReadonlyMap<Op, readonly Op[]>;
  readonly types: ReadonlyMap<Value, readonly Type[]>;
}

/** Say nothing of what an op computes, and may hold sizes. */
export const INERT = /^(sdy\.|composite_attributes$)/;

interface Definition {
  readonly region: Region;
  readonly op?: Op;
  readonly index: number;
}

interface Scope {
  readonly regions: readonly Region[];
  readonly parent: Scope | undefined;
  readonly result: { readonly arguments: Value[]; readonly ops: Op[] };
  readonly made: Map<string, Op>;
}

/** An optimiser merges these when they happen to be equal, though they may mean different sizes. */
function isSource(op: Op): boolean {
  return (
    literalOf(op)?.splat ??
    (op.name === "stablehlo.iota" || op.name === "stablehlo.broadcast_in_dim")
  );
}

/** The ops that a region has whether or not anything uses them. */
export function rootsOf({ ops }: Region): Op[] {
  return ops.filter(
    (op) =>
      op.results.length === 0 ||
      (op.name === "stablehlo.custom_call" && attributesOf(op, op.name).hasSideEffect),
  );
}

/** An attribute without the sizes that the later steps explain, and the names of functions. */
function essence(own: Attribute | undefined, isConfig: boolean): string {
  if (own?.kind === "list") return `[${own.items.map((item) => essence(item, false)).join(", ")}]`;
  if (own?.kind !== "dictionary" || !isConfig)
    return own?.kind === "symbol" ? "a function" : own ? printAttribute(own) : "nothing";
  const entries = Object.entries(own.entries).map(
    ([key, entry]) => `${key} = ${entry?.kind === "int" ? "a number" : essence(entry, false)}`,
  );
  return `{${entries.join(", ")}}`;
}

function outline(op: Op): string {
  const count = op.name === "stablehlo.concatenate" ? ` of ${op.operands.length} parts` : "";
  return `${op.name}${customCallTarget(op) ? ` @${customCallTarget(op)}` : ""}${count}`;
}

function rankAndElement(type: Type): string {
  return printType(type.kind === "tensor" ? { ...type, shape: type.shape.map(() => null) } : type);
}

/**
 * Pairs ops by walking back from the results of all exports at once. The order of ops, and which
 * constants or functions an exporter merged at one size, then make no difference.
 */
class Aligner {
  readonly functions: Func[] = [];
  readonly peers = new Map<Op, readonly Op[]>();
  readonly types = new Map<Value, readonly Type[]>();
  private readonly exports: readonly Export[];
  private readonly symbols: ReadonlyMap<string, Func>[];
  private readonly definitions = new Map<Value, Definition>();
  private readonly positions = new Map<Op, number>();
  private readonly instances = new Map<string, string>();
  private readonly names: Set<string>;
  private readonly used = new Map<Func, number>();
  private readonly scopes: Scope[] = [];
  private readonly pending: (() => void)[] = [];

  constructor(exports: readonly Export[]) {
    this.exports = exports;
    this.symbols = exports.map(({ module }) => functionsByName(module));
    this.names = new Set(this.symbols[0].keys());
    for (const { module } of exports) for (const func of module.functions) this.index(func.body);
    this.instantiate(exports.map(({ entry }) => entry));
    for (let next = this.pending.pop(); next; next = this.pending.pop()) next();
    const position = (op: Op) => this.positions.get(this.peers.get(op)?.[0] as Op) as number;
    for (const { result } of this.scopes) result.ops.sort((a, b) => position(a) - position(b));
  }

  private index(region: Region): void {
    region.arguments.forEach((value, index) => this.definitions.set(value, { region, index }));
    for (const op of region.ops) {
      this.positions.set(op, this.positions.size);
      op.results.forEach((value, index) => this.definitions.set(value, { region, op, index }));
      for (const nested of op.regions) this.index(nested);
    }
  }

  /** Stops unless `describe` says the same of every export. */
  private agree(places: readonly Pick<Op, "span">[], describe: (k: number) => string): void {
    const first = describe(0);
    const k = places.findIndex((_, i) => i > 0 && describe(i) !== first);
    if (k >= 0) this.differ(places, k, first.slice(0, 200), describe(k).slice(0, 200));
  }

  private differ(
    places: readonly Pick<Op, "span">[],
    k: number,
    here: string,
    there: string,
  ): never {
    const counts = this.exports.map(({ opCount }) => opCount);
    const cause =
      new Set(counts).size === counts.length && Math.abs(counts[0] - counts[1]) > 1
        ? `They have ${counts.join(", ")} ops, so a loop over the size was probably unrolled. Write it with lax.scan, lax.fori_loop or Reactant's @trace, and export again.`
        : "Export the same function each time, at sizes that differ from 1 and from its other axes. If it takes another path at some sizes, such as odd ones, lift each kind on its own.";
    const other = this.exports[k];
    const message = `The exports differ in structure: this one has ${here}, where ${other.place(places[k].span)} has ${there}. ${cause}`;
    return fail("lift-structure", message, places[0].span);
  }

  private fresh(values: readonly Value[], places: readonly Pick<Op, "span">[]): Value {
    this.agree(places, (k) => `a value of type ${rankAndElement(values[k].type)}`);
    const value = { ...values[0] };
    this.types.set(
      value,
      values.map(({ type }) => type),
    );
    return value;
  }

  /** With one export each call gets a copy, since equal numbers may stand for different sizes. */
  private instantiate(funcs: readonly Func[]): string {
    const key = JSON.stringify(funcs.map(({ name }) => name));
    const known = funcs.length > 1 ? this.instances.get(key) : undefined;
    if (known !== undefined) return known;
    let { name } = funcs[0];
    let copies = this.used.get(funcs[0]) ?? 0;
    if (copies > 0) while (this.names.has((name = `${funcs[0].name}_${copies}`))) copies++;
    this.used.set(funcs[0], copies + 1);
    this.names.add(name);
    this.instances.set(key, name);
    const body = this.scope(
      funcs.map((func) => func.body),
      undefined,
      funcs,
    );
    this.functions.push({ ...funcs[0], name, body });
    return name;
  }

  private scope(
    regions: readonly Region[],
    parent: Scope | undefined,
    owners: readonly Pick<Op, "span">[],
  ): Region {
    this.agree(owners, (k) => `${regions[k].arguments.length} arguments`);
    const args = regions[0].arguments.map((_, i) =>
      this.fresh(
        regions.map((region) => region.arguments[i]),
        owners,
      ),
    );
    const scope: Scope = { regions, parent, result: { arguments: args, ops: [] }, made: new Map() };
    this.scopes.push(scope);
    const roots = regions.map(rootsOf);
    this.agree(owners, (k) => `${roots[k].length - 1} ops with side effects`);
    roots[0].forEach((_, i) =>
      this.op(
        roots.map((ops) => ops[i]),
        scope,
      ),
    );
    return scope.result;
  }

  private op(ops: readonly Op[], scope: Scope): Op {
    const key = ops.map((op) => this.positions.get(op)).join();
    const known = ops.length === 1 && isSource(ops[0]) ? undefined : scope.made.get(key);
    if (known) return known;
    if (this.peers.size >= LIMITS.ops) {
      fail(
        "lift-too-large",
        `With a copy of each function for each call, this passes ${LIMITS.ops} ops. Lift it from several exports.`,
      );
    }
    this.agree(ops, (k) => outline(ops[k]));
    this.agree(
      ops,
      (k) =>
        `${ops[k].operands.length} operands, ${ops[k].results.length} results and ${ops[k].regions.length} regions`,
    );
    const op = {
      ...ops[0],
      operands: [] as Value[],
      regions: [] as Region[],
      results: ops[0].results.map((_, i) =>
        this.fresh(
          ops.map(({ results }) => results[i]),
          ops,
        ),
      ),
    };
    scope.made.set(key, op);
    scope.result.ops.push(op);
    this.peers.set(op, ops);
    // Later, not now: a chain of ops is longer than the stack is deep.
    this.pending.push(() => {
      op.attributes = this.attributes(ops);
      op.operands = ops[0].operands.map((_, i) =>
        this.value(
          ops.map(({ operands }) => operands[i]),
          scope,
          ops,
        ),
      );
      op.regions = ops[0].regions.map((_, i) =>
        this.scope(
          ops.map(({ regions }) => regions[i]),
          scope,
          ops,
        ),
      );
    });
    return op;
  }

  /** An exporter leaves out a slice that takes everything, as `x[:50]` does of a short x. */
  private withSlices(values: readonly Value[], from: Scope): readonly Value[] {
    const found = values.map((value) => this.definitions.get(value) as Definition);
    const isSlice = found.map(({ op }) => op?.name === "stablehlo.slice");
    const model = isSlice.indexOf(true);
    if (model < 0) return values;
    let scope = from;
    while (scope.regions[model] !== found[model].region) scope = scope.parent as Scope;
    return values.map((value, k) => {
      if (isSlice[k]) return value;
      const { shape } = staticTensor(value.type);
      const op: Op = {
        name: "stablehlo.slice",
        operands: [value],
        results: [{ type: value.type }],
        attributes: attributesFor("stablehlo.slice", {
          starts: shape.map(() => 0),
          limits: shape,
          strides: shape.map(() => 1),
        }),
        regions: [],
        span: found[k].op?.span ?? value.span,
      };
      this.positions.set(op, (this.positions.get(found[k].op as Op) ?? -1) + 1 / 1024);
      this.definitions.set(op.results[0], { region: scope.regions[k], op, index: 0 });
      return op.results[0];
    });
  }

  private value(given: readonly Value[], from: Scope, users: readonly Op[]): Value {
    const values = this.withSlices(given, from);
    const found = values.map((value) => this.definitions.get(value) as Definition);
    let scope = from;
    while (scope.regions[0] !== found[0].region) scope = scope.parent as Scope;
    const places = found.map(({ op }, k) => op ?? users[k]);
    this.agree(places, (k) => {
      const { op, index, region } = found[k];
      if (op) return op.results.length > 1 ? `result ${index} of ${outline(op)}` : outline(op);
      return `argument ${index}${region === scope.regions[k] ? "" : " of another region"}`;
    });
    if (!found[0].op) return scope.result.arguments[found[0].index];
    return this.op(places, scope).results[found[0].index];
  }

  private attributes(ops: readonly Op[]): Attributes {
    const attributes = { ...ops[0].attributes };
    const callee = (symbols: readonly (Attribute | undefined)[]): Attribute => {
      const funcs = symbols.map((symbol, k) => this.symbols[k].get(asString(symbol) ?? ""));
      if (funcs.includes(undefined))
        fail("lift-callee", "This calls a function that is not in the module.", ops[0].span);
      return attr.symbol(this.instantiate(funcs as Func[]));
    };
    const fields = Object.values(fieldsOf(ops[0].name));
    const sized = fields.filter((field) => field.sized).map(({ name }) => name);
    for (const name of new Set(ops.flatMap((op) => Object.keys(op.attributes)))) {
      if (ops[0].name === "stablehlo.constant" || sized.includes(name) || INERT.test(name))
        continue;
      const all = ops.map((op) => op.attributes[name]);
      const isConfig = name === CALL.config.name || name === CALL.mhloConfig.name;
      this.agree(ops, (k) => `${name} = ${essence(all[k], isConfig)}`);
      const list = asList(all[0]);
      if (all[0]?.kind === "symbol") attributes[name] = callee(all);
      else if (list?.[0]?.kind === "symbol")
        attributes[name] = attr.list(
          list.map((_, i) => callee(all.map((each) => asList(each)?.[i]))),
        );
    }
    return attributes;
  }
}

export function align(exports: readonly Export[]): Template {
  return new Aligner(exports);
}
