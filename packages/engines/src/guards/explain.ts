import { calleeOf, type Diagnostic, error, type Location, type Op } from "@refinery/ir";

/** The `RESULTS` that diffrax, optimistix and lineax share, as of their 0.7, 0.1 and 0.1. */
const RESULTS: Readonly<Record<number, string>> = {
  1: "the solver reached max_steps. Export it with a greater max_steps, or change the inputs",
  2: "a linear system is singular. Change the inputs",
  7: "a nonlinear solver reached max_steps. Export it with a greater max_steps, or change the inputs",
  8: "a nonlinear solver diverged. Start it nearer to the solution",
  9: "a solver met infinities or NaNs. Change the inputs",
  10: "the step size fell to dtmin. Export it with a smaller dtmin, or change the inputs",
};

const MAX_FRAMES = 1000;

/** The innermost first. */
function framesOf(location: Location | undefined, frames: string[] = []): string[] {
  const pending = [location];
  for (let steps = 0; pending.length > 0 && steps < MAX_FRAMES; steps++) {
    const next = pending.pop();
    if (next?.kind === "file") frames.push(`${next.file}:${next.line}`);
    else if (next?.kind === "name") pending.push(next.child);
    else if (next?.kind === "callsite") pending.push(next.caller, next.callee);
    else if (next?.kind === "fused") pending.push(...next.parts.slice(0, 1));
  }
  return frames;
}

/** The line that wrote the check, and the author's own line that led to it. */
function sourceOf(path: readonly Op[]): string {
  const frames = path
    .toReversed()
    .flatMap(({ location }) => framesOf(location))
    .filter((frame) => !/[\\/](equinox|jax)[\\/]/.test(frame));
  const own = frames.find((frame) => !/-packages[\\/]/.test(frame));
  const lines = [...new Set([frames.at(0), own])].flatMap((frame) => frame ?? []);
  const short = lines.map((line) => line.replace(/^.*-packages[\\/]/, ""));
  return short.length > 0 ? ` at ${short.join(", from ")}` : "";
}

/** For the callback at the end of `path`, which was given `code`. */
export function reachedCallback(path: readonly Op[], code: number): Diagnostic {
  // equinox's checks share a function, so the line to show is the one that calls it.
  const check = path.findLast((op) => calleeOf(op)?.startsWith("branched_error_if"));
  const { span } = check ?? path[path.length - 1];
  const meaning = RESULTS[code]
    ? `Its code is ${code}, which in diffrax, optimistix and lineax means that ${RESULTS[code]}`
    : `${code === 0 ? "" : `Its code is ${code}. `}Its message stayed in Python: run the model there on these inputs to see it`;
  const what = check
    ? `A check in the model failed${sourceOf(path)}`
    : `A check in the model failed, or it needs Python: the run reached a callback${sourceOf(path)}`;
  return error("failed-check", `${what}. ${meaning}.`, span);
}

const CHECKIFY: Readonly<Record<string, string>> = {
  FailedCheckError: "a checkify.check failed",
  NaNError: "an op made a NaN",
  OOBError: "an index was out of bounds",
  DivisionByZeroError: "it divided by zero",
};

/** For the result of that name, which is set. `values` are those that go into its message. */
export function failedCheckify(name: string, values: readonly string[], end: Op): Diagnostic {
  const kind = /checkify\.(\w+)/.exec(name)?.[1] ?? "";
  const what = Object.hasOwn(CHECKIFY, kind) ? CHECKIFY[kind] : "a check failed";
  const shown = values.length > 0 ? `, with ${values.join(", ")}` : "";
  const message = `The model's checkify reports that ${what}${shown}. Its message stayed in Python: change the inputs, or run the model there to see it.`;
  return error("failed-check", message, end.span);
}
