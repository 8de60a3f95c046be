import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { analyze, printModule, readText, type Sizes, throwOnErrors } from "@refinery/ir";
import { checkLift, lift, type LiftOptions, type LiftSource } from "@refinery/ir/lift";
import { createInterpreter } from "../../src/interpreter/index.ts";
import { runnerOn } from "../../src/runner.ts";

export const PYTHON = process.env.REFINERY_PYTHON;
export const FIXTURES = fileURLToPath(new URL("../../../../fixtures", import.meta.url));
export const fixture = (...path: string[]) => readFileSync(join(FIXTURES, ...path), "utf8");
export const run = runnerOn(createInterpreter());

/** Each request is a function of models.py and its arguments. A check answers "" when it holds. */
export function askJax(requests: unknown[][]): string[] {
  const script = fileURLToPath(new URL("models.py", import.meta.url));
  const options = { input: JSON.stringify(requests), maxBuffer: 1 << 28, stdio: "pipe" } as const;
  return JSON.parse(execFileSync(PYTHON!, [script], options).toString());
}

export function analysisOf(text: string) {
  const { module, diagnostics } = readText(text);
  throwOnErrors(diagnostics);
  const analysis = analyze(module);
  throwOnErrors(analysis.diagnostics);
  return analysis;
}

export function source(text: string, sizes: Sizes): LiftSource {
  return {
    name: `${Object.values(sizes).join("x")}.mlir`,
    text,
    analysis: analysisOf(text),
    sizes,
  };
}

/** Lifts, checks and prints, as the command does. */
export async function lifted(sources: LiftSource[], options?: LiftOptions) {
  const result = lift(sources, { extrapolate: true, ...options });
  if (!result.module) throw new Error(`open: ${result.questions.map(({ id }) => id).join()}`);
  await checkLift(result.module, sources, run);
  return { ...result, text: printModule(result.module) };
}

/** What a user would answer who agrees with every suggestion. */
export function agreeing(one: LiftSource): LiftOptions {
  const { questions } = lift([one]);
  return { answers: Object.fromEntries(questions.map(({ id, suggestion }) => [id, suggestion!])) };
}

/** A stored case of a model, for `matches_case`. */
export function storedCase(model: string, copies: number) {
  const { cases, rtol, atol } = JSON.parse(fixture("models", model, "manifest.json"));
  const files = [cases[0].inputs, cases[0].outputs].map((file) =>
    join(FIXTURES, "models", model, file),
  );
  return [...files, copies, Math.max(rtol, atol)];
}
