import type { Engine } from "@refinery/engines";
import { createInterpreter } from "@refinery/engines/interpreter";
import {
  analyze,
  calleeOf,
  checkName,
  type Diagnostic,
  error,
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
import { readBundle } from "@refinery/workspace";
import { checkBundle } from "../bundles.ts";
import { compileFor } from "../compile.ts";
import { type EngineOptions, usingEngine } from "../engines.ts";
import { readInput } from "../files.ts";
import { explain, print, report, Reported, reporting, say, type Source } from "../report.ts";

const SEPARATOR = /^[ \t]*\/\/ -----[ \t]*\r?$/m;

/** A test file holds several modules, with `// -----` between them. */
function* modulesOf(file: InputFile): Generator<Model & Source> {
  const bytes = Buffer.from(file.bytes.buffer, file.bytes.byteOffset, file.bytes.length);
  const text = bytes.includes("// -----") && !bytes.includes(0) ? bytes.toString() : "";
  if (!SEPARATOR.test(text)) return yield readModel([file]);
  let linesBefore = 0;
  for (const chunk of text.split(SEPARATOR)) {
    if (/^\s*[^\s/]/m.test(chunk)) yield { ...readText(chunk, { name: file.name }), linesBefore };
    linesBefore += chunk.split("\n").length - 1;
  }
}

/** The ops of a function and of all that it calls. */
function reachableOps(functions: ReadonlyMap<string, Func>, start: Func): Op[] {
  const ops: Op[] = [];
  const reached = new Set([start]);
  for (const func of reached) {
    walk(func.body, (op) => {
      ops.push(op);
      const callee = functions.get(calleeOf(op) ?? "");
      if (callee) reached.add(callee);
    });
  }
  return ops;
}

/** Each function that leads to a check and that no other calls, with its number of checks. */
function testsOf(module: Module): Map<Func, number> {
  const functions = functionsByName(module);
  const called = new Set<string | undefined>();
  for (const func of module.functions) walk(func.body, (op) => called.add(calleeOf(op)));
  const roots = module.functions.filter((func) => !called.has(func.name));
  const counts = roots.map(
    (func) => [func, reachableOps(functions, func).filter(checkName).length] as const,
  );
  return new Map(counts.filter(([, count]) => count > 0));
}

async function runTest(engine: Engine, model: Model & Source, func: Func): Promise<void> {
  if (func.body.arguments.length > 0) {
    const message = `@${func.name} takes arguments, so its checks need inputs. Use \`refinery run --inputs\`.`;
    throwOnErrors([error("check-arguments", message, func.span)]);
  }
  const { module, checks, judge } = hoistChecks(model.module, func);
  const analysis = analyze(module, { entry: func.name });
  throwOnErrors(analysis.diagnostics);
  const executable = await compileFor(engine, analysis, {}, (notes) => report(model, notes));
  const { results } = await executable.run([]).finally(() => executable.dispose());
  if (checks.length === 0) return;
  const judging = await createInterpreter().compile(
    judge(results.map((t) => tensorType(t.dtype, t.shape))),
  );
  const verdicts = (await judging.run(results)).results;
  // Unlike the others, check.eq only returns its answer, and upstream lets it be false.
  const untrue = checks
    .filter((op) => op.results.length > 0)
    .filter((_, i) => !verdicts[i].data[0]);
  report(
    model,
    untrue.map(({ span }): Diagnostic => ({
      code: "check-eq",
      severity: "warning",
      message: "check.eq returns false.",
      span,
    })),
  );
}

/** The number of tests that failed, and of checks that passed. */
async function checkFile(
  engine: Engine,
  file: InputFile,
): Promise<{ failed: number; passed: number }> {
  const tally = { failed: 0, passed: 0 };
  const attempt = (source: Source, work: () => unknown) =>
    reporting(source, work).catch((cause: unknown) => (tally.failed += explain(cause)));
  for (const model of modulesOf(file)) {
    await attempt(model, async () => {
      throwOnErrors(model.diagnostics);
      for (const [func, count] of testsOf(model.module)) {
        await attempt(model, () =>
          runTest(engine, model, func).then(() => (tally.passed += count)),
        );
      }
    });
  }
  return tally;
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export async function check(paths: readonly string[], options: EngineOptions): Promise<void> {
  let failures = 0;
  await usingEngine(options, async (engine) => {
    for (const path of paths) {
      try {
        const file = await readInput(path);
        const bundle = readBundle([file]);
        if (bundle) {
          if (!(await checkBundle(engine, file.name, bundle))) failures++;
          continue;
        }
        const { failed, passed } = await checkFile(engine, file);
        if (failed + passed === 0) {
          say(
            "error",
            "It has no check ops, so there is nothing to check. `refinery run` runs it.",
            file.name,
          );
        } else {
          print(
            `${file.name}: ${counted(passed, "check")} passed${failed > 0 ? `, ${counted(failed, "test")} FAILED` : ""}`,
          );
        }
        if (failed > 0 || passed === 0) failures++;
      } catch (cause) {
        failures += explain(cause);
      }
    }
  });
  if (paths.length > 1) print(`${paths.length - failures} of ${paths.length} files passed`);
  if (failures > 0) throw new Reported();
}
