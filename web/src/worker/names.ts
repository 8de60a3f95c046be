// From places in the text to the values and ops of the module.
import type { Location, Op, Region, Span, Value } from "@refinery/ir";
import type { TextRange } from "../store/problem.ts";
import type { Session } from "./session.ts";

/** A value of the module, in terms that outlast a change of sizes. */
export interface Named {
  readonly name: string;
  /** The offset of its definition. */
  readonly start: number;
  readonly range: TextRange;
}

function overlaps(a: Span | undefined, b: Span): boolean {
  return a !== undefined && a.start <= b.end && b.start <= a.end;
}

/** Visits the functions, ops and defined values that touch a stretch of the text. */
export function visitWithin(
  session: Session,
  span: Span,
  visit: { op?(op: Op): void; value?(value: Value, op: Op | undefined): void },
): void {
  const define = (values: readonly Value[], op?: Op) => {
    for (const value of values) if (overlaps(value.span, span)) visit.value?.(value, op);
  };
  const search = (region: Region): void => {
    define(region.arguments);
    for (const op of region.ops) {
      if (overlaps(op.span, span)) visit.op?.(op);
      // An op's span may or may not take in its results' names and its regions.
      define(op.results, op);
      op.regions.forEach(search);
    }
  };
  for (const func of session.model.module.functions) search(func.body);
}

/** The `%value` or `@function` under the cursor. */
export function nameAt(session: Session, line: number, column: number) {
  const { lines } = session;
  const start = lines.offset({ line, column: 1 });
  const text = lines.lineText(line);
  for (const { 0: name, index } of text.matchAll(/%[\w$.-]+(#\d+)?|@([\w$.]+|"[^"]*")/g)) {
    if (index < column && column <= index + name.length + 1) {
      return { name, span: { start: start + index, end: start + index + name.length } };
    }
  }
  return undefined;
}

/** The values that a name defines or uses, and the ops that define them. */
export function resolve(session: Session, name: string, span: Span): { value: Value; op?: Op }[] {
  const defined: { value: Value; op?: Op }[] = [];
  let used: Value | undefined;
  visitWithin(session, span, {
    value: (value, op) => void defined.push({ value, op }),
    op(op) {
      const written = [name.slice(1), `${name.slice(1)}#0`, name.slice(1).replace(/#0$/, "")];
      used = op.operands.find((value) => written.includes(value.name ?? "")) ?? used;
    },
  });
  if (defined.length > 0 || !used?.span) return defined;
  visitWithin(session, used.span, {
    value: (value, op) => {
      if (value === used) defined.push({ value, op });
    },
  });
  return defined;
}

export function lineSpan({ lines }: Session, line: number): Span {
  return {
    start: lines.offset({ line, column: 1 }),
    end: lines.offset({ line: line + 1, column: 1 }),
  };
}

/** The line of Python or Julia that the exporter names. */
export function origin(location: Location | undefined): string | undefined {
  if (location?.kind === "file") return `${location.file}:${location.line}`;
  if (location?.kind === "name") return origin(location.child);
  if (location?.kind === "callsite") return origin(location.callee) ?? origin(location.caller);
  return location?.kind === "fused" ? location.parts.map(origin).find(Boolean) : undefined;
}
