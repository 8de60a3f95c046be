import { asFields, asInt, asInts, type Attributes } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import {
  calleeOf,
  customCallTarget,
  type Func,
  type Op,
  type Value,
  walk,
  yielded,
} from "../../core/module.ts";
import { backendConfig } from "../../custom-calls/call.ts";
import { libraryCallShapes } from "../../custom-calls/index.ts";
import { add, floordiv, min, subtract, sum } from "../../dims/arithmetic.ts";
import { omit, pick } from "../../ops/definition.ts";
import type { Template } from "./align.ts";
import { relateReshape } from "./reshapes.ts";
import type { Place, Slot, Solver } from "./slots.ts";
import { relatePad, relateSlice, relateWindow, relateWindowSize } from "./windows.ts";

/** The slots of every axis, and of every attribute that holds sizes. */
export interface Slots {
  readonly shapes: ReadonlyMap<Value, readonly Slot[]>;
  readonly attributes: ReadonlyMap<Op, Readonly<Record<string, readonly Slot[]>>>;
  /** Of the entry function. */
  readonly arguments: readonly (readonly Slot[])[];
  /** Every slot, in the order of the text, with an op's attributes before its results. */
  readonly ordered: readonly Slot[];
  /** Those of values that something computes with. JAX's helpers return some that nothing does. */
  readonly consumed: readonly Slot[];
}

type Shape = readonly Slot[];

/** An op as the rules see it. */
export interface Site {
  readonly op: Op;
  readonly solver: Solver;
  readonly operands: readonly Shape[];
  readonly results: readonly Shape[];
  /** The slots of a list attribute, which has `length` entries of `usual` when it is absent. */
  attribute(
    name: string,
    role: string,
    kind: Place["kind"],
    length?: number,
    usual?: number,
  ): Shape;
}

const ints = (attributes: Attributes | undefined, name: string) => asInts(attributes?.[name]) ?? [];

function joinShapes(
  solver: Solver,
  a: readonly (Slot | undefined)[],
  b: readonly (Slot | undefined)[],
): void {
  a.forEach((slot, axis) => solver.join(slot, b[axis]));
}

/** Scalars, such as the bounds of a clamp, have no axis to join. */
function alike({ solver, operands, results }: Site): void {
  for (const shape of [...operands, ...results])
    joinShapes(solver, results[0] ?? operands[0], shape);
}

/** Joins the window of a gather or scatter, and the batch, with where they come from. */
function relateIndexing(
  { solver }: Site,
  [operand, indices, indexed]: readonly Shape[],
  fields: Attributes,
  names: readonly string[],
): Shape {
  const [window, dropped, ownBatch, indexBatch] = names.map((name) => ints(fields, name));
  const indexVector = asInt(fields.index_vector_dim) ?? 0;
  joinShapes(solver, omit(indices, [indexVector]), omit(indexed, window));
  joinShapes(solver, pick(operand, ownBatch), pick(indices, indexBatch));
  return omit(operand, [...dropped, ...ownBatch]);
}

function relateDot(
  { solver, operands: [lhs, rhs], results: [result] }: Site,
  fields: Attributes,
): void {
  const [lhsBatch, rhsBatch, lhsSum, rhsSum] = [
    "lhs_batching",
    "rhs_batching",
    "lhs_contracting",
    "rhs_contracting",
  ].map((name) => ints(fields, `${name}_dimensions`));
  joinShapes(solver, pick(lhs, [...lhsBatch, ...lhsSum]), pick(rhs, [...rhsBatch, ...rhsSum]));
  const free = [...omit(lhs, [...lhsBatch, ...lhsSum]), ...omit(rhs, [...rhsBatch, ...rhsSum])];
  joinShapes(solver, [...pick(lhs, lhsBatch), ...free], result);
}

function relateConvolution(site: Site): void {
  const {
    op,
    solver,
    operands: [lhs, rhs],
    results: [result],
  } = site;
  const fields = asFields(op.attributes.dimension_numbers) ?? {};
  const axis = (name: string) => asInt(fields[`${name}_dimension`]) ?? 0;
  solver.join(lhs[axis("input_batch")], result[axis("output_batch")]);
  solver.join(lhs[axis("input_feature")], rhs[axis("kernel_input_feature")]);
  solver.join(rhs[axis("kernel_output_feature")], result[axis("output_feature")]);
  const [inputs, kernels, outputs] = ["input", "kernel", "output"].map((name) =>
    ints(fields, `${name}_spatial_dimensions`),
  );
  const padding = site.attribute("padding", "padding", "setting", 2 * inputs.length, 0);
  const setting = (name: string, i: number) => ints(op.attributes, name)[i] ?? 1;
  inputs.forEach((input, i) =>
    relateWindow(solver, {
      extent: lhs[input],
      window: rhs[kernels[i]],
      stride: setting("window_strides", i),
      padding: padding.slice(2 * i, 2 * i + 2),
      dilations: [setting("lhs_dilation", i), setting("rhs_dilation", i)],
      result: result[outputs[i]],
    }),
  );
}

