// Programs whose speed rests on reusing memory or on sharing a kernel, beside the interpreter.
import { compareTensors, fromValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { upTo } from "../random-program.ts";
import { execute, refined } from "../run.ts";
import "./relaxed.ts";

const N = 4096;
const [X, ONE, I, TEST] = [`tensor<${N}xf64>`, "tensor<1xf64>", "tensor<i32>", "tensor<i1>"];
const input = (shape: number[], dtype = "f64") => {
  const count = shape.reduce((a, b) => a * b, dtype.startsWith("complex") ? 2 : 1);
  return fromValues(
    dtype,
    shape,
    upTo(count).map((i) => 3 * Math.sin(i * i)),
  );
};

/** Gives the memory that the run takes, in arrays of type X. */
async function check(text: string, inputs = [input([N])]): Promise<number> {
  const module = refined(text, inputs);
  const executable = await createWasmEngine().compile(module);
  expect(executable.notes).toEqual([]);
  const { results } = await executable.run(inputs);
  (await execute(module, inputs)).forEach((expected, i) =>
    expect(compareTensors(results[i], expected, { rtol: 1e-11, atol: 1e-11 }).message).toBe(""),
  );
  return Math.round(executable.peakBytes! / (8 * N));
}

/** `body` makes %next from %x and %i. %j is 7 times %i, and %odd its lowest bit. */
const loop = (body: string, trips = 40) => `func.func @main(%first: ${X}) -> ${X} {
  %zero = stablehlo.constant dense<0> : ${I}
  %one = stablehlo.constant dense<1> : ${I}
  %seven = stablehlo.constant dense<7> : ${I}
  %end = stablehlo.constant dense<${trips}> : ${I}
  %r:2 = stablehlo.while(%i = %zero, %x = %first) : ${I}, ${X}
  cond {
    %go = stablehlo.compare LT, %i, %end : (${I}, ${I}) -> ${TEST}
    stablehlo.return %go : ${TEST}
  } do {
    %j = stablehlo.multiply %i, %seven : ${I}
    %odd = stablehlo.and %i, %one : ${I}
    ${body}
    %k = stablehlo.add %i, %one : ${I}
    stablehlo.return %k, %next : ${I}, ${X}
  }
  return %r#1 : ${X}
}`;
const get = (x: string, at: string) =>
  `stablehlo.dynamic_slice ${x}, ${at}, sizes = [1] : (${X}, ${I}) -> ${ONE}`;
const set = (x: string, at: string, value: string) =>
  `stablehlo.dynamic_update_slice ${x}, ${value}, ${at} : (${X}, ${ONE}, ${I}) -> ${X}`;
const give = (...values: string[]) =>
  `stablehlo.return ${values.join()} : ${values.map(() => X).join()}`;
const branch = (count: number, ...bodies: string[]) =>
  `"stablehlo.case"(%odd) (${bodies.map((body) => `{ ${body} }`).join()}) : (${I}) -> (${upTo(count)
    .map(() => X)
    .join()})`;

describe("a loop keeps one copy of an array", () => {
  test("that it reads after updating it", async () => {
    const swap = `%a = ${get("%x", "%j")}
      %y = ${set("%x", "%i", "%a")}
      %b = ${get("%x", "%i")}
      %next = ${set("%y", "%j", "%b")}`;
    expect(await check(loop(swap))).toBe(1);
  });

  test("that it gives back before a value that is read from it", async () => {
    const text = `func.func @main(%first: ${X}) -> (${X}, ${ONE}) {
      %zero = stablehlo.constant dense<0> : ${I}
      %one = stablehlo.constant dense<1> : ${I}
      %end = stablehlo.constant dense<40> : ${I}
      %start = stablehlo.constant dense<1.0> : ${ONE}
      %r:3 = stablehlo.while(%i = %zero, %x = %first, %sum = %start) : ${I}, ${X}, ${ONE}
      cond {
        %go = stablehlo.compare LT, %i, %end : (${I}, ${I}) -> ${TEST}
        stablehlo.return %go : ${TEST}
      } do {
        %k = stablehlo.add %i, %one : ${I}
        %y = ${set("%x", "%i", "%sum")}
        %a = ${get("%y", "%k")}
        %more = stablehlo.add %sum, %a : ${ONE}
        stablehlo.return %k, %y, %more : ${I}, ${X}, ${ONE}
      }
      return %r#1, %r#2 : ${X}, ${ONE}
    }`;
    expect(await check(text)).toBe(1);
  });

  test("that only one branch updates", async () => {
    const update = `%a = ${get("%x", "%j")} %y = ${set("%x", "%i", "%a")} ${give("%y")}`;
    expect(await check(loop(`%next = ${branch(1, give("%x"), update)}`))).toBe(1);
  });
});

describe("an array that a loop fills row by row", () => {
  const count = `%f = stablehlo.convert %j : (${I}) -> tensor<f64>
    %a = stablehlo.reshape %f : (tensor<f64>) -> ${ONE}`;
  const filling = `${count} %next = ${set("%x", "%i", "%a")}`;
  // Its first value lies nowhere in memory unless it is computed.
  const fromSine = (text: string) =>
    text
      .replace("%r:2", `%sine = stablehlo.sine %first : ${X} %r:2`)
      .replace("%x = %first", "%x = %sine");

  test("has only the loop's values", () => check(fromSine(loop(filling, N))));
  test("keeps the rows that the loop does not reach", () => check(fromSine(loop(filling, N - 1))));
  test("has its first value if the loop reads it", () =>
    check(fromSine(loop(`%a = ${get("%x", "%j")} %next = ${set("%x", "%i", "%a")}`, N))));
});

test("branches may give an array back both as it was and as updated", async () => {
  const update = (...order: string[]) =>
    `%a = ${get("%x", "%j")} %y = ${set("%x", "%i", "%a")} ${give(...order)}`;
  await check(
    loop(`%p:2 = ${branch(2, update("%x", "%y"), update("%y", "%x"))}
    %half = stablehlo.sine %p#1 : ${X}
    %next = stablehlo.subtract %p#0, %half : ${X}`),
  );
});

test("elementwise branches store nothing between them and their consumer", async () => {
  const bodies = [
    `%y = stablehlo.sine %x : ${X} ${give("%y")}`,
    `%y = stablehlo.tanh %x : ${X} ${give("%y")}`,
  ];
  const body = `%p = ${branch(1, ...bodies)} %next = stablehlo.add %p, %x : ${X}`;
  expect(await check(loop(body))).toBe(1);
});

test("what only siblings read is not stored", async () => {
  const arrays = await check(`func.func @main(%x: ${X}) -> (${X}, ${X}) {
    %s = stablehlo.sine %x : ${X}
    %a = stablehlo.add %s, %x : ${X}
    %b = stablehlo.multiply %s, %x : ${X}
    return %a, %b : ${X}, ${X}
  }`);
  expect(arrays).toBe(2);
});

test("a polynomial with selects for coefficients is right on every piece", async () => {
  const constant = (name: string, value: number) =>
    `${name} = stablehlo.constant dense<${value.toFixed(3)}> : ${X}`;
  const select = (name: string, on: string, a: string, b: string) =>
    `${name} = stablehlo.select ${on}, ${a}, ${b} : tensor<${N}xi1>, ${X}`;
  const steps = upTo(24).flatMap((k) => [
    ...["a", "b", "c"].map((piece, i) => constant(`%${piece}${k}`, Math.cos(k + i))),
    select(`%d${k}`, "%low", `%a${k}`, `%b${k}`),
    select(`%e${k}`, "%mid", `%d${k}`, `%c${k}`),
    `%m${k} = stablehlo.multiply %p${k}, %w : ${X}`,
    `%s${k} = stablehlo.add %e${k}, %m${k} : ${X}`,
    select(`%p${k + 1}`, ["%low", "%mid"][k - 22] ?? "%all", `%s${k}`, `%p${k}`),
  ]);
  await check(`func.func @main(%x: ${X}) -> ${X} {
    ${[constant("%first", 1), constant("%second", 2.5)].join("\n")}
    %all = stablehlo.constant dense<true> : tensor<${N}xi1>
    %low = stablehlo.compare LT, %x, %first : (${X}, ${X}) -> tensor<${N}xi1>
    %mid = stablehlo.compare LT, %x, %second : (${X}, ${X}) -> tensor<${N}xi1>
    %u = stablehlo.sine %x : ${X}
    %v = stablehlo.cosine %x : ${X}
    ${[select("%w", "%low", "%u", "%v"), select("%p0", "%low", "%first", "%second"), ...steps].join("\n")}
    return %p24 : ${X}
  }`);
});

// Few rows, both sides packed, neither packed, a long sum, and complex numbers.
test.each([
  ["f64", [19, 130], [301, 130], [1, 1]],
  ["f64", [150, 131], [150, 123], [0, 0]],
  ["f64", [203, 15], [15, 13], [1, 0]],
  ["f64", [5, 700], [700, 10], [1, 0]],
  ["complex<f64>", [37, 33], [33, 31], [1, 0]],
])("a product of %s %j by %j", async (dtype, a, b, [i, j]) => {
  const [left, right, result] = [a, b, [a[1 - i], b[1 - j]]].map(
    (shape) => `tensor<${shape.join("x")}x${dtype}>`,
  );
  const text = `func.func @main(%a: ${left}, %b: ${right}) -> ${result} {
    %0 = stablehlo.dot_general %a, %b, contracting_dims = [${i}] x [${j}] : (${left}, ${right}) -> ${result}
    return %0 : ${result}
  }`;
  await check(text, [input(a, dtype), input(b, dtype)]);
});

test("a tile of six columns can convert f32 as it reads", async () => {
  const text = `func.func @main(%a: tensor<200x6x30xf64>, %b: tensor<6x200x30xf32>) -> tensor<200x6x6xf64> {
    %0 = stablehlo.transpose %b, dims = [1, 2, 0] : (tensor<6x200x30xf32>) -> tensor<200x30x6xf32>
    %1 = stablehlo.convert %0 : (tensor<200x30x6xf32>) -> tensor<200x30x6xf64>
    %2 = stablehlo.dot_general %a, %1, batching_dims = [0] x [0], contracting_dims = [2] x [1]
      : (tensor<200x6x30xf64>, tensor<200x30x6xf64>) -> tensor<200x6x6xf64>
    return %2 : tensor<200x6x6xf64>
  }`;
  await check(text, [input([200, 6, 30]), input([6, 200, 30], "f32")]);
});

test.each([2, 6, 34, 64, 74, 93])("real FFTs of length %i", async (n) => {
  const [real, complex] = [`tensor<3x${n}xf64>`, `tensor<3x${(n >> 1) + 1}xcomplex<f64>>`];
  const text = `func.func @main(%x: ${real}, %z: ${complex}) -> (${complex}, ${real}) {
    %0 = stablehlo.fft %x, type = RFFT, length = [${n}] : (${real}) -> ${complex}
    %1 = stablehlo.fft %z, type = IRFFT, length = [${n}] : (${complex}) -> ${real}
    return %0, %1 : ${complex}, ${real}
  }`;
  await check(text, [input([3, n]), input([3, (n >> 1) + 1], "complex<f64>")]);
});
