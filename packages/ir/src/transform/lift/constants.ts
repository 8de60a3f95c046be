import {
  contiguous,
  DTYPES,
  elementCount,
  formatElement,
  InputError,
  type Tensor,
} from "@refinery/tensor";
import { type DenseAttribute, denseTensor } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import type { Op } from "../../core/module.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import { isFixed } from "../sized/form.ts";
import type { Export } from "./exports.ts";
import type { Fit, IntegerFitter } from "./fit-integer.ts";
import { RealFitter, toleranceOf } from "./fit-real.ts";
import { formatFormula, type Formula, parseFormula } from "./formula.ts";
import type { Interview } from "./interview.ts";
import { type Edit, KEEP } from "./report.ts";
import { MORE_EXPORTS } from "./several.ts";
import { fitTable, type ScalarFit, type Table, tableHolds, tableOf } from "./tables.ts";

/** What replaces a constant. Each list has a formula for the real part, then for any imaginary one. */
export type Recipe =
  /** The same bits, repeated over the new shape. */
  | { readonly kind: "splat" }
  | { readonly kind: "table"; readonly parts: readonly Formula[] }
  | { readonly kind: "elements"; readonly elements: readonly (readonly Formula[])[] };

/** A longer constant is explained as a whole or not at all. */
const MAX_ELEMENTS = 64;
/** In one export, a longer constant is taken for data. */
const MAX_SUSPECTS = 8;

function sameBytes(a: DenseAttribute, b: DenseAttribute): boolean {
  return a.bytes.length === b.bytes.length && a.bytes.every((byte, i) => byte === b.bytes[i]);
}

/** A splat may be huge, so its one element stands for it. */
function essence(value: DenseAttribute): Tensor {
  return denseTensor(value.splat ? { ...value, type: { ...value.type, shape: [] } } : value);
}

function isUniform(tensor: Tensor): boolean {
  const { data } = contiguous(tensor);
  const { lanes } = DTYPES[tensor.dtype];
  return data.length > 0 && data.every((part, i) => Object.is(part, data[i % lanes]));
}

function preview(tensor: Tensor): string {
  const count = elementCount(tensor.shape);
  if (tensor.shape.length === 0) return formatElement(tensor, 0);
  const shown = Array.from({ length: Math.min(count, 4) }, (_, i) => formatElement(tensor, i));
  return `[${shown.join(", ")}${count > 4 ? ", …" : ""}]`;
}

/** One real number, or table of them, of a constant. */
interface Part {
  readonly op: Op;
  readonly role: string;
  readonly what: string;
  readonly tables: readonly Table[];
  readonly values: string;
  readonly tolerance: number;
}

/** Explains the constants that differ between exports, or that may hide a size in the only one. */
export class Constants {
  readonly edits: Edit[] = [];
  private readonly first: Export;
  private readonly samples: readonly Sizes[];
  private readonly reals: RealFitter;
  private readonly interview: Interview;

  constructor(exports: readonly Export[], integers: IntegerFitter, interview: Interview) {
    [this.first] = exports;
    this.samples = integers.samples;
    this.reals = new RealFitter(integers);
    this.interview = interview;
  }

  /** Undefined leaves the constant as it is. */
  explain(peers: readonly Op[], dims: readonly Dim[], user: Op | undefined): Recipe | undefined {
    const [op] = peers;
    const values = peers.map(({ attributes: { value } }) =>
      value?.kind === "dense"
        ? value
        : fail("lift-weights", "This constant has no data. Supply it with --weights.", op.span),
    );
    const isSingle = peers.length === 1;
    const isSame = !isSingle && values.every((value) => sameBytes(value, values[0]));
    if (isSame && isFixed(dims)) return undefined;
    const tensors = values.map(essence);
    const { dtype } = tensors[0];
    const { lanes } = DTYPES[dtype];
    const use = isSingle && user ? ` that line ${this.first.line(user.span)} uses` : "";
    const parts = (role: string, what: string, from: readonly Tensor[], at?: number): Part[] =>
      Array.from({ length: lanes }, (_, lane) => {
        const whole = from.map((tensor) => tableOf(tensor, lane, lanes));
        const tables =
          at === undefined ? whole : whole.map((table) => ({ shape: [], at: () => table.at(at) }));
        return {
          op,
          tables,
          role: role + (lanes === 2 ? [".real", ".imag"][lane] : ""),
          what: (lanes === 2 ? `the ${["real", "imaginary"][lane]} part of ` : "") + what + use,
          values: from
            .map((tensor) => (at === undefined ? preview(tensor) : formatElement(tensor, at)))
            .join(", "),
          tolerance: toleranceOf(dtype),
        };
      });
    const isKept = (formulas: readonly Formula[]) =>
      formulas.every((part) => typeof part === "number");

    if (tensors.every(isUniform)) {
      const formulas = parts("", "the constant", tensors, 0).map((part) => this.number(part));
      if (!isKept(formulas)) return { kind: "table", parts: formulas };
      return isFixed(dims) ? undefined : { kind: "splat" };
    }
    const count = isFixed(dims) ? elementCount(dims) : Infinity;
    if (isSingle && count > MAX_SUSPECTS && count < Infinity) return undefined;
    const full = values.map(denseTensor);
    const tables = parts("", "the table", full);
    const fit = (part: Part) =>
      fitTable(part.tables, { dtype, shape: dims }, this.samples, this.scalarFit);
    const fits = count > MAX_SUSPECTS ? tables.map(fit) : [undefined];
    if (count > MAX_ELEMENTS || !fits.includes(undefined))
      return {
        kind: "table",
        parts: tables.map((part, lane) => this.table(part, fits[lane], dims)),
      };
    const elements = Array.from({ length: count }, (_, i) =>
      parts(`.element${i}`, `element ${i} of the constant`, full, i).map((part) =>
        this.number(part),
      ),
    );
    return isKept(elements.flat()) ? undefined : { kind: "elements", elements };
  }

