import { PassThrough, Readable } from "node:stream";
import type { Bridge } from "../client/bridge.ts";
import { bridgeOver } from "../client/connect.ts";
import type { Transport } from "../client/transport.ts";
import { FrameReader } from "../protocol/frames.ts";
import { Answer, asBridgeError } from "./answer.ts";
import { Api } from "./api.ts";
import type { RuntimeSettings } from "./settings.ts";

export interface LocalBridge extends Bridge {
  /** Ends the workers. */
  close(): Promise<void>;
}

/** The same checks and workers as a served bridge, in this process and with no port. */
export function localBridge(settings: RuntimeSettings = {}): LocalBridge {
  const api = new Api(settings);

  const transport: Transport = async (path, parts, signal = new AbortController().signal) => {
    const out = new PassThrough();
    const answer = new Answer(out);
    const body = parts && new FrameReader(Readable.from(parts)[Symbol.asyncIterator]());
    const abort = (): void => void out.destroy(signal.reason);
    signal.addEventListener("abort", abort);
    // The reader gets the error from its iterator.
    out.on("error", () => {}).on("close", () => signal.removeEventListener("abort", abort));
    api.handle(path, body, answer, signal).catch((cause: unknown) => {
      if (!answer.fail(asBridgeError(cause))) out.destroy(asBridgeError(cause));
    });
    return out[Symbol.asyncIterator]();
  };

  return { ...bridgeOver(transport), close: () => api.close() };
}
