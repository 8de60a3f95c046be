import { BridgeError } from "../protocol/error.ts";
import { placedByIree } from "./iree-module.ts";

/** Puts a runtime's own words into a sentence that says what to do. */
export function explainFailure(cause: unknown): never {
  if (!(cause instanceof BridgeError)) throw cause;
  const { code, message } = cause;
  const finding = code === "compile-failed" ? placedByIree(message) : undefined;
  if (finding) throw new BridgeError(code, finding.message, [finding]);
  const explanations: Partial<Record<typeof code, string>> = {
    "out-of-memory": `The device ran out of memory. Choose smaller sizes, or free it of other work.\n${message}`,
    "compile-failed": `The runtime could not compile the module. The interpreter may still run it.\n${message}`,
    "run-failed": `The run failed: ${message}`,
  };
  throw new BridgeError(code, explanations[code] ?? message);
}
