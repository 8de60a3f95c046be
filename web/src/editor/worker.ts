import {
  byteSize,
  calleeOf,
  type Dim,
  evaluate,
  formatDim,
  formatShape,
  type Func,
  type Location,
  type Op,
  printType,
  type Region,
  type Shape,
  type Span,
  type Value,
} from "@refinery/ir";
import { extentsOf, mentions } from "../shapes/extents.ts";
import type { TextRange } from "../store/problem.ts";
import { formatBytes, formatExtents } from "../ui/format.ts";
import type { Session } from "../worker/session.ts";

function overlaps(a: Span | undefined, b: Span): boolean {
  return a !== undefined && a.start <= b.end && b.start <= a.end;
}

/** Visits the functions, ops and defined values that touch a stretch of the text. */
function visitWithin(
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

function describe(session: Session, shape: Shape): string {
  if (shape.kind === "other") return printType(shape.type);
  if (shape.kind === "tuple") {
    return `(${shape.elements.map((element) => describe(session, element)).join(", ")})`;
  }
  const { sizes } = session;
  const { contents } = shape;
  if (contents?.some((dim) => typeof dim !== "number")) {
    const list = (items: readonly unknown[]) =>
      shape.shape.length === 0 ? String(items[0]) : `[${items.join(", ")}]`;
    return `${list(contents.map(formatDim))} = ${list(contents.map((dim) => evaluate(dim, sizes) ?? "?"))}`;
  }
  const extents = extentsOf(shape.shape, sizes);
  if (!extents || extents.length === 0) return formatShape(shape);
  const fixed = shape.shape.every((dim) => typeof dim === "number");
  const concrete = fixed ? "" : ` = ${formatExtents(extents)}`;
  return `${formatShape(shape)}${concrete} · ${formatBytes(byteSize(shape.dtype, extents))}`;
}

/** One for each different way in which the value's function is called. */
function shapesOf(session: Session, value: Value): Shape[] {
  return session.analysis.instances.flatMap(({ shapes }) => shapes.get(value) ?? []);
}

function descriptions(session: Session, shapes: readonly Shape[]): string[] {
  return [...new Set(shapes.map((shape) => describe(session, shape)))];
}

function dimsOf(shape: Shape): Dim[] {
  if (shape.kind === "tensor") return [...shape.shape, ...(shape.contents ?? [])];
  return shape.kind === "tuple" ? shape.elements.flatMap(dimsOf) : [];
}

/** Whether the text of the module does not already say it. */
function isTelling(shape: Shape): boolean {
  return dimsOf(shape).some((dim) => typeof dim !== "number");
}

export interface Hint {
  readonly line: number;
  readonly column: number;
  readonly text: string;
  /** The value is a size, not an array. */
  readonly size: boolean;
  /** It depends on the dimension that the user has selected. */
  readonly selected: boolean;
}

/** The shapes to show beside the values defined on these lines. */
export function hints(
  session: Session,
  firstLine: number,
  lastLine: number,
  dimension?: string,
): Hint[] {
  const { lines, job } = session;
  const start = lines.offset({ line: firstLine, column: 1 });
  const end = lines.offset({ line: lastLine + 1, column: 1 });
  const found = new Map<number, { texts: string[]; size: boolean; selected: boolean }>();
  visitWithin(
    session,
    { start, end },
    {
      value(value, op) {
        const shapes = shapesOf(session, value);
        const constant = op?.attributes.value;
        const folded =
          constant?.kind === "dense" && job.source.resources.has(constant.resource ?? "");
        const refined = value.type.kind === "tensor" && value.type.shape.includes(null);
        if (!value.span || shapes.length === 0) return;
        if (!folded && !refined && !shapes.some(isTelling)) return;
        const [first, ...more] = descriptions(session, shapes);
        const hint = found.get(value.span.end) ?? {
          texts: [],
          size: shapes[0].kind === "tensor" && shapes[0].contents !== undefined,
          selected: false,
        };
        hint.selected ||=
          dimension !== undefined && shapes.flatMap(dimsOf).some((dim) => mentions(dim, dimension));
        hint.texts.push(
          first + (folded ? ", folded" : more.length > 0 ? ` or ${more.length} more` : ""),
        );
        found.set(value.span.end, hint);
      },
    },
  );
  return [...found].map(([offset, { texts, size, selected }]) => ({
    ...lines.position(offset),
    size,
    selected,
    // The results of a loop share one name, and would fill the line.
    text: texts.length > 1 ? `${texts[0]}, …` : texts[0],
  }));
}

/** The `%value` or `@function` under the cursor. */
function nameAt(session: Session, line: number, column: number) {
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
function resolve(session: Session, name: string, span: Span): { value: Value; op?: Op }[] {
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
    value: (value, op) => void (value === used && defined.push({ value, op })),
  });
  return defined;
}

function functionNamed(session: Session, name: string): Func | undefined {
  const bare = name.slice(1).replaceAll('"', "");
  return session.model.module.functions.find((func) => func.name === bare);
}

function origin(location: Location | undefined): string | undefined {
  if (location?.kind === "file") return `${location.file}:${location.line}`;
  if (location?.kind === "name") return origin(location.child);
  if (location?.kind === "callsite") return origin(location.callee) ?? origin(location.caller);
  return location?.kind === "fused" ? location.parts.map(origin).find(Boolean) : undefined;
}

const MAX_HOVER_LINES = 24;

export function hover(
  session: Session,
  line: number,
  column: number,
): { range: TextRange; lines: string[] } | undefined {
  const found = nameAt(session, line, column);
  if (!found) return undefined;
  const isFunction = found.name.startsWith("@");
  const targets = isFunction
    ? (functionNamed(session, found.name)?.body.arguments ?? []).map((value) => ({
        value,
        op: undefined,
      }))
    : resolve(session, found.name, found.span);
  const lines = targets.flatMap(({ value }) => {
    const texts = descriptions(session, shapesOf(session, value));
    return (texts.length > 0 ? texts : [printType(value.type)]).map(
      (text) => `%${value.name}: ${text}`,
    );
  });
  lines.splice(MAX_HOVER_LINES, Infinity, ...(lines.length > MAX_HOVER_LINES ? ["…"] : []));
  const op = targets[0]?.op;
  const place = origin(op?.location);
  if (op)
    lines.push(
      `// ${calleeOf(op) ? `call @${calleeOf(op)}` : op.name}${place ? `, from ${place}` : ""}`,
    );
  return lines.length > 0 ? { range: session.range(found.span), lines } : undefined;
}

export function definition(session: Session, line: number, column: number): TextRange | undefined {
  const found = nameAt(session, line, column);
  if (!found) return undefined;
  if (found.name.startsWith("@")) {
    const span = functionNamed(session, found.name)?.span;
    return span && session.range({ start: span.start, end: span.start });
  }
  const span = resolve(session, found.name, found.span)[0]?.value.span;
  return span && session.range(span);
}
