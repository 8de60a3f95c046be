import { quoted } from "@refinery/tensor";
import { error } from "../core/diagnostic.ts";
import { customCallTarget, type Op } from "../core/module.ts";
import { call } from "./code.ts";
import { identifier } from "./names.ts";
import type { ArrayType, Term, Terms } from "./term.ts";

/** An op as a plain call, to be read but not run. It is an error only if something uses it. */
export function refusedTerm(
  w: Terms,
  op: Op,
  why: string,
  args: readonly Term[],
  type: ArrayType,
  kind = "refused",
  length?: number,
): Term {
  const target = customCallTarget(op);
  const what = target === undefined ? op.name : `call of ${quoted(target)}`;
  const message = `This ${what} ${why}, so it cannot be written as Python. Export the model without it.`;
  const callee = (target ?? op.name)
    .split(".")
    .map((word) => identifier(word) ?? "op")
    .join(".");
  const refusal = error("no-python", message, op.span);
  return w.fresh(kind, args, call(callee, args), type, { refusal, length });
}
