import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { localBridge } from "../src/server/index.ts";
import { buildNotes, suitableBuilds } from "../src/server/builds.ts";
import { install, pythonFor } from "../src/server/install.ts";
import { isAlive, pretend, ROOT, standIns } from "./support.ts";

let home;

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "refinery-"));
  vi.stubEnv("REFINERY_PYTHON", "");
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function bridgeWith(settings = {}) {
  const bridge = localBridge({ home, ...settings });
  onTestFinished(() => bridge.close());
  return bridge;
}

test("before set-up, the status says so and a request names the command", async () => {
  const bridge = bridgeWith();
  expect((await bridge.status()).installed).toEqual({ xla: false, iree: false });
  await expect(bridge.devices()).rejects.toThrow("JAX is not installed yet. Run `refinery setup`");
  await expect(bridge.devices("iree")).rejects.toThrow("`refinery setup --engine iree`");
});

test("a set-up that fails reports progress, quotes pip and leaves nothing", async () => {
  vi.stubEnv("PIP_NO_INDEX", "1");
  const bridge = bridgeWith();
  const stages: string[] = [];
  await expect(bridge.setup(({ stage }) => stages.push(stage))).rejects.toThrow(
    /Could not install jax.*No matching distribution.*--python/s,
  );
  expect(stages).toContainEqual(expect.stringMatching(/^Installing jax.*0\.10\.2 in /));
  expect(readdirSync(home)).toEqual([]);
});

test("without a Python, set-up says which to install", async () => {
  vi.stubEnv("PATH", home);
  await expect(bridgeWith().setup()).rejects.toThrow(/Found no Python 3.11 to/);
});

test("a named Python that is not there is named, and nothing is installed in its place", async () => {
  const python = join(home, "python");
  await expect(bridgeWith({ python }).setup()).rejects.toThrow(
    /could not be started.*must be a Python that has jax/,
  );
  expect(readdirSync(home)).toEqual([]);
});

/** A Python whose pip only notes what it is asked for, and a driver that reports $GPUS. */
const NODE = {
  "nvidia-smi": '#!/bin/sh\nprintf "$GPUS"',
  python3: `#!/bin/sh
case "$1 $2" in
  "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
  "-m pip") [ -z "$OFFLINE" ] || exit 1
    echo "$@" > "$(dirname "$0")/../installed"
    if [ -n "$SLOW" ]; then sleep 600 & echo "Downloading $!"; wait; fi ;;
  *) echo 12 "$0" ;;
esac`,
};

describe.runIf(process.platform === "linux")("on the nodes of a cluster", () => {
  const H100 = "580.65.06, 9.0\n";
  beforeEach(() => {
    const programs = standIns(NODE);
    vi.stubEnv("PATH", `${programs}:${process.env.PATH}`);
    return () => rmSync(programs, { recursive: true });
  });

  /** What pip put in the Python that a run on such a node uses. */
  async function setUp(gpus, options = {}) {
    vi.stubEnv("GPUS", gpus);
    const settings = { home, ...options };
    await install("xla", settings, () => {});
    const python = await pythonFor("xla", settings);
    return readFileSync(join(python, "../../installed"), "utf8").trim().split(" ").at(-1);
  }

  test.each([
    ["", "cpu"],
    ["No devices were found", "cpu"],
    ["535.104.05, 9.0\n", "cuda12"],
    ["580.65.06, 9.0\n580.65.06, 8.0\n", "cuda13"],
    ["580.65.06, 9.0\n580.65.06, 7.0\n", "cuda12"],
  ])("nvidia-smi's %j asks for %s", async (gpus, build) => {
    vi.stubEnv("GPUS", gpus);
    expect((await suitableBuilds())[0]).toBe(build);
  });

  test("each gets the build that suits it, whichever was set up first", async () => {
    expect(await setUp("")).toBe("jax==0.10.2");
    expect(await setUp(H100)).toBe("jax[cuda13]==0.10.2");
    expect(await setUp("535.104.05, 8.0\n")).toBe("jax[cuda12]==0.10.2");
    expect(await setUp("")).toBe("jax==0.10.2");
  });

  test("one without a network is set up from the login node", async () => {
    vi.stubEnv("OFFLINE", "1");
    await expect(setUp(H100)).rejects.toThrow("`refinery setup --build cuda13` on the login node");
    vi.stubEnv("OFFLINE", "");
    await setUp("", { build: "cuda12" });
    vi.stubEnv("OFFLINE", "1");
    expect(await setUp(H100)).toBe("jax[cuda12]==0.10.2");
  });

  test("an interrupted set-up leaves neither its folder nor its pip", async () => {
    const script = `import { createEnvironment } from "./packages/runtime-bridge/src/server/environment.ts";
      await createEnvironment(process.argv[1], ["jax"], ({ stage }) => stage.startsWith("Down") && console.log(stage));`;
    const child = spawn(
      process.execPath,
      ["--import", "tsx", "--input-type=module", "-e", script, join(home, "jax")],
      { cwd: ROOT, env: { ...process.env, SLOW: "1" } },
    );
    const [said] = await once(child.stdout, "data");
    expect(readdirSync(home)).toHaveLength(1);
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
    expect(readdirSync(home)).toEqual([]);
    await vi.waitFor(() => expect(isAlive(Number(String(said).split(" ")[1]))).toBe(false), 10_000);
  });

  test("what a killed set-up left is removed, but not the draft of one at work", async () => {
    const [old, fresh] = ["jax.partial-aaaaaa", "jax.partial-bbbbbb"].map((x) => join(home, x));
    for (const draft of [old, fresh]) mkdirSync(draft);
    utimesSync(old, 0, 0);
    await setUp("");
    expect([existsSync(old), existsSync(fresh)]).toEqual([false, true]);
  });

  test("an Intel Mac is told what it can use", async () => {
    pretend({ platform: "darwin", arch: "x64" });
    await expect(setUp("")).rejects.toThrow(/no build for Intel Macs.*wasm engine/);
  });

  test("Windows is told how to reach its GPU", async () => {
    pretend({ platform: "win32" });
    const notes = () => buildNotes("xla", [{ platform: "cpu" }]);
    expect(await notes()).toEqual([]);
    vi.stubEnv("GPUS", H100);
    expect(await notes()).toEqual([expect.stringMatching(/only on the CPU.*WSL 2/)]);
  });
});
