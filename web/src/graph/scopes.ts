// The graph shows one region at a time, and a long region a stretch at a time, so that no view
// has more than about a hundred nodes, however large the module.
import { customCallTarget, type Instance, type Op, type Region, type Value } from "@refinery/ir";

/** Plain data that names what is in view. */
export interface Scope {
  /** From the entry: the index of an op, and which of its regions. A call has one, its callee's. */
  readonly path: readonly (readonly [op: number, region: number])[];
  /** Of the ops that are not hidden. All when absent. */
  readonly stretch?: Stretch | undefined;
}

export type Stretch = readonly [from: number, to: number];

export interface Body {
  readonly instance: Instance;
  readonly region: Region;
}

const MAX_OPS = 100;
const MAX_GROUPS = 25;

/** The scalar bodies of reductions and sorts are not worth opening. */
export function bodiesOf(instance: Instance, op: Op): Body[] {
  const callee = instance.callees.get(op);
  if (callee) return [{ instance: callee, region: callee.func.body }];
  const opens = /^(stablehlo\.(while|if|case)|shape\.assuming)$/.test(op.name);
  return opens ? op.regions.map((region) => ({ instance, region })) : [];
}

const RESHAPES = /\.(convert|reshape|(dynamic_)?broadcast_in_dim|dynamic_reshape)$/;

/** Constants and sizes, and values that only dress those up. */
const hidden = new WeakMap<Instance, Set<Value>>();

export function hiddenValues(instance: Instance): Set<Value> {
  const known = hidden.get(instance);
  if (known) return known;
  const values = new Set<Value>();
  for (const [value, shape] of instance.shapes) {
    if (shape.kind === "tensor" && shape.contents) values.add(value);
  }
  const isScalar = (value: Value) => {
    const shape = instance.shapes.get(value);
    return shape?.kind !== "tensor" || shape.shape.length === 0;
  };
  const search = ({ ops }: Region): void => {
    for (const op of ops) {
      op.regions.forEach(search);
      const trivial =
        op.name.endsWith(".constant") ||
        (op.operands.length > 0 &&
          bodiesOf(instance, op).length === 0 &&
          op.operands.every((value) => values.has(value)) &&
          (RESHAPES.test(op.name) || op.results.every(isScalar)));
      if (trivial) for (const result of op.results) values.add(result);
    }
  };
  search(instance.func.body);
  hidden.set(instance, values);
  return values;
}

/** The indices of the ops to draw. */
export function shownOps({ instance, region }: Body, everything: boolean): number[] {
  const values = hiddenValues(instance);
  const isShown = (op: Op) =>
    op.results.length > 0
      ? !op.results.every((value) => values.has(value))
      : customCallTarget(op) !== "shape_assertion";
  return [...region.ops.keys()].filter((i) => everything || isShown(region.ops[i]));
}

/** The groups of a stretch that is too long to draw op by op. */
export function groupsOf([from, to]: Stretch): Stretch[] {
  if (to - from <= MAX_OPS) return [];
  let size = MAX_OPS / 2;
  while ((to - from) / size > MAX_GROUPS) size *= 10;
  return Array.from({ length: Math.ceil((to - from) / size) }, (_, i) => [
    from + i * size,
    Math.min(from + (i + 1) * size, to),
  ]);
}

/** The ever shorter stretches that hold a position, without the whole. */
export function stretchesTo(count: number, position: number): Stretch[] {
  const found: Stretch[] = [];
  for (let stretch: Stretch | undefined = [0, count]; ; found.push(stretch)) {
    stretch = groupsOf(stretch).find(([from, to]) => from <= position && position < to);
    if (!stretch) return found;
  }
}

/** Visits each op once, by the first path that leads to it, until `visit` returns true. */
export function searchOps(
  entry: Instance,
  visit: (op: Op, index: number, body: Body, path: Scope["path"]) => boolean,
): void {
  const seen = new Set<Region>();
  const search = (body: Body, path: Scope["path"]): boolean =>
    seen.size < seen.add(body.region).size &&
    body.region.ops.some(
      (op, index) =>
        visit(op, index, body, path) ||
        bodiesOf(body.instance, op).some((inner, i) => search(inner, [...path, [index, i]])),
    );
  search({ instance: entry, region: entry.func.body }, []);
}
