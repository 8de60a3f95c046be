// Finds the Python that holds a runtime, and makes a private one when the user names none.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Progress } from "@refinery/engines";
import envPaths from "env-paths";
import { BridgeError } from "../protocol/error.ts";
import type { RuntimeName } from "../protocol/messages.ts";
import pins from "../worker/pins.json" with { type: "json" };
import type { RuntimeSettings } from "./settings.ts";

/** The versions for which the pinned packages have wheels. */
const PYTHON_MINORS = [13, 12, 11, 14];

const TITLES: Record<RuntimeName, string> = { xla: "JAX", iree: "IREE" };

type Report = (progress: Progress) => void;

function givenPython(settings: RuntimeSettings): string | undefined {
  return settings.python || process.env.REFINERY_PYTHON || undefined;
}

function privateFolder(runtime: RuntimeName, settings: RuntimeSettings): string {
  const home = settings.home ?? envPaths("hlo-refinery", { suffix: "" }).cache;
  return join(home, pins[runtime][0].replace("==", "-"));
}

export function pythonIn(folder: string): string {
  return join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
}

/** What only some users need, and a file that says that the private installation has it. */
function extrasOf(runtime: RuntimeName, settings: RuntimeSettings) {
  const tvm = runtime === "xla" && settings.plugins?.some(({ abi }) => abi === "tvm-ffi");
  const marker = join(privateFolder(runtime, settings), `has-${pins.tvm.join("-")}`);
  return tvm ? { packages: pins.tvm, marker } : undefined;
}

export function isInstalled(runtime: RuntimeName, settings: RuntimeSettings): boolean {
  const python = pythonIn(privateFolder(runtime, settings));
  const files = [python, extrasOf(runtime, settings)?.marker ?? python];
  return givenPython(settings) !== undefined || files.every((file) => existsSync(file));
}

export function pythonFor(runtime: RuntimeName, settings: RuntimeSettings): string {
  if (!isInstalled(runtime, settings)) {
    const [what, flags] = extrasOf(runtime, settings)
      ? ["TVM FFI", " with the same --plugin"]
      : [TITLES[runtime], ""];
    const message = `${what} is not installed yet. Run \`${setupCommand(runtime)}\`${flags}, or install it from the page.`;
    throw new BridgeError("not-installed", message);
  }
  return givenPython(settings) ?? pythonIn(privateFolder(runtime, settings));
}

function setupCommand(runtime: RuntimeName): string {
  return runtime === "xla" ? "refinery setup" : `refinery setup --engine ${runtime}`;
}

/** Adds the way forward to a worker's failure to start. */
export function explainStart(
  cause: BridgeError,
  runtime: RuntimeName,
  settings: RuntimeSettings,
): BridgeError {
  if (["unreachable", "timeout", "refused"].includes(cause.code)) return cause;
  const packages = [...pins[runtime], ...(extrasOf(runtime, settings)?.packages ?? [])];
  const python = givenPython(settings);
  let advice = "Check the options that start it.";
  if (cause.code === "not-installed" || !settings.peers?.length) {
    advice = python
      ? `${python} must be a Python that has ${packages.join(", ").replaceAll("==", " ")} or newer. Without --python and REFINERY_PYTHON, Refinery installs one of its own.`
      : `If it is damaged, delete ${privateFolder(runtime, settings)} and run \`${setupCommand(runtime)}\`.`;
  }
  const detail = cause.message.replace(/\.$/, "");
  return new BridgeError("setup-failed", `${TITLES[runtime]} did not start: ${detail}. ${advice}`);
}

/** Does nothing when the runtime is there. A Python that the user named is never changed. */
export async function install(
  runtime: RuntimeName,
  settings: RuntimeSettings,
  report: Report,
  signal?: AbortSignal,
): Promise<void> {
  if (isInstalled(runtime, settings)) return;
  const folder = privateFolder(runtime, settings);
  if (!existsSync(pythonIn(folder))) {
    const build = runtime === "xla" ? cudaExtra(await describeGpus()) : undefined;
    const packages = pins[runtime].map((pin) => (build ? pin.replace("==", `[${build}]==`) : pin));
    await createEnvironment(folder, packages, report, signal);
  }
  const extras = extrasOf(runtime, settings);
  if (!extras) return;
  await pipInstall(folder, extras.packages, report, signal).catch((cause: Error) => {
    throw installFailure(extras.packages, cause);
  });
  await writeFile(extras.marker, "");
}

function describeGpus(): Promise<string> {
  return output("nvidia-smi", ["--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]);
}

/** JAX's build for the lines `driver, compute capability` of nvidia-smi; none without a GPU. */
export function cudaExtra(gpus: string): "cuda12" | "cuda13" | undefined {
  const rows = [...gpus.matchAll(/^(\d+)[\d.]*, *([\d.]+)/gm)];
  // JAX has CUDA wheels only for Linux.
  if (rows.length === 0 || process.platform !== "linux") return undefined;
  const recent = rows.every(([, driver, capability]) => +driver >= 580 && +capability >= 7.5);
  return recent ? "cuda13" : "cuda12";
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
  let draft: string | undefined;
  try {
    await mkdir(dirname(folder), { recursive: true });
    draft = await mkdtemp(`${folder}.partial-`);
    report({ stage: `Installing ${packages.join(", ")} in ${folder}` });
    await step(base, ["-m", "venv", draft], () => {}, signal);
    await pipInstall(draft, packages, report, signal);
    // Another set-up may have finished first. A folder without its Python is a broken one.
    if (existsSync(pythonIn(folder))) return;
    await rm(folder, { recursive: true, force: true });
    await rename(draft, folder);
  } catch (cause) {
    throw installFailure(packages, cause as Error);
  } finally {
    if (draft) await rm(draft, { recursive: true, force: true });
  }
}

async function pipInstall(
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
  await step(pythonIn(folder), ["-m", "pip", "install", ...flags, ...packages], onLine, signal);
}

function installFailure(packages: readonly string[], cause: Error): BridgeError {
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
function output(program: string, args: readonly string[]): Promise<string> {
  return promisify(execFile)(program, args, { timeout: 30_000, windowsHide: true }).then(
    ({ stdout }) => stdout,
    () => "",
  );
}

async function step(
  program: string,
  args: readonly string[],
  onLine: (line: string) => void,
  signal: AbortSignal | undefined,
): Promise<void> {
  const child = spawn(program, args, { signal, windowsHide: true });
  const complaints: string[] = [];
  createInterface(child.stdout).on("line", onLine);
  createInterface(child.stderr).on("line", (line) => complaints.push(line));
  const [status] = await once(child, "close");
  if (status !== 0) throw new Error(complaints.slice(-3).join("\n") || `exit status ${status}`);
}
