import type { TaskOptions } from "@refinery/engines";
import { BridgeError } from "../protocol/error.ts";
import { frameHead, FrameReader, totalLength } from "../protocol/frames.ts";
import type { Reply, RuntimeName } from "../protocol/messages.ts";
import type { RequestOf, Results, Route } from "../protocol/requests.ts";
import type { Transport } from "./transport.ts";

export interface Received<Result> {
  readonly result: Result;
  readonly payload: readonly Uint8Array[];
}

export interface CallOptions<Result> extends TaskOptions {
  readonly payload?: readonly Uint8Array[] | undefined;
  /** The lengths to cut the answer's payload into. It is one piece otherwise. */
  readonly split?: ((result: Result) => readonly number[]) | undefined;
}

export type Caller = <R extends Route>(
  route: R,
  request: RequestOf<R>,
  options?: CallOptions<Results[R]>,
) => Promise<Received<Results[R]>>;

export function callerFor(transport: Transport, runtime: RuntimeName): Caller {
  return (route, request, options = {}) => {
    const payload = options.payload ?? [];
    const body = [frameHead(request, totalLength(payload)), ...payload];
    return exchange(transport, `${runtime}/${route}`, body, options);
  };
}

/** One request and its answer, with progress passed on and a fault thrown. */
export async function exchange<Result>(
  transport: Transport,
  path: string,
  body: readonly Uint8Array[] | undefined,
  { signal, onProgress, split }: CallOptions<Result> = {},
): Promise<Received<Result>> {
  signal?.throwIfAborted();
  const reader = new FrameReader(await transport(path, body, signal));
  for (;;) {
    const { header, payloadBytes } = await reader.head();
    const reply = header as Reply<Result>;
    if ("progress" in reply) {
      onProgress?.(reply.progress);
      continue;
    }
    const payload: Uint8Array[] = [];
    if ("result" in reply) {
      for (const length of split?.(reply.result) ?? [payloadBytes]) {
        payload.push(await reader.bytes(length));
      }
    }
    await reader.drain();
    if ("error" in reply) throw BridgeError.from(reply.error);
    return { result: reply.result, payload };
  }
}
