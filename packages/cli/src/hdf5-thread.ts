// The entry of a thread that reads one HDF5 file.
import { parentPort } from "node:worker_threads";
import { serveHdf5 } from "@refinery/tensor/hdf5";

parentPort?.once("message", (bytes: Uint8Array) => {
  void serveHdf5(bytes, (message, transfer) => parentPort?.postMessage(message, transfer));
});
