import type { Shape, TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { withoutContents } from "./inference/shapes.ts";
import { asInts, asList } from "../core/attributes.ts";
import { field, type Read } from "../core/fields.ts";
import { floordiv, mod, multiply } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { checkToken, TOKEN_SHAPE } from "./control.ts";
import { ANY, define, scalar, SOME, tensor, words } from "./definition.ts";
import { accumulators } from "./reduction.ts";
import { attributes, resultType } from "./syntax/pieces.ts";

// Ops that talk to other processes, or to the host.

const channel = (name: string) => field.optional(field.int(name));
const CHANNEL = {
  channel: field.optional(
    field.struct("channel_handle", "channel_handle", {
      handle: channel("handle"),
      type: channel("type"),
    }),
  ),
  isHostTransfer: field.flag("is_host_transfer"),
};
const GROUPS = {
  ...CHANNEL,
  groups: field.raw("replica_groups"),
  isGlobal: field.flag("use_global_device_ids"),
  hasDynamicRoot: field.flag("has_dynamic_root"),
};

/** The number of processes in a group, if the table says. Only some ops take uneven or partial groups. */
function groupSize(
  c: Context,
  { groups, isGlobal, channel }: Read<typeof GROUPS>,
  kind: "even" | "uneven" | "partial",
): number | undefined {
  const least = c.op.name === "stablehlo.all_gather" ? 0 : 1;
  c.check(
    !isGlobal || (channel?.handle ?? 0) >= least,
    `with use_global_device_ids, its channel must be at least ${least}`,
  );
  if (groups.kind !== "dense") return undefined;
  c.check(
    groups.type.shape.length === 2,
    "'replica_groups' must be a table with a row for each group",
  );
  const ids = (asInts(groups) ?? c.fail("'replica_groups' is too long")).filter(
    (id) => id !== -1 || kind === "even",
  );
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
function rooted(c: Context, { hasDynamicRoot }: Read<typeof GROUPS>): TensorShape[] {
  const all = c.tensors();
  if (!hasDynamicRoot) return all;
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
  [dimension, name]: [number, string],
  factor: number | undefined,
  grows: boolean,
): readonly Dim[] {
  const { shape } = c.tensor(result);
  const axis = c.axis(dimension, shape.length, name);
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

function checkChannel(
  c: Context,
  { channel, isHostTransfer }: Read<typeof CHANNEL>,
  hostType: number,
): void {
  const wanted = isHostTransfer ? hostType : 1;
  c.check(
    channel?.type === wanted,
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

export const COLLECTIVES = [
  ...words("replica_id partition_id").map((name) =>
    define({
      name: `stablehlo.${name}`,
      traits: ["effects"],
      operands: 0,
      syntax: [attributes, resultType],
      infer: () => scalar("ui32"),
    }),
  ),
  define({
    name: "stablehlo.all_reduce",
    traits: ["effects"],
    attributes: GROUPS,
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c, own) {
      groupSize(c, own, "uneven");
      return reduced(c, c.tensors());
    },
  }),
  define({
    name: "stablehlo.collective_reduce",
    traits: ["effects"],
    attributes: GROUPS,
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c, own) {
      groupSize(c, own, "uneven");
      return reduced(c, rooted(c, own));
    },
  }),
  define({
    name: "stablehlo.collective_broadcast",
    traits: ["effects"],
    attributes: GROUPS,
    operands: SOME,
    results: SOME,
    infer(c, own) {
      groupSize(c, own, "partial");
      return rooted(c, own).map(withoutContents);
    },
  }),
  define({
    name: "stablehlo.all_gather",
    traits: ["effects"],
    attributes: { ...GROUPS, dimension: field.int("all_gather_dim") },
    operands: SOME,
    results: SOME,
    infer(c, own) {
      const count = groupSize(c, own, "even");
      return c
        .tensors()
        .map((operand, i) =>
          tensor(operand, regrouped(c, i, [own.dimension, "all_gather_dim"], count, true)),
        );
    },
  }),
  define({
    name: "stablehlo.reduce_scatter",
    traits: ["effects"],
    attributes: { ...GROUPS, dimension: field.int("scatter_dimension") },
    operands: 1,
    regions: 1,
    infer: (c, own) =>
      tensor(
        reduced(c, c.tensors())[0],
        regrouped(c, 0, [own.dimension, "scatter_dimension"], groupSize(c, own, "even"), false),
      ),
  }),
  define({
    name: "stablehlo.all_to_all",
    traits: ["effects"],
    attributes: {
      ...GROUPS,
      splitCount: field.int("split_count"),
      splitDimension: field.int("split_dimension"),
      concatDimension: field.int("concat_dimension"),
    },
    operands: SOME,
    results: SOME,
    infer(c, own) {
      const count = own.splitCount;
      c.atLeast(count, 1, "'split_count'");
      c.equal(groupSize(c, own, "even") ?? count, count, "the size of a group and 'split_count'");
      return c.tensors().map((operand) => {
        const from = c.axis(own.splitDimension, operand.shape.length, "split_dimension");
        const to = c.axis(own.concatDimension, operand.shape.length, "concat_dimension");
        const split = operand.shape.with(from, divided(c, operand.shape[from], count));
        return tensor(operand, split.with(to, multiply(split[to], count)));
      });
    },
  }),
  define({
    name: "stablehlo.collective_permute",
    traits: ["effects"],
    attributes: { pairs: field.raw("source_target_pairs") },
    operands: 1,
    infer(c, { pairs }) {
      c.check(
        pairs?.kind === "dense" && pairs.type.shape.length === 2 && pairs.type.shape[1] === 2,
        "'source_target_pairs' must be a table of two columns",
      );
      for (const column of [0, 1]) {
        const ids = (asInts(pairs) ?? c.fail("its pairs are too many")).filter(
          (_, i) => i % 2 === column,
        );
        c.check(
          new Set(ids).size === ids.length && ids.every((id) => id >= 0),
          "its sources, and its targets, must be distinct and not negative",
        );
      }
      return withoutContents(c.tensor(0));
    },
  }),
  define({
    name: "stablehlo.send",
    traits: ["effects"],
    attributes: CHANNEL,
    operands: SOME,
    infer(c, own) {
      checkChannel(c, own, 2);
      return sent(c);
    },
  }),
  define({
    name: "stablehlo.recv",
    traits: ["effects"],
    attributes: CHANNEL,
    operands: 1,
    results: SOME,
    infer(c, own) {
      checkChannel(c, own, 3);
      return received(c);
    },
  }),
  define({
    name: "stablehlo.cross-replica-sum",
    traits: ["effects"],
    attributes: GROUPS,
    operands: 1,
    infer: (c) => withoutContents(c.tensor(0)),
  }),
  define({ name: "stablehlo.outfeed", traits: ["effects"], operands: SOME, infer: sent }),
  define({
    name: "stablehlo.infeed",
    traits: ["effects"],
    attributes: { layout: field.optional(field.raw("layout")) },
    operands: 1,
    results: SOME,
    infer(c, { layout }) {
      const layouts = asList(layout);
      const suits =
        layouts?.length === c.op.results.length - 1 &&
        layouts.every((layout) => asList(layout)?.every(({ kind }) => kind === "int"));
      c.check(!layouts || suits, "'layout' needs a list of integers for each tensor");
      return received(c);
    },
  }),
  define({
    name: "stablehlo.async_start",
    traits: ["effects"],
    operands: ANY,
    regions: 1,
    infer(c) {
      c.region(0, c.operands.map(withoutContents));
      return c.declared();
    },
  }),
  define({
    name: "stablehlo.async_done",
    traits: ["effects"],
    operands: 1,
    results: ANY,
    infer: (c) => c.allDeclared("runtime"),
  }),
];
