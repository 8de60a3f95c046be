// What the tests and checks need beyond npm's packages, found or installed.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { createEnvironment, pythonIn } from "../packages/runtime-bridge/src/server/environment.ts";
import pins from "../packages/runtime-bridge/src/worker/pins.json" with { type: "json" };

/** Prints the command and runs it. Its output comes in whole lines, since others run beside it. */
export async function passes(program: string, ...args: string[]): Promise<boolean> {
  console.log(`\n> ${[program, ...args].join(" ")}`);
  // npm's own launchers are batch files on Windows.
  const shell = process.platform === "win32" && /^np[mx]$/.test(program);
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], shell });
  createInterface(child.stdout).on("line", console.log);
  createInterface(child.stderr).on("line", console.error);
  const [status] = await once(child, "close");
  return status === 0;
}

/** A Python in .cache/ with the pinned runtimes and requirements-dev.txt. */
export async function developmentPython(): Promise<string> {
  const tools = readFileSync("requirements-dev.txt", "utf8").match(/^\w.*/gm) ?? [];
  const packages = [...Object.values(pins).flat(), ...tools];
  const digest = createHash("sha256").update(packages.join()).digest("hex").slice(0, 8);
  const folder = resolve(".cache", `python-${digest}`);
  if (!existsSync(pythonIn(folder))) {
    // pip would compile every module, on one core, and most are never imported.
    process.env.PIP_COMPILE = "0";
    await createEnvironment(folder, packages, ({ stage }) => console.log(stage)).catch(giveUp);
    delete process.env.PIP_COMPILE;
    const unused = String.raw`site-packages.*[/\\](tests?|mypyc?|pip|sympy|transformers|babel|debugpy|jedi|lexers|setuptools)[/\\]`;
    await passes(pythonIn(folder), "-m", "compileall", "-qq", "-j0", "-x", unused, folder);
  }
  return pythonIn(folder);
}

export async function chromium(): Promise<string> {
  const found = await findChromium();
  if (found) return found;
  if (process.getuid?.() === 0 && isDebian()) {
    console.log("Found no Chrome or Chromium. Installing Debian's chromium package.");
    process.env.DEBIAN_FRONTEND = "noninteractive";
    await passes("apt-get", "update", "-qq");
    await passes(
      "apt-get",
      "install",
      "-qq",
      "--no-install-recommends",
      "chromium",
      "fonts-dejavu-core",
    );
  } else {
    console.log("Found no Chrome or Chromium. Installing Playwright's into its own cache.");
    await passes("npx", "playwright", "install", "--no-shell", "chromium");
  }
  const advice = "Could not install Chromium. Install it, or set REFINERY_CHROMIUM to its path.";
  return (await findChromium()) ?? giveUp(new Error(advice));
}

/** Ubuntu has apt too, but its chromium is only a pointer to a snap. */
function isDebian(): boolean {
  return (
    existsSync("/etc/os-release") && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8"))
  );
}

async function findChromium(): Promise<string | undefined> {
  const { env } = process;
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
  const folders = (env.PATH ?? "").split(delimiter);
  const windowsRoots = [env.PROGRAMFILES, env["PROGRAMFILES(X86)"], env.LOCALAPPDATA];
  return [
    env.REFINERY_CHROMIUM,
    ...names.flatMap((name) => folders.map((folder) => join(folder, name))),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    ...windowsRoots.map((root) => root && join(root, "Google/Chrome/Application/chrome.exe")),
    (await import("@playwright/test")).chromium.executablePath(),
  ].find((path) => path && existsSync(path) && starts(path));
}

function starts(browser: string): boolean {
  // On Windows, asking for the version opens a window.
  return process.platform === "win32" || spawnSync(browser, ["--version"]).status === 0;
}

function giveUp({ message }: Error): never {
  console.error(message);
  process.exit(1);
}