function relateReduceWindow(site: Site): void {
  const { op, solver, operands, results } = site;
  const rank = results[0].length;
  const windows = site.attribute("window_dimensions", "window", "setting");
  const strides = site.attribute("window_strides", "stride", "setting", rank, 1);
  const padding = site.attribute("padding", "padding", "setting", 2 * rank, 0);
  results.forEach((result, i) => {
    joinShapes(solver, results[0], result);
    joinShapes(solver, operands[0], operands[i]);
  });
  operands[0].forEach((extent, axis) => {
    // A cumulative sum has a window as long as its axis. A window of 2 or 3 is more likely a stencil.
    if (extent.values.some((size) => size > 3)) solver.join(extent, windows[axis]);
    relateWindow(solver, {
      extent,
      window: windows[axis],
      stride: strides[axis],
      padding: padding.slice(2 * axis, 2 * axis + 2),
      dilations: ["base_dilations", "window_dilations"].map(
        (name) => ints(op.attributes, name)[axis] ?? 1,
      ),
      result: results[0][axis],
    });
  });
}

function relateCustomCall(site: Site): void {
  const { op, solver, operands, results } = site;
  if (/^mhlo\.(?!topk)|^Sharding$/.test(customCallTarget(op) ?? "")) return alike(site);
  const derived = (inputs: Slot[], values: number[], formula: Parameters<Solver["define"]>[2]) => {
    const slot = solver.slot(values, {
      op,
      role: "rank",
      what: "a size of the factors",
      kind: "extent",
    });
    solver.define(slot, inputs, formula);
    return slot;
  };
  const shapes = libraryCallShapes<Slot>(op, operands, {
    min: (a, b) =>
      derived(
        [a, b],
        a.values.map((size, k) => Math.min(size, b.values[k])),
        min,
      ),
    predecessor: (a) =>
      derived(
        [a],
        a.values.map((size) => size - 1),
        (dim) => subtract(dim, 1),
      ),
  });
  shapes?.forEach((shape, i) => joinShapes(solver, results[i], shape));
  // The right-hand side of a solve has the shape of the solution that overwrites it.
  if (shapes && /trsm|gtsv/.test(customCallTarget(op) ?? ""))
    joinShapes(solver, results[0], operands.findLast((shape) => shape.length > 0) ?? []);
}

