import CRC32 from "crc-32";
import type { Attributes } from "../core/attributes.ts";
import type { Func, Op, Region, Span, Value } from "../core/module.ts";
import {
  type Fold,
  printEntries,
  printResultTypes,
  printType,
} from "../syntax/attribute-printer.ts";

/** A function's heading, a region's start or an op, as one side of a diff shows it. */
export interface Line {
  readonly text: string;
  /** How many regions it lies in. */
  readonly depth: number;
  readonly span: Span | undefined;
}

export interface Entry extends Line {
  readonly name: string;
  readonly attributes: string;
  readonly types: string;
  readonly operands: readonly Value[];
  readonly defines: readonly Value[];
}

const MAX_SHOWN_BYTES = 128;

const fold: Fold = ({ bytes }) =>
  bytes.length > MAX_SHOWN_BYTES
    ? `dense<${bytes.length} bytes, checksum ${(CRC32.buf(bytes) >>> 0).toString(16)}>`
    : undefined;

function sorted(attributes: Attributes): Attributes {
  const entries = Object.entries(attributes).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(
    entries.map(([name, value]) => [
      name,
      value?.kind === "dictionary" ? { ...value, entries: sorted(value.entries) } : value,
    ]),
  );
}

/** `rename` gives the name by which a function is compared. */
export function entriesOf(func: Func, rename: (name: string) => string): Entry[] {
  const entries: Entry[] = [];
  const numbers = new Map<Value, number>();
  const show = (value: Value): string => {
    if (value.name === undefined && !numbers.has(value)) numbers.set(value, numbers.size);
    return `%${value.name ?? `v${numbers.get(value)}`}`;
  };
  const declare = (values: readonly Value[]): string =>
    values.map((value) => `${show(value)}: ${printType(value.type)}`).join(", ");
  const typesOf = (values: readonly Value[]): string =>
    printResultTypes(values.map(({ type }) => type));
  const visitOp = (op: Op, depth: number): void => {
    const { name, operands, results, span } = op;
    const own = sorted(op.attributes);
    const printed = printEntries(own, [], fold);
    const symbols = Object.entries(own).flatMap(([key, value]) =>
      value?.kind === "symbol" ? [[key, { ...value, name: rename(value.name) }] as const] : [],
    );
    const attributes =
      symbols.length > 0
        ? printEntries({ ...own, ...Object.fromEntries(symbols) }, [], fold)
        : printed;
    const [head, types] =
      results.length > 0 ? [`${results.map(show).join(", ")} = `, typesOf(results)] : ["", ""];
    const text = `${head}${name}(${operands.map(show).join(", ")})${printed && ` {${printed}}`}${types && ` : ${types}`}`;
    entries.push({ text, depth, span, name, attributes, types, operands, defines: results });
    for (const region of op.regions)
      visitRegion(region, depth + 1, "region", `region(${declare(region.arguments)})`, span);
  };
  const visitRegion = (
    region: Region,
    depth: number,
    name: string,
    text: string,
    span: Span | undefined,
  ): void => {
    entries.push({
      text,
      depth,
      span,
      name,
      attributes: "",
      types: typesOf(region.arguments),
      operands: [],
      defines: region.arguments,
    });
    for (const op of region.ops) visitOp(op, depth + 1);
  };
  const heading = `func.func @${func.name}(${declare(func.body.arguments)}) -> ${printResultTypes(func.resultTypes)}`;
  visitRegion(func.body, 0, "func.func", heading, func.span);
  return entries;
}
