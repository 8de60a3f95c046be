import { type Diagnostic, DiagnosticError, error } from "../core/diagnostic.ts";
import { customCallTarget, type Op } from "../core/module.ts";
import { checkLibraryCall, readLibraryCall } from "../library/call.ts";
import { checkPlainCall, PLAIN_TARGETS } from "./plain.ts";

const REFUSED: readonly (readonly [RegExp, string])[] = [
  [
    /^xla_\w*python_\w*callback/,
    "calls back into the Python process that exported it. Remove jax.debug.print, pure_callback " +
      "and io_callback from the function, and export it again",
  ],
  [
    /^(InspectSharding|CustomSPMDPartitioning)$/,
    "points into the memory of the process that exported it. Export the function without " +
      "inspect_array_sharding and custom_partitioning",
  ],
  [
    /^(triton_kernel_call|__gpu\$xla\.gpu\.|mosaic_gpu|tpu_custom_call)/,
    "carries its own device code, which cannot be checked. Export a version that has no Pallas, " +
      "Triton or PTX kernel",
  ],
  [/^tf\.call_tf_function$/, "calls TensorFlow. Write that function in JAX and export again"],
  [
    /^SPMD(FullToShard|ShardToFull)Shape$/,
    "needs the devices that it was partitioned for. Export the function without shard_map",
  ],
  [
    /^(shape_assertion|stablehlo\.dynamic_\w+)$/,
    "belongs to a module with open sizes. Refine the module first",
  ],
  [/^check\./, "is a test's expectation, which only `refinery check` evaluates"],
  [
    /^((lapack|blas)_[sdcz][a-z0-9]+|(cu|hip)(solver|blas|sparse)_[a-z0-9]+(_batched)?|(cu|hip)_threefry2x32|(dynamic_)?ducc_fft)$/,
    "has the calling convention of an old JAX, which XLA has dropped. Export the model again " +
      "with a current JAX",
  ],
];

function unknown(name: string): string {
  const kernel = `export default { ${JSON.stringify(name)}: { run({ operands, results, attributes }) { … } } }`;
  return (
    "is not known: its code lives in the program that exported the model, not in this file. " +
    `To supply it, write \`${kernel}\` in a file, and load that under Kernels on the page or ` +
    "with --plugin FILE.ts. For the xla engine, give --plugin TARGET=LIBRARY (docs/custom-kernels.md)"
  );
}

/**
 * The allowlist of the native runtime. Empty when the target is known and the call's operands,
 * results, layouts, aliases and settings are as its kernel expects.
 */
export function checkCustomCall(op: Op): Diagnostic[] {
  const name = customCallTarget(op) ?? "";
  try {
    const plain = PLAIN_TARGETS.get(name);
    const call = readLibraryCall(op);
    if (plain) checkPlainCall(op, plain);
    if (call) checkLibraryCall(op, call);
    if (plain || call) return [];
  } catch (fault) {
    if (fault instanceof DiagnosticError) return [...fault.diagnostics];
    throw fault;
  }
  const reason = REFUSED.find(([pattern]) => pattern.test(name))?.[1];
  const code = reason ? "custom-call-refused" : "custom-call-unknown";
  return [error(code, `The custom call @${name} ${reason ?? unknown(name)}.`, op.span)];
}
