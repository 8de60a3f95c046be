import { BridgeError } from "../protocol/error.ts";
import { totalLength } from "../protocol/frames.ts";
import { API_PREFIX, type Fault } from "../protocol/messages.ts";

/** Sends a request, a GET when it has no body, and gives the answer's bytes as they arrive. */
export type Transport = (
  path: string,
  body: readonly Uint8Array[] | undefined,
  signal: AbortSignal | undefined,
) => Promise<AsyncIterator<Uint8Array, unknown>>;

export interface Address {
  /** The bridge's origin, such as `http://127.0.0.1:8642`. */
  readonly url: string;
  readonly token: string;
}

/** Below this a plain copy is quicker than a Blob. */
const BLOB_BYTES = 2 ** 24;

export function httpTransport({ url, token }: Address): Transport {
  const { origin } = new URL(url);
  // Encoded, so that a mangled token is refused by the bridge and not by `fetch`.
  const headers = { authorization: `Bearer ${encodeURIComponent(token)}` };

  return async (path, parts, signal) => {
    const lost = (): never => {
      signal?.throwIfAborted();
      throw new BridgeError(
        "unreachable",
        `The bridge at ${origin} does not answer. Check that \`refinery serve\` and any SSH tunnel are running.`,
      );
    };
    const response = await fetch(`${origin}${API_PREFIX}/${path}`, {
      method: parts ? "POST" : "GET",
      headers,
      body: parts && join(parts),
      signal,
      // The bridge never redirects, and `fetch` then need not keep a copy of the body.
      redirect: "error",
      window: null,
    }).catch(lost);

    if (response.ok && response.headers.get("content-type") === "application/octet-stream") {
      const reader = response.body!.getReader();
      return { next: () => reader.read().catch(lost) };
    }
    const refusal = (await response.json().catch(() => undefined)) as { error?: Fault } | undefined;
    throw refusal?.error?.code
      ? BridgeError.from(refusal.error)
      : new BridgeError("unreachable", `${origin} is not a Refinery bridge.`);
  };
}

function join(parts: readonly Uint8Array[]): BodyInit {
  const length = totalLength(parts);
  // A Blob refuses shared memory, where the wasm engine's results may live.
  if (length > BLOB_BYTES && parts.every(isUnshared)) return new Blob([...parts]);
  const whole = new Uint8Array(length);
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

function isUnshared(part: Uint8Array): part is Uint8Array<ArrayBuffer> {
  return part.buffer instanceof ArrayBuffer;
}
