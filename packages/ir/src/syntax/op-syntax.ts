import type { Attribute } from "../core/attributes.ts";
import type { Op, Region, Value } from "../core/module.ts";
import type { Type } from "../core/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import type { Fold } from "./attribute-printer.ts";

/** An op while it is being read. */
export interface Draft {
  readonly operands: Value[];
  readonly attributes: Record<string, Attribute>;
  readonly regions: Region[];
  /** As written at this use, to be checked against the operands' own types. */
  operandTypes: readonly Type[];
  resultTypes: readonly Type[];
}

export interface OpReader extends AttributeParser {
  /** An op's name, in today's spelling. */
  opName(written: string): string;
  /** A use: `%x` or `%x#1`. */
  operand(): Value;
  /** A definition: `%x: type`, or only `%x` when the type is given. */
  argument(type?: Type): Value;
  /** `{ … }`. Without `args`, a `^bb0(…):` label may declare them. */
  region(args?: readonly Value[]): Region;
}

export interface RegionStyle {
  /** The text before the `{`, which declares the arguments in place of a block label. */
  readonly header?: (names: readonly string[]) => string;
  /** Names for the arguments, as a loop's body takes those of its condition. */
  readonly given?: readonly string[];
  /** In a function's own body, `func.` is implied. */
  readonly isBody?: boolean;
}

export interface OpWriter {
  readonly fold: Fold | undefined;
  /** The current indentation, after a line break. */
  readonly newline: string;
  use(value: Value): string;
  region(region: Region, style?: RegionStyle): string;
  /** `: type loc(…)` for a block argument. */
  annotation(argument: Value): string;
  /** The attributes that no other piece of the op's syntax holds, without braces. */
  otherAttributes(op: Op): string;
}

/** One part of an op's printed form. The same description drives the parser and the printer. */
export interface Piece {
  /** The attributes that this piece holds. */
  readonly holds?: readonly string[];
  parse(p: OpReader, op: Draft): void;
  /** Undefined when this form cannot express the op; the generic form is then used. */
  print(op: Op, w: OpWriter): string | undefined;
}

/** Stands for a statement that could not be read, so that its results stay defined. */
export const UNREADABLE = "refinery.unreadable";

/** On an unknown op in a form of its own: its text, with `%` in place of each operand. */
export const WRITTEN_FORM = "refinery.written_form";
