import type { Engine, Executable, Progress, Resident, TaskOptions } from "@refinery/engines";
import type { InputFile, Module } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import type {
  Device,
  Insight,
  IreeOptions,
  IreePlatform,
  RuntimeInfo,
  RuntimeName,
  Sharding,
  Status,
} from "../protocol/messages.ts";

export interface BridgeExecutable extends Executable {
  /** The engine's, unless the module had to go to the CPU. */
  readonly devices: readonly Device[];
  readonly cached: boolean;
  readonly insight: Insight;
  /** What the compiler made of the module: XLA's optimised HLO, or IREE's .vmfb. */
  artifact(options?: TaskOptions): Promise<InputFile>;
  /** The milliseconds of each of `runs` warm runs, timed beside the device. */
  time(
    inputs: readonly (Tensor | Resident)[],
    runs: number,
    options?: TaskOptions,
  ): Promise<readonly number[]>;
}

export interface BridgeEngine extends Engine {
  /** Several when it shards. */
  readonly devices: readonly Device[];
  compile(module: Module, options?: TaskOptions): Promise<BridgeExecutable>;
  /** Keeps an input on the device, so that later runs do not send it again. */
  upload(tensor: Tensor, options?: TaskOptions): Promise<Resident>;
}

export interface EngineOptions {
  /** `xla` unless given. */
  readonly runtime?: RuntimeName | undefined;
  /** A `Device.id`, a platform, `gpu`, or ids with commas between them. */
  readonly device?: string | undefined;
  /** From `planSharding`. The run is then split over every device that `device` names. */
  readonly sharding?: Sharding | undefined;
  readonly iree?: IreeOptions | undefined;
  /** Gives the same bits in every run on a GPU, at some cost in speed. For `xla`. */
  readonly deterministic?: boolean | undefined;
}

/**
 * Holds no connection, so it works again as soon as the bridge or its tunnel is back. Every method
 * rejects with a `BridgeError`: `unreachable` when there is no bridge, `unauthorized` for a stale
 * token, `not-installed` until `setup` has run.
 */
export interface Bridge {
  /** Quick: starts no worker. */
  status(options?: TaskOptions): Promise<Status>;
  /** Calls back now and whenever the answer to `status` changes. Returns how to stop. */
  watch(listener: (state: Status | Error) => void): () => void;
  /** The file given to `refinery serve`, as it is on disk now. */
  file(): Promise<InputFile | undefined>;
  runtime(runtime?: RuntimeName): Promise<RuntimeInfo>;
  devices(runtime?: RuntimeName): Promise<readonly Device[]>;
  /** Installs the runtime unless it is there. */
  setup(onProgress?: (progress: Progress) => void, runtime?: RuntimeName): Promise<RuntimeInfo>;
  /** Cheap. Executables are cached by the bridge, and residents suit every engine of a runtime. */
  engine(options?: EngineOptions): Promise<BridgeEngine>;
  /** IREE's .vmfb of a refined module, for a platform that the bridge's machine need not have. */
  build(
    module: Module,
    platform: IreePlatform,
    iree?: IreeOptions,
    options?: TaskOptions,
  ): Promise<InputFile>;
}
