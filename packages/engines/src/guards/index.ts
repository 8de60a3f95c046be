import {
  asString,
  type Diagnostic,
  DiagnosticError,
  type Func,
  isCallback,
  type Module,
  type Op,
} from "@refinery/ir";
import { type Tensor, toValues } from "@refinery/tensor";
import { type Executable, isResident, type Outcome, type Resident } from "../engine.ts";
import { failedCheckify, reachedCallback } from "./explain.ts";
import { pathTo, type Threaded, threadStatus } from "./thread.ts";

type Read = (result: number) => Promise<number[]>;

/** checkify's error is a tree of flags, codes and values, each under the kind of the error. */
async function checkifyFault(main: Func, read: Read): Promise<Diagnostic | undefined> {
  const names = main.resultAttributes.map((own) => asString(own["jax.result_info"]) ?? "");
  for (const [i, name] of names.entries()) {
    const [, error, kind] = /^(.*)\[0\](\[ErrorEffect\(.*\)\])$/.exec(name) ?? [];
    if (kind === undefined || !(await read(i)).some(Boolean)) continue;
    const values: string[] = [];
    for (const [k, other] of names.entries()) {
      const type = main.resultTypes[k];
      const isScalar = type.kind === "tensor" && type.shape.length === 0;
      if (isScalar && other.startsWith(`${error}[2]${kind}`)) values.push((await read(k)).join());
    }
    return failedCheckify(name, values, main.body.ops[main.body.ops.length - 1]);
  }
  return undefined;
}

/** Whether every run reaches a callback, so that the module is better refused before it starts. */
function isCertain({ sites }: Threaded): boolean {
  const runs = (op: Op) => isCallback(op) || op.name === "func.call";
  return sites.some(({ op, inner }) => runs(op) && (!inner || isCertain(inner)));
}

/** A module that any engine runs, and a way to make its executable throw when a check fails. */
export function guard(given: Module): { module: Module; watch: (own: Executable) => Executable } {
  const main = given.functions.find(({ name }) => name === "main")!;
  const count = main.resultTypes.length;
  const attempt = threadStatus(given);
  const threaded = attempt && !isCertain(attempt.main) ? attempt : undefined;

  async function checked<Result extends Tensor | Resident>(outcome: Outcome<Result>) {
    const { results } = outcome;
    const read: Read = async (i) => {
      const result: Tensor | Resident = results[i];
      const tensor = isResident(result) ? await result.read() : result;
      return toValues(tensor).map(Number);
    };
    const [site, code] = threaded ? await read(count) : [0, 0];
    const fault =
      threaded && site
        ? reachedCallback(pathTo(threaded.main, site), code)
        : await checkifyFault(main, read);
    for (const result of results.slice(fault ? 0 : count)) if (isResident(result)) result.dispose();
    if (fault) throw new DiagnosticError([fault]);
    return { ...outcome, results: results.slice(0, count) };
  }

  return {
    module: threaded?.module ?? given,
    // An engine's executable may have more to it, such as the compiler's figures.
    watch: (own) =>
      Object.assign(Object.create(own) as Executable, {
        run: async (inputs, task) => checked(await own.run(inputs, task)),
        runResident: async (inputs, task) => checked(await own.runResident(inputs, task)),
        dispose: () => own.dispose(),
      } satisfies Partial<Executable>),
  };
}
