import { asInts, asList, asString, attr, type Attribute } from "../../core/attributes.ts";
import { OPS } from "../../ops/registry.ts";

const BARE = new Map([
  ["return", "func.return"],
  ["call", "func.call"],
  ["call_indirect", "func.call_indirect"],
  ["func", "func.func"],
  ["module", "builtin.module"],
  ["sdy.constant", "stablehlo.constant"],
  ["mhlo.topk", "chlo.top_k"],
]);

/** mhlo ops that have a StableHLO or CHLO twin take its name. */
export function currentName(written: string): string {
  if (written.startsWith("stablehlo.")) return written;
  const bare = BARE.get(written);
  if (bare || !written.startsWith("mhlo.")) return bare ?? written;
  const twins = ["stablehlo", "chlo"].map((dialect) => dialect + written.slice("mhlo".length));
  return twins.find((name) => OPS.has(name)) ?? written;
}

/** Dense tensors until 2024, and arrays since. */
const ARRAYS = new Set(
  `base_dilations broadcast_dimensions broadcast_sizes dimensions edge_padding_high
  edge_padding_low fft_length interior_padding known_expanding_dimensions
  known_nonexpanding_dimensions lhs_dilation limit_indices permutation rhs_dilation slice_sizes
  start_indices strides window_dilations window_dimensions window_reversal window_strides`.split(
    /\s+/,
  ),
);

/** Strings in early mhlo, and enums since. */
const ENUMS = new Map([
  ["comparison_direction", "comparison_direction"],
  ["compare_type", "comparison_type"],
  ["fft_type", "fft_type"],
  ["transpose_a", "transpose"],
]);

export function updateAttributes(opName: string, attributes: Record<string, Attribute>): void {
  const dialect = opName.slice(0, opName.indexOf("."));
  if (dialect !== "stablehlo" && dialect !== "chlo") return;
  for (const name in attributes) {
    const value = attributes[name];
    if (value.kind === "dense" && ARRAYS.has(name)) {
      const values = asInts(value);
      const dtype = name === "window_reversal" ? "i1" : "i64";
      if (values) attributes[name] = { kind: "array", dtype, values };
    } else if (value.kind === "string" && ENUMS.has(name)) {
      attributes[name] = attr.enum(`${dialect}.${ENUMS.get(name)}`, value.value);
    } else if (name === "precision_config" && asList(value)?.[0]?.kind === "string") {
      const cases = (asList(value) ?? []).map((item) => asString(item) ?? "");
      attributes[name] = attr.list(cases.map((item) => attr.enum(`${dialect}.precision`, item)));
    }
  }
}
