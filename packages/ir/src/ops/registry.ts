import type { Attributes, DenseAttribute } from "../core/attributes.ts";
import {
  type Fixed,
  type Read,
  readFields,
  type Schema,
  writeFields,
  type Written,
} from "../core/fields.ts";
import { customCallTarget, type Op } from "../core/module.ts";
import type { SizedOp } from "../core/sized.ts";
import type { Dim } from "../dims/dim.ts";
import { CHECKS } from "./checks.ts";
import { CHLO } from "./chlo.ts";
import { COLLECTIVES } from "./collectives.ts";
import { CONTRACTIONS } from "./contraction.ts";
import { CONTROL } from "./control.ts";
import { CONVOLUTIONS } from "./convolution.ts";
import { customCall, isSizedCall } from "./custom-call.ts";
import type { OpDef, Trait } from "./definition.ts";
import { DYNAMIC } from "./dynamic.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { enzymeBatch } from "./enzyme.ts";
import { FOREIGN } from "./foreign.ts";
import { INDEXING } from "./indexing.ts";
import { MOVEMENT } from "./movement.ts";
import { NUMERICS } from "./numerics.ts";
import { RECENT } from "./recent.ts";
import { REDUCTIONS } from "./reduction.ts";
import { SCALAR_ARITHMETIC } from "./scalar-arithmetic.ts";
import { SHAPE_DIALECTS } from "./shape-dialects.ts";

const DECLARED = [
  ...ELEMENTWISE,
  ...MOVEMENT,
  ...DYNAMIC,
  ...INDEXING,
  ...CONTRACTIONS,
  ...CONVOLUTIONS,
  ...REDUCTIONS,
  ...CONTROL,
  ...NUMERICS,
  ...RECENT,
  ...COLLECTIVES,
  ...CHLO,
  ...SHAPE_DIALECTS,
  ...SCALAR_ARITHMETIC,
  ...CHECKS,
  ...FOREIGN,
  customCall,
  enzymeBatch,
];

export const OPS: ReadonlyMap<string, OpDef> = new Map(
  DECLARED.map((op) => [op.name, op as OpDef]),
);

type Declared = (typeof DECLARED)[number];
type ByName = { [D in Declared as string extends D["name"] ? never : D["name"]]: D };
type SchemaOf<Name extends OpName> = NonNullable<ByName[Name]["attributes"]>;

export type OpName = keyof ByName;

/** The names of the ops that have all of these traits. */
export type OpWith<T extends Trait> = {
  [Name in OpName]: [T] extends [NonNullable<ByName[Name]["traits"]>[number]] ? Name : never;
}[OpName];

/** With `Dim`, as the sized form has them. */
export type AttributesOf<Name extends OpName, Size extends Dim = number> = Dim extends Size
  ? Read<SchemaOf<Name>>
  : Fixed<Read<SchemaOf<Name>>>;

export type NewAttributes<Name extends OpName> = Written<SchemaOf<Name>>;

export function hasTrait({ name }: Pick<Op, "name">, trait: Trait): boolean {
  return OPS.get(name)?.traits?.includes(trait) === true;
}

export function opsWith<T extends Trait>(...traits: T[]): OpWith<T>[] {
  const names = [...OPS.keys()].filter((name) => traits.every((t) => hasTrait({ name }, t)));
  return names as OpWith<T>[];
}

export function fieldsOf(name: string): Schema {
  return OPS.get(name)?.attributes ?? {};
}

/** An op's attributes, as the declaration of `name` has them. Throws for one that is malformed. */
export function attributesOf<Name extends OpName>(op: SizedOp, name: Name): AttributesOf<Name, Dim>;
export function attributesOf<Name extends OpName>(op: Op, name: Name): AttributesOf<Name>;
export function attributesOf(op: Op, name: OpName): object {
  return readFields(fieldsOf(name), op);
}

/** The attributes of a new op, or, over those of an old one, some changes. */
export function attributesFor<Name extends OpName>(
  name: Name,
  values: NewAttributes<Name>,
): Attributes;
export function attributesFor<Name extends OpName>(
  name: Name,
  changes: Partial<NewAttributes<Name>>,
  old: Attributes,
): Attributes;
export function attributesFor(name: OpName, values: object, old?: Attributes): Attributes {
  return writeFields(fieldsOf(name), values, old);
}

/** What a `stablehlo.constant` holds, unless that was elided. Undefined for any other op. */
export function literalOf(op: Op | undefined): DenseAttribute | undefined {
  const value = op?.name === "stablehlo.constant" && attributesOf(op, op.name).value;
  return value && value.kind === "dense" ? value : undefined;
}

/** Whether the values of integers can matter to this op's shapes. */
export function isSized(op: Op): boolean {
  return customCallTarget(op) === undefined ? hasTrait(op, "sized") : isSizedCall(op);
}
