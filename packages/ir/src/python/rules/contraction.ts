import { type DType, DTYPES, isComplex, isFloat, realPart } from "@refinery/tensor";
import type { DotNumbers } from "../../ops/contraction.ts";
import { axes, omit } from "../../ops/definition.ts";
import type { AttributesOf } from "../../ops/registry.ts";
import { printAttribute } from "../../syntax/attribute-printer.ts";
import { binary, convert } from "../arithmetic.ts";
import { call, type Code, infix, keyword, py, tuple } from "../code.ts";
import { matrixTranspose } from "../factors.ts";
import { dimCode, dimTuple, dtypeCode, refuse, strong } from "../numbers.ts";
import type { Rules, Site } from "../site.ts";
import type { Term } from "../term.ts";
import { broadcast, reverse } from "../views.ts";
import { pairsCode } from "./reduction.ts";

const LETTERS = "ijklmnopqrstuvwxyzabcdefgh";

/** Multiplies in the widest of the operands' and the result's types, which holds the others. */
function inOneType(
  { w, operands, type }: Site,
  make: (a: Term, b: Term, dtype: DType) => Term,
): Term {
  const [dtype] = [type, ...operands.slice(0, 2)]
    .map((x) => x.dtype)
    .sort((a, b) => DTYPES[b].bits - DTYPES[a].bits);
  const [a, b] = operands.map((x) => strong(w, convert(w, x, dtype)));
  return convert(w, make(a, b, dtype), type.dtype);
}

/** It matters only below f64. */
function precisionCode(dtype: DType, precision: readonly string[] = []): Code | undefined {
  const level = ["HIGHEST", "HIGH"].find((name) => precision.includes(name));
  const matters = (isFloat(dtype) || isComplex(dtype)) && realPart(dtype) !== "f64";
  return keyword("precision", `"${level?.toLowerCase()}"`, matters && level !== undefined);
}

function algorithmCode({
  lhsType,
  rhsType,
  accumulationType,
  products,
}: NonNullable<AttributesOf<"stablehlo.dot_general">["algorithm"]>): Code {
  const name = [lhsType, rhsType, accumulationType]
    .map((type) => printAttribute(type).toUpperCase())
    .join("_");
  if (!/^((B?F16|T?F32|F64)_?){3}$/.test(name)) refuse("has an algorithm that JAX has no name for");
  return py`precision=lax.DotAlgorithmPreset.${name}${products > 1 ? `_X${products}` : ""}`;
}

function numbersCode({
  lhsContracting,
  rhsContracting,
  lhsBatching,
  rhsBatching,
}: DotNumbers): Code {
  const pairs = [
    [lhsContracting, rhsContracting],
    [lhsBatching, rhsBatching],
  ];
  return tuple(pairs.map((pair) => tuple(pair.map(tuple))));
}

/** The operands of `@`, if that is all a product is. */
function asMatmul({ w }: Site, a: Term, b: Term, numbers: DotNumbers): [Term, Term] | undefined {
  const {
    lhsBatching,
    rhsBatching,
    lhsContracting: [left, ...more],
    rhsContracting: [right],
  } = numbers;
  const count = lhsBatching.length;
  const [m, n] = [a.dims.length - count, b.dims.length - count];
  if (
    left === undefined ||
    more.length > 0 ||
    [lhsBatching, rhsBatching].some((list) => String(list) !== String(axes(count)))
  )
    return undefined;
  const isLast = left === a.dims.length - 1;
  const fits = count > 0 ? m === 2 && n === 2 : n <= 2 && (isLast || m === 2);
  return fits
    ? [isLast ? a : matrixTranspose(w, a), right === count ? b : matrixTranspose(w, b)]
    : undefined;
}

function einsumLabels(a: Term, b: Term, numbers: DotNumbers): string {
  const { lhsBatching, rhsBatching, lhsContracting, rhsContracting } = numbers;
  const [shared, theirs] = [
    [...lhsBatching, ...lhsContracting],
    [...rhsBatching, ...rhsContracting],
  ];
  const left = a.dims.map((_, axis) => LETTERS[axis]);
  let next = left.length;
  const right = b.dims.map((_, axis) => left[shared[theirs.indexOf(axis)]] ?? LETTERS[next++]);
  const result = [
    ...lhsBatching.map((axis) => left[axis]),
    ...omit(left, shared),
    ...omit(right, theirs),
  ];
  return `"${left.join("")},${right.join("")}->${result.join("")}"`;
}

