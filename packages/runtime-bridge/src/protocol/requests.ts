// The header of each request. Clients import only the types, which keeps zod out of the page.
import { LIMITS } from "@refinery/ir";
import { type DType, isDType } from "@refinery/tensor";
import { z } from "zod";
import type { Compiled, Ran, RuntimeInfo, Signature } from "./messages.ts";

const count = z.int().nonnegative();
const id = z.string().max(100);
const devices = z.array(id).min(1).max(4096);
const axes = z.array(count.nullable()).readonly();

const signature = z.object({
  dtype: z.custom<DType>((name) => typeof name === "string" && isDType(name), "no element type"),
  shape: z.array(count).max(LIMITS.rank).readonly(),
});

export const REQUESTS = {
  devices: z.object({}),
  setup: z.object({}),
  /** The payload is the module's text, then each resource. */
  compile: z.object({
    devices,
    sharding: z.object({ arguments: axes, results: axes }).optional(),
    resources: z.array(z.object({ name: id, bytes: count })).default([]),
  }),
  /** The payload is each input that is not a buffer. */
  run: z.object({
    executable: id,
    inputs: z.array(z.union([signature, z.object({ buffer: id })])),
    results: z.enum(["send", "keep", "drop"]).default("send"),
    repeat: z.int().min(1).max(10_000).default(1),
  }),
  upload: signature.extend({ device: id }),
  read: z.object({ buffer: id }),
  release: z.object({ buffers: z.array(id) }),
  artifact: z.object({ executable: id }),
};

export type Route = keyof typeof REQUESTS;
export type RequestOf<R extends Route> = z.input<(typeof REQUESTS)[R]>;
export type Parsed<R extends Route> = z.output<(typeof REQUESTS)[R]>;

export interface Results {
  devices: RuntimeInfo;
  setup: RuntimeInfo;
  compile: Compiled;
  run: Ran;
  upload: { readonly buffer: string };
  read: Signature;
  release: object;
  artifact: { readonly name: string };
}
