import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Where `npm test` reads the count from. */
const report = process.env.REFINERY_REPORT;

export default defineConfig({
  test: {
    include: ["packages/*/test/**/*.test.ts", "web/test/**/*.test.ts"],
    // One is the default on two cores, and many tests only wait for a child process.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    reporters: report ? ["default", ["json", { outputFile: report }]] : ["default"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
