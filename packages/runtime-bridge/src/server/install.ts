// Finds the Python that holds a runtime, and makes a private one when the user names none.
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import envPaths from "env-paths";
import { BridgeError } from "../protocol/error.ts";
import type { RuntimeName } from "../protocol/messages.ts";
import pins from "../worker/pins.json" with { type: "json" };
import { checkInstallable, suitableBuilds } from "./builds.ts";
import {
  createEnvironment,
  installFailure,
  pipInstall,
  pythonIn,
  type Report,
} from "./environment.ts";
import type { Build, RuntimeSettings } from "./settings.ts";

const TITLES: Record<RuntimeName, string> = { xla: "JAX", iree: "IREE" };

function givenPython(settings: RuntimeSettings): string | undefined {
  return settings.python || process.env.REFINERY_PYTHON || undefined;
}

/** A bridge asks once, since a page asks for its status every few seconds. */
const suitable = new WeakMap<RuntimeSettings, Promise<Build[]>>();

async function buildsFor(runtime: RuntimeName, settings: RuntimeSettings): Promise<Build[]> {
  // IREE has one build for every device.
  if (runtime === "iree") return ["cpu"];
  if (settings.build) return [settings.build];
  if (!suitable.has(settings)) suitable.set(settings, suitableBuilds());
  return suitable.get(settings)!;
}

/** Each build has its own folder, since the nodes of a cluster share one home. */
async function privateInstallation(runtime: RuntimeName, settings: RuntimeSettings) {
  const home = settings.home ?? envPaths("hlo-refinery", { suffix: "" }).cache;
  const stem = join(home, pins[runtime][0].replace("==", "-"));
  const candidates = (await buildsFor(runtime, settings)).map((build) => ({
    build,
    folder: build === "cpu" ? stem : `${stem}-${build}`,
  }));
  return candidates.find(({ folder }) => existsSync(pythonIn(folder))) ?? candidates[0];
}

/** What only some users need. */
function extrasOf(runtime: RuntimeName, settings: RuntimeSettings): string[] {
  const tvm = runtime === "xla" && settings.plugins?.some(({ abi }) => abi === "tvm-ffi");
  return tvm ? pins.tvm : [];
}

/** A file that says that a private installation has those packages. */
function markerOf(folder: string, extras: readonly string[]): string {
  return join(folder, `has-${extras.join("-")}`);
}

export async function isInstalled(
  runtime: RuntimeName,
  settings: RuntimeSettings,
): Promise<boolean> {
  if (givenPython(settings)) return true;
  const { folder } = await privateInstallation(runtime, settings);
  const extras = extrasOf(runtime, settings);
  return existsSync(extras.length > 0 ? markerOf(folder, extras) : pythonIn(folder));
}

export async function pythonFor(runtime: RuntimeName, settings: RuntimeSettings): Promise<string> {
  const given = givenPython(settings);
  if (given) return given;
  const { build, folder } = await privateInstallation(runtime, settings);
  if (await isInstalled(runtime, settings)) return pythonIn(folder);
  const [what, flags] = existsSync(pythonIn(folder))
    ? ["TVM FFI", " with the same --plugin"]
    : [build === "cpu" ? TITLES[runtime] : `JAX's ${build} build`, ""];
  const message = `${what} is not installed yet. Run \`${setupCommand(runtime, settings)}\`${flags}, or install it from the page.`;
  throw new BridgeError("not-installed", message);
}

function setupCommand(runtime: RuntimeName, { build }: RuntimeSettings): string {
  if (runtime !== "xla") return `refinery setup --engine ${runtime}`;
  return build ? `refinery setup --build ${build}` : "refinery setup";
}

/** Adds the way forward to a worker's failure to start. */
export async function explainStart(
  cause: BridgeError,
  runtime: RuntimeName,
  settings: RuntimeSettings,
): Promise<BridgeError> {
  if (["unreachable", "timeout", "refused"].includes(cause.code)) return cause;
  const packages = [...pins[runtime], ...extrasOf(runtime, settings)];
  const needs = `must be a Python that has ${packages.join(", ").replaceAll("==", " ")} or newer`;
  const python = givenPython(settings);
  let advice = `${python} ${needs}. Without --python and REFINERY_PYTHON, Refinery installs one of its own.`;
  if (settings.peers?.length) {
    advice = `What starts on this machine, and through each --peer, ${needs}.`;
  } else if (!python) {
    const { folder } = await privateInstallation(runtime, settings);
    advice = `If it is damaged, delete ${folder} and run \`${setupCommand(runtime, settings)}\`.`;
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
  if (await isInstalled(runtime, settings)) return;
  const { build, folder } = await privateInstallation(runtime, settings);
  if (!existsSync(pythonIn(folder))) {
    checkInstallable(runtime, build);
    const packages = pins[runtime].map((pin) =>
      build === "cpu" ? pin : pin.replace("==", `[${build}]==`),
    );
    await createEnvironment(folder, packages, report, signal).catch((cause: BridgeError) => {
      if (build === "cpu" || settings.build) throw cause;
      const advice = `If this node has no network, run \`refinery setup --build ${build}\` on the login node. \`--build cpu\` leaves the GPU unused.`;
      throw new BridgeError(cause.code, `${cause.message} ${advice}`);
    });
  }
  const extras = extrasOf(runtime, settings);
  if (extras.length === 0) return;
  await pipInstall(folder, extras, report, signal).catch((cause: Error) => {
    throw installFailure(extras, cause);
  });
  await writeFile(markerOf(folder, extras), "");
}
