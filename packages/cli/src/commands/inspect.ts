import {
  type Analysis,
  type Diagnostic,
  type Dim,
  evaluateExactly,
  formatDim,
  type Platform,
  type Port,
  sizeLimits,
  type Sizes,
  substitute,
} from "@refinery/ir";
import { DTYPES, formatBytes } from "@refinery/tensor";
import { costReport, printCost } from "../cost.ts";
import { givenInputs } from "../inputs.ts";
import { open } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, reporting } from "../report.ts";
import { chosenSizes, unsetDimensions } from "../sizes.ts";
import { printTable } from "../table.ts";

interface Options extends ModelOptions, InputOptions {
  readonly platform?: Platform;
  readonly json?: boolean;
  readonly memory?: number;
}

function spell(dim: Dim, sizes: Sizes): string {
  return evaluateExactly(dim, sizes)?.toString() ?? formatDim(substitute(dim, sizes));
}

function asJson(analysis: Analysis, sizes: Sizes, warnings: readonly Diagnostic[]): object {
  const port = ({ name, dtype, shape }: Port) => ({
    name,
    dtype,
    shape: shape.map((dim) => spell(dim, sizes)),
  });
  return {
    entry: analysis.entry?.func.name,
    dims: analysis.dimensions.map(({ name, min, max }) => ({
      name,
      min,
      max: max === Infinity ? null : max,
      size: Object.hasOwn(sizes, name) ? sizes[name] : null,
    })),
    constraints: analysis.constraints.map(({ text }) => text),
    arguments: analysis.arguments.map(port),
    results: analysis.results.map(port),
    warnings: warnings.map(({ code, message }) => ({ code, message })),
  };
}

function portRow({ name, dtype, shape }: Port, sizes: Sizes): string[] {
  const symbolic = `${dtype}[${shape.map(formatDim).join(", ")}]`;
  const extents = shape.map((dim) => evaluateExactly(dim, sizes));
  if (!extents.every((extent) => extent !== undefined)) return [name, symbolic, "", ""];
  const bytes = extents.reduce((total, extent) => total * extent, BigInt(DTYPES[dtype].bytes));
  const isFixed = shape.every((dim) => typeof dim === "number");
  return [name, symbolic, isFixed ? "" : `= ${extents.join("×")}`, formatBytes(Number(bytes))];
}

function printReport(analysis: Analysis, sizes: Sizes): void {
  printTable(
    "Dimensions",
    analysis.dimensions.map(({ name }) => [
      Object.hasOwn(sizes, name) ? `${name} = ${sizes[name]}` : name,
    ]),
  );
  printTable(
    "Constraints",
    analysis.constraints.map(({ text }) => [text]),
  );
  printTable(
    `Arguments of @${analysis.entry?.func.name}`,
    analysis.arguments.map((port) => portRow(port, sizes)),
  );
  printTable(
    "Results",
    analysis.results.map((port) => portRow(port, sizes)),
  );
}

export async function inspect(file: string, options: Options): Promise<void> {
  const opened = await open(file, options);
  const { model, analysis } = opened;
  await reporting(model, async () => {
    const sizes = chosenSizes(opened, await givenInputs(opened, options), options);
    const limits =
      unsetDimensions(analysis, sizes).length > 0
        ? []
        : sizeLimits(analysis, sizes, options.platform);
    report(model, limits);
    const cost = costReport(opened, sizes, options.memory);
    if (options.json) {
      const answer = { ...asJson(analysis, sizes, limits), cost: cost ?? null };
      process.stdout.write(`${JSON.stringify(answer, null, 2)}\n`);
      return;
    }
    printReport(analysis, sizes);
    if (cost) printCost(cost);
  });
}
