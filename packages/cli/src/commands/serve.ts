import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startBridge } from "@refinery/runtime-bridge/server";
import { readInput } from "../files.ts";
import { launch } from "../launch.ts";
import type { NativeOptions } from "../native-options.ts";
import { settingsOf } from "../native.ts";
import { print, say } from "../report.ts";

// Beside the bundle, in dist/.
const WEB_ROOT = fileURLToPath(new URL("../web", import.meta.url));

interface Options extends NativeOptions {
  readonly port?: number;
  readonly open: boolean;
  readonly allowOrigin?: readonly string[];
}

export async function serve(path: string | undefined, options: Options): Promise<void> {
  // Read now, so that a wrong path is told here. The page gets the file as it is when it asks.
  const input = path === undefined ? undefined : await readInput(path);
  const file = path === undefined || path === "-" ? input : resolve(path);
  const built = existsSync(join(WEB_ROOT, "index.html"));
  const bridge = await startBridge({
    ...settingsOf(options),
    port: options.port,
    allowOrigins: options.allowOrigin,
    webRoot: built ? WEB_ROOT : undefined,
    file,
  });
  const stopped = new Promise((stop) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, stop);
  });

  if (!built)
    say("warning", "The page is not built, so only the bridge runs. Run `npm run build`.");
  print(`Refinery is at ${bridge.link}`);
  for (const site of options.allowOrigin ?? []) {
    print(`To use the bridge from ${site}, paste that link into its page.`);
  }
  const remote = process.env.SSH_CONNECTION ?? process.env.SLURM_JOB_ID;
  if (remote) {
    const { port } = new URL(bridge.url);
    print(`On your own machine, first run: ssh -N -L ${port}:127.0.0.1:${port} ${hostname()}`);
  }
  print("Keep the link to yourself: it lets its holder run models here. Ctrl+C stops the bridge.");

  const tidy = options.open && built && !remote ? await launch(bridge.link) : undefined;
  await stopped;
  await Promise.all([bridge.close(), tidy?.()]);
}
