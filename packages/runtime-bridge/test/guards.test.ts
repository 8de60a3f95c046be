import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectBridge } from "../src/client/index.ts";
import { Queue } from "../src/server/queue.ts";
import { startBridge } from "../src/server/index.ts";
import { post, serve } from "./support.ts";

const folder = mkdtempSync(join(tmpdir(), "refinery-"));
let server, bridge;

beforeAll(async () => {
  mkdirSync(join(folder, "web"));
  writeFileSync(join(folder, "web/index.html"), "the page");
  writeFileSync(join(folder, "model.mlir"), "a private model");
  ({ server, bridge } = await serve({
    webRoot: join(folder, "web"),
    file: join(folder, "model.mlir"),
    allowOrigins: ["HTTPS://Lab.Example.org/refinery/"],
  }));
});

afterAll(async () => {
  await server.close();
  rmSync(folder, { recursive: true });
});

/** `fetch` would not send a Host of our choosing, nor a path with dots. */
function get(path, headers = {}, method = "GET") {
  const { port } = new URL(server.url);
  return new Promise<{ status; headers; body }>((resolve, reject) => {
    request({ host: "127.0.0.1", port, path, headers, method }, async (response) => {
      resolve({
        status: response.statusCode,
        headers: response.headers,
        body: await text(response),
      });
    })
      .on("error", reject)
      .end();
  });
}

const withToken = (headers = {}) => ({ authorization: `Bearer ${server.token}`, ...headers });

describe("the token", () => {
  test("is new for each bridge, and travels in the link's fragment", async () => {
    const other = await startBridge({ port: 0 });
    await other.close();
    expect(other.token).not.toBe(server.token);
    expect(server.link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\da-f]{48}$/);
  });

  test.each(["status", "file", "xla/devices", "xla/setup"])("is needed for %s", async (route) => {
    const method = route.includes("/") ? "POST" : "GET";
    const wrong = ["", "Bearer ", `Bearer ${"0".repeat(48)}`, `Bearer ${server.token}0`];
    for (const authorization of [...wrong, `Bearer ${"é".repeat(24)}`]) {
      expect((await get(`/api/v1/${route}`, { authorization }, method)).status).toBe(401);
    }
    expect((await get(`/api/v1/${route}?token=${server.token}`, {}, method)).status).toBe(401);
    expect(server.workers()).toEqual([]);
  });

  test("that is stale gets advice", async () => {
    await expect(connectBridge({ url: server.url, token: "stale\n" }).status()).rejects.toThrow(
      /Open the link that `refinery serve` printed/,
    );
  });

  test("opens the status and the served file, and starts no worker", async () => {
    expect(await bridge.status()).toMatchObject({ protocol: 1, file: "model.mlir" });
    expect(Buffer.from((await bridge.file()).bytes).toString()).toBe("a private model");
    expect(server.workers()).toEqual([]);
  });
});

describe("the Host header", () => {
  test.each(["rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example:8642"])(
    "%s is refused, even with the token",
    async (host) => {
      expect((await get("/api/v1/status", withToken({ host }))).status).toBe(403);
      expect((await get("/", { host })).status).toBe(403);
    },
  );

  test.each(["localhost:9000", "127.0.0.1:1", "[::1]:8642"])("%s is a tunnel's", async (host) => {
    const headers = withToken({ host, origin: `http://${host}` });
    expect((await get("/api/v1/status", headers)).status).toBe(200);
  });
});

