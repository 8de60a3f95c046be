// `npm run docs:ops`: writes docs/reference/ops.md by offering each op, at each type, to each engine.
import { writeFileSync } from "node:fs";
import { createInterpreter } from "@refinery/engines/interpreter";
import { createOnnxEngine } from "@refinery/engines/onnx";
import { createWasmEngine } from "@refinery/engines/wasm";
import { analyze, errorsOf, type Module, parseModule, refine } from "@refinery/ir";
import { type DType, realPart } from "@refinery/tensor";
import { OPS } from "../packages/ir/src/ops/registry.ts";
import { ELEMENTWISE, type Sample, SAMPLES } from "./op-samples.ts";

/** One type stands for each group. */
const GROUPS: Readonly<Record<string, DType>> = {
  i1: "i1",
  i4: "i4",
  i32: "i32",
  i64: "i64",
  ui32: "ui32",
  f8: "f8E4M3FN",
  f16: "f16",
  f32: "f32",
  f64: "f64",
  complex: "complex<f64>",
};

function moduleOf(
  name: string,
  [operands, result, attributes = "", regions = ""]: Sample,
  dtype: DType,
): Module | undefined {
  const typed = (text: string) =>
    text.replace(/(?<=^|[x<])[TR]\b/g, (letter) => (letter === "T" ? dtype : realPart(dtype)));
  const [from, to] = [operands, result].map((list) =>
    list
      .split(" ")
      .filter(Boolean)
      .map((type) => `tensor<${typed(type)}>`),
  );
  const [xs, ys] = [from.map((_, i) => `%x${i}`), to.map((_, i) => `%y${i}`)];
  const { module, diagnostics } =
    parseModule(`func.func @main(${xs.map((x, i) => `${x}: ${from[i]}`).join()}) -> (${to.join()}) {
    ${ys.join()} = "${name}"(${xs.join()}) ${typed(regions)} {${attributes}} : (${from.join()}) -> (${to.join()})
    return ${ys.join()} : ${to.join()}
  }`);
  // A type such as complex<i32> is kept as text, and not verified.
  const isTyped = module.functions[0]?.resultTypes.every(({ kind }) => kind === "tensor");
  if (!isTyped || errorsOf(diagnostics).length > 0) return undefined;
  const analysis = analyze(module);
  return errorsOf(analysis.diagnostics).length > 0 ? undefined : refine(analysis, {}).module;
}

function listed(groups: readonly string[], all: readonly string[]): string {
  const missing = all.filter((group) => !groups.includes(group));
  if (missing.length === 0) return "all";
  if (groups.length === 0) return "none";
  return missing.length < groups.length ? `all but ${missing.join(", ")}` : groups.join(", ");
}

export async function opTable(): Promise<string> {
  const [interpreter, wasm] = [createInterpreter(), createWasmEngine()];
  const onnx = createOnnxEngine({ load: () => import("onnxruntime-web") });
  const rows: string[] = [];
  // These also take one tensor, but have no kernel of their own.
  const names = [...OPS.keys()].filter(
    (name) =>
      /^(stablehlo|chlo)\./.test(name) &&
      !/broadcast_(?!in_dim)|barrier|async|uniform_|collective|all_|cross|dynamic_(?!slice|update)/.test(
        name,
      ),
  );
  for (const name of names.sort()) {
    const [runs, compiled, exported]: string[][] = [[], [], []];
    for (const [group, dtype] of Object.entries(GROUPS)) {
      const samples = name in SAMPLES ? [SAMPLES[name]] : ELEMENTWISE;
      const module = samples.map((sample) => moduleOf(name, sample, dtype)).find(Boolean);
      if (!module || interpreter.unsupported(module).length > 0) continue;
      runs.push(group);
      if ((await wasm.compile(module)).notes.length === 0) compiled.push(group);
      if (onnx.unsupported(module).length === 0) exported.push(group);
    }
    if (runs.length === 0 && name in SAMPLES)
      throw new Error(`The sample of ${name} is not valid.`);
    if (runs.length === 0) continue;
    const cells = [
      listed(runs, Object.keys(GROUPS)),
      listed(compiled, runs),
      listed(exported, runs),
    ];
    rows.push(`| \`${name}\` | ${cells.join(" | ")} |`);
  }
  return `# Ops and types, by engine

\`npm run docs:ops\` writes this page, by offering a small use of each op to each engine at these types: ${Object.values(
    GROUPS,
  )
    .map((dtype) => `\`${dtype}\``)
    .join(", ")}.

- **Interpreter** lists the types for which the op is valid and runs.
- **wasm** lists those of them that it compiles. It hands the others to the interpreter, op by op, so it runs them all.
- **onnx** lists those of them that it exports and runs. It refuses the others.

Control flow runs on every engine. Tuples, tokens, composites, batch normalisation, broadcasting CHLO, quantized, deprecated and dynamic ops, and collectives of one process are rewritten into the ops below before an engine sees them. [Engines](../engines.md) covers custom calls, XLA and IREE.

| Op | Interpreter | wasm | onnx |
| --- | --- | --- | --- |
${rows.join("\n")}
`;
}

if (import.meta.filename === process.argv[1])
  writeFileSync("docs/reference/ops.md", await opTable());
