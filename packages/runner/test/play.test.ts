import { createInterpreter } from "@refinery/engines/interpreter";
import { readText } from "@refinery/ir";
import { fromValues, toValues } from "@refinery/tensor";
import { fromParts, newDocument, partBytes, toParts } from "@refinery/workspace";
import { describe, expect, test } from "vitest";
import * as runner from "../src/index.ts";

const { feedbackOf, firstStep, Plan, Player, steer } = runner;
const engine = createInterpreter();
const value = (text) => ({ kind: "value", text: String(text) });
const formula = (text) => ({ kind: "formula", formula: text, seed: 0 });
const array = (...values) => ({
  kind: "array",
  name: "a",
  tensor: fromValues("f64", [values.length], values),
});

describe("wiring", () => {
  const port = (name) => ({ name, dtype: name.endsWith("n") ? "i32" : "f64", shape: [2] });
  const wires = (args, results, document = {}) =>
    feedbackOf(document, { arguments: args.map(port), results: results.map(port) }).map(
      ({ result, argument }) => `${result}>${argument}`,
    );

  test.each([
    [
      ["x", "v"],
      ["result.v", "result.x"],
      ["result.v>v", "result.x>x"],
    ],
    [["s['x']", "s['v']"], ["result[0]['v']", "result[1]"], ["result[0]['v']>s['v']"]],
    [["x", "v"], ["result[0]", "result[1]"], []],
    [["x"], ["result.old.x", "result.new.x"], []],
    [["x", "n"], ["result.y"], []],
  ])("%j and %j give %j", (args, results, expected) => {
    expect(wires(args, results)).toEqual(expected);
  });

  test("the user's wires hold where they fit", () => {
    const feedback = [
      { result: "a", argument: "x" },
      { result: "a", argument: "n" },
    ];
    expect(wires(["x", "n"], ["a", "x"], { feedback })).toEqual(["a>x"]);
  });

  test.each([
    [1, ["r0>x", "r1>v"]],
    [2, []],
  ])(
    "a document of format version %i without wiring has %j, also once saved again",
    (version, expected) => {
      const files = (document) =>
        new Map([...toParts(document)].map(([k, part]) => [k, partBytes(part)]));
      const stored = files(newDocument(readText("")));
      const manifest = {
        ...JSON.parse(new TextDecoder().decode(stored.get("manifest.json"))),
        version,
      };
      const opened = fromParts(stored.set("manifest.json", partBytes(JSON.stringify(manifest))));
      expect(wires(["x", "v"], ["r0", "r1"], fromParts(files(opened)))).toEqual(expected);
      expect(wires(["x", "v"], ["result.x", "r1"], opened)).toEqual(["result.x>x"]);
    },
  );
});

/** `x` becomes `sqrt(x) * gain + push`, and `t` doubles. */
const model =
  readText(`func.func @main(%x: tensor<2xf64>, %gain: tensor<2xf64>, %push: tensor<2xf64>, %t: tensor<f64>, %k: tensor<f64>) -> (tensor<2xf64>, tensor<f64>) {
  %0 = stablehlo.sqrt %x : tensor<2xf64>
  %1 = stablehlo.multiply %0, %gain : tensor<2xf64>
  %2 = stablehlo.add %1, %push : tensor<2xf64>
  %3 = stablehlo.add %t, %t : tensor<f64>
  return %2, %3 : tensor<2xf64>, tensor<f64>
}`);
const inputs = { x: formula("256*k"), gain: value(1), push: value(0), t: value(1), k: value(1) };
const plan = Plan.of(model, { inputs });
const { arguments: ports, results } = plan.analysis;
const feedback = [
  { result: results[0].name, argument: "x" },
  { result: results[1].name, argument: "t" },
];
const onward = (course, way, changes = {}) =>
  steer(course, way, ports, { ...runner.lastLeg(course).inputs, ...changes }, feedback);
const courseOf = (...changes) =>
  changes.reduce((course, change) => onward(course, "next", change), firstStep(inputs));
const planOf = (course) => plan.with({ inputs: runner.lastLeg(course).inputs });

async function replayed(course, player = new Player()) {
  const xs = [];
  for await (const frame of player.replay(planOf(course), engine, course)) {
    xs.push(toValues(await runner.readHeld(frame.results[0]))[0]);
  }
  return xs;
}

