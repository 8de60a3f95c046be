// `npm run test:gpu`: the checks that need a GPU. docs/gpu.md describes them.
// `-- --rehearse` runs them on the CPU at small sizes, which tests this script and not a GPU.
import { strict as assert } from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import type { Engine, Resident } from "@refinery/engines";
import { createWasmEngine } from "@refinery/engines/wasm";
import {
  type Analysis,
  analyze,
  formatCuda,
  readText,
  refine,
  type Sizes,
  sizesFromInputs,
} from "@refinery/ir";
import { matchInputs, Plan } from "@refinery/runner";
import { localBridge } from "@refinery/runtime-bridge/server";
import {
  compareTensors,
  contiguous,
  fromValues,
  InputError,
  readArrays,
  realPart,
  type Tensor,
  toValues,
} from "@refinery/tensor";
import { bridgeRows, nbody } from "../bench/bridge/measure.ts";
import { median, table } from "../bench/measure.ts";
import { EXAMPLES } from "../web/src/gallery/examples.ts";
import { passes } from "./tools.ts";

const isRehearsal = process.argv.includes("--rehearse");
const bridge = localBridge(isRehearsal ? { memoryBytes: 2e9 } : {});
const { devices } = await bridge.setup(({ stage }) => console.log(stage));
const device = devices.find(({ platform }) => isRehearsal || platform !== "cpu");
if (!device) {
  console.error(
    "There is no GPU here that JAX can use, so nothing was checked. `refinery devices` says what it sees.",
  );
  await bridge.close();
  process.exit(1);
}
const [gpu, cpu] = [
  await bridge.engine({ device: device.id }),
  await bridge.engine({ device: "cpu" }),
];
const cuda = device.cudaVersion ? `, ${formatCuda(device.cudaVersion)}` : "";
console.log(`Checking ${device.name} (${device.id}${cuda})`);

async function check(name: string, work: () => Promise<string | void>): Promise<void> {
  try {
    console.log(`ok    ${name} ${(await work()) ?? ""}`);
  } catch (fault) {
    console.log(`FAIL  ${name}: ${String(fault)}`);
    process.exitCode = 1;
  }
}

const open = (path: string): Analysis => analyze(readText(readFileSync(path, "utf8")).module);
const arrays = (path: string) => readArrays(path, new Uint8Array(readFileSync(path)));

async function run(
  engine: Engine,
  analysis: Analysis,
  sizes: Sizes,
  inputs: readonly Tensor[],
): Promise<readonly Tensor[]> {
  const executable = await engine.compile(
    refine(analysis, sizes, { platform: engine.platform }).module,
  );
  return (await executable.run(inputs).finally(() => executable.dispose())).results;
}

/** Every f64 element, one rounding away. */
function nudged(tensor: Tensor): Tensor {
  if (realPart(tensor.dtype) !== "f64") return tensor;
  return fromValues(
    tensor.dtype,
    tensor.shape,
    Array.from(
      contiguous(tensor).data as Float64Array,
      (x, i) => x * (1 + (i % 2 ? 1 : -1) * 2 ** -52),
    ),
  );
}

for (const { id, choices } of EXAMPLES) {
  await check(`example ${id}`, async () => {
    const plan = Plan.of(readText(readFileSync(`public/gallery/${id}.mlir`, "utf8")), choices);
    const { analysis, sizes } = plan;
    const inputs = plan.inputs.all();
    const expected = await run(cpu, analysis, sizes, inputs);
    // A chaotic model magnifies rounding, so the tolerance grows with what one rounding does on the CPU.
    const shaken = await run(cpu, analysis, sizes, inputs.map(nudged));
    (await run(gpu, analysis, sizes, inputs)).forEach((result, i) => {
      const atol = 1e-10 + 1000 * compareTensors(shaken[i], expected[i]).maxAbsoluteError;
      assert.equal(compareTensors(result, expected[i], { rtol: 1e-9, atol }).message, "");
    });
  });
}

