import { type DType, fromValues } from "@refinery/tensor";
import type { Dim } from "../dims/dim.ts";
import {
  asBool,
  asFields,
  asInt,
  asInts,
  asList,
  asString,
  attr,
  type Attribute,
  type Attributes,
} from "./attributes.ts";
import { DiagnosticError, error } from "./diagnostic.ts";
import type { Op } from "./module.ts";

/** One attribute of an op: how a module spells it, and the value that code works with. */
export interface Field<T = unknown> {
  readonly name: string;
  /** The complaint when it is absent, or of another kind. */
  readonly problem: string;
  /** Undefined for an attribute of another kind. */
  read(attribute: Attribute, op: Op): T | undefined;
  write(value: T): Attribute;
  /** What its absence means. */
  readonly usual?: T;
  /** For a list: its length, given the first operand's rank, and what an empty one repeats. */
  readonly length?: (rank: number) => number;
  readonly fill?: number;
  /** Whether the sized form may hold formulas in it. */
  readonly sized?: true;
}

export type Schema = Readonly<Record<string, Field>>;

type Optional = { readonly optional: true };
type ValueOf<F> = F extends Field<infer T> ? T : never;

/** What reading gives: every field, with the usual values put in. */
export type Read<S extends Schema> = { readonly [K in keyof S]: ValueOf<S[K]> };

/** What writing takes. */
export type Written<S extends Schema> = Partial<Read<S>> & {
  readonly [K in keyof S as S[K] extends Optional ? never : K]: ValueOf<S[K]>;
};

/** Outside the sized form, every size is a number. */
export type Fixed<A> = {
  readonly [K in keyof A]: [Dim] extends [A[K]]
    ? number
    : readonly Dim[] extends A[K]
      ? readonly number[]
      : A[K];
};

export class BadAttribute extends DiagnosticError {
  constructor(op: Op, problem: string) {
    super([error("verify", `${op.name}: ${problem}.`, op.span)]);
  }
}

const rankOf = ({ operands: [{ type }] }: Op) =>
  type.kind === "tensor" ? type.shape.length : undefined;

export function readFields<S extends Schema>(
  schema: S,
  op: Op,
  from = op.attributes,
  rank = (): number | undefined => rankOf(op),
): Read<S> {
  const values: Record<string, unknown> = {};
  for (const key in schema) {
    const field: Field = schema[key];
    const given = from[field.name];
    let value = given ? field.read(given, op) : field.usual;
    if (value === undefined && (given || !("usual" in field)))
      throw new BadAttribute(op, field.problem);
    const count = field.length && rank();
    if (field.length && count !== undefined && Array.isArray(value)) {
      const [wanted, { length }] = [Math.max(field.length(count), 0), value];
      if (length === 0 && field.fill !== undefined) value = Array(wanted).fill(field.fill);
      else if (length !== wanted)
        throw new BadAttribute(op, `'${field.name}' needs ${wanted} entries, but has ${length}`);
    }
    values[key] = value;
  }
  return values as Read<S>;
}

/** Sets the fields that `values` has, over `others`. One that says nothing is left out. */
export function writeFields<S extends Schema>(
  schema: S,
  values: Partial<Read<S>>,
  others: Attributes = {},
): Attributes {
  const attributes = { ...others };
  for (const key in schema) {
    if (!(key in values)) continue;
    const [field, value]: [Field, unknown] = [schema[key], values[key]];
    const isUsual =
      "optional" in field &&
      (Array.isArray(value) && field.usual
        ? value.every((item) => item === field.fill)
        : value === field.usual);
    if (value === undefined || isUsual) delete attributes[field.name];
    else attributes[field.name] = field.write(value);
  }
  return attributes;
}

function of<T>(wanted: string, read: Field<T>["read"], write: Field<T>["write"]) {
  return (name: string): Field<T> => ({ name, problem: `needs ${wanted}'${name}'`, read, write });
}

