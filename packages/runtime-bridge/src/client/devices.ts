import { InputError } from "@refinery/tensor";
import type { Device } from "../protocol/messages.ts";

/** The devices that a choice such as `cuda:1`, `gpu` or `cpu:0,cpu:1` names, all of one platform. */
export function selectDevices(devices: readonly Device[], choice?: string): Device[] {
  const words = (choice ?? "")
    .toLowerCase()
    .split(/[\s,;]+/)
    .filter(Boolean);
  const platform = devices[0].platform;
  const named = (words.length > 0 ? words : [platform]).flatMap((word) => {
    const id = /^\d+$/.test(word) ? `${platform}:${word}` : word;
    const matches = devices.filter((device) => {
      const aliases = [device.id, device.platform];
      if (device.platform !== "cpu") aliases.push("gpu", device.id.replace(/^\w+/, "gpu"));
      return aliases.includes(id);
    });
    if (matches.length > 0) return matches;
    const known = devices.map((device) => device.id).join(", ");
    throw new InputError(`There is no device "${word}". The runtime sees ${known}.`);
  });
  if (named.some((device) => device.platform !== named[0].platform)) {
    throw new InputError(`"${choice}" names devices of several platforms. Choose those of one.`);
  }
  return [...new Set(named)];
}
