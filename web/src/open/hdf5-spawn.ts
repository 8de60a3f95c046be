// A file of its own, so that an offline page can leave it out, and with it the 4 MB of HDF5.
import type { SpawnHdf5 } from "@refinery/tensor";

export const spawn: SpawnHdf5 = async (onMessage, onError) => {
  const worker = new Worker(new URL("hdf5-thread.ts", import.meta.url), { type: "module" });
  worker.addEventListener("message", ({ data }) => onMessage(data));
  worker.addEventListener("error", (event) => {
    event.preventDefault();
    onError();
  });
  return worker;
};
