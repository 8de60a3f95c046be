import type { Builder } from "../../build/builder.ts";
import { asInts } from "../../core/attributes.ts";
import type { Op, Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { attributesOf, hasTrait } from "../../ops/registry.ts";
import { attributeText, type Mesh, namesIn } from "./mesh.ts";
import { refuse } from "./settings.ts";

/** A value on every device. Devices that must agree on it share one `Value`. */
export type Each = readonly Value[];

export interface Exchange {
  readonly b: Builder;
  readonly op: Op;
  readonly mesh: Mesh;
  /** Part `index` of `count` along an axis. */
  readonly part: (x: Value, axis: number, index: number, count: number) => Value;
  /** Makes one value for all the devices that have the same key. */
  readonly once: (key: readonly unknown[], make: () => Value) => Value;
}

function deviceOf({ op, mesh }: Exchange, id: number): number {
  const device = mesh.ids.indexOf(id);
  return device >= 0 ? device : refuse(op, `names device ${id}, which its mesh does not have`);
}

/** The group of each device. There is one replica, so a group of replicas is the device alone, or all. */
function groupsOf(site: Exchange): (readonly number[] | undefined)[] {
  const { op, mesh } = site;
  const { groups, channel, isGlobal, hasDynamicRoot } = attributesOf(op, "stablehlo.all_reduce");
  if (hasDynamicRoot) refuse(op, "with a dynamic root does not run on one device");
  if (groups.kind !== "dense") {
    const axes = namesIn(
      attributeText(op, "replica_groups")
        .split(/\baxes\s*=/)
        .at(-1)!,
    );
    if (
      !axes.every((axis) => mesh.has(axis)) ||
      /sub_axis/.test(attributeText(op, "replica_groups"))
    )
      refuse(op, "has groups that are not whole axes of its mesh");
    return mesh.devices.map((device) => mesh.along(device, axes));
  }
  const ids = asInts(groups) ?? [];
  const hasChannel = (channel?.handle ?? 0) > 0;
  const namesDevices = isGlobal || (hasChannel && /all_to_all|broadcast/.test(op.name));
  if (!namesDevices && ids.some((id) => id > 0))
    refuse(op, "needs several replicas. Export it with shard_map");
  if (!namesDevices || ids.length === 0)
    return mesh.devices.map((device) => (hasChannel ? mesh.devices : [device]));
  const width = groups.type.shape.at(-1) ?? 1;
  const found: number[][] = [];
  for (let start = 0; start < ids.length; start += width) {
    const group = ids
      .slice(start, start + width)
      .flatMap((id) => (id < 0 ? [] : deviceOf(site, id)));
    for (const device of group) found[device] = group;
  }
  return mesh.devices.map((device) => found[device]);
}

function reduced({ b, op, once }: Exchange, parts: Each): Value {
  const [body] = op.regions;
  const [combine, ...others] = body.ops.slice(0, -1).filter(({ name }) => !name.startsWith("sdy."));
  const isPlain =
    combine && others.length === 0 && body.arguments.every((x) => combine.operands.includes(x));
  if (!isPlain || !hasTrait(combine, "commutative"))
    refuse(op, "runs on one device only if its body is one op, such as add or maximum");
  const { dtype } = tensorOf(body.arguments[0]);
  return once(["reduced", ...parts], () =>
    parts
      .map((x) => b.convert(x, dtype))
      .reduce((x, y) => b.make(combine.name as "stablehlo.add", [x, y], {})),
  );
}

/** What a device gets, given what each of its group has and its own place among them. */
type Receive = (site: Exchange, parts: Each, place: number) => Value;

const RECEIVE: Readonly<Record<string, Receive | undefined>> = {
  "stablehlo.all_reduce": reduced,
  "stablehlo.collective_broadcast": (_, [root]) => root,
  "stablehlo.all_gather": ({ b, op, once }, parts) =>
    once(parts, () => b.concatenate(parts, attributesOf(op, "stablehlo.all_gather").dimension)),
  "stablehlo.reduce_scatter"(site, parts, place) {
    const { dimension } = attributesOf(site.op, "stablehlo.reduce_scatter");
    return site.part(reduced(site, parts), dimension, place, parts.length);
  },
  "stablehlo.all_to_all"({ b, op, part }, parts, place) {
    const { splitDimension, concatDimension } = attributesOf(op, "stablehlo.all_to_all");
    const sent = parts.map((x) => part(x, splitDimension, place, parts.length));
    return b.concatenate(sent, concatDimension);
  },
};

export function isCollective({ name }: Op): boolean {
  return name in RECEIVE || /^stablehlo\.(partition_id|collective_(permute|reduce))$/.test(name);
}

/** The results of a collective on every device. One that is sent nothing gets zeros. */
export function exchanged(site: Exchange, operands: readonly Each[]): Each[] {
  const { b, op, mesh } = site;
  if (op.name === "stablehlo.partition_id") return [mesh.ids.map((id) => b.scalar("ui32", id))];
  if (op.name === "stablehlo.collective_permute") {
    const pairs = (asInts(attributesOf(op, op.name).pairs) ?? []).map((id) => deviceOf(site, id));
    const sources = new Map(pairs.flatMap((to, i) => (i % 2 ? [[to, pairs[i - 1]]] : [])));
    return operands.map((x) =>
      x.map((own, device) => x[sources.get(device) ?? -1] ?? b.fill(own, 0)),
    );
  }
  const receive = RECEIVE[op.name] ?? refuse(op, "does not run on one device");
  const groups = groupsOf(site);
  return operands.map((x) =>
    groups.map((group, device) => {
      if (group)
        return receive(
          site,
          group.map((member) => x[member]),
          group.indexOf(device),
        );
      if (op.name !== "stablehlo.collective_broadcast")
        refuse(op, "leaves a device out of its groups");
      return b.fill(x[device], 0);
    }),
  );
}
