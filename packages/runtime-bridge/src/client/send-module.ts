import type { TaskOptions } from "@refinery/engines";
import {
  type DenseAttribute,
  DiagnosticError,
  isBulky,
  type Module,
  printModule,
} from "@refinery/ir";
import { opsOf } from "../protocol/admission.ts";
import { BridgeError } from "../protocol/error.ts";
import type { RequestOf, Results } from "../protocol/requests.ts";
import type { Caller, Received } from "./caller.ts";

/** Sends a module, and gives the bridge's findings the places that they have in the user's text. */
export async function sendModule<R extends "compile" | "build">(
  call: Caller,
  route: R,
  request: RequestOf<R>,
  module: Module,
  task?: TaskOptions,
): Promise<Received<Results[R]>> {
  const constants = new Map<DenseAttribute, string>();
  const fold = (dense: DenseAttribute): string | undefined => {
    if (isBulky(dense) && !constants.has(dense)) constants.set(dense, `c${constants.size}`);
    return constants.get(dense);
  };
  const text = printModule(module, { locations: false, fold });
  const resources = [...constants].map(([{ bytes }, name]) => ({ name, bytes: bytes.length }));
  const payload = [new TextEncoder().encode(text), ...[...constants.keys()].map((c) => c.bytes)];
  try {
    return await call(route, { ...request, resources }, { ...task, payload });
  } catch (cause) {
    if (!(cause instanceof BridgeError) || !cause.findings) throw cause;
    const ops = opsOf(module);
    throw new DiagnosticError(
      cause.findings.map(({ op, ...finding }) => ({ ...finding, span: ops[op ?? -1]?.span })),
    );
  }
}
