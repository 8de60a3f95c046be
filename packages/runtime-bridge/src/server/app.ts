import type { HttpBindings } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { BridgeError } from "../protocol/error.ts";
import { FrameReader } from "../protocol/frames.ts";
import { API_PREFIX, FAULTS, PROTOCOL_VERSION } from "../protocol/messages.ts";
import { Answer, asBridgeError } from "./answer.ts";
import type { Api } from "./api.ts";
import { checkHost, checkOrigin, checkToken, pageHeaders } from "./guards.ts";

export interface AppOptions {
  readonly token: string;
  readonly origins: readonly string[];
  readonly webRoot: string | undefined;
}

type App = Hono<{ Bindings: HttpBindings }>;

const PREFLIGHT = {
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "authorization, content-type",
  "access-control-allow-private-network": "true",
  "access-control-max-age": "600",
};

export function createApp(api: Api, { token, origins, webRoot }: AppOptions): App {
  const app: App = new Hono();

  app.onError((cause, c) => {
    const error = asBridgeError(cause);
    return c.json({ error }, FAULTS[error.code]);
  });

  // Tensors go straight between Node's streams: web streams would cost more than a small run does.
  app.all("/api/*", async (c) => {
    const { incoming, outgoing } = c.env;
    const { headers, method } = incoming;
    checkHost(headers);
    checkOrigin(headers, origins);
    if (headers.origin) outgoing.setHeader("access-control-allow-origin", headers.origin);
    outgoing.setHeader("cache-control", "no-store");
    if (method === "OPTIONS") return c.body(null, 204, PREFLIGHT);
    checkToken(headers, token);
    if (!c.req.path.startsWith(`${API_PREFIX}/`)) {
      const message = `This bridge speaks version ${PROTOCOL_VERSION} of the protocol. Use a page and a bridge of the same release.`;
      throw new BridgeError("not-found", message);
    }

    const gone = new AbortController();
    outgoing.on("close", () => outgoing.writableFinished || gone.abort());
    const body = method === "POST" ? new FrameReader(incoming[Symbol.asyncIterator]()) : undefined;
    const answer = new Answer(outgoing, (length) => {
      if (length !== undefined) outgoing.setHeader("content-length", length);
      outgoing.writeHead(200, { "content-type": "application/octet-stream" });
    });
    try {
      await api.handle(c.req.path.slice(API_PREFIX.length + 1), body, answer, gone.signal);
    } catch (cause) {
      if (!answer.fail(asBridgeError(cause))) throw asBridgeError(cause);
    } finally {
      // A browser reads no answer, not even a refusal, before it has sent its whole request.
      body?.drain().catch(() => {});
    }
    return RESPONSE_ALREADY_SENT;
  });

  const headers = Object.entries(pageHeaders(origins));
  app.use(async (c, next) => {
    checkHost(c.env.incoming.headers);
    for (const [name, value] of headers) c.header(name, value);
    // Vite puts a hash of the content in these names.
    const hashed = c.req.path.startsWith("/assets/");
    c.header("cache-control", hashed ? "max-age=31536000, immutable" : "no-cache");
    await next();
  });
  if (webRoot) app.get("*", serveStatic({ root: webRoot }));
  app.notFound((c) => c.text("Not found", 404, { "cache-control": "no-store" }));
  return app;
}
