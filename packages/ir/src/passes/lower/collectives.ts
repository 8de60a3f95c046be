import { asInts } from "../../core/attributes.ts";
import { tensorOf } from "../../core/sized.ts";
import { attributesOf } from "../../ops/registry.ts";
import type { Rewrite } from "../../build/rewrite.ts";
import { byName } from "./emit.ts";

/** With one process in the group, each of these hands back what it was given. */
const alone: Rewrite = (op, b) => {
  const members = asInts(attributesOf(op, "stablehlo.all_reduce").groups);
  if (!members || members.some((id) => id > 0)) return undefined;
  const results = op.results.map(tensorOf);
  const resized = (size: number | null, before: number | null) =>
    size !== null && before !== null && size !== before;
  // An empty list means every replica, and then only the shapes tell that there are several.
  const several = results.some(({ shape }, i) =>
    shape.some((size, axis) => resized(size, tensorOf(op.operands[i]).shape[axis])),
  );
  return several ? undefined : results.map(({ dtype }, i) => b.convert(op.operands[i], dtype));
};

const first: Rewrite = (_, b) => [b.scalar("ui32", 0)];

export const lowerCollectives = byName({
  "stablehlo.all_gather": alone,
  "stablehlo.all_reduce": alone,
  "stablehlo.all_to_all": alone,
  "stablehlo.collective_broadcast": alone,
  "stablehlo.collective_reduce": alone,
  "stablehlo.cross-replica-sum": alone,
  "stablehlo.reduce_scatter": alone,
  "stablehlo.partition_id": first,
  "stablehlo.replica_id": first,
  "stablehlo.collective_permute"(op, b, own) {
    const pairs = asInts(own.pairs);
    if (!pairs || pairs.some((id) => id > 0)) return undefined;
    return pairs.length > 0 ? op.operands : [b.fill(op.operands[0], 0)];
  },
});
