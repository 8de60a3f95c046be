import fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import * as T from "../src/index.ts";
import { PATIENCE, search } from "./fuzz.ts";
import { fromBase64, PYTHON, python } from "./python.ts";

const encode = (text: string) => new TextEncoder().encode(text);
const matrix = T.fromValues("f64", [2, 3], [1, 2, 3, 4, 5, 6]);
const packed = zipSync({ "a.npy": T.writeNpy(matrix) }, { mtime: new Date(2000, 0, 1) });

function safetensors(header: object, data: Uint8Array) {
  const json = encode(JSON.stringify(header));
  const length = new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer);
  return Uint8Array.of(...length, ...json, ...data);
}

const weights = safetensors(
  {
    __metadata__: { format: "pt" },
    w: { dtype: "BF16", shape: [2], data_offsets: [0, 4] },
    n: { dtype: "I32", shape: [], data_offsets: [4, 8] },
  },
  Uint8Array.of(0x80, 0x3f, 0x20, 0xc0, 7, 0, 0, 0),
);

describe.skipIf(!PYTHON)("against NumPy", () => {
  test("reads every element type in either order and byte order, packed or not", () => {
    const files = python(`
import ml_dtypes
base = np.arange(24).reshape(2, 3, 4)
arrays = {
    f"{end}{code}{order}": np.asarray(base * (1 + 2j) if code[0] == "c" else base, end + code, order=order)
    for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split() for end in "<>" for order in "CF"
}
arrays["bf16"] = base.astype(ml_dtypes.bfloat16)
files = [io.BytesIO(), io.BytesIO()]
np.savez(files[0], **arrays)
np.savez_compressed(files[1], **arrays)
answer([b64(file.getvalue()) for file in files])`);
    const counting = Array.from({ length: 24 }, (_, i) => i);
    for (const file of files) {
      const arrays = T.readArrays("all.npz", fromBase64(file));
      expect(arrays.size).toBe(53);
      for (const [key, tensor] of arrays) {
        const expected = key[1] === "c" ? counting.flatMap((i) => [i, 2 * i]) : counting;
        expect([key, tensor.shape, T.toValues(tensor).map(Number)]).toEqual([
          key,
          [2, 3, 4],
          expected,
        ]);
      }
    }
  });

  test("NumPy reads what we write, with narrow types widened", () => {
    const npz = T.writeNpz([
      ["view", T.transpose(matrix, [1, 0])],
      ["flag", T.fromValues("i1", [], [1])],
      ["half", T.fromValues("bf16", [1], [1.5])],
      ["nibble", T.fromValues("i4", [1], [-3])],
      ["none", T.zeros("ui64", [0, 3])],
    ]);
    const script = `
file = np.load(io.BytesIO(base64.b64decode(given)))
answer({key: [str(a.dtype), a.tolist()] for key, a in file.items()})`;
    expect(JSON.stringify(python(script, Buffer.from(npz).toString("base64")))).toBe(
      '{"view":["float64",[[1,4],[2,5],[3,6]]],"flag":["bool",true],"half":["float32",[1.5]],"nibble":["int8",[-3]],"none":["uint64",[]]}',
    );
  });

  test("what is not plain numbers is named", () => {
    const files = python(`
import pickle
def saved(*arrays):
    file = io.BytesIO()
    for a in arrays: np.save(file, a)
    return b64(file.getvalue())
answer({"pickled Python objects": saved(np.array([{}])), "holds text": saved(np.array(["a"])),
    "structured": saved(np.zeros(2, [("x", "f8")])), "Several arrays": saved(np.ones(2), np.ones(2)),
    "is a pickle": b64(pickle.dumps([1]))})`);
    for (const [message, file] of Object.entries<string>(files)) {
      expect(() => T.readArrays("a.npy", fromBase64(file))).toThrow(message);
    }
  });
});

test("reads safetensors", () => {
  expect(T.readArrays("w.bin", weights)).toEqual(
    new Map([
      ["w", T.fromValues("bf16", [2], [1, -2.5])],
      ["n", T.fromValues("i32", [], [7])],
    ]),
  );
});

test("safetensors entries may not claim the same bytes twice", () => {
  const entry = { dtype: "F16", shape: [2], data_offsets: [0, 4] };
  const file = safetensors({ a: entry, b: entry }, new Uint8Array(4));
  expect(() => T.readArrays("w", file)).toThrow(/"b": it is cut short or damaged/);
});

test("an archive is refused by its stated size, and when it outgrows it", () => {
  const bomb = zipSync({ zeros: new Uint8Array(1 << 22) });
  expect(T.unzip(bomb).get("zeros")).toHaveLength(1 << 22);
  expect(() => T.unzip(bomb, 1 << 20)).toThrow(/unpacks to 4194304 bytes; the limit is 1048576/);
  const view = new DataView(bomb.buffer);
  view.setUint32(view.getUint32(bomb.length - 6, true) + 24, 100, true);
  expect(() => T.unzip(bomb)).toThrow(/"zeros" is cut short or damaged/);
});

test("folders and macOS metadata are left out of an archive", () => {
  const none = new Uint8Array();
  const zip = zipSync({ "run/": none, "run/a": none, "__MACOSX/run/._a": none, ".DS_Store": none });
  expect([...T.unzip(zip).keys()]).toEqual(["run/a"]);
});

test("no flipped bit in an .npz file changes a number unnoticed", () => {
  for (const file of [packed, T.writeNpz([["a", matrix]])]) {
    let refused = 0;
    for (let at = 0; at < file.length; at++) {
      let arrays;
      try {
        arrays = T.readArrays("a.npz", file.with(at, file[at] ^ 1));
      } catch (error) {
        expect(error).toBeInstanceOf(T.InputError);
        refused++;
        continue;
      }
      expect([...arrays.values()].map(T.toValues)).toEqual([T.toValues(matrix)]);
    }
    expect(refused).toBeGreaterThan(file.length / 2);
  }
});

test.each(
  Object.entries({
    npy: T.writeNpy(matrix),
    npz: packed,
    safetensors: weights,
    JSON: encode('{"a": [[1.5, NaN], [3, 12345678901234567]], "b": [{"c": true}, {"c": "1+2j"}]}'),
    CSV: encode('Title\n;"x";y\n0;1,5;2\n1;3.000,5;nan\n'),
  }),
)(
  "a mutated %s file gives arrays or an InputError",
  (_, file) => {
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...encode('0919,;"[]{}-e.\n')));
    const edit = fc.tuple(fc.nat(file.length), fc.nat(3), fc.array(byte, { maxLength: 4 }));
    const edits = fc.array(edit, { minLength: 1, maxLength: 3 });
    const property = fc.property(edits, fc.nat(4 * file.length), (changes, length) => {
      const bytes = [...file];
      for (const [at, removed, added] of changes) bytes.splice(at, removed, ...added);
      let arrays;
      try {
        arrays = T.readArrays("file", Uint8Array.from(bytes.slice(0, length)));
      } catch (error) {
        return error instanceof T.InputError;
      }
      return [...arrays.values()].every(
        (t) => T.toValues(t).length === T.elementCount(t.shape) * T.DTYPES[t.dtype].lanes,
      );
    });
    fc.assert(property, search(2000));
  },
  PATIENCE,
);
