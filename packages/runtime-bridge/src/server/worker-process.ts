import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { BridgeError } from "../protocol/error.ts";
import { FrameReader } from "../protocol/frames.ts";
import type { Reply } from "../protocol/messages.ts";
import { type Payload, write } from "./streams.ts";

// The same place beside src/server and beside the bundle in dist/cli.
const WORKER = fileURLToPath(new URL("../worker", import.meta.url));
const LOG_LENGTH = 4000;

export type Launch = { readonly python: string } | { readonly shell: string };

export interface WorkerReply<Result> {
  readonly result: Result;
  readonly payload: Payload;
}

/** One Python process and its pipes. */
export class WorkerProcess {
  /** Says how it ended, as the end of a sentence. */
  readonly exited: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #reader: FrameReader;
  readonly #leads: boolean;
  #log = "";

  constructor(launch: Launch) {
    this.#leads = "python" in launch && process.platform !== "win32";
    this.#child =
      "python" in launch
        ? spawn(launch.python, [WORKER], { windowsHide: true, detached: this.#leads })
        : spawn(`${launch.shell} "${WORKER}"`, { shell: true, windowsHide: true });
    const { stdin, stdout, stderr } = this.#child;
    this.#reader = new FrameReader(stdout[Symbol.asyncIterator]());
    // A broken pipe means that the process ended, which `exited` reports.
    stdin.on("error", () => {});
    stderr.setEncoding("utf8").on("data", (text: string) => {
      // The worker writes NULs to find out whether the bridge is still there.
      this.#log = (this.#log + text.replaceAll("\0", "")).slice(-LOG_LENGTH);
    });
    this.exited = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(`could not be started (${error.message})`));
      this.#child.on("exit", (code, signal) => {
        // Its last words may still be in the pipe.
        setTimeout(() => resolve(this.#describeExit(code, signal)), 20);
      });
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  write(bytes: Uint8Array): Promise<void> {
    return write(this.#child.stdin, bytes);
  }

  /** Sends what is written in this turn of the event loop at once, to wake the process only once. */
  batch(): void {
    this.#child.stdin.cork();
    process.nextTick(() => this.#child.stdin.uncork());
  }

  /** A fault that the worker reports is returned. A broken pipe throws. */
  async reply<Result>(): Promise<WorkerReply<Result> | BridgeError> {
    const { header, payloadBytes } = await this.#reader.head();
    const reply = header as Exclude<Reply<Result>, { progress: unknown }>;
    if ("error" in reply) return BridgeError.from(reply.error);
    const payload = { length: payloadBytes, chunks: this.#reader.chunks(payloadBytes) };
    return { result: reply.result, payload };
  }

  kill(): void {
    // Nothing gentler stops a running kernel.
    this.#child.kill("SIGKILL");
    try {
      // The local worker leads a process group, which holds any compiler that it started.
      if (this.#leads && this.pid) process.kill(-this.pid, "SIGKILL");
    } catch {
      // The group has already gone.
    }
    // Behind a shell or SSH the Python lives on, until it sees these close.
    this.#child.stdin.destroy();
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
  }

  #describeExit(code: number | null, signal: NodeJS.Signals | null): string {
    if (signal === "SIGKILL") return "was killed, which the system does when memory runs out";
    const lines = this.#log.split(/\r?\n/).filter((line) => /^[^\s*]/.test(line));
    // XLA's fatal line, which starts with F and the date, comes before its stack trace.
    const words = lines.findLast((line) => /^F\d{4} /.test(line)) ?? lines.at(-1);
    const how = signal ? `crashed with ${signal}` : `exited with status ${code}`;
    return words ? `${how}, saying "${words.slice(0, 500)}"` : how;
  }
}
