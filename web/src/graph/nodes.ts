import { calleeOf, customCallTarget, formatShape, type Op, type Value, walk } from "@refinery/ir";
import type { TextRange } from "../store/problem.ts";
import { plural } from "../ui/format.ts";
import type { Session } from "../worker/session.ts";
import { type Body, bodiesOf, groupsOf, hiddenValues, type Scope, shownOps } from "./scopes.ts";

export interface GraphNode {
  readonly kind: "input" | "op" | "group";
  readonly title: string;
  readonly detail: string;
  /** Its place in the text. */
  readonly range: TextRange | undefined;
  /** The offsets of its ops in the text, by which overlays go. */
  readonly offsets: readonly number[];
  /** What a group opens. */
  readonly inside?: Scope | undefined;
}

export interface GraphEdge {
  readonly from: number;
  readonly to: number;
  /** The symbolic shapes that pass. */
  readonly label: string;
}

/** More values from outside, such as a network's weights, share one node. */
const MAX_INPUTS = 24;

export function titleOf(op: Op): string {
  const target = calleeOf(op) ?? customCallTarget(op);
  return target ? `@${target}` : op.name.replace(/^(stablehlo|func)\./, "");
}

function usedBy(op: Op): Value[] {
  const used = [...op.operands];
  const own = new Set<Value>();
  const note = ({ regions }: Op) =>
    regions.forEach((region) => region.arguments.forEach((value) => own.add(value)));
  note(op);
  for (const region of op.regions) {
    walk(region, (inner) => {
      used.push(...inner.operands.filter((value) => !own.has(value)));
      for (const result of inner.results) own.add(result);
      note(inner);
    });
  }
  return used;
}

export function nodesOf(session: Session, body: Body, scope: Scope, everything: boolean) {
  const { instance, region } = body;
  const shown = shownOps(body, everything);
  const stretch = scope.stretch ?? [0, shown.length];
  const lineOf = ({ span }: Op) => span && session.lines.position(span.start).line;
  const rangeOf = (value: Pick<Value, "span">) => value.span && session.range(value.span);

  function opNode(index: number): GraphNode {
    const op = region.ops[index];
    const bodies = bodiesOf(instance, op);
    const main = op.name === "stablehlo.while" ? 1 : 0;
    const name = op.results[0]?.name?.replace(/#0$/, "");
    const size = bodies[main] && plural(shownOps(bodies[main], everything).length, "op");
    return {
      kind: size ? "group" : "op",
      title: titleOf(op),
      detail: [name && `%${name}`, size].filter(Boolean).join(" · "),
      range: rangeOf(op.results[0] ?? op) ?? rangeOf(op),
      offsets: op.span ? [op.span.start] : [],
      inside: size ? { path: [...scope.path, [index, main]] } : undefined,
    };
  }

  const groups = groupsOf(stretch);
  const members =
    groups.length > 0
      ? groups.map((each) => shown.slice(...each))
      : shown.slice(...stretch).map((index) => [index]);
  const nodes = members.map((indices, i): GraphNode => {
    if (groups.length === 0) return opNode(indices[0]);
    const ops = indices.map((index) => region.ops[index]);
    return {
      kind: "group",
      title: `lines ${lineOf(ops[0])}–${lineOf(ops.at(-1)!)}`,
      detail: plural(ops.length, "op"),
      range: rangeOf(ops[0].results[0] ?? ops[0]),
      offsets: ops.flatMap(({ span }) => span?.start ?? []),
      inside: { path: scope.path, stretch: groups[i] },
    };
  });

  const owners = new Map<Value, number>();
  members.forEach((indices, node) => {
    for (const index of indices)
      for (const result of region.ops[index].results) owners.set(result, node);
  });
  const skipped = everything ? new Set() : hiddenValues(instance);
  const uses = members.flatMap((indices, to) =>
    indices
      .flatMap((index) => usedBy(region.ops[index]))
      .filter((value) => !skipped.has(value))
      .map((value) => ({ value, to })),
  );
  const outside = [...new Set(uses.map(({ value }) => value))].filter(
    (value) => !owners.has(value),
  );
  const input = (title: string, detail: string, value: Value) =>
    nodes.push({ kind: "input", title, detail, range: rangeOf(value), offsets: [] }) - 1;
  const shared =
    outside.length > MAX_INPUTS
      ? input("inputs", plural(outside.length, "value"), outside[0])
      : undefined;
  const names = new Map(session.analysis.arguments.map(({ span, name }) => [span?.start, name]));
  for (const value of outside) {
    const name =
      value.location?.kind === "name" ? value.location.name : names.get(value.span?.start ?? -1);
    owners.set(
      value,
      shared ?? input(name ?? `%${value.name}`, name ? `%${value.name}` : "", value),
    );
  }

  const passing = new Map<string, { from: number; to: number; values: Set<Value> }>();
  for (const { value, to } of uses) {
    const from = owners.get(value)!;
    const edge = passing.get(`${from} ${to}`) ?? { from, to, values: new Set() };
    if (from !== to) passing.set(`${from} ${to}`, { ...edge, values: edge.values.add(value) });
  }
  const edges = [...passing.values()].map(({ from, to, values }): GraphEdge => {
    const [first] = values;
    const shape = instance.shapes.get(first);
    const text = shape ? formatShape(shape).replace("[]", "") : "";
    return { from, to, label: text + (values.size > 1 ? ` +${values.size - 1}` : "") };
  });
  return { nodes, edges };
}
