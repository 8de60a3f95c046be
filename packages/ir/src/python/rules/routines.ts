import { type DType, DTYPES, isComplex } from "@refinery/tensor";
import { add, same } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { type LibraryCall, readLibraryCall } from "../../library/call.ts";
import {
  DIMS,
  type Role,
  roleDType,
  roleShape,
  type RoutineOptions,
} from "../../library/routines.ts";
import type { RoutineTable } from "../../ops/rules.ts";
import { hasEffects } from "../../queries/effects.ts";
import { isCallback } from "../../queries/foreign.ts";
import { axesCode, binary, part } from "../arithmetic.ts";
import { call, type Code, infix, keyword, prefix, py, tuple } from "../code.ts";
import { matrixTranspose, orthogonalFactor, solvedByLu, symmetrized } from "../factors.ts";
import { helper } from "../helpers.ts";
import { dimCode, dimTuple, dtypeCode, literal, refuse } from "../numbers.ts";
import { refusedTerm } from "../refusal.ts";
import type { Rules, Site } from "../site.ts";
import type { ArrayType, Scope, Term, Terms } from "../term.ts";
import { reshape, zerosLike } from "../views.ts";

type ByRole = Partial<Record<Role, Term>>;

function roleType(
  { operands }: Site,
  { target, options, dtype }: LibraryCall,
  role: Role,
): ArrayType {
  const dims = roleShape(
    target.routine,
    role,
    options,
    operands.map((x) => x.dims),
    DIMS,
  ) as Dim[];
  return { dtype: roleDType(target.routine, role, dtype), dims };
}

/** The results of a JAX function that returns these roles. */
function returning(site: Site, library: LibraryCall, code: Code, roles: readonly Role[]): ByRole {
  const types = roles.map(
    (role) => site.types[library.results.indexOf(role)] ?? roleType(site, library, role),
  );
  const terms = site.w.results(code, types);
  return Object.fromEntries(roles.map((role, i) => [role, terms[i]]));
}

function cholesky(w: Terms, x: Term, lower: boolean): Term {
  const given = symmetrized(w, x);
  // The transpose of a Hermitian matrix is its conjugate, so the factor's conjugate comes out.
  const code =
    given && lower
      ? call("jnp.linalg.cholesky", given)
      : call("lax.linalg.cholesky", lower ? x : matrixTranspose(w, x), "symmetrize_input=False");
  const factor = w.make("cholesky", [x], code, x);
  return lower ? factor : matrixTranspose(w, factor);
}

type Solve = Pick<RoutineOptions, "leftSide" | "lower" | "unitDiagonal" | "transpose">;

function triangularSolve(
  w: Terms,
  [a, b]: readonly Term[],
  { leftSide, lower, unitDiagonal, transpose }: Solve,
): Term {
  const isPlain = leftSide && transpose === "NO_TRANSPOSE";
  const whole = isPlain && !lower && !unitDiagonal ? solvedByLu(w, a, b) : undefined;
  if (whole) return reshape(w, whole, b.dims);
  const code = call(
    "lax.linalg.triangular_solve",
    a,
    b,
    keyword("left_side", true, leftSide),
    keyword("lower", true, lower),
    keyword("transpose_a", true, transpose !== "NO_TRANSPOSE"),
    keyword("conjugate_a", true, transpose === "ADJOINT" && isComplex(a.dtype)),
    keyword("unit_diagonal", true, unitDiagonal),
  );
  return w.make(isPlain && lower && unitDiagonal ? "unit lower solve" : "", [a, b], code, b);
}

