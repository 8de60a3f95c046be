import { fromValues } from "@refinery/tensor";
import { binary, compare, numpy, part, strict, unary } from "./arithmetic.ts";
import type { Infix } from "./code.ts";
import { literal } from "./numbers.ts";
import { select } from "./select.ts";
import type { Term, Terms } from "./term.ts";

// JAX's exporter spells some functions out in many ops. Each is spelled out here in the same way,
// and stands for the module's ops only if the two are the very same term.

/** Elementwise terms of one real type, with numbers for operands. */
function algebra(w: Terms, { dtype }: Term) {
  const of = (x: Term | number) =>
    typeof x === "number" ? literal(w, dtype, fromValues(dtype, [], [x]).data[0]) : x;
  const op = (symbol: Infix) => (a: Term | number, b: Term | number) =>
    binary(w, of(a), symbol, of(b));
  return {
    plus: op("+"),
    minus: op("-"),
    times: op("*"),
    over: op("/"),
    equal: (a: Term, b: number) => compare(w, a, "==", of(b)),
    less: (a: Term | number, b: Term | number) => compare(w, of(a), "<", of(b)),
    where: (...operands: (Term | number)[]) => select(w, operands.map(of)),
    jnp: (name: string, x: Term) => numpy(w, `jnp.${name}`, [x]),
  };
}

export function complexExponential(w: Terms, re: Term, im: Term): Term | undefined {
  const z = im.kind === "where" ? im.args[0].args[0]?.args[0] : undefined;
  if (z?.dtype !== `complex<${re.dtype}>`) return undefined;
  const { times, equal, where, jnp } = algebra(w, re);
  const [x, y] = [part(w, z, "real"), part(w, z, "imag")];
  const [size, root] = [jnp("exp", x), jnp("exp", times(x, 0.5))];
  const scaled = (by: Term) =>
    where(equal(size, Infinity), times(times(root, by), root), times(size, by));
  const matches =
    re === scaled(jnp("cos", y)) && im === where(equal(y, 0), 0, scaled(jnp("sin", y)));
  return matches ? numpy(w, "jnp.exp", [z]) : undefined;
}

/** Of Lanczos's approximation with g = 7. */
const LANCZOS = [
  676.5203681218851, -1259.1392167224028, 771.3234287776531, -176.6150291621406, 12.507343278686905,
  -0.13857109526572012, 9.984369578019572e-6, 1.5056327351493116e-7,
];

/** `lax.lgamma` if that is what the term is, else the term. */
export function logGamma(w: Terms, term: Term): Term {
  const magnitude =
    term.kind === "where" && term.args[1].value === Infinity ? term.args[0].args[0] : undefined;
  if (magnitude?.kind !== "jnp.abs" || magnitude.args[0].dtype !== term.dtype) return term;
  const { plus, minus, times, over, equal, less, where, jnp } = algebra(w, term);
  const [x] = magnitude.args;
  const reflects = less(x, 0.5);
  const z = where(reflects, unary(w, "-", x), minus(x, 1));
  const series = LANCZOS.reduce<Term | number>(
    (sum, c, i) => plus(sum, over(c, plus(z, i + 1))),
    0.9999999999998099,
  );
  const log = plus(2.0149030205422647, jnp("log1p", over(z, 7.5)));
  const direct = plus(
    plus(0.9189385332046727, times(minus(plus(z, 0.5), over(plus(7.5, z), log)), log)),
    jnp("log", series as Term),
  );
  const fraction = minus(magnitude, jnp("floor", magnitude));
  const sine = jnp(
    "log",
    jnp("sin", times(Math.PI, where(less(0.5, fraction), minus(1, fraction), fraction))),
  );
  const mirrored = where(
    numpy(w, "jnp.isfinite", [sine], "i1"),
    minus(minus(1.1447298858494002, sine), direct),
    unary(w, "-", sine),
  );
  const own = where(equal(magnitude, Infinity), Infinity, where(reflects, mirrored, direct));
  return own === term ? strict(w, "lax.lgamma", [x]) : term;
}
