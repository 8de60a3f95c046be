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
import { literalOf } from "../../ops/registry.ts";
import { isFixed } from "../sized/form.ts";
import type { Coverage } from "./coverage.ts";
import type { Export } from "./exports.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import { RealFitter, toleranceOf } from "./fit-real.ts";
import { formatFormula, type Formula, parseFormula, partsOf, size } from "./formula.ts";
import type { Interview } from "./interview.ts";
import { type Edit, type Fit, KEEP, MORE_EXPORTS, SIMPLEST } from "./report.ts";
import { searchSteps } from "./searches.ts";
import type { Need } from "./slots.ts";
import { fitTable, type ScalarFit, type Table, tableHolds, tableOf } from "./tables.ts";

/** What replaces a constant. Each list has a formula for the real part, then for any imaginary one. */
export type Recipe =
  /** The same bits, repeated over the new shape. */
  | { readonly kind: "splat" }
  | { readonly kind: "table"; readonly parts: readonly Formula[] }
  | { readonly kind: "elements"; readonly elements: readonly (readonly Formula[])[] };

/** A longer constant is explained as a whole or not at all. */
const MAX_ELEMENTS = 64;
/** In one export, a longer constant is asked about as a whole. */
const MAX_SUSPECTS = 8;

export function sameBytes(a: DenseAttribute, b: DenseAttribute): boolean {
  return a.bytes.length === b.bytes.length && a.bytes.every((byte, i) => byte === b.bytes[i]);
}

/** The first element. A splat may be huge, so that stands for it. */
export function elementOf({ type, bytes }: DenseAttribute): DenseAttribute {
  const own = bytes.subarray(0, DTYPES[type.dtype].bytes);
  return { kind: "dense", type: { ...type, shape: [] }, bytes: own, splat: true };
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

/** How a constant is used. */
interface Use {
  readonly user: Op | undefined;
  /** If it bounds a loop that looks like a binary search, the axes that the loop may search. */
  readonly searched: readonly Dim[];
}

/** Explains the constants that differ between exports, or that may hide a size in the only one. */
export class Constants {
  readonly edits: Edit[] = [];
  readonly needs: Need[] = [];
  private readonly first: Export;
  private readonly coverage: Coverage;
  private readonly samples: readonly Sizes[];
  private readonly reals: RealFitter;
  private readonly interview: Interview;

  constructor(first: Export, integers: IntegerFitter, interview: Interview) {
    this.first = first;
    this.coverage = integers.coverage;
    this.samples = integers.coverage.samples;
    this.reals = new RealFitter(integers);
    this.interview = interview;
  }

  /** Undefined leaves the constant as it is. */
  explain(peers: readonly Op[], dims: readonly Dim[], { user, searched }: Use): Recipe | undefined {
    const [op] = peers;
    const values = peers.map(
      (peer) =>
        literalOf(peer) ??
        fail("lift-weights", "This constant has no data. Supply it with --weights.", op.span),
    );
    const isSingle = peers.length === 1;
    const isSame = !isSingle && values.every((value) => sameBytes(value, values[0]));
    if (isSame && isFixed(dims) && searched.length === 0) return undefined;
    const tensors = values.map((value) => denseTensor(value.splat ? elementOf(value) : value));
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
          // Tables often begin alike at every size.
          values: (at === undefined
            ? [...new Set(from.map(preview))]
            : from.map((tensor) => formatElement(tensor, at))
          ).join(", "),
          tolerance: toleranceOf(dtype),
        };
      });
    const isKept = (formulas: readonly Formula[]) =>
      formulas.every((part) => typeof part === "number");

    if (tensors.every(isUniform)) {
      const formulas = parts("", "the constant", tensors, 0).map((part) =>
        this.number(part, searched),
      );
      if (!isKept(formulas)) return { kind: "table", parts: formulas };
      return isFixed(dims) ? undefined : { kind: "splat" };
    }
    const count = isFixed(dims) ? elementCount(dims) : Infinity;
    const full = values.map(denseTensor);
    const tables = parts("", "the table", full);
    if (isSingle && count > MAX_SUSPECTS && count < Infinity) {
      const formulas = tables.map((part) => this.ask(part, 0, 0, true));
      return isKept(formulas) ? undefined : { kind: "table", parts: formulas };
    }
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

  private record({ op, what, values }: Part, fit: Fit<Formula>): Formula {
    const { formula, basis, needs = [], text = formatFormula(formula), reason = SIMPLEST } = fit;
    const sizes = partsOf(formula).flatMap((part) =>
      typeof part !== "number" && part.kind === "size" ? [part.dim] : [],
    );
    const all = [...needs, ...sizes.flatMap((dim) => this.coverage.unrounded(dim))];
    this.needs.push(...all.map((need) => ({ ...need, op, isDoubt: true })));
    if (typeof formula !== "number")
      this.edits.push({ span: op.span, what, values, formula: text, basis, reason });
    return formula;
  }

  private id({ op, role }: Part): string {
    return `L${this.first.line(op.span)}${role}`;
  }

  /** `fallback` stands in until there is an answer. */
  private ask(
    part: Part,
    suggestion: Formula | undefined,
    fallback: Formula,
    canKeep: boolean,
  ): Formula {
    const { op, what, values: value, tables, tolerance } = part;
    const { id, answer } = this.interview.ask(
      {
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
      },
      canKeep,
    );
    if (answer === undefined) return fallback;
    if (answer === KEEP && canKeep) return fallback;
    if (answer === KEEP)
      throw new InputError(
        `${id} cannot be kept, since its shape changes. Give a formula of its position, such as 2*i0 + 1.`,
      );
    const formula = parseFormula(answer, Object.keys(this.samples[0]));
    if (!tableHolds(formula, tables, this.samples, tolerance))
      throw new InputError(`${id} is ${value} in this export, which ${answer} does not give.`);
    return this.record(part, { formula, basis: "chosen", reason: "is your choice" });
  }

  private number(part: Part, searched: readonly Dim[] = []): Formula {
    const { op, what, tables, tolerance, values } = part;
    const numbers = tables.map(({ at }) => at(0));
    const steps = searchSteps(numbers, searched, this.coverage);
    if (steps) return this.record(part, { ...steps, formula: size(steps.formula) });
    if (numbers.length === 1) {
      const [number] = numbers;
      const isPlain = !Number.isFinite(number) || number === 0 || Math.abs(number) === 1;
      if (isPlain && this.interview.given(this.id(part)) === undefined) return number;
      return this.ask(part, this.reals.suspect(number, tolerance) ?? number, number, true);
    }
    const isExact = tolerance > 0 || numbers.every(Number.isSafeInteger);
    if (values.split(", ").every((text, _, all) => text === all[0])) return numbers[0];
    const fit = isExact ? this.reals.fit(numbers, tolerance) : undefined;
    const message = `Here ${what} is ${values}, which follows no simple formula of the sizes. ${MORE_EXPORTS}, or pass this number as an argument.`;
    return this.record(part, fit ?? fail("lift-formula", message, op.span));
  }

  private table(part: Part, fit: Fit<Formula> | undefined, dims: readonly Dim[]): Formula {
    if (part.tables.length === 1) return this.ask(part, fit?.formula, 0, false);
    const message = `This table of shape [${dims.map(formatDim).join(", ")}] is ${part.values}, which follows no simple formula of its position and the sizes. Compute it inside the model, with jax.numpy in place of NumPy for example, or pass it as an argument.`;
    return this.record(part, fit ?? fail("lift-formula", message, part.op.span));
  }
}