export const CONTRACTIONS = {
  "stablehlo.dot_general"(site, { numbers, precision, algorithm }) {
    const { w, operands, type } = site;
    if (algorithm) {
      const result = keyword("preferred_element_type", dtypeCode(type.dtype));
      return w.plain(
        call("lax.dot_general", operands, numbersCode(numbers), algorithmCode(algorithm), result),
        type,
      );
    }
    return inOneType(site, (a, b, dtype) => {
      const [exact, own] = [precisionCode(dtype, precision), { dtype, dims: type.dims }];
      if (numbers.lhsContracting.length + numbers.lhsBatching.length === 0) {
        const column = broadcast(w, a, type.dims, axes(a.dims.length));
        return binary(w, column, dtype === "i1" ? "&" : "*", b);
      }
      const pair = asMatmul(site, a, b, numbers);
      if (pair)
        return w.make(
          "@",
          pair,
          exact ? call("jnp.matmul", pair, exact) : infix(pair[0], "@", pair[1]),
          own,
        );
      if (a.dims.length + b.dims.length > LETTERS.length)
        return w.plain(call("lax.dot_general", a, b, numbersCode(numbers), exact), own);
      return w.plain(call("jnp.einsum", einsumLabels(a, b, numbers), a, b, exact), own);
    });
  },

  "chlo.ragged_dot": (site, { numbers }) =>
    inOneType(site, (a, b, dtype) => {
      const ragged = call(
        "lax.RaggedDotDimensionNumbers",
        numbersCode(numbers),
        tuple(numbers.lhsRagged),
        tuple(numbers.rhsGroup),
      );
      const groups = convert(site.w, site.operands[2], "i32");
      return site.w.plain(call("lax.ragged_dot_general", a, b, groups, ragged), {
        dtype,
        dims: site.type.dims,
      });
    }),

  "stablehlo.convolution": (site, own) =>
    inOneType(site, (x, kernel, dtype) => {
      const { w, type } = site;
      const {
        numbers: n,
        padding,
        baseDilations,
        windowDilations,
        featureGroupCount,
        batchGroupCount,
      } = own;
      const specs = [
        [n.inputBatch, n.inputFeature, ...n.inputSpatial],
        [n.kernelOutputFeature, n.kernelInputFeature, ...n.kernelSpatial],
        [n.outputBatch, n.outputFeature, ...n.outputSpatial],
      ];
      // With letters, JAX takes the spatial axes in the order that the kernel has them.
      const isInOrder = n.kernelSpatial.every(
        (axis, i) => i === 0 || axis > n.kernelSpatial[i - 1],
      );
      const spatial =
        isInOrder && n.inputSpatial.length <= 3
          ? "DHW".slice(3 - n.inputSpatial.length)
          : undefined;
      const layouts = specs.map(
        (spec, i) =>
          `"${spec.map((_, axis) => `${i === 1 ? "OI" : "NC"}${spatial}`[spec.indexOf(axis)]).join("")}"`,
      );
      const layout =
        spatial === undefined ? call("lax.ConvDimensionNumbers", specs.map(tuple)) : tuple(layouts);
      const code = call(
        "lax.conv_general_dilated",
        x,
        reverse(
          w,
          kernel,
          n.kernelSpatial.filter((_, i) => own.windowReversal[i]),
        ),
        tuple(own.windowStrides),
        pairsCode(w, padding),
        keyword(
          "lhs_dilation",
          tuple(baseDilations),
          baseDilations.some((by) => by !== 1),
        ),
        keyword(
          "rhs_dilation",
          tuple(windowDilations),
          windowDilations.some((by) => by !== 1),
        ),
        keyword(
          "dimension_numbers",
          layout,
          specs.some((spec) => String(spec) !== String(axes(spec.length))),
        ),
        keyword("feature_group_count", featureGroupCount, featureGroupCount > 1),
        keyword("batch_group_count", batchGroupCount, batchGroupCount > 1),
        precisionCode(dtype, own.precision),
      );
      return w.plain(code, { dtype, dims: type.dims });
    }),

  "stablehlo.fft"({ w, x, type }, { type: kind, lengths }) {
    if (lengths.length > 2)
      return w.plain(call("lax.fft", x, `lax.FftType.${kind}`, dimTuple(w, lengths)), type);
    const length = lengths.length === 1 ? dimCode(w, lengths[0]) : dimTuple(w, lengths);
    const name = `jnp.fft.${kind.toLowerCase()}${lengths.length === 2 ? 2 : ""}`;
    return w.plain(call(name, x, kind === "IRFFT" ? length : undefined), type);
  },
} satisfies Partial<Rules>;
