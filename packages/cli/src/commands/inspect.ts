import {
  type Analysis,
  checkedSizes,
  evaluateExactly,
  formatDim,
  liftRecord,
  type Platform,
  type Port,
  sizeLimits,
  type Sizes,
} from "@refinery/ir";
import { DTYPES, formatBytes } from "@refinery/tensor";
import { costReport, printCost } from "../cost.ts";
import { open } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, reporting } from "../report.ts";
import { settle } from "../settle.ts";
import { signatureOf } from "../signature.ts";
import { printTable } from "../table.ts";

interface Options extends ModelOptions, InputOptions {
  readonly platform?: Platform;
  readonly json?: boolean;
  readonly memory?: number;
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
      checkedSizes(liftRecord(analysis), name) ?? "",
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
    // A bundle's own sizes would hide the formulas.
    const plan = opened.plan.with({ sizes: {}, inputs: {} });
    const sizes = (await settle({ ...opened, plan }, options)).knownSizes;
    const limits =
      Object.keys(sizes).length < analysis.dimensions.length
        ? []
        : sizeLimits(analysis, sizes, options.platform);
    report(model, limits);
    const cost = costReport(opened, sizes, options.memory);
    if (options.json) {
      const answer = {
        entry: analysis.entry?.func.name,
        ...signatureOf(analysis, sizes),
        warnings: limits.map(({ code, message }) => ({ code, message })),
        cost: cost ?? null,
      };
      process.stdout.write(`${JSON.stringify(answer, null, 2)}\n`);
      return;
    }
    printReport(analysis, sizes);
    if (cost) printCost(cost);
  });
}
