import { decodeText } from "@refinery/tensor";
import { useStore, working } from "../store/store.ts";
import { analyst } from "../worker/client.ts";

const MAX_BYTES = 16e6;

/** Only a file chooser leads here: a kernel is code, so no drop, paste, link or bundle loads one. */
export async function loadKernels(files: readonly File[]): Promise<void> {
  for (const given of files) {
    const { name, size } = given;
    if (size > MAX_BYTES) throw new Error(`${name} is over the limit of 16 MB for a kernel file.`);
    const file = { name, source: decodeText(new Uint8Array(await given.arrayBuffer())) };
    const targets = await working(`Loading ${name}`, analyst.call("kernels", "targets", file));
    useStore.setState(({ kernels }) => ({
      kernels: [...kernels.filter((other) => other.name !== name), { ...file, targets }],
    }));
  }
}
