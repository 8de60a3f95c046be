// What the bridge and its clients say to each other. docs/reference/bridge.md describes it for other clients.
import type { Diagnostic } from "@refinery/ir";
import type { PipelineOptions } from "@refinery/ir/iree";
import type { DType } from "@refinery/tensor";

export const PROTOCOL_VERSION = 1;
export const API_PREFIX = `/api/v${PROTOCOL_VERSION}`;

export const RUNTIMES = ["xla", "iree"] as const;
export type RuntimeName = (typeof RUNTIMES)[number];

export interface Signature {
  readonly dtype: DType;
  readonly shape: readonly number[];
}

export interface Device {
  /** The platform and an index: `cpu:0`, `cuda:1`. */
  readonly id: string;
  readonly platform: string;
  /** Such as `NVIDIA H100`. */
  readonly name: string;
  /** What one run may use. The CPU devices of a process share it. The host's, when unknown. */
  readonly memoryBytes: number;
  /** The process that holds it; 0 is the bridge's own. */
  readonly process: number;
  /** Of the CUDA libraries that XLA uses: 12090 is 12.9. */
  readonly cudaVersion?: number | undefined;
}

/** A custom call that the user supplied as a shared library. */
export interface Kernel {
  readonly target: string;
  readonly abi: "xla-ffi" | "tvm-ffi";
  readonly platform: string;
  /** The file's name, without its folder. */
  readonly library: string;
  /** What a call must have in its `backend_config`. */
  readonly attributes: readonly string[];
  /** Whether it takes an offset and strides with each operand. */
  readonly strided: boolean;
}

export interface RuntimeInfo {
  /** Such as `JAX 0.10.2`. */
  readonly version: string;
  /** Accelerators first. The first is the default. */
  readonly devices: readonly Device[];
  readonly kernels: readonly Kernel[];
  /** Such as a GPU that the runtime could not use. */
  readonly warnings: readonly string[];
}

export interface Status {
  readonly protocol: number;
  /** Differs for each start of a bridge. */
  readonly instance: string;
  /** False until `setup` has run, unless the user named a Python. */
  readonly installed: Readonly<Record<RuntimeName, boolean>>;
  /** The name of the file given to `refinery serve`. */
  readonly file: string | null;
}

/** Which axis of each argument and result is split over the devices; null keeps one whole. */
export interface Sharding {
  readonly arguments: readonly (number | null)[];
  readonly results: readonly (number | null)[];
}

export const IREE_PLATFORMS = ["cpu", "cuda", "hip", "vulkan", "metal"] as const;
export type IreePlatform = (typeof IREE_PLATFORMS)[number];

export interface IreeOptions {
  /** As IREE names it: `sm_80`, `gfx942`, `rdna3`, `znver4`. */
  readonly architecture?: string | undefined;
  /** For CUDA and HIP. */
  readonly pipeline?: PipelineOptions | undefined;
}

/** The compiler's own figures, for one device. Each is null when it gives none. */
export interface Insight {
  readonly argumentBytes: number | null;
  readonly resultBytes: number | null;
  readonly temporaryBytes: number | null;
  /** XLA counts a loop's body once. */
  readonly flops: number | null;
  readonly bytesAccessed: number | null;
}

export interface Compiled {
  readonly executable: string;
  /** What the compile took when it was made, also when it now comes from the cache. */
  readonly compileMs: number;
  readonly cached: boolean;
  readonly insight: Insight;
}

export interface Ran {
  /** With `buffer` when they stay on the device; else their bytes are the frame's payload. */
  readonly results: readonly (Signature & { readonly buffer?: string })[];
  /** The last of `runsMs`. */
  readonly runMs: number;
  readonly runsMs: readonly number[];
  /** Between the worker's memory and the device's, both ways. */
  readonly transferMs: number;
  /** In the queue, and for a restarted worker to start and compile again. */
  readonly waitMs: number;
}

/** The HTTP status of each fault. */
export const FAULTS = {
  "bad-request": 400,
  unauthorized: 401,
  forbidden: 403,
  "not-found": 404,
  "unknown-executable": 404,
  "buffer-lost": 410,
  "too-large": 413,
  refused: 422,
  "compile-failed": 422,
  "run-failed": 422,
  "out-of-memory": 422,
  busy: 429,
  internal: 500,
  crashed: 502,
  "not-installed": 503,
  "setup-failed": 503,
  unreachable: 503,
  timeout: 504,
} as const;
export type FaultCode = keyof typeof FAULTS;

/** A client's text is not its user's, so a place is the op's ordinal in `opsOf`. */
export type Finding = Omit<Diagnostic, "span"> & { readonly op?: number | undefined };

export interface Fault {
  readonly code: FaultCode;
  readonly message: string;
  readonly findings?: readonly Finding[] | undefined;
}

/** The header of a frame in an answer: any number of `progress`, then one of the others. */
export type Reply<Result> =
  | { readonly progress: { readonly stage: string; readonly fraction?: number | undefined } }
  | { readonly result: Result }
  | { readonly error: Fault };
