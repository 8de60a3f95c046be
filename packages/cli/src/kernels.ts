import type { CustomKernel, CustomKernels } from "@refinery/engines/custom";
import { decodeText, InputError, within } from "@refinery/tensor";
import { readInput } from "./files.ts";

/** Whether a `--plugin` holds TypeScript kernels, and not native ones. */
export function isScript(plugin: string): boolean {
  return /\.m?[jt]s$/i.test(plugin);
}

/** The kernels in the script files among `plugins`. A later file's replace an earlier one's. */
export async function loadKernels(plugins: readonly string[] = []): Promise<CustomKernels> {
  const all = new Map<string, CustomKernel>();
  for (const path of plugins.filter(isScript)) {
    const { kernelsFrom, kernelUrl } = await import("@refinery/engines/custom");
    const source = decodeText((await readInput(path)).bytes);
    const url = within(path, () => kernelUrl(source));
    const loaded = await import(url).catch((fault: unknown) => {
      const why = String(fault).replaceAll(url, path);
      const advice = why.includes("resolve") ? " Bundle what it imports into the one file." : "";
      throw new InputError(`${path} fails as it loads: ${why}${advice}`);
    });
    for (const entry of within(path, () => kernelsFrom(loaded.default))) all.set(...entry);
  }
  return all;
}
