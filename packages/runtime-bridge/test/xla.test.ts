import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { compileOn } from "@refinery/engines";
import { analyze, refine } from "@refinery/ir";
import {
  DTYPES,
  fromBytes,
  fromStorage,
  fromValues,
  toBytes,
  toValues,
  transpose,
} from "@refinery/tensor";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { connectBridge } from "../src/client/index.ts";
import { BOUNDS } from "../src/server/settings.ts";
import {
  differences,
  fixture,
  MODEL_NAMES,
  parse,
  scaling,
  serve,
  valuesOf,
  vector,
} from "./support.ts";

let server, bridge, engine;

beforeAll(async () => {
  ({ server, bridge } = await serve());
  engine = await bridge.engine();
});

afterAll(() => server.close());

const identity = (type) => parse(`func.func @main(%x: ${type}) -> ${type} { return %x : ${type} }`);
const hloOf = async (executable) => Buffer.from((await executable.artifact()).bytes).toString();

test.each(MODEL_NAMES)("%s gives its recorded results", async (name) => {
  const { refined, inputs, expected, tolerance } = fixture(name);
  const { results } = await (await engine.compile(refined(engine.platform))).run(inputs);
  expect(differences(results, expected, tolerance)).toEqual([]);
});

test("a model with checks of its own keeps the compiler's figures", async () => {
  const text = readFileSync("fixtures/cases/callback-in-untaken-branch/input.mlir", "utf8");
  const executable = await compileOn(engine, refine(analyze(parse(text)), {}).module);
  expect(await valuesOf(executable, [vector(1, 1, 4, 4, 9, 9)])).toEqual([[12]]);
  expect(executable.insight.argumentBytes).toBe(48);
  expect(await hloOf(executable)).toMatch(/^HloModule/);
});

test("f64 stays f64", async () => {
  const executable = await engine.compile(parse(scaling(2, 3)));
  expect(await valuesOf(executable, [vector(1 + 2 ** -50, 1e300)])).toEqual([
    [3 + 3 * 2 ** -50, 3e300],
  ]);
});

test("a product asks for full precision, so that a GPU does not use TF32", async () => {
  const type = "tensor<8x8xf32>";
  const module = parse(`func.func @main(%x: ${type}) -> ${type} {
    %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (${type}, ${type}) -> ${type}
    return %0 : ${type}
  }`);
  expect(await hloOf(await engine.compile(module))).toContain(
    "operand_precision={highest,highest}",
  );
});

const TRAVELLING =
  "i1 i2 i4 ui4 i8 ui16 i32 ui64 f4E2M1FN f8E4M3FN f8E5M2 bf16 f16 f32 complex<f32> complex<f64>";

test.each(TRAVELLING.split(" "))("%s is negated or inverted, and comes back", async (dtype) => {
  const { kind, lanes, storage } = DTYPES[dtype];
  const signed = !dtype.startsWith("ui") && dtype !== "i1";
  const cast = (values) => values.map(storage.name.startsWith("Big") ? BigInt : Number);
  const given = lanes === 2 ? [1, -2, 0.5, 3] : signed ? [1, -1] : [1, 0];
  const bits = BigInt(DTYPES[dtype].bits);
  const wanted = signed ? given.map((x) => -x) : given.map((x) => 2n ** bits - 1n - BigInt(x));
  const type = `tensor<2x${dtype}>`;
  const op = signed || kind === "float" ? "negate" : "not";
  const module = parse(`func.func @main(%x: ${type}) -> ${type} {
    %0 = stablehlo.${op} %x : ${type}
    return %0 : ${type}
  }`);
  const results = await valuesOf(await engine.compile(module), [
    fromValues(dtype, [2], cast(given)),
  ]);
  expect(results).toEqual([cast(wanted)]);
});

test("empty, scalar and strided tensors arrive as they are", async () => {
  const matrix = fromValues("i32", [2, 3], [1, 2, 3, 4, 5, 6]);
  for (const tensor of [
    fromValues("i32", [0, 3], []),
    fromValues("i32", [], [7]),
    transpose(matrix, [1, 0]),
  ]) {
    const executable = await engine.compile(
      identity(`tensor<${[...tensor.shape, "i32"].join("x")}>`),
    );
    expect(differences((await executable.run([tensor])).results, [tensor])).toEqual([]);
  }
});

