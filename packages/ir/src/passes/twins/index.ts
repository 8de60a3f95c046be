import type { Op, Value } from "../../core/module.ts";
import { attributesOf, type OpName } from "../../ops/registry.ts";
import { DIALECT_TWINS } from "./dialects.ts";
import { DYNAMIC_TWINS } from "./dynamic.ts";
import { batchTwin } from "./enzyme.ts";
import type { Twin, Twinning } from "./site.ts";

const TWINS: ReadonlyMap<string, Twin<never>> = new Map(
  Object.entries({ ...DYNAMIC_TWINS, ...DIALECT_TWINS, "enzyme.batch": batchTwin }),
);

/** Spells an op without size operands, in core ops or those that `lower` takes. Undefined keeps it. */
export function twinOf(op: Op): ((t: Twinning) => readonly Value[] | undefined) | undefined {
  const twin = TWINS.get(op.name);
  return twin && ((t) => twin(t, attributesOf(t.op, op.name as OpName) as never));
}
