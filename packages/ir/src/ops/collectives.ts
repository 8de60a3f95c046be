import type { Shape, TensorShape } from "../analysis/analysis.ts";
import type { Context } from "../analysis/context.ts";
import { withoutContents } from "../analysis/shapes.ts";
import { asBool, asFields, asInt, asList } from "../core/attributes.ts";
import { floordiv, mod, multiply } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { checkToken, TOKEN_SHAPE } from "./control.ts";
import { ANY, type OpDef, scalar, SOME, tensor } from "./definition.ts";
import { accumulators } from "./reduction.ts";
import { attributes, resultType } from "./syntax/pieces.ts";

// Ops that talk to other processes, or to the host.

const channel = (c: Context, field: string): number | undefined =>
  asInt(asFields(c.op.attributes.channel_handle)?.[field]);

/** The number of processes in a group, if the table says. Only some ops take uneven or partial groups. */
function groupSize(c: Context, kind: "even" | "uneven" | "partial"): number | undefined {
  const { replica_groups: groups, use_global_device_ids: global } = c.op.attributes;
  const isGlobal = global !== undefined && asBool(global) !== false;
  const least = c.op.name === "stablehlo.all_gather" ? 0 : 1;
  c.check(
    !isGlobal || (channel(c, "handle") ?? 0) >= least,
    `with use_global_device_ids, its channel must be at least ${least}`,
  );
  if (groups?.kind !== "dense") return groups ? undefined : c.fail("needs 'replica_groups'");
  c.check(
    groups.type.shape.length === 2,
    "'replica_groups' must be a table with a row for each group",
  );
  const ids = c.ints("replica_groups").filter((id) => id !== -1 || kind === "even");
  const seen = new Set(ids);
  c.check(
    !isGlobal || ids.length > 0,
    "with use_global_device_ids, 'replica_groups' cannot be empty",
  );
  c.check(seen.size === ids.length, "'replica_groups' names a process twice");
  c.check(
    ids.every((id) => id >= 0 && (kind === "partial" || id < ids.length)),
    "'replica_groups' must number the processes from 0, with no gap",
  );
  return groups.type.shape[1] || undefined;
}

/** Leaves out the last operand when it says which process is the root of each. */
function rooted(c: Context): TensorShape[] {
  const all = c.tensors();
  if (
    asBool(c.op.attributes.has_dynamic_root) !== true &&
    c.op.attributes.has_dynamic_root?.kind !== "unit"
  )
    return all;
  const [data, root] = [all.slice(0, -1), all[all.length - 1]];
  c.check(
    data.length > 0 && root.dtype === "i32",
    "with has_dynamic_root, it takes data and then an i32 vector of roots",
  );
  c.equalSizes(root.shape, [data.length], "its roots and its list of data");
  return data;
}

function reduced(c: Context, inputs: readonly TensorShape[]): TensorShape[] {
  return inputs.map((input) => tensor(accumulators(c, [input])[0], input.shape));
}

function divided(c: Context, size: Dim, parts: number): Dim {
  c.equal(mod(size, parts), 0, `the split size modulo ${parts}, and 0,`);
  return floordiv(size, parts);
}

/** Upstream lets a declared size stand against the groups, if it is a whole multiple or part. */
function regrouped(
  c: Context,
  result: number,
  name: string,
  factor: number | undefined,
  grows: boolean,
): readonly Dim[] {
  const { shape } = c.tensor(result);
  const axis = c.axis(name, shape.length);
  c.atLeast(shape[axis], 1, `the size on axis ${axis}`);
  const { type } = c.op.results[result] ?? c.fail("it needs a result for each operand");
  const declared = type.kind === "tensor" ? type.shape[axis] : null;
  if (typeof declared === "number") {
    c.atLeast(declared, 1, `the result's size on axis ${axis}`);
    const [whole, part] = grows ? [declared, shape[axis]] : [shape[axis], declared];
    if (typeof part === "number") divided(c, whole, part);
    return shape.with(axis, declared);
  }
  if (factor === undefined) return shape.with(axis, c.open("runtime"));
  return shape.with(axis, grows ? multiply(shape[axis], factor) : divided(c, shape[axis], factor));
}

function checkChannel(c: Context, hostType: number): void {
  const wanted = asBool(c.op.attributes.is_host_transfer) ? hostType : 1;
  c.check(
    channel(c, "type") === wanted,
    `with this is_host_transfer, its channel's type must be ${wanted}`,
  );
}

