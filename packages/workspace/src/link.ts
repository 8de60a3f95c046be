import { InputError, unzip, within } from "@refinery/tensor";
import { base64urlnopad } from "@scure/base";
import { encodeParts, zip } from "./bundle.ts";
import type { Document } from "./document.ts";
import { fromParts } from "./parts.ts";

// A link's fragment is a query string. `document` is a small bundle, and `url` names a hosted file.

/** Far below what browsers take, since links also pass through mail and chat. */
const MAX_LINK_LENGTH = 60_000;
const MAX_UNPACKED_BYTES = 2 ** 25;

export type LinkTarget = { readonly document: Document } | { readonly url: URL };

/** Only constants that the text still names: the others are kept for the editor's undo. */
export function withoutUnusedConstants(document: Document): Document {
  const { source } = document;
  if (source.resources.size === 0) return document;
  const used = new Set<string>();
  for (const [, name] of source.text.matchAll(/dense_resource<\s*"?([^">]{1,1000}?)"?\s*>/g)) {
    used.add(name);
  }
  const resources = new Map([...source.resources].filter(([name]) => used.has(name)));
  return { ...document, source: { ...source, resources } };
}

/**
 * The fragment for a document, without its original file or stored results.
 * Undefined when the document is too large for a link.
 */
export function documentFragment(document: Document): string | undefined {
  const light = withoutUnusedConstants({ ...document, original: undefined, reference: undefined });
  const { source, inputs } = light;
  let size = source.text.length + light.notes.length;
  for (const bytes of source.resources.values()) size += bytes.length;
  for (const choice of Object.values(inputs)) {
    if (choice.kind === "array") size += choice.tensor.data.byteLength;
  }
  // Text takes up to three bytes a character.
  if (size > MAX_UNPACKED_BYTES / 4) return undefined;
  const packed = zip(encodeParts(light, 0));
  const fits = (packed.length * 4) / 3 <= MAX_LINK_LENGTH;
  return fits ? `document=${base64urlnopad.encode(packed)}` : undefined;
}

function hostedUrl(text: string): URL {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new InputError("A hosted model needs an http or https address without a password in it.");
  }
  return url;
}

export function hostedFragment(address: string): string {
  return new URLSearchParams({ url: hostedUrl(address).href }).toString();
}

function unpack(encoded: string): Map<string, Uint8Array> {
  let bytes: Uint8Array;
  try {
    // Mail programs wrap long lines, and a sentence may end right after the link.
    bytes = base64urlnopad.decode(encoded.replace(/\s+/g, "").replace(/[.,;)>\]]{1,4}$/, ""));
    return unzip(bytes, MAX_UNPACKED_BYTES);
  } catch (error) {
    if (error instanceof InputError && error.message.includes("limit")) throw error;
    throw new InputError("it is cut short or damaged. Copy all of it, or ask for a bundle.");
  }
}

/** What a fragment opens, if anything. Keys that it does not know are left to the page. */
export function readFragment(fragment: string): LinkTarget | undefined {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const [document, url] = [fields.get("document"), fields.get("url")];
  if (document !== null)
    return { document: within("This link", () => fromParts(unpack(document))) };
  return url === null ? undefined : { url: hostedUrl(url) };
}
