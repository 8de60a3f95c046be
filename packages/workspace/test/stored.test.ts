import { fromValues, generate, InputError, unzip } from "@refinery/tensor";
import {
  documentFragment,
  hostedFragment,
  newDocument,
  readBundle,
  readFragment,
  writeBundle,
} from "@refinery/workspace";
import fc from "fast-check";
import { zipSync } from "fflate";
import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { PYTHON, python } from "../../tensor/test/python.ts";
import { fixture, sample, sample2 } from "./sample.ts";

const encode = (text) => new TextEncoder().encode(text);
const decode = (bytes) => new TextDecoder().decode(bytes);
const read = (bytes, name = "a.refinery") => readBundle([{ name, bytes }]);
const filesOf = (document = sample()) => Object.fromEntries(unzip(writeBundle(document)));

/** A bundle with another manifest and matching checksums. */
function rewritten(change) {
  const { SHA256SUMS: _, ...files } = filesOf();
  const manifest = JSON.parse(decode(files["manifest.json"]));
  change(manifest);
  files["manifest.json"] = encode(JSON.stringify(manifest));
  const sum = (bytes) => createHash("sha256").update(bytes).digest("hex");
  const sums = Object.entries(files).map(([path, bytes]) => `${sum(bytes)}  ${path}\n`);
  return zipSync({ ...files, SHA256SUMS: encode(sums.join("")) });
}