const ROUTINES: RoutineTable<Site, ByRole> = {
  cholesky({ w, x }, { options: { lower } }) {
    const factor = cholesky(w, x, lower);
    // LAPACK leaves the other triangle as it was.
    const code = infix(factor, "+", lower ? call("jnp.triu", x, 1) : call("jnp.tril", x, -1));
    return { a: w.make(lower ? "over lower" : "over upper", [factor], code, x) };
  },
  triangular_solve: ({ w, operands }, { options }) => ({
    b: triangularSolve(w, operands, options),
  }),

  lu(site, library) {
    const { w, x } = site;
    const rows = x.dims.at(-2)!;
    const types = (["a", "pivots", "permutation"] as const).map((role, i) => ({
      ...(site.types[library.results.indexOf(role)] ?? roleType(site, library, role)),
      below: i > 0 ? rows : undefined,
    }));
    const [a, pivots, permutation] = w.unpack("lu", [x], call("lax.linalg.lu", x), types);
    const zeros = w.plain(infix(call("jnp.diagonal", a, 0, -2, -1), "==", 0), {
      dtype: "i1",
      dims: pivots.dims,
    });
    const first = py`jnp.where(${zeros}.any(-1), ${zeros}.argmax(-1) + 1, 0).astype(jnp.int32)`;
    const info = w.plain(first, roleType(site, library, "info"), { below: add(rows, 1) });
    return {
      a,
      pivots: binary(w, pivots, "+", literal(w, "i32", 1)),
      pivots_from_zero: pivots,
      permutation,
      info,
    };
  },
  pivots_to_permutation: ({ w, x, type }) => ({ permutation: permutationOf(w, x, type) }),

  eigh(site, library) {
    const given = symmetrized(site.w, site.x);
    if (given)
      return returning(site, library, call("jnp.linalg.eigh", given), ["values", "vectors"]);
    const code = call(
      "lax.linalg.eigh",
      site.x,
      keyword("lower", false, !library.options.lower),
      "symmetrize_input=False",
    );
    return returning(site, library, code, ["vectors", "values"]);
  },
  eig(site, library) {
    const { leftVectors, vectors } = library.options;
    const roles: Role[] = [
      "w",
      ...(leftVectors ? ["vl" as const] : []),
      ...(vectors ? ["vr" as const] : []),
    ];
    const code = !leftVectors
      ? call(vectors ? "jnp.linalg.eig" : "jnp.linalg.eigvals", site.x)
      : call("lax.linalg.eig", site.x, keyword("compute_right_eigenvectors", false, !vectors));
    const made = returning(site, library, code, roles);
    return { ...made, wr: part(site.w, made.w!, "real"), wi: part(site.w, made.w!, "imag") };
  },
  schur: (site, library) =>
    returning(site, library, call("lax.linalg.schur", site.x), ["a", "vectors"]),
  svd(site, library) {
    const { w, x } = site;
    const { vectors, full } = library.options;
    if (!vectors) return returning(site, library, call("jnp.linalg.svdvals", x), ["values"]);
    const made = returning(
      site,
      library,
      call("jnp.linalg.svd", x, keyword("full_matrices", false, !full)),
      ["u", "values", "vt"],
    );
    const v = matrixTranspose(w, made.vt!);
    return { ...made, v: isComplex(x.dtype) ? w.make("conj", [v], call("jnp.conj", v), v) : v };
  },

  qr({ w, x, types }) {
    const code = call("jnp.linalg.qr", x, 'mode="raw"');
    const [mirrored, tau] = w.unpack("", [], code, [
      { dtype: x.dtype, dims: matrixTranspose(w, x).dims },
      types[1],
    ]);
    return { a: w.make("packed qr", [x, tau], py`${mirrored}.mT`, x), tau };
  },
  pivoted_qr: { refused: "gives packed reflectors, which JAX's pivoted QR does not" },
  householder_product: ({ w, operands: [a, tau] }) => ({
    a: orthogonalFactor(w, a, tau) ?? w.plain(call("lax.linalg.householder_product", a, tau), a),
  }),
  householder_apply(site, library) {
    const { leftSide, transpose } = library.options;
    const settings = [
      keyword("left", false, !leftSide),
      keyword("transpose", true, transpose !== "NO_TRANSPOSE"),
    ];
    return returning(
      site,
      library,
      call("lax.linalg.ormqr", site.operands.slice(0, 3), ...settings),
      ["b"],
    );
  },
  hessenberg: (site, library) =>
    returning(site, library, call("lax.linalg.hessenberg", site.x), ["a", "tau"]),
  tridiagonal: (site, library) =>
    returning(
      site,
      library,
      call("lax.linalg.tridiagonal", site.x, keyword("lower", false, !library.options.lower)),
      ["a", "d", "e", "tau"],
    ),
  tridiagonal_solve: (site, library) =>
    returning(site, library, call("lax.linalg.tridiagonal_solve", site.operands.slice(0, 4)), [
      "b",
    ]),
  threefry: (site, library) =>
    returning(
      site,
      library,
      call("jax.extend.random.threefry2x32_p.bind", site.operands.slice(0, 4)),
      ["x0", "x1"],
    ),
};

