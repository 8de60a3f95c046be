// The process behind the Python package: the library's calls, on a pipe.
import { Worker } from "node:worker_threads";
import { RefineryError } from "../library/types.ts";
import { CALLS } from "./calls.ts";
import { receive, send } from "./pipe.ts";

// A run never looks at the pipe, so another thread has to see that Python has gone.
const WATCH = `setInterval(() => {
  try { process.kill(${process.ppid}, 0); } catch { process.kill(process.pid, "SIGKILL"); }
}, 200);`;
new Worker(WATCH, { eval: true }).unref();

// The full page has a process of its own, which takes its bundle on standard input.
if (process.argv[2]) {
  const { serve } = await import("../commands/serve.ts");
  await serve("-", { open: process.argv[2] === "open" });
  process.exit();
}

// Standard output is the pipe.
console.log = console.info = console.error;

interface Request {
  readonly call: keyof typeof CALLS;
  readonly args: never;
}

for (let request; (request = receive() as Request | undefined);) {
  let answer;
  try {
    answer = { value: await CALLS[request.call](request.args) };
  } catch (fault) {
    const message = fault instanceof Error ? fault.message : String(fault);
    const { code, path } = Object(fault) as NodeJS.ErrnoException;
    const problems = fault instanceof RefineryError ? fault.problems : null;
    answer = {
      fault: { message, problems, code, path },
    };
  }
  // Nothing can follow half a frame, so a failure here ends the process.
  send(answer);
  // Workers start, and what is no longer wanted is freed, only when the event loop turns.
  await new Promise(setImmediate);
}
process.exit();
