import { asString } from "../../core/attributes.ts";
import type { Module, Op } from "../../core/module.ts";
import { printAttribute } from "../../syntax/attribute-printer.ts";
import { refuse, symbolOf, textOf } from "./settings.ts";
import { WRITTEN_FORM } from "../../syntax/op-syntax.ts";

/** Each device gets its own copy of what differs between devices. */
const MAX_DEVICES = 1024;
const NAME = /"(?:[^"\\]|\\.)*"/g;

export const namesIn = (text: string): string[] => text.match(NAME) ?? [];

export function attributeText(op: Op, name: string): string {
  return printAttribute(op.attributes[name] ?? refuse(op, `needs '${name}'`));
}

/** Shardy's mesh. A device is known by its place in it, and an axis by its quoted name. */
export class Mesh {
  readonly devices: readonly number[];
  /** What `partition_id` gives on each. */
  readonly ids: readonly number[];
  private readonly axes = new Map<string, { size: number; stride: number }>();

  /** The one that a `sdy.manual_computation` names, or holds. */
  constructor(op: Op, { others }: Module) {
    const own = attributeText(op, "out_shardings") + attributeText(op, "in_shardings");
    const name = /<\s*@("[^"]*"|[\w$.]+)/.exec(own)?.[1].replaceAll('"', "");
    const nameOf = (mesh: Op) =>
      WRITTEN_FORM in mesh.attributes ? symbolOf(mesh) : asString(mesh.attributes.sym_name);
    const declared = others.find((other) => other.name === "sdy.mesh" && nameOf(other) === name);
    if (name !== undefined && !declared) refuse(op, `needs the mesh @${name}, which is not here`);
    const [, axes = "", ids] =
      /<\s*\[([^\]<]*)\]\s*(?:,\s*device_ids\s*=\s*\[([^\]]*)\])?/.exec(
        declared ? textOf(declared) : own,
      ) ?? [];
    let count = 1;
    for (const [, axis, size] of [...axes.matchAll(/("[^"]*")\s*=\s*(\d+)/g)].reverse()) {
      this.axes.set(axis, { size: Number(size), stride: count });
      count *= Number(size);
    }
    if (count < 1 || count > MAX_DEVICES)
      refuse(op, `has ${count} devices, and the limit is ${MAX_DEVICES}. Export on a smaller mesh`);
    this.devices = [...Array(count).keys()];
    this.ids = ids?.split(",").map(Number) ?? this.devices;
  }

  has(axis: string): boolean {
    return this.axes.has(axis);
  }

  /** The devices that differ from this one only along these axes, of which the first is major. */
  along(device: number, axes: readonly string[]): number[] {
    return axes.reduce(
      (devices, axis) => {
        const { size, stride } = this.axes.get(axis)!;
        return devices.flatMap((from) => {
          const first = from - (Math.floor(from / stride) % size) * stride;
          return Array.from({ length: size }, (_, i) => first + i * stride);
        });
      },
      [device],
    );
  }
}

/** For each value of `in_shardings` or `out_shardings`, the manual axes that split each of its own. */
export function splitsOf(op: Op, name: string, manual: readonly string[]): string[][][] {
  const text = attributeText(op, name).replace(/mesh<[^>]*>/g, "@mesh");
  return [...text.matchAll(/<\s*@[^,]*,\s*\[([^\]]*)\]([^>]*)>/g)].map(([, dims, rest]) => {
    const isManual = (axis: string) => manual.includes(axis);
    if (namesIn(rest.split("unreduced")[1] ?? "").some(isManual))
      refuse(op, "takes or gives an unreduced value. Sum it inside shard_map");
    if ([...dims.matchAll(/("[^"]*"):/g)].some(([, axis]) => isManual(axis)))
      refuse(op, "is split along part of a manual axis. Give that part a name in the mesh");
    return [...dims.matchAll(/\{([^}]*)\}/g)].map(([, axes]) => namesIn(axes).filter(isManual));
  });
}
