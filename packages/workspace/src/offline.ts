import { sha256 } from "@noble/hashes/sha2";
import { base64 } from "@scure/base";
import { InputError } from "@refinery/tensor";
import { writeBundle } from "./bundle.ts";
import type { Document } from "./document.ts";

/** A browser must hold the encoded document as one string. */
const MAX_BYTES = 200e6;

/** The presentation as one file. All that the author wrote is in base64, so none of it is markup. */
export function offlinePage(document: Document, built: string, style: string): Blob {
  const bundle = writeBundle({ ...document, original: undefined, reference: undefined });
  if (bundle.length > MAX_BYTES) {
    throw new InputError(
      "The model and its inputs are over an offline page's limit of 200 MB. Share a bundle instead.",
    );
  }
  // These would end the element early. They can stand only in strings and patterns.
  const script = built.replace(/<(?=!--|\/?script)/gi, "\\x3C");
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${base64.encode(sha256(script))}' 'wasm-unsafe-eval'`,
    "worker-src blob:",
    "style-src 'unsafe-inline'",
    "img-src data:",
    "font-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return new Blob([
    `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Refinery</title>
<style>${style}</style>
<div id="root"></div>
<noscript>This page runs a model in your browser, so it needs JavaScript.</noscript>
<script type="application/octet-stream" id="bundle">`,
    base64.encode(bundle),
    `</script>\n<script>${script}</script>\n`,
  ]);
}
