import { createHash } from "node:crypto";
import { InputError, unzip } from "@refinery/tensor";
import { bindFormula, readBundle, readFragment } from "@refinery/workspace";
import fc from "fast-check";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { damage, mutate, PATIENCE, search } from "../../tensor/test/fuzz.ts";
import { fixture } from "./sample.ts";

const bundle = fixture("frozen/version1.refinery");
const { SHA256SUMS: _, ...files } = Object.fromEntries(unzip(bundle));
const text = (bytes) => Buffer.from(bytes).toString();
const open = (bytes) => readBundle([{ name: "a.refinery", bytes }]);

/** With matching checksums, so that the damage gets past them. */
function openWith(name, bytes) {
  const all = { ...files, [name]: bytes };
  const sums = Object.entries(all).map(
    ([path, data]) => `${createHash("sha256").update(data).digest("hex")}  ${path}\n`,
  );
  return open(zipSync({ ...all, SHA256SUMS: Buffer.from(sums.join("")) }, { level: 0 }));
}

const fill = (formula) =>
  bindFormula(formula, { dtype: "complex<f64>", shape: [2, 3] }, 0, () => undefined).fill();

test.each([
  ["a bundle", bundle, open],
  ["a manifest", files["manifest.json"], (bytes) => openWith("manifest.json", bytes)],
  [
    "a link",
    fixture("frozen/version1.link"),
    (bytes) => readFragment(text(bytes).replace(/^.*#/, "")),
  ],
  [
    "a formula",
    Buffer.from("r = hypot(x - .5, j^2); r < 1e-3 && !i ? rand(i) : -exp(r), mod(pi, 2)"),
    (bytes) => fill(text(bytes)),
  ],
])(
  "damage to %s ends in a value or a message",
  (_name, bytes, read) => {
    expect(read(bytes)).toBeDefined();
    let refused = 0;
    const property = fc.property(damage, (edits) => {
      try {
        read(mutate(bytes, edits));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        refused++;
      }
    });
    fc.assert(property, search(300));
    expect(refused).toBeGreaterThan(0);
  },
  PATIENCE,
);
