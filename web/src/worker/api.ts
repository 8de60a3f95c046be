// What the page and a worker say to each other.
import type { Progress } from "@refinery/engines";
import type { Problem } from "../store/problem.ts";
import type { Patch } from "./patch.ts";

/** Each feature's tasks. tasks/features.ts fills this in, since it stands above them all. */
export interface Features {}

export type Answer = { readonly value: unknown } | { readonly problems: readonly Problem[] };

export interface WorkerApi {
  listen(onProgress: (progress: Progress) => void): void;
  call(
    patch: Patch,
    feature: keyof Features,
    name: string,
    args: readonly unknown[],
  ): Promise<Answer>;
  load(feature: keyof Features): Promise<void>;
  abort(): void;
}
