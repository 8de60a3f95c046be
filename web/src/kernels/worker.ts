import type { KernelFile } from "../store/engines.ts";
import { openKernelFile } from "../worker/kernel-isolate.ts";
import type { Session } from "../worker/session.ts";

/** The call targets that a file supplies. Throws what is wrong with it. */
export async function targets(_: Session, file: KernelFile): Promise<string[]> {
  const { isolate, kernels } = await openKernelFile(file);
  isolate.close();
  return [...kernels].map(([target, { strided }]) => `@${target}${strided ? " (strided)" : ""}`);
}
