import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { InputError } from "@refinery/tensor";
import { Api, type ServedFile } from "./api.ts";
import { createApp } from "./app.ts";
import { originOf } from "./guards.ts";
import type { RuntimeSettings } from "./settings.ts";

const DEFAULT_PORT = 8642;

export interface BridgeOptions extends RuntimeSettings {
  /** 0 for any. Without one, the default port when it is free, else any. */
  readonly port?: number | undefined;
  /** The built page. */
  readonly webRoot?: string | undefined;
  readonly file?: ServedFile | undefined;
  /** Other sites whose pages may use the bridge, given its token. */
  readonly allowOrigins?: readonly string[] | undefined;
}

export interface RunningBridge {
  readonly url: string;
  readonly token: string;
  /** The page's address with the token in its fragment, which browsers send to no server. */
  readonly link: string;
  /** The process ids of the live workers. */
  workers(): number[];
  close(): Promise<void>;
}

export async function startBridge(options: BridgeOptions = {}): Promise<RunningBridge> {
  const token = randomBytes(24).toString("hex");
  const origins = (options.allowOrigins ?? []).map(originOf);
  const api = new Api(options, options.file);
  const server = createAdaptorServer({
    fetch: createApp(api, { token, origins, webRoot: options.webRoot }).fetch,
    autoCleanupIncoming: false,
    overrideGlobalObjects: false,
    // A large input waits its turn half sent, and the task's own time-out bounds it after that.
    serverOptions: { requestTimeout: 0, keepAliveTimeout: 120_000 },
  }) as Server;

  const listen = (port: number) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(options.port ?? DEFAULT_PORT).catch((cause: NodeJS.ErrnoException) => {
    if (options.port === undefined) return listen(0);
    const reason = cause.code === "EADDRINUSE" ? "is in use" : `cannot be used (${cause.code})`;
    throw new InputError(`Port ${options.port} ${reason}. Choose another with --port.`);
  });

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    token,
    link: `${url}/#token=${token}`,
    workers: () => api.pids,
    async close() {
      server.close();
      await api.close();
      server.closeAllConnections();
    },
  };
}
