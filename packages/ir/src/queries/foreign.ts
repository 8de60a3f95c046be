import type { Diagnostic } from "../core/diagnostic.ts";
import { customCallTarget, type Module, type Op, type Region } from "../core/module.ts";

/** What `translate`, of `@refinery/ir/dialects`, gives. */
export interface Translation {
  readonly module: Module;
  readonly diagnostics: readonly Diagnostic[];
}

/** The code of the warning at an op that `translate` had to leave, with the reason. */
export const CANNOT_RUN = "cannot-run";

export function isCallback(op: Op): boolean {
  return /^xla_\w*python_\w*callback/.test(customCallTarget(op) ?? "");
}

export function someOp({ functions }: Module, test: (op: Op) => boolean): boolean {
  const holds = ({ ops }: Region): boolean => ops.some((op) => test(op) || op.regions.some(holds));
  return functions.some(({ body }) => holds(body));
}

const FOREIGN_OPS =
  /^(enzyme(?!\.batch$)|sdy\.(?!sharding_constraint)|ml_program|cf\.assert|tensor\.(empty|\w+_s))/;
const FOREIGN_CALLS = /gamma_ffi|cholesky_update|syrk|perturbed|csr_|coo_|callback/;

/** True for every module that `translate` would change. Few need it, so a page can load it late. */
export function needsTranslation(module: Module): boolean {
  let hasCeil = false;
  return someOp(module, (op) => {
    hasCeil ||= op.name === "stablehlo.ceil";
    if (op.name === "stablehlo.dynamic_iota") return hasCeil;
    const target = customCallTarget(op);
    return target === undefined ? FOREIGN_OPS.test(op.name) : FOREIGN_CALLS.test(target);
  });
}
