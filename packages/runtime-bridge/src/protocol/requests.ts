// The header of each request. Clients import only the types, which keeps zod out of the page.
import { LIMITS } from "@refinery/ir";
import { type DType, isDType } from "@refinery/tensor";
import { z } from "zod";
import {
  type Compiled,
  IREE_PLATFORMS,
  type Ran,
  type RuntimeInfo,
  type Signature,
} from "./messages.ts";

const count = z.int().nonnegative();
const id = z.string().max(100);
const devices = z.array(id).min(1).max(4096);
const axes = z.array(count.nullable()).readonly();

const signature = z.object({
  dtype: z.custom<DType>((name) => typeof name === "string" && isDType(name), "no element type"),
  shape: z.array(count).max(LIMITS.rank).readonly(),
});

const resources = z.array(z.object({ name: id, bytes: count })).default([]);

/** These reach the compiler's command line, so each is a closed set or a plain word. */
const iree = z
  .strictObject({
    architecture: id.regex(/^\w[\w.-]*$/).optional(),
    pipeline: z
      .strictObject({
        prefetch_num_stages: count.max(64),
        no_reduce_shared_memory_bank_conflicts: z.boolean(),
        use_igemm_convolution: z.boolean(),
        reorder_workgroups_strategy: z.enum(["None", "Transpose"]),
      })
      .partial()
      .optional(),
  })
  .default({});

export const REQUESTS = {
  devices: z.object({}),
  setup: z.object({}),
  /** The payload is the module's text, then each resource. */
  compile: z.object({
    devices,
    sharding: z.object({ arguments: axes, results: axes }).optional(),
    iree,
    resources,
    deterministic: z.boolean().default(false),
  }),
  /** Likewise. It compiles for a platform that need not be here, and answers with the file. */
  build: z.object({ platform: z.enum(IREE_PLATFORMS), iree, resources }),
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
  build: { readonly name: string };
  run: Ran;
  upload: { readonly buffer: string };
  read: Signature;
  release: object;
  artifact: { readonly name: string };
}