  private readonly scalarFit: ScalarFit = (values, tolerance) =>
    values.length > 1
      ? this.reals.fit(values, tolerance)
      : { formula: this.reals.suspect(values[0], tolerance) ?? values[0], basis: "chosen" };

  private record({ op, what, values }: Part, { formula, basis }: Fit<Formula>): Formula {
    const reason = basis === "chosen" ? "is your choice" : "is the simplest formula that fits";
    if (typeof formula !== "number")
      this.edits.push({
        span: op.span,
        what,
        values,
        formula: formatFormula(formula),
        basis,
        reason,
      });
    return formula;
  }

  private id({ op, role }: Part): string {
    return `L${this.first.line(op.span)}${role}`;
  }

  /** `fallback` stands in until there is an answer. */
  private ask(part: Part, suggestion: Formula | undefined, fallback: Formula): Formula {
    const { op, what, values: value, tables, tolerance } = part;
    const { id, answer } = this.interview.ask({
      id: this.id(part),
      span: op.span,
      what,
      value,
      suggestion:
        suggestion === undefined
          ? undefined
          : typeof suggestion === "number"
            ? KEEP
            : formatFormula(suggestion),
    });
    if (answer === undefined) return fallback;
    if (answer === KEEP && tables[0].shape.length === 0) return fallback;
    if (answer === KEEP)
      throw new InputError(
        `${id} cannot be kept, since its shape changes. Give a formula of its position, such as 2*i0 + 1.`,
      );
    const formula = parseFormula(answer, Object.keys(this.samples[0]));
    if (!tableHolds(formula, tables, this.samples, tolerance))
      throw new InputError(`${id} is ${value} in this export, which ${answer} does not give.`);
    return this.record(part, { formula, basis: "chosen" });
  }

  private number(part: Part): Formula {
    const { op, what, tables, tolerance, values } = part;
    const numbers = tables.map(({ at }) => at(0));
    if (numbers.length === 1) {
      const suspect = this.reals.suspect(numbers[0], tolerance);
      // The user may know of a size in a constant that looks innocent.
      if (suspect === undefined && this.interview.given(this.id(part)) === undefined)
        return numbers[0];
      return this.ask(part, suspect ?? numbers[0], numbers[0]);
    }
    const isExact = tolerance > 0 || numbers.every(Number.isSafeInteger);
    if (values.split(", ").every((text, _, all) => text === all[0])) return numbers[0];
    const fit = isExact ? this.reals.fit(numbers, tolerance) : undefined;
    const message = `Here ${what} is ${values}, which follows no simple formula of the sizes. ${MORE_EXPORTS}, or pass this number as an argument.`;
    return this.record(part, fit ?? fail("lift-formula", message, op.span));
  }

  private table(part: Part, fit: Fit<Formula> | undefined, dims: readonly Dim[]): Formula {
    if (part.tables.length === 1) return this.ask(part, fit?.formula, 0);
    const message = `This table of shape [${dims.map(formatDim).join(", ")}] is ${part.values}, which follows no simple formula of its position and the sizes. Compute it inside the model, or pass it as an argument.`;
    return this.record(part, fit ?? fail("lift-formula", message, part.op.span));
  }
}
