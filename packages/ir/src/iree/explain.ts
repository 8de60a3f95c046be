import { asInts } from "../core/attributes.ts";
import type { GpuAttribute, PipelineOptions, ReorderStrategy } from "./attributes.ts";
import type { Intrinsic } from "./intrinsics.ts";

const ORDERS: Record<ReorderStrategy, string> = {
  None: "Workgroups run in their plain order.",
  Transpose: "The two axes of the workgroup grid are swapped, which may reuse more of the cache.",
};

const ENTRIES = new Map([
  ["workgroup", "the tile of each workgroup"],
  ["reduction", "the tile of each step of the reduction loop"],
  ["partial_reduction", "the tile of each partial sum, combined afterwards"],
  ["serial", "the tile of each step of a plain loop"],
  ["thread", "the tile of each thread"],
  ["subgroup", "the tile of each subgroup"],
  ["lane", "the tile of each lane of a subgroup"],
  ["padding", "the multiples that the sizes are padded to"],
  ["promote_operands", "the operands that are copied into shared memory"],
]);

/** A title and then one fact per line, as plain text. */
export function explainGpuAttribute(attribute: GpuAttribute): string[] {
  switch (attribute.kind) {
    case "pipeline_options":
      return ["IREE's GPU pipeline options", ...explainOptions(attribute.options)];
    case "reorder_workgroups_strategy":
      return [`Workgroup order: ${attribute.strategy}`, ORDERS[attribute.strategy]];
    case "mma_intrinsic":
      return explainIntrinsic(attribute.intrinsic);
    case "mma_layout": {
      const order = attribute.columnMajor ? ["C is produced column by column."] : [];
      return [...explainIntrinsic(attribute.intrinsic), ...order];
    }
    case "lowering_config": {
      const facts = Object.entries(attribute.entries).flatMap(([name, value]) => {
        const sizes = asInts(value);
        return sizes && ENTRIES.has(name)
          ? `${name} = [${sizes.join(", ")}]: ${ENTRIES.get(name)}.`
          : [];
      });
      if (attribute.entries.subgroup_basis) {
        facts.push(
          "subgroup_basis: how many subgroups there are, and which loop each count goes to.",
        );
      }
      const mma = attribute.intrinsic ? explainIntrinsic(attribute.intrinsic) : [];
      return [
        "How IREE tiles this op: a size per loop, and 0 leaves a loop whole",
        ...facts,
        ...mma,
      ];
    }
  }
}

function explainIntrinsic(intrinsic: Intrinsic): string[] {
  const { name, m, n, k, blocks, elementTypes, vectorTypes, subgroupSize, hardware } = intrinsic;
  const [a, b, c] = elementTypes;
  const threads = `Each of a subgroup's ${subgroupSize} threads holds`;
  return [
    `${name}, on ${hardware}`,
    `M = ${m}, N = ${n}, K = ${k}${blocks > 1 ? `, in ${blocks} independent blocks` : ""}`,
    `C: ${c}[${m}, ${n}] += A: ${a}[${m}, ${k}] × B: ${b}[${k}, ${n}]`,
    vectorTypes
      ? `${threads} ${vectorTypes[0]} of A, ${vectorTypes[1]} of B and ${vectorTypes[2]} of C.`
      : "What each thread holds is left to the driver.",
  ];
}

function explainOptions(options: PipelineOptions): string[] {
  const {
    prefetch_num_stages: stages,
    no_reduce_shared_memory_bank_conflicts: unpadded,
    use_igemm_convolution: igemm,
    reorder_workgroups_strategy: order,
  } = options;
  const meanings: Record<keyof PipelineOptions, string> = {
    prefetch_num_stages:
      (stages ?? 0) > 1
        ? `Loads into shared memory overlap the arithmetic, ${stages} stages deep.`
        : "Nothing is prefetched.",
    no_reduce_shared_memory_bank_conflicts: unpadded
      ? "Shared memory is not padded against bank conflicts."
      : "Shared memory is padded against bank conflicts.",
    use_igemm_convolution: igemm
      ? "A convolution runs as an implicit matrix product."
      : "A convolution runs directly.",
    reorder_workgroups_strategy: ORDERS[order ?? "None"],
  };
  return (Object.keys(meanings) as (keyof PipelineOptions)[]).map((name) =>
    options[name] === undefined
      ? `${name} is left to IREE.`
      : `${name} = ${options[name]}: ${meanings[name]}`,
  );
}
