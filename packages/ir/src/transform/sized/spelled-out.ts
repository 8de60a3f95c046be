import { walk } from "../../core/module.ts";
import type { SizedOp, SizedRegion, SizedValue as V } from "../../core/sized.ts";
import { attributesOf, hasTrait, literalOf } from "../../ops/registry.ts";

// JAX exports a complex `exp` or a real `erfc` as a hundred ops or so, with a constant or another
// formula at special points. Those are unreadable, and differentiated op by op they can be wrong where
// the function is smooth. So each is known by a digest of its ops and constants.

/** In single and double precision. test/derivative/spelled-out.test.ts prints any that is missing. */
const KNOWN = {
  exponential: ["63r7tu-15ylxt6", "1v2rgil-d0dy5k"],
  log: ["psur5e-7hs0cq", "1al4do9-h9zyjp"],
  log_plus_one: ["o0n31r-1dld0je", "cl6wx8-pbz5jz"],
  sqrt: ["t6tqbh-1w7td6b", "zn3jzn-du7nc6"],
  sine: ["16qjhbw-1s8lx2o", "11wtlj2-i0hwlu"],
  cosine: ["ytdcvr-eel0hr", "1t1xa30-1kx2sme"],
  atan: ["1bx8tww-pzjt3s", "wumh1a-vu4651"],
  square: ["mnwa2q-12kg39b", "2dlvf8-hb2ypv"],
  bessel_i1e: ["t2teea-5gsque", "1hpjgch-1nc1gag"],
  bessel_i0e: ["1y4huwt-n4v2ou", "zoyeh6-qdtotv"],
  lgamma: ["dqip4c-b2xw27", "1ub1t48-rtg2m2"],
  digamma: ["70anwi-8bk3w4", "1bzfv61-z854wa"],
  erfc: ["10yiydb-o6u92j", "iuh03v-10jpawt"],
  erf_inv: ["hb8tii-9fyrgs", "112opmb-dsecym"],
};

export type SpelledOut = keyof typeof KNOWN;

const NAMES = new Map(
  Object.entries(KNOWN).flatMap(([name, all]) => all.map((digest) => [digest, name as SpelledOut])),
);

/** Each of them takes one of these of its argument. */
const FIRST = /^stablehlo\.(real|imag|abs|negate)$/;
/** None is deeper, so a long chain costs no more than a short one. */
const MAX_DEPTH = 100;

interface Formula {
  readonly digest: string;
  readonly depth: number;
}

/** Two lanes of FNV-1a. */
function formula(head: string, parts: readonly Formula[] = []): Formula {
  const text = [head, ...parts.map(({ digest }) => digest)].join();
  let [a, b] = [0x811c9dc5, 1];
  for (let i = 0; i < text.length; i++) {
    a = Math.imul(a ^ text.charCodeAt(i), 0x01000193);
    b = Math.imul(b ^ text.charCodeAt(i) ^ (a >>> 15), 0x5bd1e995);
  }
  const digest = `${(a >>> 0).toString(36)}-${(b >>> 0).toString(36)}`;
  return { digest, depth: 1 + Math.max(0, ...parts.map(({ depth }) => depth)) };
}

/** For each value that is an elementwise formula of one other, the digest by each such other. */
export function formulasIn(region: SizedRegion, ofConstants = false): Map<V, Map<V, Formula>> {
  const ops: SizedOp[] = [];
  walk(region, (op) => ops.push(op));
  const starts = new Set(ops.filter(({ name }) => FIRST.test(name)).map((op) => op.operands[0]));
  const constants = new Map<V, Formula>();
  const formulas = new Map<V, Map<V, Formula>>();
  const sourcesOf = (x: V) => [...(starts.has(x) ? [x] : []), ...(formulas.get(x)?.keys() ?? [])];
  const itself = formula("x");

  for (const op of ops) {
    const { name, operands, results } = op;
    const literal = literalOf(op);
    // A function of a constant has no derivative to get wrong, but it is as long to read.
    if (ofConstants && operands.length === 0 && starts.has(results[0])) continue;
    if (literal && (literal.splat || literal.type.shape.length === 0))
      constants.set(results[0], formula(`${literal.type.dtype} ${literal.bytes.join()}`));
    if (name === "stablehlo.broadcast_in_dim" && constants.has(operands[0]))
      constants.set(results[0], constants.get(operands[0])!);
    if (!hasTrait(op, "elementwise") || results.length !== 1) continue;
    const direction = name === "stablehlo.compare" ? attributesOf(op, name).direction : "";
    const head = `${name} ${direction} ${results[0].type.dtype}`;
    const varying = operands.find((x) => !constants.has(x));
    if (!varying) {
      constants.set(
        results[0],
        formula(
          head,
          operands.map((x) => constants.get(x)!),
        ),
      );
      continue;
    }
    const own = new Map<V, Formula>();
    for (const source of sourcesOf(varying)) {
      const parts = operands.map((x) =>
        x === source ? itself : (constants.get(x) ?? formulas.get(x)?.get(source)),
      );
      if (parts.every((part): part is Formula => part !== undefined && part.depth < MAX_DEPTH))
        own.set(source, formula(head, parts));
    }
    if (own.size > 0) formulas.set(results[0], own);
  }
  return formulas;
}

/** The values that are one function of another, with that function's own op. */
export function spelledOut(
  region: SizedRegion,
  ofConstants = false,
): Map<V, { name: SpelledOut; of: V }> {
  const found = new Map<V, { name: SpelledOut; of: V }>();
  for (const [value, formulas] of formulasIn(region, ofConstants))
    for (const [of, { digest }] of formulas) {
      const name = NAMES.get(digest);
      if (name) found.set(value, { name, of });
    }
  return found;
}