function optional<T>(own: Field<T>): Field<T | undefined> & Optional;
function optional<T>(own: Field<T>, usual: NoInfer<T>): Field<T> & Optional;
function optional(own: Field, usual?: unknown): Field & Optional {
  return { ...own, usual, optional: true };
}

/** `asInts` reads a list of floats too. */
function asWhole(a: Attribute): readonly number[] | undefined {
  const values = asInts(a);
  return values?.every(Number.isInteger) ? values : undefined;
}

const asSizes = (a: Attribute): readonly Dim[] | undefined =>
  a.kind === "sizes" ? a.dims : asWhole(a);

function sized<T>(own: Field<T>): Field<T> {
  return { ...own, sized: true };
}

function sizes(name: string, write: (values: readonly number[]) => Attribute = attr.ints) {
  const spell = (dims: readonly Dim[]) =>
    dims.every((dim) => typeof dim === "number") ? write(dims) : attr.sizes(dims);
  return sized(of("a list of integers ", asSizes, spell)(name));
}

export const field = {
  optional,
  int: (name: string, dtype: DType = "i64") =>
    of("an integer ", asInt, (value) => attr.int(value, dtype))(name),
  ints: of("a list of integers ", asWhole, attr.ints),
  float: of(
    "a float ",
    (a) => (a.kind === "float" ? a.value : undefined),
    (value) => ({ kind: "float", value, dtype: "f64" }),
  ),
  string: of("", asString, attr.string),
  symbol: of("", asString, attr.symbol),
  dictionary: of("", asFields, attr.dictionary),
  /** As it stands. */
  raw: of<Attribute>(
    "a ",
    (a) => a,
    (a) => a,
  ),
  bool: of("a boolean ", (a) => a.kind === "unit" || asBool(a), attr.bool),
  flag: (name: string): Field<boolean> & Optional => optional(field.bool(name), false),
  sizes,
  size: (name: string) =>
    sized(
      of<Dim>(
        "an integer ",
        (a) => (a.kind === "sizes" ? a.dims[0] : asInt(a)),
        (dim) => (typeof dim === "number" ? attr.int(dim) : attr.sizes([dim])),
      )(name),
    ),
  /** Low and high for each axis in turn. */
  padding: (name: string) =>
    sizes(name, (flat) => attr.dense(fromValues("i64", [flat.length / 2, 2], flat))),

  /** Writers must give it, but an absent one is taken for `usual`. */
  lenient: <T>(own: Field<T>, usual: NoInfer<T>): Field<T> => ({ ...own, usual }),

  /** A list with an entry for each axis of the first operand, or as many as `length` says. */
  perAxis: <T>(own: Field<T>, length = (rank: number) => rank): Field<T> => ({ ...own, length }),

  /** Likewise, but `fill` stands for each entry when it is absent. */
  filled<T>(own: Field<T>, fill: number, length?: Field["length"]): Field<T> & Optional {
    return { ...field.perAxis(own, length), usual: [] as T, fill, optional: true };
  },

  choice<const Case extends string>(name: string, kind: string, cases: readonly Case[]) {
    const read = (a: Attribute) => cases.find((each) => each === asString(a));
    const own = of("", read, (value) => attr.enum(`stablehlo.${kind}`, value))(name);
    return { ...own, problem: `'${name}' must be one of ${cases.join(", ")}` } as Field<Case>;
  },

  struct<S extends Schema>(name: string, kind: string, schema: S): Field<Read<S>> {
    const read = (a: Attribute, op: Op) => asFields(a) && readFields(schema, op, asFields(a));
    return of("", read, (values) => attr.struct(`stablehlo.${kind}`, writeFields(schema, values)))(
      name,
    );
  },

  list<T>(item: Field<T>): Field<readonly T[]> {
    return {
      name: item.name,
      problem: item.problem,
      read(attribute, op) {
        const items = asList(attribute)?.map((each) => item.read(each, op));
        return items?.every((each) => each !== undefined) ? items : undefined;
      },
      write: (items) => attr.list(items.map((each) => item.write(each))),
    };
  },
};
