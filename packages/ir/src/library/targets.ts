import type { DType } from "@refinery/tensor";
import { attr, type Attribute } from "../core/attributes.ts";
import type { Role, Routine, RoutineOptions } from "./routines.ts";

export type Platform = "cpu" | "cuda" | "rocm";

/** The values that an entry of the backend config may take, and what each means. */
export type Field = readonly (readonly [Attribute, Partial<RoutineOptions>])[];

/** One library's spelling of a routine. */
export interface Target {
  readonly name: string;
  readonly routine: Routine;
  readonly platform: Platform | "tpu" | "oneapi";
  /** Of the first operand. */
  readonly dtypes: readonly DType[];
  readonly fields: Readonly<Record<string, Field>>;
  readonly results: (options: RoutineOptions, complex: boolean) => readonly Role[];
  /** By result, the operand whose buffer it may take over. */
  readonly aliases: readonly number[];
  /** Understood, but never handed to a native runtime: `retarget` replaces it. */
  readonly readOnly: boolean;
}

const FLOATS: readonly DType[] = ["f32", "f64", "complex<f32>", "complex<f64>"];

function letters(meanings: Record<string, Partial<RoutineOptions>>): Field {
  return Object.entries(meanings).map(([letter, options]) => [
    attr.int(letter.charCodeAt(0), "ui8"),
    options,
  ]);
}

function flag(option: keyof RoutineOptions): Field {
  return [true, false].map((value) => [attr.bool(value), { [option]: value }]);
}

const UPLO = letters({ L: { lower: true }, U: { lower: false } });
const VECTORS = letters({ V: { vectors: true }, N: { vectors: false } });
const SVD_MODE = letters({
  A: { vectors: true, full: true },
  S: { vectors: true, full: false },
  N: { vectors: false },
});
const APPLY: Record<string, Field> = {
  left: flag("leftSide"),
  transpose: [
    [attr.bool(true), { transpose: "ADJOINT" }],
    [attr.bool(false), { transpose: "NO_TRANSPOSE" }],
  ],
};
const MAGMA: Field = ["off", "auto", "on"].map((value) => [attr.string(value), {}]);

interface Spelling {
  readonly fields?: Target["fields"];
  readonly results: readonly Role[] | Target["results"];
  /** The first result takes over the first operand unless this says otherwise. */
  readonly aliases?: readonly number[];
  readonly dtypes?: readonly DType[];
  readonly readOnly?: boolean;
}

function target(
  name: string,
  routine: Routine,
  platform: Target["platform"],
  { fields = {}, results, aliases = [0], dtypes = FLOATS, readOnly = false }: Spelling,
): Target {
  const roles = typeof results === "function" ? results : () => results;
  return { name, routine, platform, dtypes, fields, results: roles, aliases, readOnly };
}

/** `stems` is the name after the type letter, with the complex name second where it differs. */
function lapack(stems: string, routine: Routine, spelling: Spelling): Target[] {
  const [real, complex = real] = stems.split(" ");
  return FLOATS.map((dtype, i) =>
    target(`lapack_${"sdcz"[i]}${i < 2 ? real : complex}_ffi`, routine, "cpu", {
      ...spelling,
      dtypes: [dtype],
    }),
  );
}

function gpu(suffix: string, routine: Routine, spelling: Spelling): Target[] {
  return [
    target(`cu${suffix}`, routine, "cuda", spelling),
    target(`hip${suffix}`, routine, "rocm", spelling),
    target(`oneapi${suffix}`, routine, "oneapi", { ...spelling, readOnly: true }),
  ];
}

function tpu(name: string, routine: Routine, results: readonly Role[]): Target {
  return target(name, routine, "tpu", { results, aliases: [], readOnly: true });
}

const eigResults: Target["results"] = (_, complex) =>
  complex ? ["w", "vl", "vr", "info"] : ["wr", "wi", "vl", "vr", "info"];

const GPU_SVD = { compute_uv: flag("vectors"), full_matrices: flag("full") };

const gesvd: Spelling = {
  fields: { ...GPU_SVD, transposed: flag("transposed") },
  results: ({ vectors, transposed }) => {
    if (!vectors) return ["scratch", "values", "placeholder", "placeholder", "info"];
    return ["scratch", "values", transposed ? "vt" : "u", transposed ? "u" : "vt", "info"];
  },
};

/** These give V where the others give its adjoint. */
const gesvdj: Spelling = { fields: GPU_SVD, results: ["scratch", "values", "u", "v", "info"] };

const lapackSvd: Spelling = {
  fields: { mode: SVD_MODE },
  results: ["scratch", "values", "u", "vt", "info"],
};

/** They run LAPACK on the host, after a set-up that only JAX's own lowering performs. */
const hybridEig: Spelling = {
  fields: { left: flag("leftVectors"), magma: MAGMA, right: flag("vectors") },
  results: eigResults,
  aliases: [],
  readOnly: true,
};

