import {
  analyze,
  checkSizes,
  generateInputs,
  formatDim,
  liftRecord,
  printModule,
  refine,
  type Sizes,
} from "@refinery/ir";
import { batch, checkBatch, checkLift, lift } from "@refinery/ir/lift";
import { compareTensors } from "@refinery/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { lineOf, parse, valuesOf, vector } from "../run.ts";
import {
  agreeing,
  analysisOf,
  askJax,
  fixture,
  lifted,
  PYTHON,
  run,
  source,
  storedCase,
} from "./support.ts";

const stored = (model: string, n: number, name = "n") =>
  source(fixture("models", model, "static", `${n}.mlir`), { [name]: n });
const shapesOf = (text: string) =>
  analysisOf(text).arguments.map(({ shape }) => shape.map(formatDim).join());

/** `x * factor`, as an export at size n would have it. */
function scaled(n: number, factor: number | string) {
  const type = `tensor<${n}xf64>`;
  const literal = typeof factor === "number" ? factor.toExponential(17) : factor;
  const text = `func.func @main(%x: ${type}) -> ${type} {
    %c = stablehlo.constant dense<${literal}> : ${type}
    %0 = stablehlo.multiply %x, %c : ${type}
    return %0 : ${type}
  }`;
  return source(text, { n });
}

describe("from several exports", () => {
  test.each<[string, (n: number) => number]>([
    ["n - 1", (n) => n - 1],
    ["3*n", (n) => 3 * n],
    ["n^2", (n) => n * n],
    ["n/2", (n) => n / 2],
    ["1/n", (n) => 1 / n],
    ["3*n - 3", (n) => 3 * (n - 1)],
    ["1/sqrt(n)", (n) => 1 / Math.sqrt(n)],
    ["0.37/(n - 1)", (n) => 0.37 / (n - 1)],
  ])("a constant that is %s is found and confirmed", async (formula, of) => {
    const { edits, text } = await lifted([5, 7, 11].map((n) => scaled(n, of(n))));
    expect(edits.find(({ what }) => what === "the constant")).toMatchObject({
      formula,
      basis: "confirmed",
    });
    const [result] = await valuesOf(text, [vector(...Array(40).fill(1))]);
    expect(result[39]).toBeCloseTo(of(40), 12);
  });

  test.each<[string, (n: number) => number]>([
    ["n/3", (n) => n / 3],
    ["2*n/3", (n) => (2 * n) / 3],
    ["7*n/10", (n) => (7 * n) / 10],
    ["0.7*n", (n) => 0.7 * n],
    ["n/3 + 1", (n) => n / 3 + 1],
  ])("%s is right to the last bit, since it may be a threshold", async (formula, of) => {
    const { edits, text } = await lifted([17, 32, 50, 127, 3].map((n) => scaled(n, of(n))));
    expect(edits.find(({ what }) => what === "the constant")?.formula).toBe(formula);
    for (const n of [18, 90]) {
      const [result] = await valuesOf(text, [vector(...Array(n).fill(1))]);
      expect(result[0]).toBe(of(n));
    }
  });

  test("a formula that uses up every export is only fitted", async () => {
    const { edits } = await lifted([5, 7].map((n) => scaled(n, 2 * n + 7)));
    expect(edits.find(({ what }) => what === "the constant")?.basis).toBe("fitted");
  });

  test("names and constraints survive the text", async () => {
    const { text } = await lifted([5, 7, 11].map((n) => stored("spring_chain", n, "masses")));
    const analysis = analysisOf(text);
    expect(analysis.results.map(({ shape }) => shape.map(formatDim).join())).toEqual([
      "masses - 1",
      "3*masses",
      "3*masses,3*masses",
    ]);
    expect(checkSizes(analysis, { masses: 0 })).not.toEqual([]);
  });

  test("a model takes only the range and parity of its exports, unless it extrapolates", async () => {
    const sources = [5, 7, 11].map((n) => scaled(n, n));
    const [held, free] = await Promise.all(
      [false, true].map(async (extrapolate) =>
        analysisOf((await lifted(sources, { extrapolate })).text),
      ),
    );
    const taken = (analysis) =>
      [3, 5, 8, 9, 11, 13].filter((n) => checkSizes(analysis, { n }).length === 0);
    expect([taken(held), taken(free)]).toEqual([
      [5, 9, 11],
      [3, 5, 8, 9, 11, 13],
    ]);
    expect(checkSizes(held, { n: 13 })[0].message).toMatch(
      /n <= 11.*another export.*--extrapolate/,
    );
    expect(liftRecord(free)).toEqual({ sizes: { n: [5, 7, 11] }, extrapolate: true });
  });

  test("two dimensions keep the order that every export has them in", async () => {
    const sources = [
      [2, 5],
      [3, 9],
      [8, 12],
    ].map(([n, m]) => {
      const type = `tensor<${n}x${m}xf64>`;
      return source(`func.func @main(%x: ${type}) -> ${type} { return %x : ${type} }`, { n, m });
    });
    const analysis = analysisOf((await lifted(sources, { extrapolate: false })).text);
    expect(checkSizes(analysis, { n: 6, m: 7 })).toEqual([]);
    expect(checkSizes(analysis, { n: 7, m: 6 })).not.toEqual([]);
  });

  test("sizes in the wrong order are refused", () => {
    const [a, b, c] = [5, 7, 11].map((n) => stored("gas_moments", n));
    expect(() => lift([{ ...a, sizes: b.sizes }, { ...b, sizes: a.sizes }, c])).toThrow(
      /those that vary are 5,7,11/,
    );
  });

  test("the check refuses a module that computes something else", async () => {
    const sources = [5, 7, 11].map((n) => stored("gas_moments", n));
    const wrong = (await lifted(sources)).text.replace("dense<-3>", "dense<-2>");
    await expect(checkLift(parse(wrong), sources, run)).rejects.toThrow(
      /Against 5.mlir, result\[1\] differs/,
    );
  });
});

