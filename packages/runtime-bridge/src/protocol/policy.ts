/** The page's content security policy. The bridge sends it, and the static site carries it itself. */
export const PAGE_POLICY: readonly string[] = [
  "default-src 'none'",
  "script-src 'self' 'wasm-unsafe-eval'",
  // A TypeScript kernel gets a data: worker, which has no origin and so no storage.
  "worker-src 'self' blob: data:",
  // Monaco writes its theme into style elements.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob:",
  "font-src 'self' data:",
  "media-src blob:",
  "manifest-src 'self'",
  // A link may name a hosted model, and another bridge may be at the end of a tunnel.
  "connect-src 'self' data: blob: https: http://localhost:* http://127.0.0.1:*",
  "base-uri 'none'",
  "form-action 'none'",
];
