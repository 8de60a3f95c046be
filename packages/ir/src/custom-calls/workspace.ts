import { isComplex } from "@refinery/tensor";
import type { LibraryCall } from "./call.ts";
import { chooseTwin, GPU_32_BIT_ORDER, runsAsWritten } from "./retarget.ts";
import type { Platform } from "./targets.ts";

/** The libraries count elements, not bytes, so the limit is the same for every float width. */
const MAX_COUNT = 2 ** 31 - 1;

export interface Overflow {
  /** Follows "eigh of a 9 × 9 matrix". */
  readonly problem: string;
  readonly wayRound: string;
  /** The run is sure to fail or to be wrong; otherwise that depends on the library's version. */
  readonly certain: boolean;
}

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
    `needs a workspace of ${count.toLocaleString("en-US")} elements, past the 32-bit limit ` +
    `of LAPACK on the CPU (${MAX_COUNT.toLocaleString("en-US")})`;
  if (name.includes("gesdd")) {
    const silent = isComplex(call.dtype) ? "" : ", which overflows without an error";
    const wayRound =
      "Export with algorithm=SvdAlgorithm.QR or compute_uv=False, which need far less, or run " +
      "on CUDA, where cuSolver has a 64-bit entry point";
    return { problem: problem + silent, wayRound, certain: true };
  }
  const wayRound = name.includes("evd")
    ? `Run on CUDA 13 or newer, where cuSolver has a 64-bit entry point, or, ${ITERATE}`
    : SPLIT;
  return { problem, wayRound, certain: true };
}

function onGpu(name: string, platform: Platform, m: number, n: number): Overflow | undefined {
  const cuda = platform === "cuda";
  if (name.includes("syevd") && n > GPU_32_BIT_ORDER) {
    const problem = cuda
      ? "is past the 32-bit workspace limit of cuSolver on CUDA. It is sent to the 64-bit entry " +
        "point, but that is reported to have a limit of its own before CUDA 13"
      : "may pass the 32-bit workspace limit of hipSolver on ROCm, which has no 64-bit entry " +
        "point (the limit taken here is cuSolver's)";
    const wayRound = `Use CUDA 13 or newer, the CPU up to order 32,766, or, ${ITERATE}`;
    return { problem, wayRound, certain: false };
  }
  const wide = cuda && /syevd|gesvdp?_|geev/.test(name);
  if (wide || !name.includes("solver") || m * n <= MAX_COUNT) return undefined;
  const library = cuda ? "cuSolver on CUDA" : "hipSolver on ROCm";
  const problem = `has more elements than the 32-bit entry point of ${library} can count`;
  return { problem, wayRound: `${SPLIT}, or run on the CPU`, certain: false };
}

/** Whether an m by n matrix outgrows the routine that this call becomes on `platform`. */
export function workspaceOverflow(
  call: LibraryCall,
  [m, n]: readonly number[],
  platform: Platform,
): Overflow | undefined {
  const target = runsAsWritten(call, [m, n], platform)
    ? call.target
    : chooseTwin(call, [m, n], platform)?.twin;
  if (!target) return undefined;
  return platform === "cpu" ? onCpu(target.name, call, m, n) : onGpu(target.name, platform, m, n);
}
