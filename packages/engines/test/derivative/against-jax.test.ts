import { readFileSync } from "node:fs";
import { compareTensors, decodeText, readArrays } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { toleranceFor } from "../run.ts";
import { derived, inner, noiseLike, run } from "./support.ts";

const arrays = readArrays(
  "cases.npz",
  new Uint8Array(readFileSync("fixtures/derivatives/cases.npz")),
);
const under = (prefix) => [...arrays].filter(([key]) => key.startsWith(prefix)).map(([, x]) => x);
const names = [...new Set([...arrays.keys()].map((key) => key.split("/")[0]))];
const engine = createWasmEngine();

describe.each(names)("%s", (name) => {
  const text = decodeText(arrays.get(`${name}/text`).data);

  test("has JAX's forward derivative, and its transpose in reverse, at two sizes", async () => {
    const wrt = [...under(`${name}/1/input`).keys()];
    const [jvp, vjp] = ["jvp", "vjp"].map((mode) => derived(text, mode, wrt));
    for (const n of [1, 4]) {
      const [inputs, seeds, tangents] = ["input", "seed", "tangent"].map((kind) =>
        under(`${name}/${n}/${kind}`),
      );
      const forward = await run(jvp, [...inputs, ...seeds], n === 1 ? undefined : engine);
      const faults = tangents.map(
        (want, i) =>
          compareTensors(forward[tangents.length + i], want, toleranceFor(want, 1e-9, 0)).message,
      );
      expect(faults).toEqual(tangents.map(() => ""));

      const weights = tangents.map(noiseLike);
      const reverse = await run(vjp, [...inputs, ...weights], engine);
      const [pushed, pulled] = [
        inner(weights, tangents),
        inner(reverse.slice(tangents.length), seeds),
      ];
      expect(Math.abs(pulled.value - pushed.value)).toBeLessThanOrEqual(1e-9 * pushed.size);
      expect(reverse.flatMap(({ data }) => [...data]).some(Number.isNaN)).toBe(false);
    }
  });
});
