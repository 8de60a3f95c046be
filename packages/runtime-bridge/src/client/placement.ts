// A module that an accelerator cannot run goes to the CPU beside it, and the user is told why.
import {
  customCallPlatform,
  customCallTarget,
  type Diagnostic,
  DiagnosticError,
  formatCuda,
  type Module,
  retarget,
} from "@refinery/ir";
import { opsOf, refusals, type Target } from "../protocol/admission.ts";
import type { Device } from "../protocol/messages.ts";

/** cuSolver has had geev since the second update of CUDA 12.6, whose version does not show it. */
const CUDA_WITH_GEEV = 12_070;

export interface Placement {
  readonly module: Module;
  /** Set when it is not where the engine is. */
  readonly cpu?: Device | undefined;
  readonly notes: readonly Diagnostic[];
  /** Why it cannot run at all. */
  readonly refusals: readonly Diagnostic[];
}

type Cause = Pick<Diagnostic, "message" | "span">;

/** The module with the device's library calls, or the first routine that the device lacks. */
function ported(module: Module, device: Device): { module: Module; missing?: Cause | undefined } {
  const { platform, cudaVersion } = device;
  if (platform !== "cuda" && platform !== "rocm") return { module };
  try {
    const forCpu = opsOf(module).some(
      (op) => customCallPlatform(customCallTarget(op) ?? "") === "cpu",
    );
    const own = forCpu ? retarget(module, platform).module : module;
    const geev = opsOf(own).find((op) => customCallTarget(op) === "cusolver_geev_ffi");
    if (!geev || cudaVersion === undefined || cudaVersion >= CUDA_WITH_GEEV) return { module: own };
    const message = `eig needs ${formatCuda(CUDA_WITH_GEEV)}, and this is ${formatCuda(cudaVersion)}.`;
    return { module, missing: { message, span: geev.span } };
  } catch (fault) {
    // Admission reports a malformed call.
    if (!(fault instanceof DiagnosticError)) throw fault;
    return { module, missing: fault.diagnostics.find(({ code }) => code === "no-twin") };
  }
}

/** A device that the user named is left only for a routine that it lacks. */
export function place(
  given: Module,
  target: Target,
  { device, named, cpu }: { device: Device; named: boolean; cpu: Device | undefined },
): Placement {
  const { module, missing } = target.runtime === "xla" ? ported(given, device) : { module: given };
  const here = { module, notes: [], refusals: refusals(module, target) };
  if (!cpu || device.platform === "cpu") return here;
  const cause = missing ?? (named ? undefined : here.refusals.at(0));
  if (!cause) return here;
  const moved = missing ? retarget(given, "cpu").module : given;
  const there = refusals(moved, { ...target, platform: "cpu" });
  // The options are those of the accelerator's compiler, so the user has that one in mind.
  const tuned = target.iree.architecture ?? target.iree.pipeline;
  if (!missing && (there.length > 0 || tuned)) return here;
  // A refusal's later sentences are its way on, which has now been taken.
  const [reason] = cause.message.split(/\.(?: |$)/);
  const message = `The whole model runs on ${cpu.id}, not on ${device.id}: ${reason}.`;
  const note = { code: "runs-on-cpu", severity: "warning", message, span: cause.span } as const;
  return { module: moved, cpu, notes: [note], refusals: there };
}