describe("from one export", () => {
  test("3 bodies are told from 3 coordinates", async () => {
    const { text } = await lifted([stored("nbody", 3)], { keepOthers: true });
    expect(shapesOf(text).slice(0, 3)).toEqual(["n,3", "n,3", "n"]);
  });

  test.each([5, 7, 11])(
    "the constants that gas_moments baked in at %i are put to the user",
    (n) => {
      const { module, questions } = lift([stored("gas_moments", n)]);
      expect(module).toBeUndefined();
      const suspects = questions.filter(({ suggestion }) => suggestion !== "keep");
      expect(suspects.map(({ value }) => Number(value))).toEqual([n, 3 * (n - 1), 1 / n, n * n]);
    },
  );

  test("every constant is asked about, and the answers alone free no size", () => {
    const likelihood = scaled(24, -12 * Math.log(2 * Math.PI));
    expect(lift([likelihood], { extrapolate: true }).questions.map(({ id }) => id)).toEqual(["L2"]);
    const { module, notes } = lift([likelihood], { keepOthers: true });
    expect([module, notes[0].message]).toEqual([
      undefined,
      expect.stringContaining("--extrapolate"),
    ]);
  });

  test("an answer must give the export's number, and name a question", () => {
    const answering = (answers: Record<string, string>) => () => lift([scaled(7, 6)], { answers });
    expect(answering({ L2: "n" })).toThrow(/L2 is 6.* which n does not give/);
    expect(answering({ L2: "keep", L9: "n" })).toThrow(/Nothing is called "l9"/);
  });

  test("keep leaves a number, and any constant can be given a formula", async () => {
    const ones = [vector(1, 1, 1)];
    const kept = await lifted([scaled(7, 7)], { keepOthers: true });
    expect(await valuesOf(kept.text, ones)).toEqual([[7, 7, 7]]);
    const hidden = await lifted([scaled(7, Math.exp(0.7))], { answers: { L2: "exp(n/10)" } });
    expect((await valuesOf(hidden.text, ones))[0][0]).toBeCloseTo(Math.exp(0.3), 14);
  });

  test("a table takes a formula of its position", async () => {
    const squares = scaled(5, "[0.0, 1.0, 4.0, 9.0, 16.0]");
    expect(lift([squares], { keepOthers: true, extrapolate: true }).module).toBeUndefined();
    const { text } = await lifted([squares], { answers: { L2: "i0^2" } });
    expect((await valuesOf(text, [vector(...Array(7).fill(1))]))[0][6]).toBe(36);
  });

  test("axes that nothing tells apart are asked about, and a named axis is followed", async () => {
    const square = `func.func @main(%x: tensor<4x4xf64>) -> tensor<4x4xf64> { return %x : tensor<4x4xf64> }`;
    expect(lift([source(square, { n: 4 })]).questions.map(({ id }) => id)).toContain("arg0.axis0");
    const { text } = await lifted([source(square, { n: 4 })], { answers: { "arg0.axis1": "n" } });
    expect(shapesOf(text)).toEqual(["4,n"]);
  });

  test("a Reactant export gets a free particle count", async () => {
    const { text } = await lifted(
      [source(fixture("cases", "reactant-static-export", "input.mlir"), { n: 7 })],
      { keepOthers: true },
    );
    expect(shapesOf(text)).toEqual(["n,3", "n,3", "3,3", ""]);
  });
});

