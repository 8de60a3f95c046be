// Makes a Python virtual environment with the packages that it is given.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Progress } from "@refinery/engines";
import { onExit } from "signal-exit";
import { BridgeError } from "../protocol/error.ts";
import { killGroup } from "./process-group.ts";

/** The versions for which the pinned packages have wheels. */
const PYTHON_MINORS = [13, 12, 11, 14];

/** A draft this old is not that of a set-up on another node of the cluster. */
const ABANDONED_MS = 6 * 3600_000;

const WHOLLY = { recursive: true, force: true, maxRetries: 3 };

export type Report = (progress: Progress) => void;

export function pythonIn(folder: string): string {
  return join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
}

/** A virtual environment that appears at `folder` only once it is whole. */
export async function createEnvironment(
  folder: string,
  packages: readonly string[],
  report: Report,
  signal?: AbortSignal,
): Promise<void> {
  report({ stage: "Looking for Python" });
  const base = await findPython();
  const interrupted = new AbortController();
  const stop = AbortSignal.any([interrupted.signal, ...(signal ? [signal] : [])]);
  let draft: string | undefined;
  // Ctrl+C ends Node without running a `finally`.
  const unhook = onExit(() => {
    interrupted.abort();
    if (draft) rmSync(draft, WHOLLY);
  });
  try {
    await mkdir(dirname(folder), { recursive: true });
    await removeAbandoned(dirname(folder));
    draft = await mkdtemp(`${folder}.partial-`);
    report({ stage: `Installing ${packages.join(", ")} in ${folder}` });
    const environment = join(draft, "environment");
    await step(base, ["-m", "venv", environment], draft, () => {}, stop);
    await pipInstall(environment, packages, report, stop);
    // Another set-up may have finished first. A folder without its Python is a broken one.
    if (existsSync(pythonIn(folder))) return;
    await rm(folder, WHOLLY);
    await rename(environment, folder);
  } catch (cause) {
    throw installFailure(packages, cause as Error);
  } finally {
    if (draft) await rm(draft, WHOLLY);
    unhook();
  }
}

/** What a power cut or a scheduler's SIGKILL left behind. */
async function removeAbandoned(home: string): Promise<void> {
  const drafts = (await readdir(home)).filter((name) => /\.partial-\w{6}$/.test(name));
  await Promise.allSettled(
    drafts.map(async (name) => {
      const { mtimeMs } = await stat(join(home, name));
      if (Date.now() - mtimeMs > ABANDONED_MS) await rm(join(home, name), WHOLLY);
    }),
  );
}

export async function pipInstall(
  folder: string,
  packages: readonly string[],
  report: Report,
  signal: AbortSignal | undefined,
): Promise<void> {
  const flags = ["--disable-pip-version-check", "--no-input", "--only-binary=:all:"];
  const onLine = (line: string): void => {
    const [stage] = /^(Collecting [\w.-]+|Downloading .*|Installing .*)/.exec(line.trim()) ?? [];
    if (stage) report({ stage: stage.replace(/\S+\//, "") });
  };
  const args = ["-m", "pip", "install", ...flags, ...packages];
  await step(pythonIn(folder), args, dirname(folder), onLine, signal);
}

export function installFailure(packages: readonly string[], cause: Error): BridgeError {
  const message = `Could not install ${packages.join(", ")}: ${cause.message}\nTry again, or name a Python that has them with --python.`;
  return new BridgeError("setup-failed", message);
}

async function findPython(): Promise<string> {
  const probe = "import sys, ensurepip; print(sys.version_info[1], sys.executable)";
  for (const name of ["python3", "python", ...PYTHON_MINORS.map((n) => `python3.${n}`), "py"]) {
    const [, minor, path] = /^(\d+) (.+)/.exec(await output(name, ["-c", probe])) ?? [];
    if (PYTHON_MINORS.includes(Number(minor))) return path;
  }
  const range = `3.${Math.min(...PYTHON_MINORS)} to 3.${Math.max(...PYTHON_MINORS)}`;
  throw new BridgeError(
    "setup-failed",
    `Found no Python ${range} that can make a virtual environment. Install one (python3-venv on Debian and Ubuntu), or name a Python that has the runtime with --python.`,
  );
}

/** Empty when the program is absent or fails. */
export function output(program: string, args: readonly string[]): Promise<string> {
  return promisify(execFile)(program, args, { timeout: 30_000, windowsHide: true }).then(
    ({ stdout }) => stdout,
    () => "",
  );
}

/** Its temporary files, which for CUDA take gigabytes, go in `scratch`. */
async function step(
  program: string,
  args: readonly string[],
  scratch: string,
  onLine: (line: string) => void,
  signal: AbortSignal | undefined,
): Promise<void> {
  signal?.throwIfAborted();
  // In a group of its own, so that what it starts is stopped with it.
  const detached = process.platform !== "win32";
  const env = { ...process.env, TMPDIR: scratch };
  const child = spawn(program, args, { detached, env, windowsHide: true });
  const kill = (): void => {
    if (detached) killGroup(child.pid);
    else child.kill();
  };
  signal?.addEventListener("abort", kill);
  const complaints: string[] = [];
  createInterface(child.stdout).on("line", onLine);
  createInterface(child.stderr).on("line", (line) => complaints.push(line));
  const [status] = await once(child, "close").finally(() =>
    signal?.removeEventListener("abort", kill),
  );
  if (status !== 0) throw new Error(complaints.slice(-3).join("\n") || `exit status ${status}`);
}
