import type { Op } from "../../core/module.ts";
import { add, max, multiply, product, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { pick } from "../../ops/definition.ts";
import { WRITTEN_FORM } from "../../syntax/op-syntax.ts";
import type { Rules, Site } from "./outline.ts";
import { list, refuse, textOf } from "./settings.ts";

// The tensor dialect, which torch-mlir leaves among StableHLO ops.

/** A number, or the operand that gives it. */
type Mixed = number | { readonly operand: number };

/** MLIR's mark, in the generic form, for an entry that is an operand. */
const DYNAMIC = "-9223372036854775808";

/** The lists that the op ends with. Their operands follow the `leading` ones. */
function mixedLists(op: Op, names: readonly string[], leading: number): Mixed[][] {
  const lists =
    WRITTEN_FORM in op.attributes
      ? [
          ...textOf(op)
            .split(/[:{]/)[0]
            .matchAll(/\[([^[\]]*)\]/g),
        ]
          .slice(-names.length)
          .map(([, items]) => items.match(/%|-?\d+/g) ?? [])
      : names.map((name) => list(op, name));
  let operand = leading;
  const mixed = lists.map((items) =>
    items.map((item) => (item === "%" || item === DYNAMIC ? { operand: operand++ } : Number(item))),
  );
  const isWhole = mixed.length === names.length && operand === op.operands.length;
  return isWhole
    ? mixed
    : refuse(op, `needs ${names.join(", ")}, and an operand for each open entry`);
}

const sizesOf = ({ size }: Site, items: readonly Mixed[]): Dim[] =>
  items.map((item) => (typeof item === "number" ? item : size(item.operand)));

/** The box that a slice of the operand at `whole` spans. Offsets may depend on data. */
function boxOf(site: Site, whole: number) {
  const { b, op, take, demand } = site;
  const lists = mixedLists(op, ["static_offsets", "static_sizes", "static_strides"], whole + 1);
  const { dims } = take()[whole];
  if (lists.some(({ length }) => length !== dims.length))
    refuse(op, "needs an entry for each axis");
  const [sizes, strides] = lists.slice(1).map((items) => sizesOf(site, items));
  const reach = sizes.map((size, axis) =>
    strides[axis] === 1 ? size : max(add(multiply(subtract(size, 1), strides[axis]), 1), 0),
  );
  const starts = lists[0].map((offset, axis) => {
    demand(strides[axis], ">=", 1, "runs only with positive strides");
    if (typeof offset !== "number") return b.convert(take()[offset.operand], "i64");
    demand(offset, ">=", 0, `starts before axis ${axis} does`);
    demand(dims[axis], ">=", add(offset, reach[axis]), `reaches past the end of axis ${axis}`);
    return b.size(offset);
  });
  return { starts, sizes, strides, reach, zeros: dims.map(() => 0) };
}

export const TENSOR_OPS: Rules = {
  "tensor.extract_slice"(site) {
    const { b, take, declared } = site;
    const { starts, sizes, strides, reach, zeros } = boxOf(site, 0);
    const box = b.dynamicSlice(take()[0], starts, reach);
    const cut = strides.every((stride) => stride === 1) ? box : b.slice(box, zeros, reach, strides);
    // Axes of size 1 that the result's type lacks are dropped.
    const { shape } = declared(0);
    let next = 0;
    const kept = sizes.filter((size) => (size !== 1 || shape[next] === 1) && ++next);
    return [b.reshape(cut, kept)];
  },
  "tensor.insert_slice"(site) {
    const { b, take } = site;
    const { starts, sizes, strides, reach, zeros } = boxOf(site, 1);
    const [source, whole] = take();
    let box = source.dims.length === sizes.length ? source : b.reshape(source, sizes);
    if (strides.some((stride) => stride !== 1)) {
      const gaps = strides.map((stride) => subtract(stride, 1));
      const [isNew, spread] = [b.splat("i1", box.dims, 1), box].map((x) =>
        b.pad(x, 0, zeros, zeros, gaps),
      );
      box = b.select(isNew, spread, b.dynamicSlice(whole, starts, reach));
    }
    return [b.dynamicUpdateSlice(whole, box, starts)];
  },
  "tensor.empty"({ b, declared, size }) {
    const { dtype, shape } = declared(0);
    let operand = 0;
    return [
      b.splat(
        dtype,
        shape.map((extent) => extent ?? size(operand++)),
        0,
      ),
    ];
  },
  "tensor.collapse_shape"({ b, op, take }) {
    const [x] = take(1);
    const groups = [...textOf(op).matchAll(/\[([\d\s,]+)\]/g)].map(([, axes]) =>
      axes.split(",").map(Number),
    );
    if (groups.length > 0 && groups.flat().join() !== [...x.dims.keys()].join())
      refuse(op, "must name each axis once, in order");
    return [
      b.reshape(
        x,
        groups.map((axes) => product(pick(x.dims, axes))),
      ),
    ];
  },
  "tensor.expand_shape"(site) {
    const { shape } = site.declared(0);
    const dims = shape.includes(null)
      ? sizesOf(site, mixedLists(site.op, ["static_output_shape"], 1)[0])
      : (shape as readonly number[]);
    return [site.b.reshape(site.take()[0], dims)];
  },
};