describe("a bundle", () => {
  test("holds the whole document, and is written the same each time", () => {
    const bytes = writeBundle(sample());
    expect(read(bytes)).toEqual(sample());
    expect(writeBundle(read(bytes))).toEqual(bytes);
  });

  test("is recognised by content, unpacked, or zipped again in a folder", () => {
    expect(read(writeBundle(sample()), "download")).toEqual(sample());
    const files = Object.entries(filesOf()).map(([path, bytes]) => [`step/${path}`, bytes]);
    expect(read(zipSync(Object.fromEntries(files)))).toEqual(sample());
    expect(readBundle(files.map(([name, bytes]) => ({ name, bytes })))).toEqual(sample());
    expect(read(zipSync({ "manifest.json": encode("{}") }), "other.zip")).toBeUndefined();
    expect(read(encode("module {}"), "m.mlir")).toBeUndefined();
  });

  test.skipIf(!PYTHON)("can be read with NumPy alone", () => {
    const script = `import hashlib
z = np.load(io.BytesIO(base64.b64decode(given)))
m = json.loads(z["manifest.json"])
sums = [line.split() for line in z["SHA256SUMS"].decode().splitlines()]
answer([z[m["reference"]["results"][0]["file"]].tolist(), z["inputs/arg3"].tolist(),
        {hashlib.sha256(z.zip.read(path)).hexdigest() == s for s, path in sums} == {True}])`;
    const given = Buffer.from(writeBundle(sample())).toString("base64");
    expect(python(script, given)).toEqual([[1, 4, 7], [1.5, -2], true]);
  });

  test("takes no path from a name", () => {
    const evil = "../../etc/x";
    const { source, original, inputs } = sample();
    const document = {
      ...sample(),
      source: { ...source, name: evil, resources: new Map([[evil, encode("data")]]) },
      original: { ...original, name: evil },
      inputs: { [evil]: { ...inputs.x, name: evil, tensor: fromValues("i8", [1], [1]) } },
    };
    expect(Object.keys(filesOf(document)).join()).not.toMatch(/\.\.|etc/);
    expect(read(writeBundle(document))).toEqual(document);
  });

  test.each([
    ["cut short", () => writeBundle(sample()).subarray(0, 900), /^a\.refinery: .*cut short/],
    ["not a zip", () => encode("hello"), /^a\.refinery: it is not a whole bundle/],
    [
      "changed",
      () => zipSync({ ...filesOf(), "model.mlir": encode("") }),
      /"model\.mlir" does not match/,
    ],
    ["newer", () => rewritten((m) => (m.version = 99)), /^a\.refinery: it has format version 99/],
    ["invalid", () => rewritten((m) => (m.sizes.n = "many")), /"sizes\.n"/],
    ["incomplete", () => rewritten((m) => (m.source.file = "gone")), /"gone" is missing/],
    ["mistyped", () => rewritten((m) => (m.reference.inputs[1].dtype = "i8")), /does not fit i8/],
  ])("that is %s is refused by name", (_, make, message) => {
    expect(() => read(make())).toThrow(message);
  });

  test("with any value in any field of its manifest opens or is refused", () => {
    const paths = (value, path = []) =>
      value && typeof value === "object"
        ? Object.entries(value).flatMap(([key, item]) => [
            [...path, key],
            ...paths(item, [...path, key]),
          ])
        : [];
    const all = paths(JSON.parse(decode(filesOf()["manifest.json"])));
    let refused = 0;
    const property = fc.property(
      fc.constantFrom(...all),
      fc.jsonValue({ maxDepth: 1 }),
      (path, value) => {
        const bytes = rewritten((manifest) => {
          path.slice(0, -1).reduce((part, key) => part[key], manifest)[path.at(-1)] = value;
        });
        try {
          read(bytes);
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          refused++;
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 100 });
    expect(refused).toBeGreaterThan(50);
  });
});

describe("a link", () => {
  const light = () => ({ ...sample(), original: undefined, reference: undefined });

  test("holds the document without its original file and results", () => {
    const fragment = documentFragment(sample());
    expect(fragment).toMatch(/^document=[\w-]+$/);
    expect(readFragment(`#${fragment}`)).toEqual({ document: light() });
    const mailed = `#${fragment.replace(/.{70}/g, "$&%0A")}).`;
    expect(readFragment(mailed)).toEqual({ document: light() });
  });

  test("that is cut short says so", () => {
    const fragment = documentFragment(sample());
    for (let length = 10; length < fragment.length - 4; length += 41) {
      expect(() => readFragment(fragment.slice(0, length))).toThrow(/This link: it is cut short/);
    }
  });

  test("is not made of a large document, and does not unpack without end", () => {
    const tensor = generate({ kind: "normal", mean: 0, std: 1 }, "f64", [20_000], 1);
    const inputs = { x: { kind: "array", name: "x", tensor } };
    expect(documentFragment({ ...sample(), inputs })).toBeUndefined();
    const bomb = zipSync({ "model.mlir": new Uint8Array(2 ** 25 + 1) }, { level: 1 });
    expect(() => readFragment(`document=${Buffer.from(bomb).toString("base64url")}`)).toThrow(
      /limit/,
    );
  });

  test("names a hosted file only by a plain web address", () => {
    const address = "https://example.org/a b.mlir?x=1&y=2";
    expect(readFragment(hostedFragment(address)).url.href).toBe(new URL(address).href);
    for (const bad of ["javascript:alert(1)", "file:///a", "https://me:pw@example.org/", "model"]) {
      expect(() => readFragment(`url=${encodeURIComponent(bad)}`)).toThrow(/http or https/);
    }
    expect(readFragment("#token=abc")).toBeUndefined();
  });
});

describe.each([
  [1, () => ({ ...sample(), leavesDefaults: true })],
  [2, sample2],
])("files written by version %i", (version, made) => {
  test("the bundle opens whole", () => {
    expect(read(fixture(`frozen/version${version}.refinery`))).toEqual(made());
  });

  test("the link opens whole", () => {
    const { document } = readFragment(decode(fixture(`frozen/version${version}.link`)).trim());
    expect(document).toEqual({ ...made(), original: undefined, reference: undefined });
  });
});

test.each(["constructor", "__proto__", "prototype"])("an input called %s is kept", (name) => {
  const inputs = Object.fromEntries([[name, { kind: "value", text: "2" }]]);
  const stored = read(writeBundle({ ...sample(), inputs }));
  expect(Object.entries(stored.inputs)).toEqual([[name, { kind: "value", text: "2" }]]);
});

test("weights that lie in the original file are stored only there", () => {
  const bytes = Uint8Array.from({ length: 2 ** 20 + 20 }, (_, i) => i % 251);
  const resources = new Map([
    ["inside", bytes.subarray(7, -3)],
    ["apart", Uint8Array.of(1, 2)],
  ]);
  const document = {
    ...newDocument({ name: "m.mlirbc", text: "", resources, hints: {} }),
    original: { name: "m.mlirbc", bytes },
  };
  const bundle = writeBundle(document);
  expect([...unzip(bundle).keys()].filter((path) => /^(constants|original)/.test(path))).toEqual([
    "original.mlirbc",
    "constants/1.bin",
  ]);
  const opened = readBundle([{ name: "m.refinery", bytes: bundle }]);
  for (const [name, data] of resources)
    expect(Buffer.compare(opened.source.resources.get(name), data)).toBe(0);
  expect(Buffer.compare(writeBundle(opened), bundle)).toBe(0);
});