test("a large tensor streams there and back, bit for bit", async () => {
  const data = Uint32Array.from({ length: 6_000_001 }, (_, i) => Math.imul(i, 2654435761));
  const executable = await engine.compile(identity(`tensor<${data.length}xui32>`));
  const { results } = await executable.run([fromStorage("ui32", [data.length], data)]);
  expect(Buffer.compare(toBytes(results[0]), new Uint8Array(data.buffer))).toBe(0);
});

test("a large constant travels beside the text", async () => {
  const weights = Float64Array.from({ length: 200_000 }, (_, i) => Math.sin(i));
  const type = `tensor<${weights.length}xf64>`;
  const module = parse(`func.func @main() -> ${type} {
    %0 = stablehlo.constant dense<"0x${Buffer.from(weights.buffer).toString("hex")}"> : ${type}
    return %0 : ${type}
  }`);
  const { results } = await (await engine.compile(module)).run([]);
  const wanted = fromBytes("f64", [weights.length], new Uint8Array(weights.buffer));
  expect(differences(results, [wanted], { rtol: 0, atol: 0 })).toEqual([]);
});

test("executables are cached, and one that was dropped is compiled again", async () => {
  const first = await engine.compile(parse(scaling(1, 1000)));
  const second = await engine.compile(parse(scaling(1, 1000)));
  expect([first.cached, second.cached]).toEqual([false, true]);
  for (let i = 0; i < BOUNDS.executables; i++) await engine.compile(parse(scaling(1, i)));
  expect(await valuesOf(first, [vector(2)])).toEqual([[2000]]);
});

test("results stay on the device and feed the next run", async () => {
  const executable = await engine.compile(parse(scaling(2)));
  const start = await engine.upload(vector(1, -3));
  let state = start;
  for (let i = 0; i < 10; i++) [state] = (await executable.runResident([state])).results;
  expect(toValues(await state.read())).toEqual([1024, -3072]);
  expect(toValues(await start.read())).toEqual([1, -3]);
  state.dispose();
  await expect(state.read()).rejects.toThrow(/disposed/);
});

test("old residents give way when memory is short, and say so", async () => {
  const small = await serve({ memoryBytes: 20_000 });
  try {
    const tight = await small.bridge.engine({ device: "cpu" });
    const upload = (value) => tight.upload(vector(...Array(1000).fill(value)));
    const [oldest, , newest] = [await upload(1), await upload(2), await upload(3)];
    await expect(oldest.read()).rejects.toMatchObject({ code: "buffer-lost" });
    expect(toValues(await newest.read())[999]).toBe(3);
  } finally {
    await small.server.close();
  }
});

test("the compiler's figures, its HLO and warm timings are given", async () => {
  const executable = await engine.compile(parse(scaling(1000)));
  expect(executable.insight).toMatchObject({ argumentBytes: 8000, resultBytes: 8000, flops: 1000 });
  expect(await hloOf(executable)).toMatch(/^HloModule .*multiply/s);
  const times = await executable.time([vector(...Array(1000).fill(1))], 5);
  expect(times.map((ms) => ms > 0)).toEqual(Array(5).fill(true));
});

test("a client works through a tunnel on another port, and again once it is back", async () => {
  const sockets = new Set<ReturnType<typeof connect>>();
  const tunnel = createServer((near) => {
    const far = connect(Number(new URL(server.url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  const cut = () => {
    tunnel.close();
    for (const socket of sockets) socket.destroy();
  };
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  const { port } = tunnel.address() as { port: number };
  const remote = connectBridge({ url: `http://127.0.0.1:${port}`, token: server.token });
  const states: string[] = [];
  const stop = remote.watch((state) => states.push(state instanceof Error ? "down" : "up"));
  const seen = (...wanted) => vi.waitFor(() => expect(states).toEqual(wanted), 30_000);
  try {
    const far = await remote.engine();
    const executable = await far.compile(parse(scaling(2)));
    const resident = await far.upload(vector(1, 2));
    await seen("up");
    cut();
    await expect(executable.run([resident])).rejects.toThrow(/does not answer.*tunnel/);
    await seen("up", "down");
    await once(tunnel.listen(port, "127.0.0.1"), "listening");
    await seen("up", "down", "up");
    expect(await valuesOf(executable, [resident])).toEqual([[2, 4]]);
  } finally {
    stop();
    cut();
  }
});
