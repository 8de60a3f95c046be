import { asString, type Attributes } from "./attributes.ts";
import type { Type } from "./types.ts";

/** Offsets into the module's text, in UTF-16 units, end exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** An MLIR `loc(...)`: where the exporter says that something came from. */
export type Location =
  | { readonly kind: "unknown" }
  | {
      readonly kind: "file";
      readonly file: string;
      readonly line: number;
      readonly column: number;
      readonly endLine?: number | undefined;
      readonly endColumn?: number | undefined;
    }
  | { readonly kind: "name"; readonly name: string; readonly child?: Location | undefined }
  | { readonly kind: "callsite"; readonly callee: Location; readonly caller: Location }
  | { readonly kind: "fused"; readonly parts: readonly Location[]; readonly metadata?: string };

/** An SSA value. Its identity is the object's. */
export interface Value {
  readonly type: Type;
  /** As written, without the `%`: `3`, `arg0`, `5#1`. */
  readonly name?: string | undefined;
  /** The name where it is defined. */
  readonly span?: Span | undefined;
  /** Block arguments only. */
  readonly location?: Location | undefined;
}

/** StableHLO regions have one block. The last op is the terminator. */
export interface Region {
  readonly arguments: readonly Value[];
  readonly ops: readonly Op[];
}

/** Names and attributes are those of MLIR's generic form, with properties among the attributes. */
export interface Op {
  readonly name: string;
  readonly operands: readonly Value[];
  readonly results: readonly Value[];
  readonly attributes: Attributes;
  readonly regions: readonly Region[];
  /** Passes copy `span` and `location` to every op that they make from this one. */
  readonly span?: Span | undefined;
  readonly location?: Location | undefined;
}

export interface Func {
  readonly name: string;
  readonly visibility: "public" | "private" | "nested";
  /** A declaration has arguments and no ops. */
  readonly body: Region;
  readonly resultTypes: readonly Type[];
  readonly argumentAttributes: readonly Attributes[];
  readonly resultAttributes: readonly Attributes[];
  readonly attributes: Attributes;
  readonly span?: Span | undefined;
  readonly location?: Location | undefined;
}

export interface Module {
  readonly name?: string | undefined;
  readonly attributes: Attributes;
  readonly functions: readonly Func[];
  /** Top-level ops other than functions, such as `sdy.mesh`. */
  readonly others: readonly Op[];
  readonly location?: Location | undefined;
}

/** Visits every op of a region, nested ones after the op that holds them. */
export function walk<R extends Region>(region: R, visit: (op: R["ops"][number]) => void): void {
  for (const op of region.ops) {
    visit(op);
    for (const nested of op.regions) walk(nested as R, visit);
  }
}

/** What a region returns. */
export function yielded<R extends Region>(region: R): readonly R["arguments"][number][] {
  return region.ops.at(-1)?.operands ?? [];
}

/** The attribute in which each op names what it calls. Their declarations take it from here. */
export const CALLED = {
  call: "callee",
  composite: "decomposition",
  custom_call: "call_target_name",
} as const;

/** The function that a `func.call` or a `stablehlo.composite` runs. */
export function calleeOf(op: Op): string | undefined {
  if (op.name === "func.call") return asString(op.attributes[CALLED.call]);
  return op.name === "stablehlo.composite" ? asString(op.attributes[CALLED.composite]) : undefined;
}

export function customCallTarget(op: Op): string | undefined {
  return op.name === "stablehlo.custom_call"
    ? asString(op.attributes[CALLED.custom_call])
    : undefined;
}

export function functionsByName(module: Module): Map<string, Func> {
  return new Map(module.functions.map((func) => [func.name, func]));
}

/** The function to run when the user names none: `@main`, else the only public one. */
export function defaultEntry(module: Module): Func | undefined {
  const defined = module.functions.filter((func) => func.body.ops.length > 0);
  const exposed = defined.filter((func) => func.visibility === "public");
  const candidates = exposed.length > 0 ? exposed : defined;
  return (
    defined.find((func) => func.name === "main") ??
    (candidates.length === 1 ? candidates[0] : undefined)
  );
}
