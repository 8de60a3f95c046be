import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { soak } from "./soak.ts";
import { serve } from "./support.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function held() {
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const residentSize = (pid) =>
  1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]);

test("1,000 mixed requests from 8 clients each get their answer or a clear error", async () => {
  const { server } = await serve();
  onTestFinished(() => server.close());
  await soak(server, 100, Infinity);
  const before = held();
  const {
    right,
    refused,
    cancelled,
    crashed = 0,
    "buffer-lost": lost = 0,
    ...other
  } = await soak(server, 1000, 240);
  expect(other).toEqual({});
  expect(right + refused + cancelled + crashed + lost).toBe(1000);
  // Each of the four upsets can cost every client one request.
  expect(cancelled + crashed + lost).toBeLessThanOrEqual(4 * 8);
  expect(refused).toBeGreaterThan(80);
  // The requests carried 600 MB.
  expect(held() - before).toBeLessThan(30e6);

  if (process.platform !== "linux") return;
  await soak(server, 200, Infinity);
  const [worker] = server.workers();
  const warm = residentSize(worker);
  await soak(server, 600, Infinity);
  expect(residentSize(worker) - warm).toBeLessThan(60e6);
});