/** Where a platform has several spellings of a routine, the first is the one to emit. */
const ALL: readonly Target[] = [
  ...lapack("syevd heevd", "eigh", {
    fields: { mode: VECTORS, uplo: UPLO },
    results: ({ vectors }) => [vectors ? "vectors" : "scratch", "values", "info"],
  }),
  ...gpu("solver_syevd_ffi", "eigh", {
    fields: {
      algorithm: [0, 1, 2].map((code) => [attr.int(code, "ui8"), { jacobi: code === 2 }]),
      lower: flag("lower"),
    },
    results: ["vectors", "values", "info"],
  }),
  tpu("Eigh", "eigh", ["vectors", "values"]),

  ...lapack("geev", "eig", {
    fields: {
      compute_left: letters({ V: { leftVectors: true }, N: { leftVectors: false } }),
      compute_right: VECTORS,
    },
    results: eigResults,
    aliases: [],
  }),
  target("cusolver_geev_ffi", "eig", "cuda", {
    fields: { left: [[attr.bool(false), { leftVectors: false }]], right: flag("vectors") },
    results: (_, complex) =>
      complex
        ? ["scratch", "w", "vl", "vr", "info"]
        : ["scratch", "w", "vl_packed", "vr_packed", "info"],
    aliases: [],
  }),
  ...gpu("hybrid_eig_real", "eig", { ...hybridEig, dtypes: FLOATS.slice(0, 2) }),
  ...gpu("hybrid_eig_comp", "eig", { ...hybridEig, dtypes: FLOATS.slice(2) }),
  ...lapack("gees", "schur", {
    fields: { mode: VECTORS, sort: letters({ N: {} }) },
    results: (_, complex) =>
      complex
        ? ["a", "vectors", "w", "selected", "info"]
        : ["a", "vectors", "wr", "wi", "selected", "info"],
  }),

  ...lapack("gesdd", "svd", lapackSvd),
  ...lapack("gesvd", "svd", lapackSvd),
  ...gpu("solver_gesvd_ffi", "svd", gesvd),
  ...gpu("solver_gesvdj_ffi", "svd", gesvdj),
  target("cusolver_gesvdp_ffi", "svd", "cuda", gesvdj),
  target("hipsolver_gesdd_ffi", "svd", "rocm", gesvd),

  ...lapack("geqrf", "qr", { results: ["a", "tau"] }),
  ...gpu("solver_geqrf_ffi", "qr", { results: ["a", "tau"] }),
  tpu("Qr", "qr", ["a", "tau"]),
  ...lapack("geqp3", "pivoted_qr", { results: ["a", "jpvt", "tau"], aliases: [0, 1] }),
  ...gpu("hybrid_geqp3", "pivoted_qr", {
    fields: { magma: MAGMA },
    results: ["a", "jpvt", "tau"],
    aliases: [0, 1],
    readOnly: true,
  }),
  ...lapack("orgqr ungqr", "householder_product", { results: ["a"] }),
  ...gpu("solver_orgqr_ffi", "householder_product", { results: ["a"] }),
  tpu("ProductOfElementaryHouseholderReflectors", "householder_product", ["a"]),
  ...lapack("ormqr unmqr", "householder_apply", { fields: APPLY, results: ["b"], aliases: [2] }),
  ...gpu("solver_ormqr_ffi", "householder_apply", { fields: APPLY, results: ["b"], aliases: [2] }),

  ...lapack("gehrd", "hessenberg", { results: ["a", "tau", "info"] }),
  ...lapack("sytrd hetrd", "tridiagonal", {
    fields: { uplo: UPLO },
    results: ["a", "d", "e", "tau", "info"],
  }),
  ...gpu("solver_sytrd_ffi", "tridiagonal", {
    fields: { lower: flag("lower") },
    results: ["a", "d", "e", "tau", "info"],
  }),

  ...lapack("getrf", "lu", { results: ["a", "pivots", "info"] }),
  ...gpu("solver_getrf_ffi", "lu", { results: ["a", "pivots", "info"] }),
  tpu("LuDecomposition", "lu", ["a", "pivots_from_zero", "permutation"]),
  ...gpu("_lu_pivots_to_permutation", "pivots_to_permutation", {
    results: ["permutation"],
    aliases: [],
    dtypes: ["i32"],
  }),

  ...lapack("potrf", "cholesky", { fields: { uplo: UPLO }, results: ["a", "info"] }),
  ...gpu("solver_potrf_ffi", "cholesky", {
    fields: { lower: flag("lower") },
    results: ["a", "info"],
  }),

  ...lapack("trsm", "triangular_solve", {
    fields: {
      diag: letters({ U: { unitDiagonal: true }, N: { unitDiagonal: false } }),
      side: letters({ L: { leftSide: true }, R: { leftSide: false } }),
      trans_x: letters({
        N: { transpose: "NO_TRANSPOSE" },
        T: { transpose: "TRANSPOSE" },
        C: { transpose: "ADJOINT" },
      }),
      uplo: UPLO,
    },
    results: ["b"],
    aliases: [1],
  }),

  ...lapack("gtsv", "tridiagonal_solve", {
    results: ["dl", "d", "du", "b", "info"],
    aliases: [0, 1, 2, 3],
  }),
  ...gpu("sparse_gtsv2_ffi", "tridiagonal_solve", { results: ["b"], aliases: [3] }),

  ...gpu("_threefry2x32_ffi", "threefry", { results: ["x0", "x1"], aliases: [], dtypes: ["ui32"] }),
];

export const TARGETS: ReadonlyMap<string, Target> = new Map(ALL.map((t) => [t.name, t]));

/** The spellings of a routine that a platform's runtime can be given. */
export function twins(routine: Routine, dtype: DType, platform: Platform): Target[] {
  return ALL.filter(
    (t) =>
      t.routine === routine && t.platform === platform && t.dtypes.includes(dtype) && !t.readOnly,
  );
}

/** Goes by the name, so that it also places the targets that cannot run here. */
export function customCallPlatform(name: string): Platform | undefined {
  if (/^(lapack|blas)_/.test(name)) return "cpu";
  const prefix = /^(cu|hip)(solver|blas|sparse|hybrid|dnn)?_/.exec(name)?.[1];
  if (prefix === undefined) return undefined;
  return prefix === "cu" ? "cuda" : "rocm";
}
