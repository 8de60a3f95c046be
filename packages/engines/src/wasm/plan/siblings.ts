// Computes arrays of one shape in one kernel, so that they share their loads and their common work.
import type { Node, Step } from "../graph/node.ts";
import type { Statement } from "../graph/statement.ts";
import { FusedKernel } from "./fused.ts";
import { onlyCopies, readsInPlace, written, type Written } from "./written.ts";

/** Shorter loops gain less than it costs to write them again. */
const MIN_TRIPS = 256;
/** A kernel with more expressions or arrays than these runs out of registers. */
const MOST = { size: 1200, arrays: 14 };
/** How many steps a node may move up to join others. */
const REACH = 16;

/** Nodes of one shape, and the kernel that stores them. */
export interface Siblings {
  readonly kind: "siblings";
  readonly outputs: readonly Node[];
}

/** A step, as it will run. */
export interface Unit extends Written {
  readonly step: Exclude<Step, { kind: "node" }> | Siblings;
}

/** Roughly how many instructions a statement runs. */
export type Estimate = (statement: Statement) => number;

function canJoin({ step, trips, uses, statements }: Unit): boolean {
  if (step.kind !== "siblings" || trips < MIN_TRIPS) return false;
  // A plain copy will most likely take over its input's memory, and vanish.
  return uses.size !== 1 || !onlyCopies(statements, [...uses][0]);
}

function belongs(unit: Unit, group: readonly Unit[]): boolean {
  const members = group.flatMap(({ step }) => step.outputs);
  if (members[0].shape.join() !== unit.step.outputs[0].shape.join()) return false;
  const isArray = ({ size }: Node): boolean => size * 16 >= MIN_TRIPS;
  const theirs = new Set([...members, ...group.flatMap(({ uses }) => [...uses].filter(isArray))]);
  const own = [...unit.uses].filter((node) => isArray(node) || members.includes(node));
  return (
    own.some((node) => theirs.has(node)) &&
    new Set([...theirs, ...own]).size < MOST.arrays &&
    group.reduce((sum, { size }) => sum + size, unit.size) <= MOST.size &&
    members.every((node) => !unit.uses.has(node) || readsInPlace(unit.statements, node))
  );
}

/** `units` have one node each. Those that only their own group reads are not stored at all. */
export function joinSiblings(
  units: readonly Unit[],
  yields: readonly Node[],
  kept: ReadonlySet<Node>,
  estimate: Estimate,
): Unit[] {
  const groups: Unit[][] = [];
  const open = new Set<Unit[]>();
  const homes = new Map<Node, Unit[]>();
  const needed = new Set(yields);
  for (const unit of units) {
    const joins = canJoin(unit);
    let home: Unit[] | undefined;
    for (const group of joins ? groups.slice(-REACH).reverse() : []) {
      if (open.has(group) && belongs(unit, group)) home = group;
      const waits = [...unit.uses].some((node) => homes.get(node) === group);
      if (home || waits || group[0].statements.length === 0) break;
    }
    if (!home) groups.push((home = []));
    if (joins) open.add(home);
    home.push(unit);
    for (const node of unit.uses) if (homes.get(node) !== home) needed.add(node);
    for (const node of unit.step.outputs) homes.set(node, home);
  }
  const work = (some: readonly Written[]): number =>
    some.flatMap(({ statements }) => statements).reduce((sum, each) => sum + estimate(each), 0);

  return groups.flatMap((group): Unit[] => {
    if (group.length === 1) return group;
    const members = group.flatMap(({ step }) => step.outputs);
    const outputs = members.filter((node) => needed.has(node));
    const kernel = new FusedKernel(kept, members);
    kernel.sweep(members[0].shape, (index) => {
      for (const node of outputs) kernel.store(node, index, kernel.read(node, index));
    });
    const whole = written(kernel.statements);
    // They may have wanted their lanes along different loops.
    return work([whole]) > work(group)
      ? group
      : [{ ...whole, step: { kind: "siblings", outputs } }];
  });
}
