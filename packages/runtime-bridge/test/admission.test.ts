// Each module here would crash XLA, hang it or be computed wrongly. They go straight to the server.
import { printModule } from "@refinery/ir";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fixture, parse, post, scaling, serve } from "./support.ts";

let server, bridge, worker;

beforeAll(async () => {
  ({ server, bridge } = await serve({ memoryBytes: 2e9 }));
  await bridge.devices();
  worker = server.workers();
});

afterAll(() => server.close());

const compile = (text, header = {}) =>
  post(server, "xla/compile", { devices: ["cpu:0"], ...header }, text);

const T = "tensor<2xf64>";
const main = (body, rest = "") =>
  `func.func @main(%x: ${T}) -> ${T} {\n${body}\nreturn %y : ${T}\n}\n${rest}`;
const calling = (target, attributes = "") =>
  main(`%y = stablehlo.custom_call @${target}(%x) {${attributes}} : (${T}) -> ${T}`);
const call = (callee, x = "%x", y = "%y") => `${y} = func.call @${callee}(${x}) : (${T}) -> ${T}`;
const func = (name, body) => main(body).replace("@main", `private @${name}`);
const chain = (length, body) =>
  Array.from({ length }, (_, i) => func(`f${i}`, body(`f${i + 1}`))).join("") +
  func(`f${length}`, `%y = stablehlo.negate %x : ${T}`);
const atSize = (name, n, platform: "cpu" | "cuda" = "cpu") =>
  printModule(fixture(name).refined(platform, { n }));

test.each([
  ["bad syntax", () => "func.func @main(", /./],
  ["no @main", () => scaling(2).replace("@main", "@other"), /no @main/],
  [
    "a placeholder",
    () => "func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> { return %x : tensor<?xf64> }",
    /still unknown/,
  ],
  [
    "an op that breaks the spec",
    () => main(`%y = stablehlo.transpose %x, dims = [1] : (${T}) -> ${T}`),
    /transpose|dims|axes/,
  ],
  ["a Python callback", () => calling("xla_ffi_python_cpu_callback"), /a result from the Python/],
  ["raw pointers", () => calling("InspectSharding"), /points into the memory/],
  ["device code", () => calling("triton_kernel_call"), /own device code/],
  ["an unknown target", () => calling("mystery"), /@mystery is not known/],
  ["LAPACK with a wrong signature", () => calling("lapack_dsyevd_ffi"), /@lapack_dsyevd_ffi/],
  ["another platform's solver", () => atSize("tight_binding_cuda", 8, "cuda"), /runs only on cuda/],
  [
    "eigh past its 32-bit workspace",
    () => atSize("tight_binding", 32_767),
    /32,767.*32-bit limit of LAPACK/s,
  ],
  ["recursion", () => main(call("f"), func("f", call("g")) + func("g", call("f"))), /calls itself/],
  ["a long chain of calls", () => main(call("f0"), chain(300, call)), /nest more than 256/],
  [
    "calls that double at each level",
    () =>
      main(
        call("f0"),
        chain(40, (f) => `${call(f, "%x", "%t")}\n${call(f, "%t")}`),
      ),
    /once its calls are inlined/,
  ],
  [
    "an element count past 64 bits",
    () =>
      main(
        `%z = stablehlo.iota dim = 0 : tensor<4294967296x4294967296xi8>\n%y = stablehlo.negate %x : ${T}`,
      ),
    /more than any device can address/,
  ],
  [
    "a wait for the host",
    () =>
      main(
        `%t = stablehlo.after_all : !stablehlo.token\n%y, %u = "stablehlo.infeed"(%t) : (!stablehlo.token) -> (${T}, !stablehlo.token)`,
      ),
    /does not run stablehlo.infeed/,
  ],
  [
    "another dialect",
    () =>
      main(`%y = "mhlo.custom_call"(%x) {call_target_name = "InspectSharding"} : (${T}) -> ${T}`),
    /InspectSharding|mhlo/,
  ],
  [
    "elided weights",
    () => main(`%y = stablehlo.constant dense_resource<__elided__> : ${T}`),
    /data out|weights/,
  ],
])("the server refuses %s", async (_, text, message) => {
  const { error } = await compile(text());
  expect(error).toMatchObject({ code: "refused", message: expect.stringMatching(message) });
  expect(server.workers()).toEqual(worker);
});

test("a run that cannot fit is refused when it is compiled, with both figures", async () => {
  const type = "tensor<1000000x1000000xf64>";
  const { error } = await compile(
    `func.func @main() -> ${type} { %0 = stablehlo.iota dim = 0 : ${type}\n return %0 : ${type} }`,
  );
  expect(error).toMatchObject({
    code: "out-of-memory",
    message: expect.stringMatching(/needs 8 TB.*has 2 GB/),
  });
});

test.each([
  [
    "another type of the same size",
    [{ dtype: "i64", shape: [6] }],
    48,
    /must be f64\[6\], but is i64\[6\]/,
  ],
  ["another shape of the same size", [{ dtype: "f64", shape: [2, 3] }], 48, /but is f64\[2, 3\]/],
  ["too few arguments", [], 0, /takes 1 arguments?, but was given 0/],
  ["too few bytes", [{ dtype: "f64", shape: [6] }], 40, /take 48 bytes, but the payload has 40/],
  ["a buffer that is not there", [{ buffer: "none" }], 0, /is gone/],
])("a run with %s is refused", async (_, inputs, bytes, message) => {
  const { executable } = (await compile(scaling(6))).result;
  const { error } = await post(server, "xla/run", { executable, inputs }, new Uint8Array(bytes));
  expect(error.message).toMatch(message);
  expect(server.workers()).toEqual(worker);
});

test("an unknown device and an axis that does not exist are refused", async () => {
  expect((await compile(scaling(2), { devices: ["cuda:7"] })).error.message).toMatch(
    /sees .*cpu:0/,
  );
  const sharding = { arguments: [3], results: [null] };
  expect((await compile(scaling(2), { sharding })).error.message).toMatch(/Axis 3 of argument 0/);
});

test("a request cannot donate an argument, which would destroy a resident", async () => {
  const text = scaling(2).replace(`%x: ${T}`, `%x: ${T} {tf.aliasing_output = 0 : i32}`);
  const executable = await (await bridge.engine()).compile(parse(text));
  expect(Buffer.from((await executable.artifact()).bytes).toString()).not.toContain("alias");
});

test("the server's findings point into the user's own text", async () => {
  const { text, refined } = fixture("tight_binding");
  const engine = await bridge.engine({ device: "cpu" });
  const { diagnostics } = await engine
    .compile(refined("cpu", { n: 32_767 }))
    .catch((error) => error);
  expect(text.slice(diagnostics[0].span.start, diagnostics[0].span.end)).toMatch(
    /@lapack_\w+evd_ffi/,
  );
});