describe.skipIf(!PYTHON)("against JAX, through upstream's refinement", () => {
  const sizes = (...all: number[]) => all.map((n) => ({ n }));
  const usual = [sizes(9, 14, 19), sizes(6, 23, 40)];
  /** The sizes that are exported, and those that are then tried. */
  const CASES: Record<string, Sizes[][]> = {
    plate: [
      [
        { h: 5, w: 9 },
        { h: 7, w: 6 },
        { h: 24, w: 37 },
      ],
      [
        { h: 20, w: 4 },
        { h: 3, w: 17 },
      ],
    ],
    ...Object.fromEntries(
      "restrict pooled scan reverse_scan tables statistics single_precision noise solve flat_state deposit"
        .split(" ")
        .map((name) => [name, usual]),
    ),
  };
  const REFUSED = ["unrolled", "lawless"];
  const EDITED = { mean: 7, last: 7, running: 7, ring: 6, decay: 7, spacing: 0.8975 };
  /** The last size of each is only compared with. */
  const SPREAD = {
    spectrum: [6, 9, 19, 40, 14],
    hessenberg: [4, 7, 12, 9],
    search: [9, 11, 13, 200],
    head: [8, 11, 17, 30, 61, 22],
    pairs: [5, 12, 1_000_001],
    harmless: [7, 12],
  };
  const exported = new Map<string, ReturnType<typeof source>[]>();

  beforeAll(() => {
    const wanted = [
      ...Object.entries(CASES).map(([name, [seen]]) => [name, name, seen] as const),
      ...REFUSED.map((name) => [name, name, usual[0]] as const),
      ...Object.entries(SPREAD).map(([name, seen]) => [name, name, sizes(...seen)] as const),
      ...Object.keys(EDITED).map((name) => [name, name, sizes(7)] as const),
      ["odd", "restrict", sizes(11, 17, 29)] as const,
    ];
    const texts = askJax(
      wanted.flatMap(([, name, seen]) => seen.map((each) => ["export", name, each])),
    );
    for (const [key, , seen] of wanted)
      exported.set(
        key,
        seen.map((each) => source(texts.shift()!, each)),
      );
  });

  async function expectAll(requests: [label: string, request: () => Promise<unknown[]>][]) {
    const failures: Record<string, string> = {};
    const ready: [string, unknown[]][] = [];
    for (const [label, request] of requests)
      await request().then(
        (made) => ready.push([label, made]),
        (fault) => (failures[label] = String(fault)),
      );
    askJax(ready.map(([, made]) => made)).forEach(
      (said, i) => said && (failures[ready[i][0]] = said),
    );
    expect(failures).toEqual({});
  }

  test("several exports give JAX's results at unseen sizes", () =>
    expectAll(
      Object.entries(CASES).flatMap(([name, [, unseen]]) =>
        unseen
          .slice(0, 2)
          .map((each): [string, () => Promise<unknown[]>] => [
            `${name} at ${Object.values(each).join()}`,
            async () => ["matches_jax", name, (await lifted(exported.get(name)!)).text, each],
          ]),
      ),
    ));

  test("so does one export, once its questions are answered", () =>
    expectAll([
      [
        "nbody",
        async () => [
          "matches_case",
          (await lifted([stored("nbody", 3)], { keepOthers: true })).text,
          ...storedCase("nbody", 0),
        ],
      ],
      ...["gas_moments", "spring_chain", "tight_binding"].map(
        (model): [string, () => Promise<unknown[]>] => [
          model,
          async () => [
            "matches_case",
            (await lifted([stored(model, 7)], agreeing(stored(model, 7)))).text,
            ...storedCase(model, 0),
          ],
        ],
      ),
      ...["plate", "scan", "reverse_scan", "tables", "flat_state", "deposit"].map(
        (name): [string, () => Promise<unknown[]>] => [
          name,
          async () => {
            const one = exported.get(name)![2];
            return [
              "matches_jax",
              name,
              (await lifted([one], agreeing(one))).text,
              CASES[name][1][0],
            ];
          },
        ],
      ),
    ]));

  /** Lifts all but the last export, and runs the result and that one. */
  async function expectLast(name: string, options = { extrapolate: false }) {
    const [all, unseen] = [exported.get(name)!, exported.get(name)!.at(-1)!];
    const result = await lifted(all.slice(0, -1), options);
    const inputs = generateInputs(unseen.analysis, {}, 1);
    const [actual] = await run(analysisOf(result.text), unseen.sizes, [inputs]);
    const [expected] = await run(unseen.analysis, {}, [inputs]);
    const tolerance = { rtol: 1e-12, atol: 1e-12 };
    expect(expected.filter((want, i) => !compareTensors(actual[i], want, tolerance).equal)).toEqual(
      [],
    );
    return result;
  }

  test("a slice that short exports leave out becomes a minimum", async () => {
    const { edits } = await expectLast("head");
    expect(edits.map(({ formula }) => formula)).toContain("min(n, 20)");
  });

  test("a search is known by its form, though every export takes 4 steps", async () => {
    const { edits } = await expectLast("search", { extrapolate: true });
    expect(edits.find(({ values }) => values === "4, 4, 4")?.formula).toBe("ceil(log2(n + 1))");
  });

  test.each([
    ["spectrum", "refinery.dynamic_fft"],
    ["hessenberg", "refinery.dynamic_call"],
  ])("%s gets our own spelling, which batch keeps", async (name, target) => {
    const { text, notes } = await expectLast(name);
    expect(notes.map(({ message }) => message).join()).toContain(target);
    const [analysis, options] = [analysisOf(text), { args: [0], name: "b" }];
    const { module } = batch(analysis, options);
    await checkBatch(module, analysis, options, run);
    expect(printModule(module)).toContain(target);
    expect(liftRecord(analyze(module))?.sizes).toEqual({ n: SPREAD[name].slice(0, -1) });
  });

  test("an export too large to run is checked by its structure", async () => {
    const sources = exported.get("pairs")!;
    const { module } = lift(sources);
    const constantsOnly = (analysis, ...rest) => {
      expect(analysis.arguments).toEqual([]);
      return run(analysis, ...rest);
    };
    expect(await checkLift(module!, sources, constantsOnly)).toEqual([]);
  });

  test.each(Object.entries(EDITED))("a ? typed into %s is refused for its %d", (name, number) => {
    const analysis = analysisOf(exported.get(name)![0].text.replaceAll("tensor<7x", "tensor<?x"));
    const all = Object.fromEntries(analysis.dimensions.map((each) => [each.name, 14]));
    expect(() => refine(analysis, all)).toThrow(`The number ${number}`);
  });

  test("a ? that no number meets is harmless", async () => {
    const [seven, twelve] = exported.get("harmless")!;
    const inputs = [vector(...Array(12).keys())];
    expect(await valuesOf(seven.text.replaceAll("tensor<7x", "tensor<?x"), inputs)).toEqual(
      await valuesOf(twelve.text, inputs),
    );
  });

  test("exports that all leave one remainder accept no other", async () => {
    const { text, notes } = await lifted(exported.get("odd")!);
    expect(notes.map(({ code }) => code)).toContain("lift-remainder");
    expect(checkSizes(analysisOf(text), { n: 12 })).not.toEqual([]);
    expect(checkSizes(analysisOf(text), { n: 35 })).toEqual([]);
  });

  test.each([
    ["unrolled", /differ in structure.*unrolled/, "stablehlo."],
    ["lawless", /follows no simple formula/, "stablehlo.constant"],
  ])("%s is refused with the reason and its line", (name, reason, line) => {
    const sources = exported.get(name)!;
    expect(() => lift(sources)).toThrow(reason);
    try {
      lift(sources);
    } catch (fault) {
      expect(lineOf(sources[0].text, fault.diagnostics[0].span)).toContain(line);
    }
  });
});
