// Who may talk to the bridge, and what its page may do. docs/reference/limits.md gives the reasons.
import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { InputError } from "@refinery/tensor";
import { BridgeError } from "../protocol/error.ts";
import { PAGE_POLICY } from "../protocol/policy.ts";

/** Any port, since a tunnel's local one differs from ours. */
const LOOPBACK_HOST = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?$/i;

/** A stranger's site can point its own name at 127.0.0.1, but cannot forge this header. */
export function checkHost({ host = "" }: IncomingHttpHeaders): void {
  if (LOOPBACK_HOST.test(host)) return;
  throw new BridgeError(
    "forbidden",
    "The bridge answers only to localhost. From another machine, use an SSH tunnel.",
  );
}

export function checkOrigin(
  { origin, host }: IncomingHttpHeaders,
  allowed: readonly string[],
): void {
  if (origin === undefined || origin === `http://${host}` || allowed.includes(origin)) return;
  throw new BridgeError(
    "forbidden",
    "This site may not use the bridge. Start it with --allow-origin and the site's address.",
  );
}

export function checkToken({ authorization = "" }: IncomingHttpHeaders, token: string): void {
  const given = Buffer.from(authorization.replace(/^bearer +/i, ""));
  if (given.length === token.length && timingSafeEqual(given, Buffer.from(token))) return;
  throw new BridgeError(
    "unauthorized",
    "The token is missing or out of date. Open the link that `refinery serve` printed.",
  );
}

/** The origin of an address as users paste it, with any path, slash or capitals. */
export function originOf(address: string): string {
  const url = URL.parse(address.trim());
  if (url && /^https?:$/.test(url.protocol) && /^(?:[\w.-]+|\[[\da-f:]+\])$/.test(url.hostname)) {
    return url.origin;
  }
  throw new InputError(`"${address}" is not a site's address. Write it as https://example.org.`);
}

export function pageHeaders(allowed: readonly string[]): Record<string, string> {
  const policy = [...PAGE_POLICY, ["frame-ancestors 'self'", ...allowed].join(" ")];
  return {
    "content-security-policy": policy.join("; "),
    // These two make the page cross-origin isolated, which lets workers share memory.
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
  };
}
