// This folder's 4 MB of HDF5 run only in the thread that `loadHdf5` starts.
import { Dataset, Datatype, File, Group, Module as hdf5, ready } from "h5wasm";
import { InputError, quoted } from "../../errors.ts";
import { zeros } from "../../tensor.ts";
import { ARRAY_LIMITS } from "../limits.ts";
import { type Convention, JULIA, MATLAB, NETCDF, PLAIN } from "./conventions.ts";
import { checkedBytes, chunkCount, hasOddShortFloats, isShortFloat, refuse } from "./elements.ts";
import type { Hdf5Message } from "./load.ts";
import { DAMAGED, type Variable } from "./variable.ts";

/** In the library's own file system, which is in memory and holds nothing else. */
const PATH = "/given.h5";

/** The time that a sound file may take, even on a slow or busy machine. */
const SECONDS = { start: 10, object: 0.005, chunk: 5e-5, byte: 1e-7 };

function conventionOf(bytes: Uint8Array, file: File, paths: readonly string[]): Convention {
  const start = String.fromCharCode(...bytes.subarray(0, 32));
  if (start.startsWith("MATLAB")) return MATLAB;
  if (/^(HDF5-based Julia Data Format|Julia data file)/.test(start)) return JULIA;
  // Before version 4.4.1, NetCDF marked only its dimensions.
  const isMarked = (path: string): boolean => {
    const found = file.get(path);
    const names =
      found instanceof Dataset || found instanceof Group ? Object.keys(found.attrs) : [];
    return names.some((name) => /^_(NCProperties|nc3_strict|Netcdf4)/.test(name));
  };
  return ["/", ...paths].some(isMarked) ? NETCDF : PLAIN;
}

/** Of an HDF5, JLD2, NetCDF-4 or MATLAB 7.3 file. A group's are named `group.name`. */
function readVariables(
  bytes: Uint8Array,
  file: File,
  allow: (seconds: number) => void,
): Map<string, Variable> {
  const all = file.paths();
  if (all.length > ARRAY_LIMITS.archiveEntries) {
    throw new InputError(
      `it has over ${ARRAY_LIMITS.archiveEntries} objects, which is the limit. Save the arrays alone.`,
    );
  }
  allow(SECONDS.object * all.length);
  const convention = conventionOf(bytes, file, all);
  const variables = new Map<string, Variable>();
  const add = (path: string, variable: Variable | undefined): void => {
    const key = path.replaceAll("/", ".").replace("_nc4_non_coord_", "");
    if (variable && variables.has(key))
      throw new InputError(`it holds ${quoted(key)} twice. Rename one.`);
    if (variable) variables.set(key, variable);
  };
  /** Whether it went well. A variable that cannot be read matters only to one who wants it. */
  const attempt = (path: string, work: () => unknown): boolean => {
    try {
      work();
      return true;
    } catch (fault) {
      if (!(fault instanceof InputError)) throw fault;
      add(path, { ...zeros("f64", [0]), variable: { fault: fault.message } });
      return false;
    }
  };

  const datasets = new Map<string, Dataset>();
  let [total, chunks] = [0, 0];
  let isOdd: boolean | undefined;
  // A group comes just before its members.
  let refused = "/";
  for (const path of all) {
    if (convention.isInternal(path) || path.startsWith(refused)) continue;
    const found = file.get(path);
    const isReadable = attempt(path, () => {
      if (found instanceof Group) return convention.checkGroup?.(found);
      if (found instanceof Datatype) return;
      if (!(found instanceof Dataset)) refuse("is a link to something that is not in this file");
      if (isShortFloat(found) && (isOdd ??= hasOddShortFloats(bytes)))
        refuse("holds 16-bit floats, in a file where some are not f16", "Save bfloat16 as f32.");
      total += checkedBytes(found);
      chunks += chunkCount(found);
      datasets.set(path, found);
    });
    if (!isReadable) refused = `${path}/`;
  }
  if (total > ARRAY_LIMITS.unpackedBytes) {
    throw new InputError(
      "its arrays are over the limit of 2 GiB in all. Save those that you need to a file of their own.",
    );
  }
  if (chunks > ARRAY_LIMITS.chunks) {
    throw new InputError(
      `its arrays are in over ${ARRAY_LIMITS.chunks} chunks, which is the limit. Save them in larger chunks.`,
    );
  }
  allow(SECONDS.byte * total + SECONDS.chunk * chunks);
  for (const [path, dataset] of datasets) {
    let variable: Variable | undefined;
    if (attempt(path, () => (variable = convention.read(dataset)))) add(path, variable);
  }
  return variables;
}

/** Reads one file. Nothing is closed afterwards, since the thread ends. */
export async function serveHdf5(
  bytes: Uint8Array,
  post: (message: Hdf5Message, transfer: ArrayBuffer[]) => void,
): Promise<void> {
  // It would otherwise print its faults, and go on with what it had not read.
  (await ready).activate_throwing_error_handler();
  const allow = (seconds: number) => post({ seconds }, []);
  allow(SECONDS.start + SECONDS.byte * bytes.length);
  try {
    const stream = hdf5.FS.open(PATH, "w");
    // The last argument lends the bytes, which spares a copy.
    hdf5.FS.write(stream, bytes, 0, bytes.length, 0, true);
    hdf5.FS.close(stream);
    const variables = readVariables(bytes, new File(PATH, "r"), allow);
    const buffers = [...variables.values()].map(({ data }) => data.buffer as ArrayBuffer);
    post({ variables }, [...new Set(buffers)]);
  } catch (fault) {
    post({ fault: fault instanceof InputError ? fault.message : DAMAGED }, []);
  }
}
