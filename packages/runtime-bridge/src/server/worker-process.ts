import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { BridgeError } from "../protocol/error.ts";
import { FrameReader } from "../protocol/frames.ts";
import type { Reply } from "../protocol/messages.ts";
import { killGroup } from "./process-group.ts";
import { type Payload, write } from "./streams.ts";
import { bootstrapLine, PEER_FLAGS, skipToGreeting, WORKER_FOLDER } from "./worker-source.ts";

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
  /** Settles once it takes frames, or has gone. */
  readonly listening: Promise<void>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #reader: FrameReader;
  readonly #leads: boolean;
  #log = "";

  constructor(launch: Launch) {
    this.#leads = "python" in launch && process.platform !== "win32";
    this.#child =
      "python" in launch
        ? spawn(launch.python, [WORKER_FOLDER], { windowsHide: true, detached: this.#leads })
        : spawn(`${launch.shell} ${PEER_FLAGS}`, { shell: true, windowsHide: true });
    const { stdin, stdout, stderr } = this.#child;
    const chunks = stdout[Symbol.asyncIterator]();
    this.#reader = new FrameReader(chunks);
    // A broken pipe means that the process ended, which `exited` reports.
    stdin.on("error", () => {});
    this.listening = Promise.resolve();
    if ("shell" in launch) {
      const greeting = randomUUID();
      stdin.write(bootstrapLine(greeting));
      this.listening = skipToGreeting(chunks, greeting).catch(() => {});
    }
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

  /** Whether Node has to wait for it. When Node ends, so does the worker. */
  setAwaited(awaited: boolean): void {
    const pipes = [this.#child.stdin, this.#child.stdout, this.#child.stderr] as Socket[];
    for (const handle of [this.#child, ...pipes]) handle[awaited ? "ref" : "unref"]();
  }

  kill(): void {
    this.#child.ref();
    // Nothing gentler stops a running kernel.
    this.#child.kill("SIGKILL");
    // The local worker leads a process group, which holds any compiler that it started.
    if (this.#leads) killGroup(this.pid);
    // Behind a shell or SSH the Python lives on, until it sees these close.
    this.#child.stdin.destroy();
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
  }

  #describeExit(code: number | null, signal: NodeJS.Signals | null): string {
    if (signal === "SIGKILL") return "was killed, which the system does when memory runs out";
    const lines = this.#log
      .replaceAll(">>> ", "")
      .split(/\r?\n/)
      .filter((line) => /^[^\s*]/.test(line));
    // XLA's fatal line, which starts with F and the date, comes before its stack trace.
    const words = lines.findLast((line) => /^F\d{4} /.test(line)) ?? lines.at(-1);
    const how = signal ? `crashed with ${signal}` : `exited with status ${code}`;
    return words ? `${how}, saying "${words.slice(0, 500)}"` : how;
  }
}
