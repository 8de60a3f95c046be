// The header of each request. Clients import only the types.
import { LIMITS } from "@refinery/ir";
import { type DType, isDType } from "@refinery/tensor";
import * as v from "valibot";
import {
  type Compiled,
  IREE_PLATFORMS,
  type Ran,
  type RuntimeInfo,
  type Signature,
} from "./messages.ts";

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const id = v.pipe(v.string(), v.maxLength(100));
const devices = v.pipe(v.array(id), v.minLength(1), v.maxLength(4096));
const axes = v.array(v.nullable(count)) as v.GenericSchema<readonly (number | null)[]>;

const signature = {
  dtype: v.custom<DType>((name) => typeof name === "string" && isDType(name), "no element type"),
  shape: v.pipe(v.array(count), v.maxLength(LIMITS.rank)) as v.GenericSchema<readonly number[]>,
};

const resources = v.optional(v.array(v.object({ name: id, bytes: count })), []);

/** These reach the compiler's command line, so each is a closed set or a plain word. */
const iree = v.optional(
  v.strictObject({
    architecture: v.optional(v.pipe(id, v.regex(/^\w[\w.-]*$/))),
    pipeline: v.optional(
      v.strictObject({
        prefetch_num_stages: v.optional(v.pipe(count, v.maxValue(64))),
        no_reduce_shared_memory_bank_conflicts: v.optional(v.boolean()),
        use_igemm_convolution: v.optional(v.boolean()),
        reorder_workgroups_strategy: v.optional(v.picklist(["None", "Transpose"])),
      }),
    ),
  }),
  {},
);

export const REQUESTS = {
  devices: v.object({}),
  setup: v.object({}),
  /** The payload is the module's text, then each resource. */
  compile: v.object({
    devices,
    sharding: v.optional(v.object({ arguments: axes, results: axes })),
    iree,
    resources,
    deterministic: v.optional(v.boolean(), false),
  }),
  /** Likewise. It compiles for a platform that need not be here, and answers with the file. */
  build: v.object({ platform: v.picklist(IREE_PLATFORMS), iree, resources }),
  /** The payload is each input that is not a buffer. */
  run: v.object({
    executable: id,
    inputs: v.array(v.union([v.object(signature), v.object({ buffer: id })])),
    results: v.optional(v.picklist(["send", "keep", "drop"]), "send"),
    repeat: v.optional(v.pipe(count, v.minValue(1), v.maxValue(10_000)), 1),
  }),
  upload: v.object({ ...signature, device: id }),
  read: v.object({ buffer: id }),
  release: v.object({ buffers: v.array(id) }),
  artifact: v.object({ executable: id }),
};

export type Route = keyof typeof REQUESTS;
export type RequestOf<R extends Route> = v.InferInput<(typeof REQUESTS)[R]>;
export type Parsed<R extends Route> = v.InferOutput<(typeof REQUESTS)[R]>;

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
