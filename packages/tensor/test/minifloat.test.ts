import { describe, expect, test } from "vitest";
import { decodeMinifloat, encodeMinifloat, MINIFLOATS, roundMinifloat } from "../src/index.ts";
import { fromBase64, PYTHON, python } from "./python.ts";

const formats = Object.entries(MINIFLOATS);

test.each(formats)("%s: every number survives decoding and encoding", (_, format) => {
  for (let bits = 0; bits < 2 ** format.bits; bits++) {
    const value = decodeMinifloat(format, bits);
    if (!Number.isNaN(value) && encodeMinifloat(format, value) !== bits) {
      expect.fail(
        `${bits} decodes to ${value}, which encodes to ${encodeMinifloat(format, value)}`,
      );
    }
  }
});

test("rounds once from f64, where going through f32 would round twice", () => {
  expect(roundMinifloat(MINIFLOATS.f16, 1 + 2 ** -11 + 2 ** -40)).toBe(1 + 2 ** -10);
  expect(roundMinifloat(MINIFLOATS.f16, 1 + 2 ** -11)).toBe(1);
});

describe.skipIf(!PYTHON)("against ml_dtypes", () => {
  const reference = PYTHON
    ? python(
        `
import ml_dtypes
np.seterr(all="ignore")
out = {}
for name, bits in given:
    special = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}
    t = special.get(name) or getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}")
    values = np.arange(2**bits).astype(f"u{(bits + 7) // 8}").view(t).astype(np.float64)
    finite = np.unique(values[np.isfinite(values)])
    middles = ((finite[1:] + finite[:-1]) / 2).astype(np.float32)
    top = finite[-1]
    edges = np.array([np.inf, -np.inf, top * 1.01, top * 1.07, top * 1.2, top * 3, -top * 3, 0, -0.0], np.float32)
    probes = np.concatenate([middles, np.nextafter(middles, np.inf), np.nextafter(middles, -np.inf), edges])
    if name == "f8E8M0FNU":
        # ml_dtypes rounds f32 subnormals by their bit pattern, not by their value.
        probes = probes[~((probes > 0) & (probes < 2.0**-126))]
    out[name] = [b64(a.astype(np.float64).tobytes()) for a in (values, probes, probes.astype(t))]
answer(out)`,
        formats.map(([name, format]) => [name, format.bits]),
      )
    : {};

  test.each(formats)("%s decodes and rounds alike, ties and overflow included", (name, format) => {
    const [values, probes, rounded] = reference[name].map((text: string) => [
      ...new Float64Array(fromBase64(text).buffer),
    ]);
    expect(values).toHaveLength(2 ** format.bits);
    expect(values.filter((v, bits) => !Object.is(v, decodeMinifloat(format, bits)))).toEqual([]);
    expect(probes.filter((v, i) => !Object.is(rounded[i], roundMinifloat(format, v)))).toEqual([]);
  });
});
