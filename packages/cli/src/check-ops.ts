import type { Engine } from "@refinery/engines";
import { createInterpreter } from "@refinery/engines/interpreter";
import {
  calleeOf,
  checkName,
  error,
  fail,
  type Func,
  functionsByName,
  hoistChecks,
  type InputFile,
  type Model,
  type Module,
  type Op,
  readModel,
  readText,
  tensorType,
  throwOnErrors,
  walk,
} from "@refinery/ir";
import { Plan } from "@refinery/runner";
import { decodeText, isText } from "@refinery/tensor";
import { explain, report, reporting, type Source } from "./report.ts";

// Runs the `check.*` ops of a module, which is how upstream writes its tests.

const SEPARATOR = /^[ \t]*\/\/ -----[ \t]*\r?$/m;

/** A test file holds several modules, with `// -----` between them. */
function* modulesOf(file: InputFile): Generator<Model & Source> {
  const text = isText(file.bytes) ? decodeText(file.bytes) : "";
  if (!SEPARATOR.test(text)) return yield readModel([file]);
  let linesBefore = 0;
  for (const chunk of text.split(SEPARATOR)) {
    if (/^\s*[^\s/]/m.test(chunk)) yield { ...readText(chunk, { name: file.name }), linesBefore };
    linesBefore += chunk.split("\n").length - 1;
  }
}

/** The checks of some functions, and of all that they call. */
function checksOf(module: Module, starts: readonly Func[]): Op[] {
  const functions = functionsByName(module);
  const checks: Op[] = [];
  const reached = new Set(starts);
  for (const func of reached) {
    walk(func.body, (op) => {
      if (checkName(op)) checks.push(op);
      const callee = functions.get(calleeOf(op) ?? "");
      if (callee) reached.add(callee);
    });
  }
  return checks;
}

/** The functions that lead to a check and that no other calls. */
function testsOf(module: Module): Func[] {
  const called = new Set<string | undefined>();
  for (const func of module.functions) walk(func.body, (op) => called.add(calleeOf(op)));
  return module.functions.filter((f) => !called.has(f.name) && checksOf(module, [f]).length > 0);
}

/** Gives the checks that ran. Throws if one does not hold. */
async function runTest(engine: Engine, model: Model & Source, func: Func): Promise<Op[]> {
  if (func.body.arguments.length > 0) {
    const message = `@${func.name} takes arguments, so its checks need inputs. Use \`refinery run --inputs\`.`;
    fail("check-arguments", message, func.span);
  }
  const { module, checks, judge } = hoistChecks(model.module, func);
  const plan = Plan.of({ ...model, module }, { entry: func.name });
  const { results, notes } = await plan.run(engine).finally(() => plan.warm.cool());
  report(model, notes);
  const held = new Map(checks.map((op) => [op, true]));
  if (checks.length > 0) {
    const types = results.map(({ dtype, shape }) => tensorType(dtype, shape));
    const answers = (await (await createInterpreter().compile(judge(types))).run(results)).results;
    // Unlike the others, check.eq only returns its answer.
    const answering = checks.filter((op) => op.results.length > 0);
    answering.forEach((op, i) => held.set(op, Boolean(answers[i].data[0])));
  }
  // The rest lie in loops, branches and calls. Only the interpreter can tell whether they ran.
  const nested = checksOf(model.module, [func]).filter((op) => !held.has(op));
  if (nested.length > 0) {
    const { watchChecks } = await import("@refinery/engines/debug");
    const seen = await watchChecks(plan.refined().module);
    for (const op of nested) {
      const answer = seen.get(op.span?.start);
      if (answer !== undefined) held.set(op, answer);
    }
  }
  const untrue = [...held].filter(([, holds]) => !holds);
  throwOnErrors(untrue.map(([{ span }]) => error("check-failed", "check.eq is false.", span)));
  return [...held.keys()];
}

/** The number of tests that failed, and of checks that passed. */
export async function checkOps(
  engine: Engine,
  file: InputFile,
): Promise<{ failed: number; passed: number }> {
  const tally = { failed: 0, passed: 0 };
  const attempt = (source: Source, work: () => unknown) =>
    reporting(source, work).catch((cause: unknown) => (tally.failed += explain(cause)));
  for (const model of modulesOf(file)) {
    await attempt(model, async () => {
      throwOnErrors(model.diagnostics);
      const { module } = model;
      const before = tally.failed;
      const ran = new Set<Op>();
      for (const func of testsOf(module)) {
        await attempt(model, async () => {
          for (const op of await runTest(engine, model, func)) ran.add(op);
        });
      }
      tally.passed += ran.size;
      if (tally.failed > before) return;
      const idle = checksOf(module, module.functions).filter((op) => !ran.has(op));
      const message =
        "This check never ran, so it shows nothing. Make the test reach it, or remove it.";
      throwOnErrors(idle.map(({ span }) => error("check-idle", message, span)));
    });
  }
  return tally;
}
