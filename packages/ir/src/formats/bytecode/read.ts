import { InputError, quoted } from "@refinery/tensor";
import { asFields, asString, type Attributes } from "../../core/attributes.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Module, Op, Region, Value } from "../../core/module.ts";
import { fromVhlo } from "../vhlo/legalize.ts";
import { NEWEST_VHLO, VHLO_OPS } from "../vhlo/ops.ts";
import { builtin } from "./builtin.ts";
import { type Container, readContainer, readHeader, SINCE } from "./container.ts";
import { Unreadable } from "./cursor.ts";
import { Entries, EntryReader, tooDeep } from "./entries.ts";
import { chlo, mhlo, stablehlo, vhlo } from "./hlo.ts";
import { readProperties } from "./properties.ts";
import { sdy } from "./sdy.ts";

const CODECS = new Map(Object.entries({ builtin, chlo, mhlo, sdy, stablehlo, vhlo }));

/** The bits that say which parts an op has. */
const HAS = {
  attributes: 1,
  results: 2,
  operands: 4,
  successors: 8,
  regions: 16,
  useListOrders: 32,
  properties: 64,
} as const;

const NONE: readonly never[] = [];

/** Values are numbered region by region, afresh inside an op that is isolated from above. */
interface Scope {
  readonly values: Value[];
  /** The number of the next value of the innermost region, and the first after its last. */
  next: number;
  end: number;
}

class OpReader {
  private readonly container: Container;
  private readonly r: EntryReader;
  private count = 0;

  constructor(container: Container) {
    const { ir } = container;
    this.container = container;
    this.r = new EntryReader(new Entries(container, CODECS), ir.at, ir.end);
  }

  top(): readonly Op[] {
    return this.block({ values: [], next: 0, end: Infinity }, 0).ops;
  }

  private region(outer: Scope, depth: number): Region {
    const { r } = this;
    // The module and the function are not levels of nesting.
    if (depth > LIMITS.nesting + 2) throw tooDeep();
    const blocks = r.varint();
    if (blocks === 0) return { arguments: NONE, ops: NONE };
    if (blocks > 1) throw new Unreadable("a region with several blocks, which StableHLO never has");
    const count = r.varint();
    if (count > r.end - r.at) r.damaged("a region has too many values");
    const scope = { values: outer.values, next: outer.end, end: outer.end + count };
    const region = this.block(scope, depth);
    if (scope.next !== scope.end) r.damaged("a region lacks some of its values");
    scope.values.length = Math.min(scope.values.length, outer.end);
    return region;
  }

  private block(scope: Scope, depth: number): Region {
    const { r } = this;
    const { version } = this.container;
    const [count, hasArguments] = r.flagged();
    const argument = (): Value => {
      const [type, located] =
        version >= SINCE.optionalArgumentLocations ? r.flagged() : [r.varint(), true];
      return { type: r.type(type), location: located ? r.location() : { kind: "unknown" } };
    };
    const args = hasArguments ? r.list(argument) : NONE;
    this.define(scope, args);
    if (hasArguments && version >= SINCE.useListOrders && r.byte()) this.skipUseLists(args.length);
    this.count += count;
    if (this.count > LIMITS.ops && count <= r.end - r.at) {
      throw new InputError(`it has more than ${LIMITS.ops} ops, which is the limit.`);
    }
    return { arguments: args, ops: r.repeat(count, () => this.op(scope, depth)) };
  }

  private define(scope: Scope, values: readonly Value[]): void {
    if (scope.next + values.length > scope.end) this.r.damaged("a region has too many values");
    for (const value of values) scope.values[scope.next++] = value;
  }

  private skipUseLists(values: number): void {
    const { r } = this;
    r.repeat(values > 1 ? r.varint() : 1, () => {
      if (values > 1) r.varint();
      r.repeat(r.flagged()[0], () => r.varint());
    });
  }

  private op(scope: Scope, depth: number): Op {
    const { r, container } = this;
    const opName = r.pick(container.opNames);
    const { name } = opName;
    if (name.startsWith("vhlo.") && !VHLO_OPS.has(name)) throw new Unreadable(`the op ${name}`);
    const parts = r.byte();
    const location = r.location();
    let attributes: Attributes = {};
    if (parts & HAS.attributes) {
      attributes = asFields(r.attribute()) ?? r.damaged("an op's attributes are not a dictionary");
    }
    if (parts & HAS.properties) {
      const { at, end } = r.pick(container.properties);
      const properties = new EntryReader(r.entries, at, end);
      attributes = { ...readProperties(properties, opName), ...attributes };
      r.weight += properties.weight;
    }
    const results = parts & HAS.results ? r.list(() => ({ type: r.type() })) : NONE;
    const operands = parts & HAS.operands ? r.list(() => r.pick(scope.values)) : NONE;
    if (parts & HAS.successors) throw new Unreadable(`the branch ${name}`);
    if (parts & HAS.useListOrders) this.skipUseLists(results.length);
    if (r.weight > LIMITS.textBytes) {
      throw new InputError(`as text it would pass the limit of ${LIMITS.textBytes} bytes.`);
    }
    let regions: readonly Region[] = NONE;
    if (parts & HAS.regions) {
      const [count, isolated] = r.flagged();
      if (isolated && container.version >= SINCE.regionSections) r.at = r.section()[1].at;
      const outer = isolated ? { values: [], next: 0, end: 0 } : scope;
      regions = r.repeat(count, () => this.region(outer, depth + 1));
    }
    this.define(scope, results);
    return { name, operands, results, attributes, regions, location };
  }
}

function unreadable(what: string, producer: string): InputError {
  const version = /^StableHLO_v(\d+\.\d+\.\d+)$/.exec(producer)?.[1];
  const order = version?.localeCompare(NEWEST_VHLO, "en", { numeric: true });
  if (order === undefined) {
    return new InputError(
      `Refinery cannot read ${what}, as written by ${quoted(producer)}. ` +
        "Export the module as text, or as a StableHLO portable artifact.",
    );
  }
  return new InputError(
    order > 0
      ? `it is StableHLO ${version}, and this release knows versions up to ${NEWEST_VHLO}: ` +
          `it cannot read ${what}. Update Refinery, or export for target version ${NEWEST_VHLO} or as text.`
      : `Refinery cannot read ${what} in this StableHLO ${version} file, which may be damaged. ` +
          "Export it again, or as text.",
  );
}

/** Reads MLIR bytecode as StableHLO. The module has no spans, and some attributes are left as text. */
export function readBytecode(bytes: Uint8Array): Module {
  if (bytes.length > LIMITS.bytecodeBytes) {
    throw new InputError(
      `it holds ${bytes.length} bytes of bytecode; the limit is ${LIMITS.bytecodeBytes}. Pass the weights as arguments.`,
    );
  }
  try {
    let top: Pick<Op, "attributes" | "location"> = { attributes: {} };
    let ops = new OpReader(readContainer(bytes)).top();
    while (ops.length === 1 && ops[0].name === "builtin.module") {
      top = ops[0];
      ops = ops[0].regions[0]?.ops ?? [];
    }
    const { sym_name, ...attributes } = top.attributes;
    const { location } = top;
    return fromVhlo({ name: asString(sym_name), attributes, functions: [], others: ops, location });
  } catch (error) {
    if (error instanceof Unreadable) throw unreadable(error.message, readHeader(bytes).producer);
    throw error;
  }
}
