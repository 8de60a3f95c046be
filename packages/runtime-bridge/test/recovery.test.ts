import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { connectBridge } from "../src/client/index.ts";
import { frameHead } from "../src/protocol/frames.ts";
import { BOUNDS } from "../src/server/settings.ts";
import {
  COUNTING,
  isAlive,
  parse,
  post,
  ROOT,
  scalar,
  scaling,
  serve,
  valuesOf,
  vector,
  watchRunning,
} from "./support.ts";

let server, bridge, engine, counting;

beforeAll(async () => {
  ({ server, bridge } = await serve({ memoryBytes: 2 ** 53 }));
  engine = await bridge.engine({ device: "cpu" });
  counting = await engine.compile(parse(COUNTING));
});

afterAll(() => server.close());

const FOREVER = [scalar("f64", -1)];
const expectNextRunToWork = async (executable = counting) =>
  expect(await valuesOf(executable, [scalar("f64", 5)])).toEqual([[5]]);
const ended = (pid) => vi.waitFor(() => expect(isAlive(pid)).toBe(false), 30_000);

async function startEndless(executable = counting, signal?) {
  const { running, onProgress } = watchRunning();
  const outcome = executable.run(FOREVER, { onProgress, signal }).catch((error) => error);
  await running;
  return { outcome };
}

test("cancelling an endless loop kills the worker, and a waiting run gets the next", async () => {
  const cancel = new AbortController();
  const { outcome } = await startEndless(counting, cancel.signal);
  const [worker] = server.workers();
  const waiting = expectNextRunToWork();
  cancel.abort(new Error("stop"));
  expect((await outcome).message).toBe("stop");
  await waiting;
  expect(isAlive(worker)).toBe(false);
});

test("a busy bridge still gives its status, and refuses more than its queue holds", async () => {
  const cancel = new AbortController();
  await startEndless(counting, cancel.signal);
  expect((await bridge.status()).protocol).toBe(1);
  const runs = Array.from({ length: BOUNDS.queue }, (_, i) =>
    valuesOf(counting, [scalar("f64", i)]).then(
      ([[count]]) => count === i,
      (error) => error.code,
    ),
  );
  expect(await Promise.race(runs)).toBe("busy");
  cancel.abort();
  expect((await Promise.all(runs)).filter((outcome) => outcome !== true)).toEqual(["busy"]);
});

test.each([
  ["SIGKILL", /was killed, which the system does when memory runs out/],
  ["SIGSEGV", /crashed with SIGSEGV/],
])("a worker that gets %s costs one run and its residents", async (signal, message) => {
  const resident = await engine.upload(vector(1));
  const { outcome } = await startEndless();
  process.kill(server.workers()[0], signal);
  expect(await outcome).toMatchObject({ code: "crashed", message: expect.stringMatching(message) });
  await expectNextRunToWork();
  await expect(resident.read()).rejects.toThrow(/worker restarted.*Run again/);
});

test("a worker that dies while idle is replaced unnoticed", async () => {
  process.kill(server.workers()[0], "SIGKILL");
  await vi.waitFor(() => expect(server.workers()).toEqual([]), 30_000);
  await expectNextRunToWork();
});

test("an allocation that fails is explained, and the worker lives on", async () => {
  // More than a process can address, so that no system lends it.
  const type = "tensor<8000000x8000000xf64>";
  const executable = await engine.compile(
    parse(`func.func @main(%x: tensor<f64>) -> ${type} {
      %0 = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f64>) -> ${type}
      return %0 : ${type}
    }`),
  );
  const worker = server.workers();
  await expect(executable.run([scalar("f64", 1)])).rejects.toThrow(
    /ran out of memory. Choose smaller/,
  );
  await expectNextRunToWork();
  expect(server.workers()).toEqual(worker);
});

test("a client that leaves in the middle of its input does not spoil the next one's", async () => {
  const length = 1_000_000;
  const { result } = await post(server, "xla/compile", { devices: ["cpu:0"] }, scaling(length));
  const headers = { authorization: `Bearer ${server.token}` };
  const leaving = request(`${server.url}/api/v1/xla/run`, { method: "POST", headers }).on(
    "error",
    () => {},
  );
  const inputs = [{ dtype: "f64", shape: [length] }];
  leaving.write(frameHead({ executable: result.executable, inputs }, 8 * length));
  leaving.write(new Uint8Array(3_000_001));
  await once(leaving, "response");
  leaving.destroy();
  await expectNextRunToWork();
});

test("an endless loop times out, and the next run works", async () => {
  const hasty = await serve({ timeoutMs: 4000 });
  onTestFinished(() => hasty.server.close());
  const executable = await (await hasty.bridge.engine()).compile(parse(COUNTING));
  await expect(executable.run(FOREVER)).rejects.toThrow(/Stopped after 4 s.*--timeout/);
  await expectNextRunToWork(executable);
});

test("a busy worker does not outlive a bridge that is killed", async () => {
  const folder = mkdtempSync(join(tmpdir(), "refinery-"));
  const entry = pathToFileURL(join(ROOT, "packages/runtime-bridge/src/server/index.ts"));
  writeFileSync(
    join(folder, "bridge.mts"),
    `import { startBridge } from "${entry.href}";
     const bridge = await startBridge({ port: 0 });
     console.log(JSON.stringify(bridge));
     process.stdin.on("data", () => console.log(bridge.workers()[0].toString()));`,
  );
  const child = spawn(process.execPath, ["--import", "tsx", join(folder, "bridge.mts")], {
    cwd: ROOT,
  });
  onTestFinished(() => {
    child.kill("SIGKILL");
    rmSync(folder, { recursive: true });
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const doomed = await connectBridge(JSON.parse((await lines.next()).value)).engine();
  const { outcome } = await startEndless(await doomed.compile(parse(COUNTING)));
  child.stdin.write("\n");
  const worker = Number((await lines.next()).value);
  expect(isAlive(worker)).toBe(true);
  child.kill("SIGKILL");
  await ended(worker);
  expect((await outcome).code).toBe("unreachable");
});

test("closing the bridge ends a busy worker", async () => {
  const { outcome } = await startEndless();
  const [worker] = server.workers();
  await server.close();
  expect(isAlive(worker)).toBe(false);
  expect((await outcome).code).toBe("unreachable");
});

test("an idle worker does not keep Node from ending", async () => {
  const script = `import { localBridge } from "./packages/runtime-bridge/src/server/local.ts";
    import { fromValues } from "@refinery/tensor";
    const engine = await localBridge().engine({ runtime: "iree", device: "cpu" });
    await new Promise((resolve) => setTimeout(resolve, 10));
    const resident = await engine.upload(fromValues("f64", [], [7]));
    console.log((await resident.read()).data[0]);`;
  const args = ["--import", "tsx", "--input-type=module", "-e", script];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT });
  expect(stdout).toBe("7\n");
});
