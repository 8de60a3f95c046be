import type { Writable } from "node:stream";
import type { Progress } from "@refinery/engines";
import { BridgeError } from "../protocol/error.ts";
import { frameHead } from "../protocol/frames.ts";
import { NO_PAYLOAD, type Payload, write } from "./streams.ts";

/** Browsers, proxies and tunnels drop a connection that stays silent through a long run. */
const PULSE_MS = 1000;

export function asBridgeError(cause: unknown): BridgeError {
  if (cause instanceof BridgeError) return cause;
  const detail = cause instanceof Error ? cause.message : String(cause);
  return new BridgeError("internal", `The bridge failed: ${detail}. Please report this.`);
}

/** The frames that answer one request. */
export class Answer {
  readonly #out: Writable;
  readonly #open: (length: number | undefined) => void;
  readonly #pulse = setInterval(() => this.progress(this.#latest), PULSE_MS);
  #latest: Progress = { stage: "Waiting for another task" };
  #state: "silent" | "reporting" | "sending" = "silent";

  /** `open` is called before the first byte, with the whole length when that is known. */
  constructor(out: Writable, open: (length: number | undefined) => void = () => {}) {
    this.#out = out;
    this.#open = open;
  }

  /** Says what is going on, should it take long. */
  stage(stage: string): void {
    this.#latest = { stage };
  }

  progress(progress: Progress): void {
    this.#latest = progress;
    if (this.#state === "sending" || this.#out.writableNeedDrain) return;
    if (this.#state === "silent") this.#open(undefined);
    this.#state = "reporting";
    void write(this.#out, frameHead({ progress }));
  }

  async send(result: unknown, payload: Payload = NO_PAYLOAD): Promise<void> {
    const head = frameHead({ result }, payload.length);
    if (this.#finish() === "silent") this.#open(head.length + payload.length);
    await write(this.#out, head);
    for await (const chunk of payload.chunks) await write(this.#out, chunk);
    this.#out.end();
  }

  /** Returns false when nothing has been sent, which leaves the caller free to set a status. */
  fail(error: BridgeError): boolean {
    const state = this.#finish();
    if (state === "reporting") this.#out.end(frameHead({ error }));
    // Half a payload cannot be followed by a frame.
    else if (state === "sending") this.#out.destroy(error);
    return state !== "silent";
  }

  #finish(): "silent" | "reporting" | "sending" {
    const state = this.#state;
    this.#state = "sending";
    clearInterval(this.#pulse);
    return state;
  }
}