export function permutationOf(w: Terms, pivots: Term, type: ArrayType): Term {
  const [[factors], rows] = [pivots.args, type.dims.at(-1)!];
  if (pivots.kind === "item" && factors.kind === "lu" && same(rows, factors.args[0].dims.at(-2)!))
    return w.item(factors, 2, { ...type, below: rows });
  return w.plain(call("lax.linalg.lu_pivots_to_permutation", pivots, dimCode(w, rows)), type, {
    below: rows,
  });
}

/** JAX gives NaN in place of a status, so only whether it is 0 can be told. */
function status({ w, op }: Site, results: readonly Term[], type: ArrayType): Term {
  const [first] = results;
  const axes = first.dims.map((_, axis) => axis).slice(type.dims.length);
  const code = prefix("~", py`jnp.isnan(${first}).any(${axesCode(first, axes)})`);
  const succeeded = w.make("succeeded", results, code, { dtype: "i1", dims: type.dims });
  return refusedTerm(w, op, "gives a status that JAX does not", [succeeded], type, "status");
}

export const LIBRARY = {
  "stablehlo.cholesky": ({ w, x }, { lower }) => cholesky(w, x, lower),
  "stablehlo.triangular_solve": ({ w, operands }, options) => triangularSolve(w, operands, options),
  "stablehlo.custom_call"(site) {
    const { w, op, operands, types } = site;
    // A library's run-time check is a callback in a branch that a good run never takes.
    if (isCallback(op) && !hasEffects(op) && w.scope !== w.main) {
      const given = types.map(({ dtype, dims }) => tuple([dimTuple(w, dims), dtypeCode(dtype)]));
      // Under `vmap` JAX runs every branch, so the check must be told whether its own was taken.
      let isReached = literal(w, "i1", 1);
      for (let scope: Scope | undefined = w.scope; scope; scope = scope.parent)
        if (scope.isTaken) isReached = binary(w, scope.isTaken(), "&", isReached);
      return w.unpack("", [], call(helper(w, "failed_check"), isReached, given), types);
    }
    const library = readLibraryCall(op) ?? refuse("is not a routine that JAX has");
    const rule = ROUTINES[library.target.routine];
    const made = typeof rule === "function" ? rule(site, library) : refuse(rule.refused);
    return library.results.map((role, i) => {
      if (made[role]) return made[role];
      if (role === "info") return status(site, Object.values(made), types[i]);
      const isUnasked =
        { vl: !library.options.leftVectors, placeholder: true, scratch: true, selected: true }[
          role as string
        ] ??
        (!library.options.vectors && /^(u|v|vt|vr)$/.test(role));
      return isUnasked
        ? zerosLike(w, types[i])
        : refusedTerm(w, op, `has a result (${role}) that JAX does not give`, operands, types[i]);
    });
  },

  "stablehlo.rng": { refused: "draws from a hidden generator, whereas JAX's take a key" },
  "stablehlo.rng_bit_generator"({ w, x, types }, { algorithm }) {
    if (!(x.dtype === "ui64" ? x.dims[0] === 2 : x.dtype === "ui32" && x.dims[0] === 4))
      refuse("has a state that JAX does not take: it takes two ui64 or four ui32");
    const { dtype, dims } = types[1];
    const raw = `ui${DTYPES[dtype].bits}` as DType;
    const code = call(
      "lax.rng_bit_generator",
      x,
      dimTuple(w, dims),
      dtypeCode(raw),
      `lax.RandomAlgorithm.RNG_${algorithm}`,
    );
    const [state, bits] = w.results(code, [types[0], { dtype: raw, dims }]);
    return [state, raw === dtype ? bits : w.plain(py`${bits}.view(${dtypeCode(dtype)})`, types[1])];
  },
} satisfies Partial<Rules>;
