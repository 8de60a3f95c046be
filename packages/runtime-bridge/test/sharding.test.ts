import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { planSharding, selectDevices } from "../src/client/index.ts";
import {
  COUNTING,
  differences,
  fixture,
  isAlive,
  parse,
  scalar,
  serve,
  valuesOf,
  watchRunning,
} from "./support.ts";
import { completeInputs } from "@refinery/ir";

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
  const { inputs } = completeInputs(analysis, [], sizes, 1);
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

describe("on two processes", () => {
  let server, bridge;
  beforeAll(async () => {
    ({ server, bridge } = await serve({ peers: [`exec "${process.env.REFINERY_PYTHON}"`] }));
  });
  afterAll(() => server.close());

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
