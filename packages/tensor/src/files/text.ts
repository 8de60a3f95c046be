import { legacyHookDecode } from "@exodus/bytes/encoding-browser.js";

/**
 * The text of a user's file, as the WHATWG Encoding standard decodes it: UTF-8, or the UTF-16 that
 * Windows PowerShell and Excel write with a byte order mark.
 */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** Binary files have zero bytes early on, and text has none. */
export function isText(bytes: Uint8Array): boolean {
  return !decodeText(bytes.subarray(0, 4096)).includes("\0");
}
