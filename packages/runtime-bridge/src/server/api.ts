import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { BridgeError } from "../protocol/error.ts";
import type { FrameReader } from "../protocol/frames.ts";
import { PROTOCOL_VERSION, type RuntimeName, RUNTIMES, type Status } from "../protocol/messages.ts";
import type { Answer } from "./answer.ts";
import { isRoute, Service } from "./service.ts";
import type { RuntimeSettings } from "./settings.ts";

/** A file for the page to open: its path, or its bytes when it came from standard input. */
export type ServedFile = string | { readonly name: string; readonly bytes: Uint8Array };

/** Everything under /api/v1, for HTTP and for a caller in this process alike. */
export class Api {
  readonly #instance = randomUUID();
  readonly #services: ReadonlyMap<string, Service>;
  readonly #file: ServedFile | undefined;

  constructor(settings: RuntimeSettings, file?: ServedFile) {
    this.#services = new Map(RUNTIMES.map((name) => [name, new Service(name, settings)]));
    this.#file = file;
  }

  get pids(): number[] {
    return [...this.#services.values()].flatMap((service) => service.pids);
  }

  /** `body` is undefined for a GET. */
  async handle(
    path: string,
    body: FrameReader | undefined,
    answer: Answer,
    signal: AbortSignal,
  ): Promise<void> {
    if (!body && path === "status") return answer.send(await this.#status());
    if (!body && path === "file") return this.#sendFile(answer);
    const [runtime, route = "", ...rest] = path.split("/");
    const service = this.#services.get(runtime);
    if (!body || !service || !isRoute(route) || rest.length > 0) {
      throw new BridgeError(
        "not-found",
        "The bridge has no such route. See docs/reference/bridge.md.",
      );
    }
    return service.handle(route, body, answer, signal);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#services.values()].map((service) => service.close()));
  }

  get #fileName(): string | null {
    return typeof this.#file === "string" ? basename(this.#file) : (this.#file?.name ?? null);
  }

  async #status(): Promise<Status> {
    const installed = {} as Record<RuntimeName, boolean>;
    for (const name of RUNTIMES) installed[name] = await this.#services.get(name)!.isInstalled();
    const file = this.#fileName;
    return { protocol: PROTOCOL_VERSION, instance: this.#instance, installed, file };
  }

  async #sendFile(answer: Answer): Promise<void> {
    const file = this.#file;
    if (file === undefined) return answer.send(null);
    const unreadable = (cause: Error): never => {
      throw new BridgeError("not-found", `Cannot read ${this.#fileName}: ${cause.message}`);
    };
    const bytes = typeof file === "string" ? await readFile(file).catch(unreadable) : file.bytes;
    return answer.send(this.#fileName, { length: bytes.length, chunks: [bytes] });
  }
}
