import { readFileSync } from "node:fs";
import { loadReaders, readArrays, toValues } from "@refinery/tensor";
import { beforeAll, expect, test } from "vitest";

const bytesOf = (name) =>
  new Uint8Array(readFileSync(new URL(`../../../fixtures/arrays/${name}`, import.meta.url)));

/** Each variable as `type[shape] values`, or as why it cannot be read. */
function contents(name, bytes = bytesOf(name)) {
  return Object.fromEntries(
    [...readArrays(name, bytes, { byColumn: true })].map(([key, t]) => [
      key,
      t.variable.fault ?? `${t.dtype}[${t.shape.join()}] ${toValues(t).join(" ")}`.trim(),
    ]),
  );
}

const MATRIX = "f64[2,3] 0 1 2 3 4 5";
const saying = (words) => expect.stringContaining(words);

beforeAll(() => loadReaders([{ bytes: bytesOf("plain.h5") }]));

test("h5py's arrays are read as they are, and each other dataset says why it is not", () => {
  expect(contents("plain.h5")).toEqual({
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

test("MATLAB's arrays have the shapes that MATLAB shows", () => {
  expect(contents("matlab.mat")).toEqual({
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

test("Julia's arrays have the shapes that Julia shows", () => {
  expect(contents("julia.jld2")).toEqual({
    x: MATRIX,
    dt: "f64[] 0.25",
    z: "complex<f64>[1] 1 2",
    flags: "i1[2] 1 0",
  });
});

test("NetCDF's values are unpacked, and its missing ones are NaN", () => {
  expect(contents("climate.nc")).toEqual({
    lat: "f64[2] 10 20",
    x: "f64[2,3] 100 100.5 101 101.5 102 NaN",
    single: `f32[2] ${Math.fround(0.1)} ${Math.fround(0.3)}`,
    unwritten: "f32[3] 1 NaN NaN",
    gaps: "f32[3] 1 NaN NaN",
    counts: "i32[2] 1 2",
    bytes: "f32[3] 1 254 NaN",
  });
});

test("a small file that claims gigabytes is refused", () => {
  expect(() => contents("bomb.h5")).toThrow(/limit of 2 GiB/);
});

test("a heap whose free space ends early is refused, where HDF5 would never return", () => {
  const bytes = bytesOf("plain.h5");
  const view = new DataView(bytes.buffer);
  let at = Buffer.from(bytes).indexOf("GCOL") + 16;
  while (view.getUint16(at, true) > 0) at += 16 + 8 * Math.ceil(view.getUint32(at + 8, true) / 8);
  view.setUint32(at + 8, 64, true);
  expect(() => contents("heap.h5", bytes)).toThrow(/damaged/);
});

test("a damaged file is refused or read, and never spoils the next", () => {
  const whole = bytesOf("plain.h5");
  expect(() => contents("cut.h5", whole.slice(0, 1500))).toThrow(/^cut.h5: .*cut short/);
  for (let at = 9; at < whole.length; at += 211) {
    try {
      contents("bent.h5", whole.with(at, whole[at] ^ 0x55));
    } catch (fault) {
      expect(fault.message).toMatch(/^bent.h5: /);
    }
  }
  expect(contents("plain.h5").x).toBe(MATRIX);
});

test.each([
  ["MATLAB 5.0 MAT-file", "-v7.3"],
  ["CDF\x01", "nccopy -k nc4"],
])("a file that starts with %j is told the way", (start, way) => {
  expect(() => readArrays("old", new TextEncoder().encode(`${start}\0\0`))).toThrow(way);
});

test("bfloat16 is not taken for f16", () => {
  expect(() => contents("bfloat16.h5")).toThrow("Save bfloat16 as f32");
});
