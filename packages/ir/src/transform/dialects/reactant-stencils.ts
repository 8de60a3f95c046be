import type { Value } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import { add, mod, subtract } from "../../dims/arithmetic.ts";
import type { Rule, Rules, Site } from "./outline.ts";
import { integer, list, refuse } from "./settings.ts";

function axisOf({ op }: Site, x: SizedValue, name = "dimension"): number {
  const axis = integer(op, name);
  return axis in x.dims ? axis : refuse(op, `has no axis ${axis} for its '${name}'`);
}

/** To the left: element `amount` comes first. */
function rotated(site: Site, amount: number): Value {
  const { b, take } = site;
  const [x] = take(1);
  const axis = axisOf(site, x);
  const size = x.dims[axis];
  if (size === 0 || amount === 0) return x;
  const cut = mod(amount, size);
  return b.concatenate([b.sliceAxis(x, axis, cut, size), b.sliceAxis(x, axis, 0, cut)], axis);
}

/** A periodic halo comes from the far end, and any other repeats the near one. */
const halo =
  (isPeriodic: boolean): Rule =>
  (site) => {
    const { b, op, take } = site;
    const [x] = take(1);
    const axis = axisOf(site, x);
    const size = x.dims[axis];
    const first = (count: number) => b.sliceAxis(x, axis, 0, count);
    const last = (count: number) => b.sliceAxis(x, axis, subtract(size, count), size);
    const [before, behind] = isPeriodic ? [last, first] : [first, last];
    return [b.concatenate([before(integer(op, "lhs")), x, behind(integer(op, "rhs"))], axis)];
  };

export const REACTANT_STENCILS: Rules = {
  "enzymexla.rotate": (site) => [rotated(site, integer(site.op, "amount"))],
  "enzymexla.multi_rotate": (site) =>
    site.op.results.map((_, i) => rotated(site, integer(site.op, "left_amount") - i)),
  "enzymexla.wrap": halo(true),
  "enzymexla.extend": halo(false),
  "enzymexla.multi_slice"(site) {
    const { b, op, take } = site;
    const [x] = take(1);
    const axis = axisOf(site, x);
    const [starts, limits, strides] = ["start_indices", "limit_indices", "strides"].map((name) =>
      list(op, name).map(Number),
    );
    return op.results.map((_, i) => {
      const shift = i - integer(op, "left_amount", 0);
      const shifted = (bounds: number[]) => bounds.map((at, k) => add(at, k === axis ? shift : 0));
      return b.slice(x, shifted(starts), shifted(limits), strides);
    });
  },
  "enzymexla.update_without_corners"(site) {
    const { b, op, take } = site;
    const [x, update] = take(2);
    const [inX, inY] = ["x", "y"].map((name) => {
      const place = b.iota("i64", x.dims, axisOf(site, x, `dimension${name.toUpperCase()}`));
      const [low, high] = [1, 2].map((end) => integer(op, `${name}${end}`));
      return b.math("and", b.compare("GE", place, low), b.compare("LT", place, high));
    });
    return [b.select(b.math("or", inX, inY), update, x)];
  },
};
