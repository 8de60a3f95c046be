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
if (!passes("npm", "run", "-s", "build")) process.exit(1);
const outcomes = chosen.map((name) =>
  passes(process.execPath, "--expose-gc", "--import", "tsx", `bench/${name}/run.ts`),
);
process.exitCode = outcomes.every(Boolean) ? 0 : 1;