async function stored(name: string): Promise<void> {
  const folder = `fixtures/models/${name}`;
  const manifest = JSON.parse(readFileSync(`${folder}/manifest.json`, "utf8"));
  const analysis = open(`${folder}/model.mlir`);
  for (const { inputs, outputs } of manifest.cases) {
    const given = matchInputs(analysis, arrays(`${folder}/${inputs}`)).inputs as Tensor[];
    const expected = arrays(`${folder}/${outputs}`);
    (await run(gpu, analysis, sizesFromInputs(analysis, given).sizes, given)).forEach((result, i) =>
      assert.equal(
        compareTensors(result, expected.get(`result${i}`) as Tensor, manifest).message,
        "",
      ),
    );
  }
}

for (const name of readdirSync("fixtures/models")) await check(`model ${name}`, () => stored(name));

await check("running out of memory", async () => {
  const taking = async (share: number): Promise<readonly Resident[]> => {
    const type = `tensor<${Math.floor((share * device.memoryBytes) / 8)}xf64>`;
    const text = `func.func @main() -> ${type} {\n%0 = stablehlo.iota dim = 0 : ${type}\nreturn %0 : ${type}\n}`;
    return (await (await gpu.compile(readText(text).module)).runResident([])).results;
  };
  const isExplained = (fault: unknown): boolean =>
    fault instanceof InputError && /memory/i.test(fault.message);
  await assert.rejects(taking(1.5), isExplained);
  // Either the oldest results give way, or the device itself refuses.
  const held: Resident[] = [];
  await assert.rejects(async () => {
    for (let i = 0; i < 12; i++) held.push(...(await taking(1 / 8)));
    await held[0].read();
  }, isExplained);
  for (const resident of held) resident.dispose();
  await stored("nbody");
});

await check("nbody beside the browser's engine", async () => {
  const { module, inputs } = nbody(isRehearsal ? 512 : 8192, 5);
  const measure = async (engine: Engine) => {
    const executable = await engine.compile(module);
    const runs = [];
    for (let i = 0; i < 3; i++) runs.push(await executable.run(inputs));
    return { ms: median(runs.map(({ runMs }) => runMs)), results: runs[0].results };
  };
  const [native, browser] = [await measure(gpu), await measure(createWasmEngine())];
  native.results.forEach((result, i) =>
    assert.equal(
      compareTensors(result, browser.results[i], { rtol: 1e-7, atol: 1e-9 }).message,
      "",
    ),
  );
  return `(${(browser.ms / native.ms).toPrecision(3)} times as fast as one wasm thread)`;
});

// Past the 32-bit workspace where CUDA allows it, and inside the reported limit elsewhere.
const largest = (device.cudaVersion ?? 0) >= 13_000 ? 27_000 : 20_000;
const n = isRehearsal ? 200 : largest;
if (device.memoryBytes < 64 * n * n)
  console.log(`skip  eigh at n = ${n}: the device has too little memory`);
else {
  await check(`eigh at n = ${n}`, async () => {
    const analysis = open("fixtures/models/tight_binding/model.mlir");
    const inputs = [
      fromValues("f64", [n], new Float64Array(n)),
      ...[1, 1].map((x) => fromValues("f64", [], [x])),
    ];
    const executable = await gpu.compile(
      refine(analysis, { n }, { platform: gpu.platform }).module,
    );
    const { results } = await executable.runResident(inputs);
    const energies = toValues(await results[0].read());
    for (const result of results) result.dispose();
    // An open chain's energies are known in closed form.
    const errors = energies.map((energy, k) =>
      Math.abs(Number(energy) + 2 * Math.cos((Math.PI * (k + 1)) / (n + 1))),
    );
    assert.ok(errors.length === n && errors.every((error) => error < 1e-9));
  });
}

// What follows starts workers of its own, which need the device's memory.
await bridge.close();
process.env.REFINERY_DEVICE = device.id;
await check("retargeted linear algebra", async () =>
  assert.ok(await passes("npx", "vitest", "run", "retarget")),
);
await check("the bridge's targets", async () => {
  const rows = await bridgeRows(device.id);
  table(`The bridge, on ${device.name}`, rows);
  assert.deepEqual(
    rows.filter(([, ours, beside, most]) => ours / beside > most).map(([work]) => work),
    [],
  );
});
