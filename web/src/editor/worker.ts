import {
  byteSize,
  calleeOf,
  type Dim,
  evaluate,
  formatDim,
  formatShape,
  type Func,
  literalOf,
  printType,
  type Shape,
  type Value,
} from "@refinery/ir";
import { extentsOf } from "@refinery/runner";
import { mentions } from "../sizes/mentions.ts";
import type { TextRange } from "../store/problem.ts";
import { formatBytes, formatExtents } from "../ui/format.ts";
import { lineSpan, nameAt, type Named, origin, resolve, visitWithin } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";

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
        if (!value.span || shapes.length === 0) return;
        const folded = job.source.resources.has(literalOf(op)?.resource ?? "");
        const refined = value.type.kind === "tensor" && value.type.shape.includes(null);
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

function functionNamed(session: Session, name: string): Func | undefined {
  const bare = name.slice(1).replaceAll('"', "");
  return session.model.module.functions.find((func) => func.name === bare);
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

/** The value under the cursor, else the first that the line defines. */
export function valueAt(session: Session, line: number, column: number): Named | undefined {
  const found = nameAt(session, line, column);
  const values = found?.name.startsWith("%") ? resolve(session, found.name, found.span) : [];
  const { start, end } = lineSpan(session, line);
  if (values.length === 0) {
    visitWithin(
      session,
      { start: start + 1, end: end - 1 },
      { value: (value) => void values.push({ value }) },
    );
  }
  const value = values.at(0)?.value;
  if (!value?.span) return undefined;
  return { name: value.name ?? "", start: value.span.start, range: session.range(value.span) };
}
