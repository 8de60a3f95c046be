import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Where `npm test` reads the count from. */
const reports = process.env.REFINERY_REPORTS;

/** These keep no state and mock no module, so their files share processes and warm code. */
const PURE = "packages/{tensor,ir,engines,workspace,runner}/test/**/*.test.ts";

/** XLA only judges their results, and with these it compiles several times as fast. */
const QUICK_XLA =
  "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1";

export default defineConfig({
  test: {
    // One is the default on two cores, and many tests only wait for a child process.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // The passes make much short-lived garbage.
    execArgv: ["--max-semi-space-size=64"],
    reporters: reports
      ? ["default", ["json", { outputFile: `${reports}/vitest.json` }]]
      : ["default"],
    // Generous, since they only bound a failure. No test measures time.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // They start in the order of their names, which puts the longest files first.
    projects: [
      {
        extends: true,
        test: {
          name: "isolated",
          include: ["packages/*/test/**/*.test.ts", "web/test/**/*.test.ts"],
          exclude: [PURE],
        },
      },
      {
        extends: true,
        test: {
          name: "shared",
          include: [PURE],
          isolate: false,
          restoreMocks: true,
          env: { XLA_FLAGS: `${QUICK_XLA} ${process.env.XLA_FLAGS ?? ""}` },
        },
      },
    ],
  },
});
