import type { LiftRecord } from "../../analysis/lift-record.ts";
import type { Attributes } from "../../core/attributes.ts";
import type { Func } from "../../core/module.ts";
import type { SizedRegion } from "../../core/sized.ts";
import type { Dim } from "../../dims/dim.ts";

export * from "../../core/sized.ts";

export interface SizedFunc extends Func {
  readonly body: SizedRegion;
}

export interface Requirement {
  readonly left: Dim;
  readonly relation: "==" | ">=" | "!=";
  readonly right: Dim;
}

export interface SizedModule {
  readonly name?: string | undefined;
  /** The entry comes first. Each function is called at one signature. */
  readonly functions: readonly SizedFunc[];
  readonly dimensions: readonly string[];
  readonly requirements: readonly Requirement[];
  readonly lifted?: LiftRecord | undefined;
  /** The elements of each argument of the entry that is itself a size. */
  readonly contents: ReadonlyMap<number, readonly Dim[]>;
}

export function omitAttributes(attributes: Attributes, names: readonly string[]): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([name]) => !names.includes(name)));
}
