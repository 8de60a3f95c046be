// `npm test [unit|browser] [filters]`: sets up what the tests need, builds, and runs them.
// Each step starts as soon as it has what it needs, which keeps two cores busy.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { playwrightVerdicts, summary, type Verdict, vitestVerdicts } from "./tally.ts";
import { chromium, developmentPython, passes } from "./tools.ts";

const words = process.argv.slice(2);
const only = words[0] === "unit" || words[0] === "browser" ? words.shift() : undefined;

async function setUpPython(): Promise<void> {
  process.env.REFINERY_PYTHON ||= await developmentPython();
  console.log(`Python: ${process.env.REFINERY_PYTHON}`);
}

async function setUpChromium(): Promise<void> {
  process.env.REFINERY_CHROMIUM = await chromium();
  console.log(`Chromium: ${process.env.REFINERY_CHROMIUM}`);
}

async function build(): Promise<void> {
  if (!(await passes("npm", "run", "-s", "build"))) process.exit(1);
}

const ready = Promise.all([setUpPython(), build()]);
const folder = mkdtempSync(join(tmpdir(), "refinery-reports-"));
process.env.REFINERY_REPORTS = folder;

async function half(tool: string, command: string, read: (report: string) => Verdict[]) {
  await ready;
  const passed = await passes("npx", tool, command, ...words);
  const report = join(folder, `${tool}.json`);
  const verdicts = existsSync(report) ? read(report) : [];
  // A file that does not load, or an error between tests, fails no test.
  const isExplained = passed || verdicts.some(({ status }) => status === "failed");
  return isExplained ? verdicts : [...verdicts, { status: "failed", suite: tool } as const];
}

const halves = await Promise.all([
  only === "browser" ? [] : half("vitest", "run", vitestVerdicts),
  only === "unit" ? [] : setUpChromium().then(() => half("playwright", "test", playwrightVerdicts)),
]);
const verdicts = halves.flat();
rmSync(folder, { recursive: true });

const has = (wanted: Verdict["status"]) => verdicts.some(({ status }) => status === wanted);
const lacksTests = has("skipped") && Boolean(process.env.CI) && existsSync("../shared");
if (lacksTests) console.log("\nWith ../shared there, CI allows no skipped test.");
console.log(`\n${summary(verdicts)}`);
process.exitCode = has("failed") || lacksTests ? 1 : 0;
