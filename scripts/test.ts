// `npm test [unit|browser] [filters]`: sets up what the tests need, builds, and runs them.
import { chromium, developmentPython, passes } from "./tools.ts";

const words = process.argv.slice(2);
const only = words[0] === "unit" || words[0] === "browser" ? words.shift() : undefined;

process.env.REFINERY_PYTHON ||= await developmentPython();
console.log(`Python: ${process.env.REFINERY_PYTHON}`);
process.env.REFINERY_CHROMIUM = await chromium();
console.log(`Chromium: ${process.env.REFINERY_CHROMIUM}`);

if (!passes("npm", "run", "-s", "build")) process.exit(1);
const outcomes = [
  only === "browser" || passes("npx", "vitest", "run", ...words),
  only === "unit" || passes("npx", "playwright", "test", ...words),
];
process.exitCode = outcomes.every(Boolean) ? 0 : 1;
