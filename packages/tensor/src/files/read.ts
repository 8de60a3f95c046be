import { InputError, quoted, within } from "../errors.ts";
import type { Tensor } from "../tensor.ts";
import { readCsv, wholeTable } from "./csv.ts";
import { loadedVariables } from "./hdf5/load.ts";
import { isHdf5 } from "./hdf5/variable.ts";
import { readJson } from "./json.ts";
import { ARRAY_LIMITS } from "./limits.ts";
import { isNpy, readNpy } from "./npy.ts";
import { isSafetensors, readSafetensors } from "./safetensors.ts";
import { decodeText, isText } from "./text.ts";
import { isZip, unzip } from "./zip.ts";

const USE_NPZ = "Load it in Python and save the arrays with numpy.savez.";
const USE_NETCDF_4 = "it is a classic NetCDF file. Convert it with nccopy -k nc4.";
const USE_CSV = "Save the sheet as CSV UTF-8.";

/** Files that hold arrays in a form we do not read, by their first bytes. */
const FOREIGN: readonly (readonly [start: string, message: string])[] = [
  ["MATLAB 7.3", "it is a MATLAB file that is cut short. Save it again."],
  ["MATLAB", "it is in one of MATLAB's older formats. Save it with save(…, '-v7.3')."],
  ...["\x01", "\x02", "\x05"].map((version) => [`CDF${version}`, USE_NETCDF_4] as const),
  ["PAR1", `it is a Parquet file. ${USE_NPZ}`],
  ["root\0", `it is a ROOT file. ${USE_NPZ}`],
  ["\x80", `it is a pickle, which can run code when opened. ${USE_NPZ}`],
  ["\x1f\x8b", "it is packed with gzip. Unpack it first."],
  ["\xd0\xcf\x11\xe0", `it is an Excel workbook. ${USE_CSV}`],
];

function readNpz(bytes: Uint8Array): Map<string, Tensor> {
  const files = unzip(bytes);
  const paths = [...files.keys()];
  if (files.has("[Content_Types].xml") || files.has("content.xml")) {
    throw new InputError(`it is a spreadsheet. ${USE_CSV}`);
  }
  if (paths.some((path) => path.endsWith("data.pkl"))) {
    throw new InputError(`it is a PyTorch pickle, which can run code when opened. ${USE_NPZ}`);
  }
  const arrays = new Map<string, Tensor>();
  for (const [path, file] of files) {
    const key = path.replace(/\.npy$/i, "");
    if (!isNpy(file)) {
      throw new InputError(`${quoted(path)} is not a .npy array. Unpack the archive first.`);
    }
    if (arrays.has(key)) throw new InputError(`it holds ${quoted(key)} twice. Remove one.`);
    const tensor = within(quoted(key), () => readNpy(file));
    arrays.set(key, tensor);
  }
  return arrays;
}

function readVariables(bytes: Uint8Array, { byColumn }: ReadArraysOptions): Map<string, Tensor> {
  const variables = [...loadedVariables(bytes)];
  const readable = variables.filter(([, { variable }]) => !variable.fault);
  if (readable.length > 0) return new Map(byColumn ? variables : readable);
  const [key, first] = variables.at(0) ?? [];
  throw new InputError(first ? `${quoted(key!)}: ${first.variable.fault}` : "it holds no arrays.");
}

function hasTooManyValues(text: string): boolean {
  if (text.length <= ARRAY_LIMITS.textValues) return false;
  const breaks = /[[{,;|\t][ \r\n]*|\n[ \r]*|[ \r]+\n? */g;
  let count = 0;
  while (breaks.test(text)) if (++count > ARRAY_LIMITS.textValues) return true;
  return false;
}

function read(name: string, bytes: Uint8Array, options: ReadArraysOptions): Map<string, Tensor> {
  const stem = name.replace(/^.*[/\\]/s, "").replace(/\.[^.]*$/, "");
  if (isNpy(bytes)) return new Map([[stem, readNpy(bytes)]]);
  if (isZip(bytes)) return readNpz(bytes);
  if (isSafetensors(bytes)) return readSafetensors(bytes);
  if (isHdf5(bytes)) return readVariables(bytes, options);
  const start = String.fromCharCode(...bytes.subarray(0, 256));
  const foreign = FOREIGN.find(([magic]) => start.startsWith(magic));
  if (foreign) throw new InputError(foreign[1]);
  if (!isText(bytes)) {
    const [head] = decodeText(bytes.subarray(0, 4096)).split("\0", 1);
    if (/^[\P{Cc}\t\r]+\n[\P{Cc}\s]*$/u.test(head))
      throw new InputError(`line ${head.split("\n").length} has a NUL character. Remove it.`);
    throw new InputError(
      "it is not .npy, .npz, safetensors, HDF5, or JSON, CSV or TSV text in UTF-8.",
    );
  }
  if (bytes.length > ARRAY_LIMITS.textBytes) {
    throw new InputError(
      `it is over the limit of ${ARRAY_LIMITS.textBytes} bytes for text. Save it as .npy.`,
    );
  }
  // A Markdown fence comes along when a table is copied from a chat or a notebook.
  const text = decodeText(bytes).replace(/^```\w*$/gm, "");
  if (hasTooManyValues(text)) {
    throw new InputError(
      `it holds over ${ARRAY_LIMITS.textValues} values, which is the limit for text. Save it as .npy.`,
    );
  }
  // An instrument's table may start with `[Header]`.
  if (/^\s*(\{|\[(?!\p{L})|\[(nan|inf|true|false|null))/iu.test(text)) return readJson(stem, text);
  const table = readCsv(text);
  if (!options.byColumn) return new Map([[stem, wholeTable(table)]]);
  // Whoever picks a faulty column no longer knows its file.
  const faults = table.faults.map((fault) => fault && `${name}: ${fault}`);
  return new Map([[stem, { ...table, faults }]]);
}

export interface ReadArraysOptions {
  /** Lets a table have columns, and a file variables, that are not numbers, for a caller that picks. */
  readonly byColumn?: boolean;
}

/**
 * The arrays of a .npy, .npz, safetensors, HDF5, JSON, CSV or TSV file, told apart by content.
 * An array with no key of its own takes the file's name, without folder or extension.
 */
export function readArrays(
  name: string,
  bytes: Uint8Array,
  options: ReadArraysOptions = {},
): Map<string, Tensor> {
  return within(name, () => read(name, bytes, options));
}