function sent(c: Context): Shape {
  c.tensors(0, -1);
  checkToken(c, c.operands.length - 1);
  return TOKEN_SHAPE;
}

function received(c: Context): Shape[] {
  checkToken(c, 0);
  return [
    ...c
      .allDeclared("runtime")
      .slice(0, -1)
      .map((shape, i) => c.asTensor(shape, `result ${i}`)),
    TOKEN_SHAPE,
  ];
}

const DEFINITIONS: readonly OpDef[] = [
  ...["replica_id", "partition_id"].map((name): OpDef => ({
    name: `stablehlo.${name}`,
    operands: 0,
    syntax: [attributes, resultType],
    infer: () => scalar("ui32"),
  })),
  {
    name: "stablehlo.all_reduce",
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c) {
      groupSize(c, "uneven");
      return reduced(c, c.tensors());
    },
  },
  {
    name: "stablehlo.collective_reduce",
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c) {
      groupSize(c, "uneven");
      return reduced(c, rooted(c));
    },
  },
  {
    name: "stablehlo.collective_broadcast",
    operands: SOME,
    results: SOME,
    infer(c) {
      groupSize(c, "partial");
      return rooted(c).map(withoutContents);
    },
  },
  {
    name: "stablehlo.all_gather",
    operands: SOME,
    results: SOME,
    infer(c) {
      const count = groupSize(c, "even");
      return c
        .tensors()
        .map((operand, i) => tensor(operand, regrouped(c, i, "all_gather_dim", count, true)));
    },
  },
  {
    name: "stablehlo.reduce_scatter",
    operands: 1,
    regions: 1,
    infer: (c) =>
      tensor(
        reduced(c, c.tensors())[0],
        regrouped(c, 0, "scatter_dimension", groupSize(c, "even"), false),
      ),
  },
  {
    name: "stablehlo.all_to_all",
    operands: SOME,
    results: SOME,
    infer(c) {
      const count = c.int("split_count");
      c.atLeast(count, 1, "'split_count'");
      c.equal(groupSize(c, "even") ?? count, count, "the size of a group and 'split_count'");
      return c.tensors().map((operand) => {
        const [from, to] = ["split_dimension", "concat_dimension"].map((name) =>
          c.axis(name, operand.shape.length),
        );
        const split = operand.shape.with(from, divided(c, operand.shape[from], count));
        return tensor(operand, split.with(to, multiply(split[to], count)));
      });
    },
  },
  {
    name: "stablehlo.collective_permute",
    operands: 1,
    infer(c) {
      const { source_target_pairs: pairs } = c.op.attributes;
      c.check(
        pairs?.kind === "dense" && pairs.type.shape.length === 2 && pairs.type.shape[1] === 2,
        "'source_target_pairs' must be a table of two columns",
      );
      for (const column of [0, 1]) {
        const ids = c.ints("source_target_pairs").filter((_, i) => i % 2 === column);
        c.check(
          new Set(ids).size === ids.length && ids.every((id) => id >= 0),
          "its sources, and its targets, must be distinct and not negative",
        );
      }
      return withoutContents(c.tensor(0));
    },
  },
  {
    name: "stablehlo.send",
    operands: SOME,
    infer(c) {
      checkChannel(c, 2);
      return sent(c);
    },
  },
  {
    name: "stablehlo.recv",
    operands: 1,
    results: SOME,
    infer(c) {
      checkChannel(c, 3);
      return received(c);
    },
  },
  { name: "stablehlo.outfeed", operands: SOME, infer: sent },
  {
    name: "stablehlo.infeed",
    operands: 1,
    results: SOME,
    infer(c) {
      const layouts = asList(c.op.attributes.layout);
      const suits =
        layouts?.length === c.op.results.length - 1 &&
        layouts.every((layout) => asList(layout)?.every(({ kind }) => kind === "int"));
      c.check(!layouts || suits, "'layout' needs a list of integers for each tensor");
      return received(c);
    },
  },
  {
    name: "stablehlo.async_start",
    operands: ANY,
    regions: 1,
    infer(c) {
      c.region(0, c.operands.map(withoutContents));
      return c.declared();
    },
  },
  {
    name: "stablehlo.async_done",
    operands: 1,
    results: ANY,
    infer: (c) => c.allDeclared("runtime"),
  },
];

export const COLLECTIVES = DEFINITIONS.map((definition): OpDef => ({
  ...definition,
  effects: true,
}));
