// Files that people bring in place of StableHLO, each with the way to get StableHLO out of it.

const FROM_JAX = "jax.jit(f).lower(*args).as_text()";
const FROM_TORCH =
  "torchax.export.exported_program_to_stablehlo(torch.export.export(model, args))[1].mlir_module()";
const FROM_TF =
  'tf.function(f, jit_compile=True).experimental_get_compiler_ir(*args)(stage="stablehlo")';

const named = (what: string, how: string): string => `This is ${what}, not StableHLO. ${how}`;

const HLO = named("XLA HLO", `In JAX, export StableHLO with: ${FROM_JAX}`);
const ONNX = named(
  "an ONNX model",
  "Convert it with: onnx-mlir-opt --convert-onnx-to-stablehlo, after onnx-mlir --EmitONNXIR model.onnx",
);
const SAVED_MODEL = named("a TensorFlow SavedModel", `Export StableHLO with: ${FROM_TF}`);
const TORCH = named("a PyTorch file", `Export StableHLO with: ${FROM_TORCH}`);
const PICKLE = named(
  "a Python pickle, which can run code when opened",
  `Export from JAX with: ${FROM_JAX} or from PyTorch with: ${FROM_TORCH}`,
);
const KERAS = named("a Keras or HDF5 file", `Export StableHLO with: ${FROM_TF}`);

const TEXTS: readonly (readonly [RegExp, string])[] = [
  [/(?:^|['"]|\] )[ \t]*(?:HloModule \S|ENTRY %?[\w.-]+ [({])/m, HLO],
  [/^\s*ir_version: \d/m, ONNX],
  [/^saved_model_schema_version: /m, SAVED_MODEL],
  [/\{ lambda [^;]{0,999};/, named("a jaxpr", `Export StableHLO with: ${FROM_JAX}`)],
  [/^\s*(?:ExportedProgram:|class GraphModule\()/m, TORCH],
  [/^<!doctype html|^<html/i, named("a web page", "Download the raw file instead.")],
  [
    /^version https:\/\/git-lfs/,
    named("a Git LFS pointer", "Fetch the file itself with: git lfs pull"),
  ],
];

/** What a text that has no MLIR function in it is instead. */
export function foreignText(text: string): { message: string; at: number } | undefined {
  const head = text.slice(0, 1 << 16);
  for (const [pattern, message] of TEXTS) {
    const at = head.search(pattern);
    if (at >= 0) return { message, at };
  }
  return undefined;
}

// oxlint-disable no-control-regex
const BINARIES: readonly (readonly [RegExp, string])[] = [
  [/^\x80[\x02-\x05]/, PICKLE],
  [/^\x89HDF/, KERAS],
  [/^.{4}TFL3/s, named("a TensorFlow Lite model", `Export StableHLO with: ${FROM_TF}`)],
  [/^\x1f\x8b/, "This is packed with gzip. Unpack it first, or use a zip file."],
  [/^.{257}ustar/s, "This is a tar archive. Unpack it first, or use a zip file."],
  // Protocol buffers have no magic number, so these go by their first fields.
  [/^\x08\x01\x12[\x80-\xff]{0,4}[\0-\x7f]\x0a/, SAVED_MODEL],
  [/^\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]/, ONNX],
  [
    /^\x0a(?:[\x80-\xff]{1,4}[\0-\x7f]\x0a)?[\x01-\x7f][\w.<>()-]{1,127}\x12[\x01-\x7f][\w.-]{1,127}\x1a/,
    HLO,
  ],
];

export function foreignBinary(bytes: Uint8Array): string | undefined {
  const head = String.fromCharCode(...bytes.subarray(0, 512));
  return BINARIES.find(([pattern]) => pattern.test(head))?.[1];
}

const ARCHIVES: readonly (readonly [RegExp, string])[] = [
  [/(?:^|\/)saved_model\.pb(?:txt)?$/, SAVED_MODEL],
  [/(?:^|\/)(?:data\.pkl|archive_format|serialized_exported_program\.json)$/, TORCH],
  [/(?:^|\/)model\.weights\.h5$/, KERAS],
];

/** What a folder or archive with these paths and no module is. */
export function foreignFolder(paths: readonly string[]): string | undefined {
  return ARCHIVES.find(([pattern]) => paths.some((path) => pattern.test(path)))?.[1];
}
