// The entry of a thread that reads one HDF5 file.
import { serveHdf5 } from "@refinery/tensor/hdf5";

self.addEventListener("message", ({ data }) => {
  serveHdf5(data, (message, transfer) => self.postMessage(message, { transfer })).catch(
    reportError,
  );
});
