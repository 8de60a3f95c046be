// `npm run bench [names]`: runs the benchmarks in bench/, or the named ones.
import { existsSync, readdirSync } from "node:fs";
import { chromium, developmentPython, passes } from "./tools.ts";

const all = readdirSync("bench").filter((name) => existsSync(`bench/${name}/run.ts`));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
if (!chosen.every((name) => all.includes(name))) {
  console.error(`The benchmarks are ${all.join(", ")}.`);
  process.exit(2);
}
process.env.REFINERY_PYTHON ||= await developmentPython();
process.env.REFINERY_CHROMIUM = await chromium();
if (!(await passes("npm", "run", "-s", "build"))) process.exit(1);
for (const name of chosen) {
  const flags = ["--expose-gc", "--import", "tsx"];
  if (!(await passes(process.execPath, ...flags, `bench/${name}/run.ts`))) process.exitCode = 1;
}