/** What each op requires of its axes. Any other op of StableHLO or CHLO is elementwise. */
const RULES: Readonly<Record<string, (site: Site) => void>> = {
  constant() {},
  iota() {},
  get_dimension_size() {},
  rng_bit_generator() {},
  broadcast_in_dim({ op, solver, operands: [operand], results: [result] }) {
    const axes = ints(op.attributes, "broadcast_dimensions");
    operand.forEach((slot, i) => slot.is(1) || solver.join(slot, result[axes[i]]));
  },
  transpose: ({ op, solver, operands: [operand], results: [result] }) =>
    joinShapes(solver, pick(operand, ints(op.attributes, "permutation")), result),
  reshape: ({ solver, operands: [operand], results: [result] }) =>
    relateReshape(solver, operand, result),
  concatenate({ op, solver, operands, results: [result] }) {
    const axis = asInt(op.attributes.dimension) ?? 0;
    for (const operand of operands) joinShapes(solver, omit(result, [axis]), omit(operand, [axis]));
    const parts = operands.map((operand) => operand[axis]);
    solver.define(result[axis], parts, (...dims) => sum(dims));
    for (const [i, part] of parts.length <= 16 ? parts.entries() : []) {
      solver.derive(part, [result[axis], ...omit(parts, [i])], (whole, ...rest) =>
        subtract(whole, sum(rest)),
      );
    }
  },
  slice: relateSlice,
  pad: relatePad,
  reduce({ op, solver, operands, results }) {
    results.forEach((result, i) => {
      joinShapes(solver, operands[0], operands[i]);
      joinShapes(solver, omit(operands[0], ints(op.attributes, "dimensions")), result);
    });
  },
  reduce_window: relateReduceWindow,
  select_and_scatter(site) {
    const {
      op,
      solver,
      operands: [operand, source],
      results: [result],
    } = site;
    joinShapes(solver, operand, result);
    const padding = site.attribute("padding", "padding", "setting", 2 * operand.length, 0);
    const setting = (name: string, axis: number) => ints(op.attributes, name)[axis] ?? 1;
    operand.forEach((extent, axis) =>
      relateWindow(solver, {
        extent,
        window: setting("window_dimensions", axis),
        stride: setting("window_strides", axis),
        padding: padding.slice(2 * axis, 2 * axis + 2),
        dilations: [1, 1],
        result: source[axis],
      }),
    );
  },
  convolution: relateConvolution,
  dot_general: (site) => relateDot(site, asFields(site.op.attributes.dot_dimension_numbers) ?? {}),
  dot({ solver, operands: [lhs, rhs], results: [result] }) {
    solver.join(lhs.at(-1), rhs[0]);
    joinShapes(solver, [...lhs.slice(0, -1), ...rhs.slice(1)], result);
  },
  gather(site) {
    const {
      op,
      solver,
      operands,
      results: [result],
    } = site;
    const fields = asFields(op.attributes.dimension_numbers) ?? {};
    const names = [
      "offset_dims",
      "collapsed_slice_dims",
      "operand_batching_dims",
      "start_indices_batching_dims",
    ];
    relateIndexing(site, [...operands, result], fields, names);
    const sizes = site.attribute("slice_sizes", "size", "bound");
    const kept = omit(sizes, [...ints(fields, names[1]), ...ints(fields, names[2])]);
    joinShapes(solver, kept, pick(result, ints(fields, names[0])));
    for (const size of kept) relateWindowSize(solver, op, operands[0][sizes.indexOf(size)], size);
  },
  scatter(site) {
    const { op, solver, operands, results } = site;
    const [indices, ...updates] = operands.slice(results.length);
    results.forEach((result, i) => {
      for (const shape of [operands[i], result]) joinShapes(solver, operands[0], shape);
      joinShapes(solver, updates[0], updates[i]);
    });
    const fields = asFields(op.attributes.scatter_dimension_numbers) ?? {};
    const names = [
      "update_window_dims",
      "inserted_window_dims",
      "input_batching_dims",
      "scatter_indices_batching_dims",
    ];
    const extents = relateIndexing(site, [operands[0], indices, updates[0]], fields, names);
    pick(updates[0], ints(fields, names[0])).forEach((size, i) =>
      relateWindowSize(solver, op, extents[i], size),
    );
  },
  dynamic_slice(site) {
    const {
      op,
      solver,
      operands: [operand],
      results: [result],
    } = site;
    const sizes = site.attribute("slice_sizes", "size", "bound");
    joinShapes(solver, sizes, result);
    operand.forEach((extent, axis) => relateWindowSize(solver, op, extent, sizes[axis]));
  },
  dynamic_update_slice({ op, solver, operands: [operand, update], results: [result] }) {
    joinShapes(solver, operand, result);
    operand.forEach((extent, axis) => relateWindowSize(solver, op, extent, update[axis]));
  },
  triangular_solve({ op, solver, operands: [a, b], results: [result] }) {
    const isLeft = op.attributes.left_side?.kind === "bool" && op.attributes.left_side.value;
    joinShapes(solver, b, result);
    joinShapes(solver, a.slice(0, -2), b);
    for (const side of a.slice(-2)) solver.join(side, b.at(isLeft ? -2 : -1));
  },
  cholesky(site) {
    alike(site);
    site.solver.join(site.results[0].at(-1), site.results[0].at(-2));
  },
  fft(site) {
    alike(site);
    const lengths = site.attribute("fft_length", "length", "extent");
    for (const shape of [site.operands[0], site.results[0]])
      joinShapes(site.solver, lengths, shape.slice(-lengths.length));
    const length = lengths[lengths.length - 1];
    for (const [last] of [site.operands[0].slice(-1), site.results[0].slice(-1)])
      if (!last.equals(length))
        site.solver.define(last, [length], (dim) => add(floordiv(dim, 2), 1));
  },
  top_k(site) {
    const {
      op,
      solver,
      operands: [operand],
      results,
    } = site;
    const [k] = site.attribute("k", "k", "bound");
    for (const result of results) joinShapes(solver, [...operand.slice(0, -1), k], result);
    relateWindowSize(solver, op, operand[operand.length - 1], k);
  },
  optimization_barrier: ({ solver, operands, results }) =>
    operands.forEach((operand, i) => joinShapes(solver, operand, results[i])),
  custom_call: relateCustomCall,
};

