import { rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { planSharding, selectDevices } from "../src/client/index.ts";
import {
  COUNTING,
  differences,
  fixture,
  isAlive,
  parse,
  scalar,
  serve,
  standIns,
  valuesOf,
  watchRunning,
} from "./support.ts";
import { generateInputs } from "@refinery/ir";

/** Models with a dimension to split: pair forces, a grid with neighbours, and a sort. */
const SPLITS = [
  ["nbody", { n: 16 }, "n"],
  ["heat2d", { h: 12, w: 9 }, "h"],
  ["kalman_track", undefined, undefined],
  ["mlp", undefined, undefined],
] as const;

async function compareWithOneDevice(bridge, name, given, dimension) {
  const { analysis, refined, tolerance, sizes: recorded } = fixture(name);
  dimension ??= analysis.dimensions[0].name;
  const sizes = given ?? { ...recorded, [dimension]: 8 };
  const inputs = generateInputs(analysis, sizes, 1);
  const count = selectDevices(await bridge.devices(), "cpu").length;
  const sharding = planSharding(analysis, sizes, dimension, count);
  const whole = await (await bridge.engine({ device: "cpu:0" })).compile(refined("cpu", sizes));
  const split = await (
    await bridge.engine({ device: "cpu", sharding })
  ).compile(refined("cpu", sizes));
  const expected = (await whole.run(inputs)).results;

  expect(split.insight.argumentBytes).toBeLessThan(whole.insight.argumentBytes);
  expect(differences((await split.run(inputs)).results, expected, tolerance)).toEqual([]);
  const kept = (await split.runResident(inputs)).results;
  expect(differences(await Promise.all(kept.map((x) => x.read())), expected, tolerance)).toEqual(
    [],
  );
}

describe("on four devices", () => {
  let server, bridge;
  beforeAll(async () => ({ server, bridge } = await serve({ cpuDevices: 4 })) && undefined);
  afterAll(() => server.close());

  test.each(SPLITS)("%s gives what one device does", (name, sizes, dimension) =>
    compareWithOneDevice(bridge, name, sizes, dimension),
  );

  test("a resident moves to the device that needs it", async () => {
    const resident = await (await bridge.engine({ device: "cpu:1" })).upload(scalar("f64", 3));
    const executable = await (await bridge.engine({ device: "cpu:3" })).compile(parse(COUNTING));
    expect(await valuesOf(executable, [resident])).toEqual([[3]]);
  });

  test("devices are chosen by id, index, platform or list", async () => {
    const devices = (await bridge.devices()).filter(({ platform }) => platform === "cpu");
    const ids = (choice) => selectDevices(devices, choice).map(({ id }) => id);
    expect([ids("CPU:2"), ids("1, 3"), ids("cpu").length]).toEqual([
      ["cpu:2"],
      ["cpu:1", "cpu:3"],
      4,
    ]);
    expect(() => ids("gpu")).toThrow(/no device "gpu". The runtime sees cpu:0/);
  });
});

/** A login that talks, in a home that has a jax.py, on a machine that does not have our files. */
const OTHER_NODE = {
  ssh: `#!/bin/sh
cd "$(dirname "$0")/home" && echo "Welcome to node2" && PYTHONPATH="$PWD/.." exec sh -c "exec $*"`,
  "home/jax.py": "raise SystemExit('the wrong jax')",
  "sitecustomize.py": `import sys
def hide(event, args):
    if event in ("open", "os.listdir") and "runtime-bridge" in str(args[0]):
        raise FileNotFoundError(args[0])
sys.addaudithook(hide)`,
};

describe("on two processes", () => {
  let server, bridge, node;
  beforeAll(async () => {
    node = standIns(OTHER_NODE);
    const peers = [`exec "${node}/ssh" "${process.env.REFINERY_PYTHON}"`];
    ({ server, bridge } = await serve({ peers }));
  });
  afterAll(() => server.close().then(() => rmSync(node, { recursive: true })));

  test("a peer whose Python has no JAX is named", async () => {
    const lacking = await serve({ peers: [`exec "${process.env.REFINERY_PYTHON}" -S`] });
    onTestFinished(() => lacking.server.close());
    await expect(lacking.bridge.devices()).rejects.toThrow(/No module named.*each --peer.*jax/);
  });

  test("each brings its device", async () => {
    const devices = selectDevices(await bridge.devices(), "cpu");
    expect(devices.map((device) => device.process)).toEqual([0, 1]);
  });

  test.each(SPLITS.slice(0, 2))("%s gives what one device does", (name, sizes, dimension) =>
    compareWithOneDevice(bridge, name, sizes, dimension),
  );

  test("a lost process ends the run with a message, and the next run works", async () => {
    const sharding = { arguments: [null], results: [null] };
    const executable = await (
      await bridge.engine({ device: "cpu", sharding })
    ).compile(parse(COUNTING));
    const { running, onProgress } = watchRunning();
    const outcome = executable.run([scalar("f64", -1)], { onProgress }).catch((error) => error);
    await running;
    const [leader, peer] = server.workers();
    process.kill(peer, "SIGKILL");
    expect((await outcome).message).toMatch(/^Process 1 \(.*\) was killed/);
    expect(await valuesOf(executable, [scalar("f64", 4)])).toEqual([[4]]);
    expect(isAlive(leader)).toBe(false);
  });
});

test("a size that does not divide gets the nearest that does and that the model allows", () => {
  const plan = (name, sizes, dimension) => () =>
    planSharding(fixture(name).analysis, sizes, dimension, 4);
  expect(plan("nbody", { n: 13 }, "n")).toThrow(
    /n = 13 does not divide evenly over 4 devices.*n = 12/,
  );
  expect(plan("nbody", { n: 1 }, "n")).toThrow(/nearest size that does is n = 4/);
  expect(plan("nbody", { n: 12 }, "m")).toThrow(/no dimension m to split. Choose one of n/);
});
