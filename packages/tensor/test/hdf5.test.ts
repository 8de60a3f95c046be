import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { loadHdf5, readArrays, toValues } from "@refinery/tensor";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";

const [{ text: THREAD }] = buildSync({
  entryPoints: [fileURLToPath(new URL("../../cli/src/hdf5-thread.ts", import.meta.url))],
  bundle: true,
  write: false,
  platform: "node",
  logLevel: "error",
}).outputFiles;

const spawn = async (onMessage, onError) =>
  new Worker(THREAD, { eval: true }).on("message", onMessage).on("error", onError);

const bytesOf = (name) =>
  new Uint8Array(readFileSync(new URL(`../../../fixtures/arrays/${name}`, import.meta.url)));

/** Each variable as `type[shape] values`, or as why it cannot be read. */
async function contents(name, bytes = bytesOf(name), start = spawn) {
  await loadHdf5([{ bytes }], start);
  return Object.fromEntries(
    [...readArrays(name, bytes, { byColumn: true })].map(([key, t]) => [
      key,
      t.variable.fault ?? `${t.dtype}[${t.shape.join()}] ${toValues(t).join(" ")}`.trim(),
    ]),
  );
}

const MATRIX = "f64[2,3] 0 1 2 3 4 5";
const saying = (words) => expect.stringContaining(words);

test("h5py's arrays are read as they are, and each other dataset says why it is not", async () => {
  expect(await contents("plain.h5")).toEqual({
    x: MATRIX,
    alias: MATRIX,
    "params.dt": "f64[] 0.25",
    big_endian: "i32[2] 1 -2",
    wide: "ui64[1] 9223372036854775809",
    half: "f16[1] 1.5",
    z: "complex<f32>[2] 1 2 3 -4",
    flags: "i1[2] 1 0",
    none: "f64[0,3]",
    title: saying("holds text"),
    records: saying("record with fields"),
    elsewhere: saying("link to something"),
    lzf: saying("compressed with lzf"),
    huge: saying("limit of 1 GiB"),
    packed: saying("scale_factor"),
    virtual: saying("view of other datasets"),
  });
});

test("MATLAB's arrays have the shapes that MATLAB shows", async () => {
  expect(await contents("matlab.mat")).toEqual({
    x: MATRIX,
    cube: "f64[2,3,2] 0 1 2 3 4 5 6 7 8 9 10 11",
    dt: "f64[1,1] 0.25",
    row: "f64[1,3] 1 2 3",
    z: "complex<f64>[2,1] 1 2 3 -4",
    flags: "i1[1,2] 1 0",
    none: "f64[0,3]",
    "params.k": "i32[1,1] 7",
    title: saying("MATLAB char"),
    cells: saying("cell array"),
    sparse: saying("full()"),
  });
});

test("Julia's arrays have the shapes that Julia shows", async () => {
  expect(await contents("julia.jld2")).toEqual({
    x: MATRIX,
    dt: "f64[] 0.25",
    z: "complex<f64>[1] 1 2",
    flags: "i1[2] 1 0",
  });
});

test("NetCDF's values are unpacked, and its missing ones are NaN", async () => {
  expect(await contents("climate.nc")).toEqual({
    lat: "f64[2] 10 20",
    x: "f64[2,3] 100 100.5 101 101.5 102 NaN",
    single: `f32[2] ${Math.fround(0.1)} ${Math.fround(0.3)}`,
    unwritten: "f32[3] 1 NaN NaN",
    gaps: "f32[3] 1 NaN NaN",
    counts: "i32[2] 1 2",
    bytes: "f32[3] 1 254 NaN",
  });
});

test("an array of many chunks is read in slabs, each to its place", async () => {
  const values = Array(30_000).fill(0).fill(-1, -3);
  for (let i = 0; i < 9; i++) values[3 * 4095 + i] = i;
  expect(await contents("chunks.h5")).toEqual({
    steps: `i16[10000,3] ${values.join(" ")}`,
    crumbs: saying("larger chunks"),
  });
});

test("a small file that claims gigabytes is refused", async () => {
  await expect(contents("bomb.h5")).rejects.toThrow(/limit of 2 GiB/);
});

test("a file on which HDF5 never returns is refused, and its thread is stopped", async () => {
  // The free space of its heap ends early.
  const bytes = bytesOf("plain.h5");
  const view = new DataView(bytes.buffer);
  let at = Buffer.from(bytes).indexOf("GCOL") + 16;
  while (view.getUint16(at, true) > 0) at += 16 + 8 * Math.ceil(view.getUint32(at + 8, true) / 8);
  view.setUint32(at + 8, 64, true);
  let exit: Promise<number>;
  const impatient = async (onMessage, onError) => {
    const thread = await spawn((said) => onMessage(said.seconds ? { seconds: 0 } : said), onError);
    exit = new Promise((resolve) => thread.on("exit", resolve));
    return thread;
  };
  await expect(contents("heap.h5", bytes, impatient)).rejects.toThrow(/after 1 s.*damaged/);
  expect(await exit).toBe(1);
});

test("a damaged file is refused, and does not spoil the next", async () => {
  const cut = bytesOf("plain.h5").slice(0, 1500);
  await expect(contents("cut.h5", cut)).rejects.toThrow(/^cut.h5: .*cut short/);
  // After this one, the library that read it can open no other file.
  const bent = bytesOf("climate.nc").with(4106, 255);
  await expect(contents("bent.nc", bent)).rejects.toThrow(/^bent.nc: .*damaged/);
  expect((await contents("plain.h5")).x).toBe(MATRIX);
});

test("a reader that cannot be fetched is not blamed on the file", async () => {
  const offline = () => Promise.reject(new TypeError());
  await expect(contents("plain.h5", undefined, offline)).rejects.toThrow("could not be loaded");
});

test.each([
  ["MATLAB 5.0 MAT-file", "-v7.3"],
  ["CDF\x01", "nccopy -k nc4"],
])("a file that starts with %j is told the way", (start, way) => {
  expect(() => readArrays("old", new TextEncoder().encode(`${start}\0\0`))).toThrow(way);
});

test("bfloat16 is not taken for f16", async () => {
  await expect(contents("bfloat16.h5")).rejects.toThrow("Save bfloat16 as f32");
});
