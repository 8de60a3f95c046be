// `npm test [unit|browser] [filters]`: sets up what the tests need, builds, and runs them.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { playwrightVerdicts, summary, type Verdict, vitestVerdicts } from "./tally.ts";
import { chromium, developmentPython, passes } from "./tools.ts";

const words = process.argv.slice(2);
const only = words[0] === "unit" || words[0] === "browser" ? words.shift() : undefined;

process.env.REFINERY_PYTHON ||= await developmentPython();
console.log(`Python: ${process.env.REFINERY_PYTHON}`);
process.env.REFINERY_CHROMIUM = await chromium();
console.log(`Chromium: ${process.env.REFINERY_CHROMIUM}`);

if (!passes("npm", "run", "-s", "build")) process.exit(1);

const folder = mkdtempSync(join(tmpdir(), "refinery-reports-"));

function half(suite: string, read: (report: string) => Verdict[], ...command: string[]): Verdict[] {
  const report = join(folder, `${suite}.json`);
  process.env.REFINERY_REPORT = report;
  const passed = passes("npx", ...command, ...words);
  const verdicts = existsSync(report) ? read(report) : [];
  // A file that does not load, or an error between tests, fails no test.
  const isExplained = passed || verdicts.some(({ status }) => status === "failed");
  return isExplained ? verdicts : [...verdicts, { status: "failed", suite }];
}

const verdicts = [
  ...(only === "browser" ? [] : half("unit", vitestVerdicts, "vitest", "run")),
  ...(only === "unit" ? [] : half("browser", playwrightVerdicts, "playwright", "test")),
];
rmSync(folder, { recursive: true });

const has = (wanted: Verdict["status"]) => verdicts.some(({ status }) => status === wanted);
const lacksTests = has("skipped") && Boolean(process.env.CI) && existsSync("../shared");
if (lacksTests) console.log("\nWith ../shared there, CI allows no skipped test.");
console.log(`\n${summary(verdicts)}`);
process.exitCode = has("failed") || lacksTests ? 1 : 0;
