import { axesOf } from "../../core/sized.ts";
import type { Dim } from "../../dims/dim.ts";
import { omit, words } from "../../ops/definition.ts";
import { each, type RuleTable, ruleFor } from "../../ops/rules.ts";
import { ELEMENTWISE } from "./rules/elementwise.ts";
import { scatteredExtreme } from "./rules/indexing.ts";
import { customCallTangents, tangentOfQ } from "./rules/routines.ts";
import { choleskyTangent, solvedTangent, solveTangent } from "./rules/solves.ts";
import { type Maybe, Q_OF, refuse, type Site, SOLVED, type Tangents } from "./site.ts";
import { combination, isLinearIn, pushLinear } from "./transpose.ts";

// Forward rules, one for each op. Reverse mode transposes what they make.

const because = (refused: string) => () => ({ refused });

const RULES: RuleTable<Site, Tangents, Dim> = {
  ...ELEMENTWISE,
  // As in JAX, the elements that tie for an extreme share its tangent equally.
  "stablehlo.reduce"({ b, x: [x], y: [y], t: [t] }, { dimensions }) {
    const wins = b.compare("EQ", x, b.broadcast(y, x.dims, omit(axesOf(x), dimensions)));
    const count = b.sum(b.convert(wins, x.type.dtype), dimensions);
    // None wins where the initial value does, but a NaN must still show.
    return b.over(
      b.sum(b.select(wins, t!, 0), dimensions),
      b.select(b.compare("EQ", y, y), b.math("maximum", count, 1), y),
    );
  },
  "stablehlo.scatter": (site, { numbers }) =>
    /^m..imum$/.test(combination(site.op) ?? "")
      ? scatteredExtreme(site, numbers)
      : refuse(
          site.op,
          "has a derivative only where it sets, adds, subtracts, takes an extreme, or multiplies at unique indices",
        ),
  "stablehlo.select_and_scatter": ({ b, op, t }) =>
    combination(op) === "add"
      ? pushLinear(b, op, t)
      : refuse(op, "has a derivative only where it adds"),
  "stablehlo.cholesky": ({ b, y, t }, { lower }) => choleskyTangent(b, y[0], t[0]!, lower),
  "stablehlo.triangular_solve": ({ b, x, y, t }, options) =>
    solveTangent(b, x[0], y[0], t[0], t[1], options),
  "stablehlo.custom_call": customCallTangents,
  "stablehlo.bitcast_convert": {
    refused: "makes a float of the bits of one that varies, which has no derivative",
  },
  ...each(
    words("stablehlo.rng chlo.ragged_dot chlo.scan"),
    because("has no derivative in Refinery"),
  ),
  ...each(
    [
      ...words("stablehlo.add stablehlo.subtract stablehlo.negate stablehlo.multiply"),
      ...words("stablehlo.real stablehlo.imag stablehlo.complex stablehlo.convert"),
      ...words("stablehlo.reduce_precision stablehlo.select stablehlo.broadcast_in_dim"),
      ...words("stablehlo.reshape stablehlo.transpose stablehlo.reverse stablehlo.slice"),
      ...words("stablehlo.pad stablehlo.concatenate stablehlo.dynamic_slice"),
      ...words("stablehlo.dynamic_update_slice stablehlo.gather stablehlo.dot_general"),
      ...words("stablehlo.convolution stablehlo.fft"),
    ],
    () =>
      ({ b, op, t }: Site) =>
        pushLinear(b, op, t),
  ),
  ...each(
    words(
      "stablehlo.while stablehlo.if stablehlo.case func.call stablehlo.map stablehlo.sort chlo.top_k stablehlo.reduce_window",
    ),
    because("has no derivative in this form"),
  ),
  // No tangent reaches these: their results are integers, or are constant between jumps.
  ...each(
    [
      ...words("stablehlo.and stablehlo.or stablehlo.xor stablehlo.not stablehlo.shift_left"),
      ...words("stablehlo.shift_right_arithmetic stablehlo.shift_right_logical"),
      ...words("stablehlo.count_leading_zeros stablehlo.popcnt chlo.mulhi stablehlo.ceil"),
      ...words("stablehlo.floor stablehlo.round_nearest_afz stablehlo.round_nearest_even"),
      ...words("stablehlo.is_finite stablehlo.compare stablehlo.constant stablehlo.iota"),
      ...words("stablehlo.rng_bit_generator refinery.sizes check.eq check.expect_eq"),
      ...words("check.expect_almost_eq check.expect_close"),
    ],
    because("has no derivative"),
  ),
};

const STAND_IN_RULES = new Map([
  [Q_OF, tangentOfQ],
  [SOLVED, solvedTangent],
]);

/** The places that hold something. */
export const placesOf = (items: readonly unknown[]): number[] =>
  items.flatMap((item, i) => (item ? [i] : []));

/** The tangents of an op that is neither a loop nor a branch. */
export function tangentsOf(site: Site): readonly Maybe[] {
  const { b, op, t } = site;
  const given = placesOf(t);
  if (op.name !== "stablehlo.custom_call" && given.length > 0 && isLinearIn(op, given))
    return [pushLinear(b, op, t)];
  const rule = STAND_IN_RULES.get(op.name) ??
    ruleFor(RULES, op) ?? { refused: "is not an op that Refinery knows" };
  return typeof rule === "function" ? [rule(site)].flat() : refuse(op, rule.refused);
}
