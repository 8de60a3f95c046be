import type { Session } from "../worker/session.ts";
import { type KernelFile, openKernelFile } from "./isolate.ts";

/** The call targets that a file supplies. Throws what is wrong with it. */
export async function targets(_: Session, file: KernelFile): Promise<string[]> {
  const { isolate, kernels } = await openKernelFile(file);
  isolate.close();
  return [...kernels].map(([target, { strided }]) => `@${target}${strided ? " (strided)" : ""}`);
}
