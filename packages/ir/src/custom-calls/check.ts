import { type Diagnostic, DiagnosticError, error } from "../core/diagnostic.ts";
import { customCallTarget, type Op } from "../core/module.ts";
import { checkLibraryCall, readLibraryCall } from "../library/call.ts";
import { checkPlainCall, PLAIN_TARGETS } from "./plain.ts";

const REFUSED: readonly (readonly [RegExp, string])[] = [
  [
    /^xla_\w*python_\w*callback/,
    "needs a result from the Python process that exported it. Write what pure_callback or " +
      "io_callback computes in JAX, and export again. If it is a check of equinox's, " +
      "export with EQX_ON_ERROR=nan",
  ],
  [
    /^enzymexla_compile_/,
    "calls an address in the Julia process that Reactant exported it from. Export with " +
      "optimize=false, which keeps lu, svd and the like portable, and with raise=true for kernels",
  ],
  [
    /^((cu|hip)sparse_(coo|csr)_fromdense|cusolver_csrlsvqr)_ffi$/,
    "is a sparse routine that Refinery does not have. Build the sparse matrix before the export, " +
      "and solve with jax.scipy.sparse.linalg",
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
    "is shard_map as it was before Shardy. Export it with JAX 0.7 or newer, and Shardy left on",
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
    "with --plugin FILE.ts. For the xla engine, give --plugin TARGET=LIBRARY (docs/engines.md)"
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