/** The lists of values that an op passes on unchanged. */
function passedOn(
  op: Op,
  functions: ReadonlyMap<string, Func>,
): (readonly Value[])[][] | undefined {
  const callee = functions.get(calleeOf(op) ?? "")?.body;
  if (callee)
    return [
      [op.operands, callee.arguments],
      [op.results, yielded(callee)],
    ];
  if (op.name === "stablehlo.while") {
    return [
      [
        op.operands,
        op.results,
        ...op.regions.map((region) => region.arguments),
        yielded(op.regions[1]),
      ],
    ];
  }
  if (op.name === "stablehlo.case" || op.name === "stablehlo.if")
    return [[op.results, ...op.regions.map(yielded)]];
  return op.name.endsWith(".return") ? [] : undefined;
}

/** Makes the slots of the template, in the order of its text, and tells the solver how they relate. */
export function relate(template: Template, solver: Solver): Slots {
  const shapes = new Map<Value, Shape>();
  const attributes = new Map<Op, Record<string, Shape>>();
  const functions = new Map(template.functions.map((func) => [func.name, func]));

  function shapeOf(value: Value, op: Op | undefined): Shape {
    let shape = shapes.get(value);
    if (!shape) {
      const extents = (template.types.get(value) ?? []).map((type) =>
        type.kind === "tensor" ? type.shape : [],
      );
      shape = extents[0].map((_, axis) =>
        solver.slot(
          extents.map((sizes) => sizes[axis] as number),
          { op, role: `axis${axis}`, what: `the size of axis ${axis}`, kind: "extent" },
        ),
      );
      shapes.set(value, shape);
    }
    return shape;
  }

  function relateOp(op: Op): void {
    const of = (value: Value) => shapeOf(value, op);
    const groups = passedOn(op, functions);
    for (const [first, ...others] of groups ?? []) {
      for (const values of others)
        values.forEach((value, i) => joinShapes(solver, of(first[i]), of(value)));
    }
    for (const region of op.regions) region.arguments.forEach(of);
    const [operands, results] = [op.operands.map(of), op.results.map(of)];
    const attribute: Site["attribute"] = (name, role, kind, length = 0, usual = 0) => {
      const lists = (template.peers.get(op) ?? []).map(({ attributes: { [name]: given } }) =>
        given?.kind === "int"
          ? [Number(given.value)]
          : (asInts(given) ?? Array<number>(length).fill(usual)),
      );
      const slots = lists[0].map((_, i) => {
        const axis =
          name === "padding" ? `${i % 2 ? "after" : "before"} axis ${i >> 1}` : `of axis ${i}`;
        const place = {
          op,
          kind,
          role: `${role}${name === "k" ? "" : i}`,
          what: name === "k" ? "k" : `the ${role} ${axis}`,
        };
        return solver.slot(
          lists.map((list) => list[i]),
          place,
        );
      });
      attributes.set(op, { ...attributes.get(op), [name]: slots });
      return slots;
    };
    if (groups) return;
    for (const key of customCallTarget(op) ? Object.keys(backendConfig(op)) : []) {
      const values = (template.peers.get(op) ?? []).map(
        (peer) => asInt(backendConfig(peer)[key]) ?? 0,
      );
      const isAxis = (slot: Slot) => slot.values[0] === values[0] && values[0] > 1;
      if (values.length > 1 ? new Set(values).size === 1 : !operands.flat().some(isAxis)) continue;
      const slot = solver.slot(values, {
        op,
        role: key,
        what: `its setting ${key}`,
        kind: "bound",
      });
      for (const axis of operands.flat().filter(isAxis))
        solver.suggest(slot, axis, (formula) => ({ formula, sure: false }));
      attributes.set(op, { ...attributes.get(op), [key]: [slot] });
    }
    const [dialect, name] = op.name.split(".");
    if (!["stablehlo", "chlo", "check"].includes(dialect)) {
      fail(
        "lift-op",
        `How the sizes pass through ${op.name} is not known, so this module cannot be lifted.`,
        op.span,
      );
    }
    (Object.hasOwn(RULES, name) ? RULES[name] : alike)({
      op,
      solver,
      operands,
      results,
      attribute,
    });
  }

  const args = template.functions[0].body.arguments.map((value) => shapeOf(value, undefined));
  const ordered = new Set(args.flat());
  const consumed = new Set<Value>(yielded(template.functions[0].body));
  for (const { body } of template.functions) {
    for (const value of body.arguments) shapeOf(value, body.ops[0]);
    walk(body, (op) => {
      relateOp(op);
      if (op.name !== "func.return") for (const value of op.operands) consumed.add(value);
      const own = op.results.map((value) => shapeOf(value, op));
      for (const slot of [...Object.values(attributes.get(op) ?? {}), ...own].flat())
        ordered.add(slot);
    });
  }
  return {
    shapes,
    attributes,
    arguments: args,
    consumed: [...consumed].flatMap((value) => shapeOf(value, undefined)),
    ordered: [...new Set([...ordered, ...solver.slots])],
  };
}
