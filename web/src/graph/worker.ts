import { evaluateAmount, type Instance, type Op, type Region } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import { costFor } from "../cost/worker.ts";
import { lineSpan, origin } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";
import { type Layout, layOut } from "./layout.ts";
import { nodesOf, titleOf } from "./nodes.ts";
import { type Body, bodiesOf, type Scope, searchOps, shownOps, stretchesTo } from "./scopes.ts";

export interface Crumb {
  readonly label: string;
  readonly scope: Scope;
}

export interface Drawing extends Layout {
  /** From the entry to what is in view. */
  readonly crumbs: readonly Crumb[];
  /** The other regions of the op that holds this one, such as a loop's condition. */
  readonly siblings: readonly Crumb[];
}

function entryOf({ analysis }: Session): Instance {
  if (!analysis.entry) throw new InputError("There is no function to draw.");
  return analysis.entry;
}

function regionName(op: Op, index: number): string {
  if (op.regions.length < 2) return titleOf(op);
  const names = { "stablehlo.while": ["condition", "body"], "stablehlo.if": ["true", "false"] }[
    op.name as string
  ];
  return `${titleOf(op)} ${names?.[index] ?? `branch ${index}`}`;
}

/** An export's entry often only checks sizes and calls the real function, so that one is shown. */
function firstScope(entry: Instance, everything: boolean): Scope {
  const path: [number, number][] = [];
  for (let body: Body = { instance: entry, region: entry.func.body }; ;) {
    const [first, ...rest] = shownOps(body, everything);
    const callee = body.instance.callees.get(body.region.ops[first]);
    if (!callee || rest.length > 1 || path.length > 8) return { path };
    path.push([first, 0]);
    body = { instance: callee, region: callee.func.body };
  }
}

/** Goes as far along the scope as the module, which may have been edited, allows. */
export function draw(session: Session, wanted: Scope | undefined, everything: boolean): Drawing {
  const entry = entryOf(session);
  const { path, stretch } = wanted ?? firstScope(entry, everything);
  let body: Body = { instance: entry, region: entry.func.body };
  let siblings: Crumb[] = [];
  const crumbs: Crumb[] = [{ label: `@${entry.func.name}`, scope: { path: [] } }];
  for (const [depth, [index, region]] of path.entries()) {
    const op = body.region.ops.at(index);
    const bodies = op ? bodiesOf(body.instance, op) : [];
    if (!op || !bodies[region]) break;
    const all = bodies.map((_, i): Crumb => ({
      label: regionName(op, i),
      scope: { path: [...path.slice(0, depth), [index, i]] },
    }));
    crumbs.push(all[region]);
    siblings = all.filter((_, i) => i !== region);
    body = bodies[region];
  }
  const reached = crumbs.at(-1)!.scope.path;
  if (stretch && reached.length === path.length) {
    for (const [from, to] of stretchesTo(shownOps(body, everything).length, stretch[0])) {
      if (to - from < stretch[1] - stretch[0]) break;
      crumbs.push({ label: `ops ${from + 1}–${to}`, scope: { path, stretch: [from, to] } });
    }
  }
  const { nodes, edges } = nodesOf(session, body, crumbs.at(-1)!.scope, everything);
  return { ...layOut(nodes, edges), crumbs, siblings };
}

export interface Found {
  readonly scope: Scope;
  readonly offset: number;
  readonly label: string;
}

const MAX_FOUND = 30;

function find(
  session: Session,
  everything: boolean,
  limit: number,
  matches: (op: Op) => boolean,
): Found[] {
  const found: Found[] = [];
  const shown = new Map<Region, Map<number, number>>();
  searchOps(entryOf(session), (op, index, body, path) => {
    if (!op.span || !matches(op)) return false;
    const positions =
      shown.get(body.region) ?? new Map(shownOps(body, everything).map((at, i) => [at, i]));
    shown.set(body.region, positions);
    const position = positions.get(index);
    if (position === undefined) return false;
    const name = op.results[0]?.name;
    const { line } = session.lines.position(op.span.start);
    const scope = { path, stretch: stretchesTo(positions.size, position).at(-1) };
    const label = `${name ? `%${name} = ` : ""}${titleOf(op)}, line ${line}`;
    return found.push({ scope, offset: op.span.start, label }) >= limit;
  });
  return found;
}

/** By the name of an op, its result or its callee, or by the exporter's file and line. */
export function search(session: Session, query: string, everything: boolean): Found[] {
  const wanted = query.trim().toLowerCase();
  const texts = (op: Op) => [
    op.name,
    titleOf(op),
    origin(op.location) ?? "",
    ...op.results.map(({ name }) => `%${name}`),
  ];
  return find(session, everything, MAX_FOUND, (op) =>
    texts(op).some((text) => text.toLowerCase().includes(wanted)),
  );
}

/** The op that starts on a line, if it is drawn. */
export function locate(session: Session, line: number, everything: boolean): Found | undefined {
  const { start, end } = lineSpan(session, line);
  return find(session, everything, 1, ({ span }) => span!.start >= start && span!.start < end).at(
    0,
  );
}

/** By offset. A call or a loop counts all that is written inside it. */
export function costs(session: Session, what: "flops" | "bytes"): Map<number, number> {
  const cost = costFor(session.analysis);
  const sums = new Map<number, number>();
  const totals = new Map<Region, number>();
  const total = ({ instance, region }: Body): number => {
    if (totals.has(region)) return totals.get(region)!;
    totals.set(region, 0);
    let sum = 0;
    for (const op of region.ops) {
      const own = cost?.ops.get(op);
      const dims = own ? (what === "flops" ? [own.flops, own.transcendentals] : [own.bytes]) : [];
      const parts = [
        ...dims.map((dim) => evaluateAmount(dim, session.sizes) ?? 0),
        ...bodiesOf(instance, op).map(total),
      ];
      const amount = parts.reduce((a, b) => a + b, 0);
      if (op.span && amount > 0) sums.set(op.span.start, amount);
      sum += amount;
    }
    totals.set(region, sum);
    return sum;
  };
  const entry = entryOf(session);
  total({ instance: entry, region: entry.func.body });
  return sums;
}