describe("the Origin header", () => {
  test.each([
    "https://other.example",
    "null",
    "http://localhost:1",
    "https://lab.example.org.other.example",
  ])("%s is refused, even with the token", async (origin) => {
    for (const method of ["GET", "OPTIONS"]) {
      const { status, headers } = await get("/api/v1/status", withToken({ origin }), method);
      expect(status).toBe(403);
      expect(headers["access-control-allow-origin"]).toBeUndefined();
    }
  });

  test("of an allowed site passes, and still needs the token", async () => {
    const origin = "https://lab.example.org";
    const preflight = await get("/api/v1/status", { origin }, "OPTIONS");
    const without = await get("/api/v1/status", { origin });
    const given = await get("/api/v1/status", withToken({ origin }));
    expect([preflight.status, without.status, given.status]).toEqual([204, 401, 200]);
    for (const { headers } of [preflight, without, given]) {
      expect(headers["access-control-allow-origin"]).toBe(origin);
    }
  });

  test.each(["*", "https://*.example.org", "file:///", "null"])(
    "cannot be allowed as %s",
    async (site) => {
      await expect(startBridge({ port: 0, allowOrigins: [site] })).rejects.toThrow(
        /not a site's address/,
      );
    },
  );
});

describe("the page", () => {
  test("is isolated, and has a content security policy", async () => {
    const { body, headers } = await get("/");
    expect(body).toBe("the page");
    expect(headers["content-security-policy"]).toContain("default-src 'none'");
    expect(headers["cross-origin-embedder-policy"]).toBe("require-corp");
  });

  test.each(["/../model.mlir", "/%2e%2e/model.mlir", "/..%2fmodel.mlir", "/..%5cmodel.mlir"])(
    "gives no file outside it for %s",
    async (path) => expect([400, 404]).toContain((await get(path)).status),
  );
});

describe("a request", () => {
  test("of another protocol version is told ours", async () => {
    const { status, body } = await get("/api/v2/status", withToken());
    expect([status, body]).toEqual([404, expect.stringContaining("version 1")]);
  });

  test.each([
    ["xla/constructor", {}, 404],
    ["other/devices", {}, 404],
    ["xla/run", { executable: 1 }, 400],
    ["xla/run", { executable: "unknown", inputs: [] }, 404],
    ["xla/upload", { dtype: "f64", shape: [-1], device: "cpu:0" }, 400],
    ["xla/upload", { dtype: "object", shape: [], device: "cpu:0" }, 400],
    ["iree/build", { platform: "cuda", iree: { architecture: "sm_80 --other-flag" } }, 400],
    ["iree/build", { platform: "cuda", iree: { flags: ["--other-flag"] } }, 400],
  ])("to %s with %j gets %i before any worker starts", async (route, header, status) => {
    expect((await post(server, route, header)).status).toBe(status);
    expect(server.workers()).toEqual([]);
  });

  test("past a size limit is refused on its claim alone", async () => {
    const compile = await post(server, "xla/compile", { devices: ["cpu:0"] }, "", 2 ** 31);
    const run = await post(server, "xla/run", { executable: "", inputs: [] }, "", 2 ** 37 + 1);
    const header = await post(server, "xla/devices", { padding: "x".repeat(2 ** 22) });
    expect([compile.status, run.status, header.status]).toEqual([413, 413, 413]);
  });

  test("that is cut short is refused", async () => {
    const { error } = await post(server, "xla/compile", { devices: ["cpu:0"] }, "func", 100);
    expect(error.message).toMatch(/ends in the middle/);
  });
});

test("a port in use is named, with the way round", async () => {
  const port = Number(new URL(server.url).port);
  await expect(startBridge({ port })).rejects.toThrow(`Port ${port} is in use. Choose another`);
});

test("the queue keeps order, refuses past its capacity, and frees a cancelled place", async () => {
  const queue = new Queue(3);
  const never = new AbortController().signal;
  const leaving = new AbortController();
  const order: string[] = [];
  let finish;
  const first = queue.run(never, () => new Promise((resolve) => (finish = resolve)));
  const left = queue.run(leaving.signal, async () => order.push("left"));
  const second = queue.run(never, async () => order.push("second"));
  await expect(queue.run(never, async () => order.push("extra"))).rejects.toMatchObject({
    code: "busy",
  });
  leaving.abort(new Error("cancelled"));
  await expect(left).rejects.toThrow("cancelled");
  const third = queue.run(never, async () => order.push("third"));
  finish();
  await Promise.all([first, second, third]);
  expect(order).toEqual(["second", "third"]);
});
