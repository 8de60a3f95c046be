import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { localBridge } from "../src/server/index.ts";
import { cudaExtra } from "../src/server/install.ts";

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

test.runIf(process.platform === "linux").each([
  ["", undefined],
  ["No devices were found", undefined],
  ["535.104.05, 9.0\n", "cuda12"],
  ["580.65.06, 9.0\n580.65.06, 8.0\n", "cuda13"],
  ["580.65.06, 9.0\n580.65.06, 7.0\n", "cuda12"],
])("nvidia-smi's %j asks for %s", (gpus, build) => expect(cudaExtra(gpus)).toBe(build));
