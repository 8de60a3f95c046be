import { adjoint, type ByRole, routine, triangle } from "../../../build/linalg.ts";
import { type LibraryCall, readLibraryCall } from "../../../library/call.ts";
import { same } from "../../../dims/arithmetic.ts";
import type { RoutineTable } from "../../../ops/rules.ts";
import { type Maybe, refuse, type Site, type Tangents, type V } from "../site.ts";
import { takeAlong } from "./indexing.ts";
import {
  eighTangents,
  eigTangents,
  qrTangents,
  reflectorTangents,
  svdTangents,
} from "./orthogonal.ts";
import {
  choleskyTangent,
  columnsOf,
  luTangent,
  permutedRows,
  resized,
  rowsOf,
  solveTangent,
  spread,
  tridiagonalTangent,
} from "./solves.ts";

interface Call extends Site {
  readonly out: ByRole<V>;
}

/** The columns in the order that a pivoted QR took them. */
function pivoted({ b }: Site, x: V, jpvt: Maybe): V {
  return jpvt ? takeAlong(b, x, spread(b, b.minus(jpvt, 1), x.dims, "row"), x.dims.length - 1) : x;
}

function qr(call: Call): ByRole<V> {
  const {
    b,
    x: [a],
    t: [da],
    out,
  } = call;
  const [ordered, moved] = [a, da!].map((x) => pivoted(call, x, out.jpvt));
  const { q, dq, dr } = qrTangents(b, ordered, out.a!, out.tau!, moved);
  const { below, tau } = reflectorTangents(b, out.a!, q, dq);
  const [lower, upper] = [below, dr].map((x) => resized(b, x, rowsOf(a), columnsOf(a)));
  return { a: b.plus(lower, upper), tau };
}

export function tangentOfQ(site: Site): V {
  const {
    b,
    x: [, a, packed, tau, jpvt],
    t: [, da],
  } = site;
  return qrTangents(b, pivoted(site, a, jpvt), packed, tau, pivoted(site, da!, jpvt)).dq;
}

const NONE = { refused: "has no derivative in Refinery, nor in JAX" };
const EXPANDED = { refused: "has no derivative in this form" };

const ROUTINES: RoutineTable<Call, ByRole<V>> = {
  cholesky({ b, t: [da], out }, { options: { lower } }) {
    // LAPACK leaves the other triangle as it was.
    return {
      a: b.plus(choleskyTangent(b, out.a!, da!, lower), triangle(b, da!, lower ? "LT" : "GT")),
    };
  },
  triangular_solve({ b, op, x: [a, , alpha], t, out }, { options }) {
    if (t[2]) refuse(op, "has no derivative by its scale factor");
    return {
      b: solveTangent(b, a, out.b!, t[0], t[1] && alpha ? b.times(t[1], alpha) : t[1], options),
    };
  },
  tridiagonal_solve: ({ b, x, t, out }) => ({ b: tridiagonalTangent(b, x, out.b!, t) }),
  lu({ b, t: [da], out }) {
    const pivots = out.pivots_from_zero ?? b.minus(out.pivots!, 1);
    return { a: luTangent(b, out.a!, permutedRows(b, da!, pivots)) };
  },
  qr,
  pivoted_qr: qr,
  eigh({ b, x: [a], t: [da], out }, { options: { lower, vectors } }) {
    const own = vectors ? out : routine(b, "eigh", [a], { lower });
    return eighTangents(b, own.values!, own.vectors!, da!, lower);
  },
  eig({ b, x: [a], t: [da], out }, { options }) {
    const own = options.vectors && out.vr ? out : routine(b, "eig", [a]);
    const { w, vr } = eigTangents(b, own.w ?? b.math("complex", own.wr!, own.wi!), own.vr!, da!);
    return { w, wr: b.math("real", w), wi: b.math("imag", w), vr };
  },
  svd({ b, op, x: [a], t: [da], out, wanted }, { options, results }) {
    const isThin = options.vectors && (!options.full || same(rowsOf(a), columnsOf(a)));
    if (!isThin && results.some((role, i) => wanted[i] && role !== "values"))
      refuse(
        op,
        "has no derivative of the full U or V of a matrix that may not be square, so use full_matrices=False",
      );
    const own = isThin ? out : routine(b, "svd", [a]);
    const { values, u, v } = svdTangents(b, own.u!, own.values!, own.v ?? adjoint(b, own.vt!), da!);
    return { values, u, v, vt: adjoint(b, v) };
  },
  householder_product: EXPANDED,
  householder_apply: EXPANDED,
  schur: NONE,
  hessenberg: NONE,
  tridiagonal: NONE,
  pivots_to_permutation: NONE,
  threefry: NONE,
};

export const byRole = ({ results }: LibraryCall, values: readonly V[]): ByRole<V> =>
  Object.fromEntries(results.map((role, i) => [role, values[i]]));

/** A library call's rule goes by its routine, whichever library spells it. */
export function customCallTangents(site: Site): Tangents {
  const { op, y, wanted } = site;
  const call =
    readLibraryCall(op) ?? refuse(op, "is a custom call, whose derivative only its author knows");
  const rule = ROUTINES[call.target.routine];
  if (typeof rule !== "function") return refuse(op, rule.refused);
  const tangents = rule({ ...site, out: byRole(call, y) }, call);
  return call.results.map((role, i) =>
    wanted[i] ? (tangents[role] ?? refuse(op, `has no derivative of its result ${i}`)) : undefined,
  );
}
