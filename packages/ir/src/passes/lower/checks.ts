import { type Attribute, attr, type Attributes } from "../../core/attributes.ts";
import { customCallTarget } from "../../core/module.ts";
import type { Rewrite } from "../rewrite.ts";
import { typesOf } from "./emit.ts";

const tolerance = (value: number): Attribute => ({ kind: "float", value, dtype: "f64" });

/** Upstream's interpreter has these defaults: tighter for the ops than for the custom calls. */
const AS_OP = new Map<string, Attributes>([
  ["check.expect_eq", {}],
  ["check.expect_almost_eq", { tolerance: tolerance(1e-4) }],
  ["check.expect_close", { min_ulp_difference: attr.int(0), max_ulp_difference: attr.int(1) }],
]);
const AS_CUSTOM_CALL = new Map<string, Attributes>([
  ["check.eq", {}],
  ["check.expect_eq", {}],
  ["check.expect_almost_eq", { tolerance: tolerance(1e-3) }],
  ["check.expect_close", { min_ulp_difference: attr.int(0), max_ulp_difference: attr.int(3) }],
]);

export const lowerChecks: Rewrite = (op, b) => {
  const target = customCallTarget(op);
  const spelled = target ?? op.name;
  if (!spelled.startsWith("check.")) return undefined;
  const name = spelled.replace(/_const$/, "");
  const defaults = (target ? AS_CUSTOM_CALL : AS_OP).get(name);
  if (!defaults) return undefined;
  const { value } = op.attributes;
  const expected = name === spelled ? [] : [b.op("constant", [], op.operands[0].type, { value })];
  const attributes = Object.fromEntries(
    Object.entries(defaults).map(([key, usual]) => [key, op.attributes[key] ?? usual]),
  );
  return b.add(name, [...op.operands, ...expected], typesOf(op.results), attributes);
};