async function withItsState(course) {
  const player = new Player();
  await replayed(course, player);
  return runner.withState(course, await runner.stateOf(player.frames.at(-1)));
}

test("a replay takes each step under the inputs that it had", async () => {
  const course = courseOf({}, { gain: value(8) }, {});
  expect(await replayed(course)).toEqual([16, 4, 16, 32]);
  expect(await replayed(onward(course, "again", { gain: value(2) }))).toEqual([16, 4, 16, 8]);
  expect(await replayed(await withItsState(course))).toEqual([32]);
});

test("only a new first value of what is fed back calls for a new start", () => {
  const course = courseOf({});
  expect(onward(course, "again", { t: { ...value(1), range: { min: 0, max: 9 } } })).toBe(course);
  for (const change of [{ t: value(2) }, { x: value(3) }, { k: value(2) }]) {
    expect(onward(course, "again", change)).toBeUndefined();
    expect(onward(course, "next", change)).toBeUndefined();
  }
});

test("a player keeps two steps' buffers, and none that it has let go is used", async () => {
  const live = new Set();
  const counted = (held) => {
    const own = {
      ...held,
      read: () => (live.has(own) ? held.read() : Promise.reject(new Error("disposed"))),
      dispose: () => expect(live.delete(own)).toBe(true),
    };
    live.add(own);
    return own;
  };
  const counting = {
    ...engine,
    async compile(module) {
      const executable = await engine.compile(module);
      const runResident = async (given) => {
        const outcome = await executable.runResident(given);
        return { ...outcome, results: outcome.results.map(counted) };
      };
      return { ...executable, runResident };
    },
  };
  const player = new Player();
  const course = courseOf({}, {}, {}, {}, {}, {}, {});
  for await (const _ of player.replay(plan, counting, course))
    expect(live.size).toBeLessThanOrEqual(6);
  const frame = player.frames.at(-1);
  // An answer that is never used, as after Stop.
  await player.next(frame, plan, feedback);
  const again = await player.again(frame, plan, feedback);
  expect(toValues(await again.results[1].read())).toEqual([2 ** 8]);
  player.keep();
  expect(live.size).toBe(0);
});

test("the step that spoilt an argument is found, under the inputs of the time", async () => {
  const course = await withItsState(courseOf({}, { push: value(-9) }, {}, { push: value(0) }, {}));
  const found = await runner.spoilingStep(planOf(course), engine, course, "x", false);
  expect(found.step).toBe(4);
  expect(runner.lastLeg(found).inputs.push).toEqual(value(-9));
  expect(toValues(runner.lastLeg(found).state.x)).toEqual([-7, -7]);
});

test("a shared course leaves out an array that was taken out of the document", async () => {
  const course = await withItsState(courseOf({ gain: array(8, 8) }, { gain: value(1) }));
  const shared = runner.sharedCourse(course, inputs);
  expect(JSON.stringify(shared)).not.toContain("array");
  expect(await replayed(shared)).toEqual([Math.sqrt(32)]);
  expect(runner.withoutState(shared)).toBeUndefined();
});

test("a shared step is one plain run, in which a formula still reads first values", async () => {
  const course = await withItsState(courseOf({ push: formula("t") }, {}));
  const document = { ...newDocument(model), ...planOf(course).job, feedback, played: course };
  const run = await runner.resumed(planOf(course), document).run(engine);
  expect(run.results.map(toValues)).toEqual([[Math.sqrt(5) + 1, Math.sqrt(5) + 1], [8]]);
  expect(
    runner.resumed(plan.with({ inputs: { ...inputs, k: value(2) } }), document),
  ).toBeUndefined();
});

test("a stored course that is out of order, or whose state does not fit, is refused", async () => {
  const [first, second] = courseOf({}).legs;
  for (const legs of [[], [second], [second, first], [first, { ...second, from: 3 }]]) {
    expect(() => toParts({ ...newDocument(model), played: { step: 2, legs } })).toThrow(/"played/);
  }
  const legs = [{ ...second, state: { x: array(1).tensor } }];
  await expect(replayed({ step: 2, legs })).rejects.toThrow("At step 2, x would be f64[1]");
});
