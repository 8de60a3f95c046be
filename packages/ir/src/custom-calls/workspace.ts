import { type DType, isComplex, realPart } from "@refinery/tensor";
import { grouped } from "../core/diagnostic.ts";
import type { LibraryCall } from "../library/call.ts";
import type { Platform } from "../library/targets.ts";
import { chooseTwin, runsAsWritten } from "./retarget.ts";

/** The libraries count elements, not bytes, so the limit is the same for every float width. */
const MAX_COUNT = 2 ** 31 - 1;

/** Where a module is to run. */
export interface Machine {
  readonly platform: Platform;
  /** As CUDA counts: 12090 is 12.9. When it is not known, the oldest one's limits apply. */
  readonly cudaVersion?: number | undefined;
}

export function formatCuda(version: number): string {
  return `CUDA ${Math.floor(version / 1000)}.${Math.floor((version % 1000) / 10)}`;
}

export interface Overflow {
  /** Follows "eigh of a 9 × 9 matrix". */
  readonly problem: string;
  readonly wayRound: string;
  /** The run is sure to fail or to be wrong; otherwise that depends on the library's version. */
  readonly certain: boolean;
}

/** JAX calls XsyevBatched, which is thought to count a matrix's elements in 32 bits. */
const CUDA_13_ORDER = Math.floor(Math.sqrt(MAX_COUNT));

const SPLIT = "Split the problem into smaller matrices";
const ITERATE = "for a few eigenpairs, export an iterative solver such as LOBPCG";

/** The longest work array that a LAPACK routine needs, where that grows faster than its sides. */
function lapackWorkspace(name: string, call: LibraryCall, m: number, n: number): number {
  const [k, long] = [Math.min(m, n), Math.max(m, n)];
  const complex = isComplex(call.dtype);
  if (!call.options.vectors) return 0;
  if (name.includes("evd")) return 2 * n * n + (complex ? 5 : 6) * n + 1;
  if (!name.includes("gesdd")) return 0;
  if (complex) return Math.max(5 * k * k + 5 * k, 2 * long * k + 2 * k * k + k);
  // From this ratio on, gesdd keeps the triangle of a QR factorization as well.
  return (long >= Math.floor((11 * k) / 6) ? 4 : 3) * k * k + 7 * k;
}

function onCpu(name: string, call: LibraryCall, m: number, n: number): Overflow | undefined {
  const count = Math.max(lapackWorkspace(name, call, m, n), m, n);
  if (count <= MAX_COUNT) return undefined;
  const problem =
    `needs a workspace of ${grouped(count)} elements, past the 32-bit limit ` +
    `of LAPACK on the CPU (${grouped(MAX_COUNT)})`;
  if (name.includes("gesdd")) {
    const silent = isComplex(call.dtype) ? "" : ", which overflows without an error";
    const wayRound =
      "Export with algorithm=SvdAlgorithm.QR or compute_uv=False, which need far less, or run " +
      "on CUDA, where cuSolver has a 64-bit entry point";
    return { problem: problem + silent, wayRound, certain: true };
  }
  const wayRound = name.includes("evd")
    ? `Run on CUDA 13 or newer, up to order ${grouped(CUDA_13_ORDER)}, or, ${ITERATE}`
    : SPLIT;
  return { problem, wayRound, certain: true };
}

/** The largest order that users report before CUDA 13. docs/gpu.md names the reports. */
function reportedOrder(dtype: DType): number {
  return realPart(dtype) === "f32" ? 23_100 : 25_000;
}

function eighOnGpu(
  dtype: DType,
  { platform, cudaVersion }: Machine,
  n: number,
): Overflow | undefined {
  const recent = cudaVersion !== undefined && cudaVersion >= 13_000;
  if (n <= (recent ? CUDA_13_ORDER : reportedOrder(dtype))) return undefined;
  const where = cudaVersion === undefined ? "before CUDA 13" : `on ${formatCuda(cudaVersion)}`;
  let problem = `is past the size at which cuSolver's 32-bit workspace is reported to overflow ${where}`;
  if (recent) problem = `has more elements than cuSolver is thought to count in 32 bits ${where}`;
  if (platform === "rocm") {
    problem = "may pass the 32-bit workspace limit of hipSolver (taken to be cuSolver's)";
  }
  const wayRound =
    n > CUDA_13_ORDER
      ? `${SPLIT}, or, ${ITERATE}`
      : `Use CUDA 13 or newer, the CPU up to order 32,766, or, ${ITERATE}`;
  return { problem, wayRound, certain: false };
}

function onGpu(name: string, platform: Platform, m: number, n: number): Overflow | undefined {
  const cuda = platform === "cuda";
  const wide = cuda && /gesvdp?_|geev/.test(name);
  if (wide || !name.includes("solver") || m * n <= MAX_COUNT) return undefined;
  const library = cuda ? "cuSolver on CUDA" : "hipSolver on ROCm";
  const problem = `has more elements than the 32-bit entry point of ${library} can count`;
  return { problem, wayRound: `${SPLIT}, or run on the CPU`, certain: false };
}

/** Whether an m by n matrix outgrows the routine that this call becomes on `machine`. */
export function workspaceOverflow(
  call: LibraryCall,
  [m, n]: readonly number[],
  machine: Machine,
): Overflow | undefined {
  const { platform } = machine;
  const target = runsAsWritten(call, [m, n], platform)
    ? call.target
    : chooseTwin(call, [m, n], platform)?.twin;
  if (!target) return undefined;
  if (platform === "cpu") return onCpu(target.name, call, m, n);
  if (target.routine === "eigh") return eighOnGpu(call.dtype, machine, n);
  return onGpu(target.name, platform, m, n);
}
