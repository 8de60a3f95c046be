// Follows each lesson's steps in order, on one page, and checks what the lesson says will happen.
import { readFileSync } from "node:fs";
import { toValues } from "@refinery/tensor";
import { afterAll, expect, test } from "vitest";
import { EXAMPLES } from "../src/gallery/examples.ts";
import { figureOf } from "../src/plots/subject.ts";
import { resolveView } from "../src/plots/view.ts";
import { Browser } from "./browser.ts";
import { formula } from "./models.ts";
import { newUser } from "./user.ts";

const browser = new Browser();
afterAll(() => browser.close());
const user = newUser(browser);
const { shown, set, play, store } = user;
const fit = () => user.fit();

const scalar = (name) => shown(name)[0];
const sum = (values) => values.reduce((a, b) => a + b, 0);
const span = (values) => Math.max(...values) - Math.min(...values);
const column = (values, width, c) => values.filter((_, i) => i % width === c);
const trace = (name) => user.run().output.trace.columns.get(`result.${name}`)[0];
const resize = (sizes) => user.do(() => store.setSizes(sizes));
const input = async (name) =>
  toValues(
    (await user.client.analyst.call("run", "inputs", [`input.${name}`])).get(`input.${name}`),
  );
const sweep = (result, key, min, max, count) =>
  user.sweep({ result: `result.${result}`, key, count, ranges: { [key]: { min, max } } });
const firstNaN = async () => (await user.debugging(() => user.debug.findNaN(false))).hunt;

/** By lesson: some words of each step, in order, with what doing it must show. */
const LESSONS = {
  orbits: {
    async "a bridge between the discs and a tail behind each"() {
      // A star's place along the line from its own core (0) to the other (1).
      const along = () => {
        const at = shown("positions");
        return Array.from({ length: 798 }, (_, star) => {
          const [own, other] = [star % 2, 1 - (star % 2)];
          const from = (body) => [0, 1].map((c) => at[3 * body + c] - at[3 * own + c]);
          const [[x, y], [u, v]] = [from(star + 2), from(other)];
          return { own, far: Math.hypot(x, y) > 1.2, place: (x * u + y * v) / (u * u + v * v) };
        });
      };
      expect(along().filter(({ far }) => far)).toEqual([]);
      await play(220);
      const drawn = along().filter(({ far }) => far);
      expect(drawn.filter(({ place }) => place > 0).length).toBeGreaterThan(10);
      for (const galaxy of [0, 1]) {
        expect(
          drawn.filter(({ own, place }) => own === galaxy && place < 0).length,
        ).toBeGreaterThan(10);
      }
    },
    async "an `[n, n, 3]` array"() {
      await resize({ n: 100 });
      const [largest] = await user.client.analyst.call("shapes", "shapeGroups");
      expect(largest.extents).toEqual([100, 100, 3]);
    },
    async "wobble but not drift"() {
      const wander = () => span(trace("energy")) / Math.abs(trace("energy")[0]);
      await play(150);
      expect(wander()).toBeLessThan(1e-3);
      await set("dt", 0.2);
      await play(100);
      expect(wander()).toBeGreaterThan(1e-2);
    },
  },
  heat: {
    async "see the heat find the gaps"() {
      const walls = await input("conductivity");
      await play(10);
      // Six cells behind the left wall, whose middle is column 50.
      const [gap, wall] = [1, 0.001].map((kappa) => {
        const rows = column(shown("temperature"), 192, 56).filter(
          (_, y) => walls[192 * y + 50] === kappa,
        );
        return sum(rows) / rows.length;
      });
      expect(gap).toBeGreaterThan(1.5 * wall);
      expect(span(trace("total_heat"))).toBeLessThan(1e-12 * scalar("total_heat"));
    },
    async "Past 1/4 the scheme is unstable"() {
      await set("fourier", 0.25);
      await play(5);
      expect(scalar("hottest")).toBeLessThanOrEqual(1);
      await set("fourier", 0.3);
      await play(2);
      const field = shown("temperature");
      const peak = field.indexOf(scalar("hottest"));
      expect(field[peak]).toBeGreaterThan(1e3);
      expect(field[peak + (peak % 192 ? -1 : 1)]).toBeLessThan(-1e3);
    },
    async "draw your own walls"() {
      await user.do(() => store.setInput("conductivity", formula("abs(y - 0.3) < 0.02 ? 0 : 1")));
      await set("fourier", 0.2);
      await user.do(user.control.reset);
      await play(3);
      expect(Math.max(...column(shown("temperature"), 192, 63))).toBeLessThan(0.01);
      expect(Math.min(...column(shown("temperature"), 192, 52))).toBeGreaterThan(0.1);
    },
  },
  tunnelling: {
    async "The fringes"() {
      const crests = () =>
        shown("density").filter((d, i, all) => d > 0.05 && d > all[i - 1] && d > all[i + 1]);
      expect(crests()).toHaveLength(1);
      await play(80);
      expect(crests().length).toBeGreaterThan(3);
    },
    async "It falls nearly as"() {
      await set("duration", 50);
      const { x, y } = await sweep("transmitted", "input.width", 1, 3, 2);
      const kappa = 1.5 * Math.sqrt(1.3 - 1);
      const ratio = Math.log(y[0][0] / y[1][0]) / (x[1] - x[0]) / (2 * kappa);
      expect(Math.abs(ratio - 1)).toBeLessThan(0.2);
    },
    async "choose its real part"() {
      const tensor = user.run().output.results.get("result.psi");
      const line = (part) => {
        const view = resolveView(tensor, { part });
        return figureOf({ name: "result.psi", tensor, view, choice: {} }).series[0].y;
      };
      const [wave, envelope] = [line("real"), line("magnitude")];
      expect(wave.every((each, i) => Math.abs(each) <= envelope[i])).toBe(true);
      expect(Math.min(...wave)).toBeLessThan(-0.8 * Math.max(...envelope));
    },
  },
  ising: {
    async "domains of every size"() {
      // Over 8 cells, spins still know of each other near T_c, and not at all when it is hot.
      const correlation = () => {
        const spins = shown("spins");
        return (
          sum(spins.map((spin, i) => spin * spins[(i + 8 * 128) % spins.length])) / spins.length
        );
      };
      await set("temperature", 4);
      await play(5);
      expect(Math.abs(correlation())).toBeLessThan(0.05);
      await set("temperature", 2.27);
      await play(40);
      expect(correlation()).toBeGreaterThan(0.2);
    },
    async hysteresis() {
      await set("temperature", 1.5);
      await set("field", 0.3);
      await play(25);
      expect(scalar("magnetization")).toBeGreaterThan(0.95);
      await set("field", -0.1);
      await play(10);
      expect(scalar("magnetization")).toBeGreaterThan(0.9);
      await set("field", -0.5);
      await play(40);
      expect(scalar("magnetization")).toBeLessThan(-0.9);
    },
    async "Type an odd `n`"() {
      await resize({ n: 127 });
      expect(user.run().failure[0].message).toMatch(/even|multiple of 2|mod/);
    },
  },
  lorenz: {
    async "follow the paths"() {
      const before = shown("paths");
      await play(1);
      expect(shown("paths").slice(0, 9)).toEqual(before.slice(4 * 9, 5 * 9));
      await play(5);
    },
    async "It climbs roughly along a line"() {
      const { y } = await sweep("log_spread", "dimension.t", 250, 4000, 6);
      const spread = y.flat();
      expect(spread[0]).toBeLessThan(-1.5);
      expect(spread[1]).toBeGreaterThan(spread[0] + 0.5);
      expect(Math.max(...spread.slice(2))).toBeGreaterThan(1);
      expect(Math.max(...spread)).toBeLessThan(2);
    },
    async "spiral into a steady roll"() {
      const lastTurns = () => column(shown("paths").slice(-9 * 200), 9, 2);
      expect(span(lastTurns())).toBeGreaterThan(10);
      await set("rho", 14);
      expect(span(lastTurns())).toBeLessThan(0.2);
      expect(lastTurns()[0]).toBeCloseTo(14 - 1, 0);
      expect(user.run().output.step).toBe(7);
    },
  },
  bands: {
    async "The gaps close"() {
      expect(scalar("gap")).toBeGreaterThan(0.1);
      await set("depth", 0);
      expect(Math.abs(scalar("gap"))).toBeLessThan(1e-9);
      const folded = (await input("k")).flatMap((k) =>
        [0, 1, 2, 3, 4].map((j) => -2 * Math.cos((k + 2 * Math.PI * j) / 5)).sort((a, b) => a - b),
      );
      expect(shown("energies")).toEqual(folded.map((energy) => expect.closeTo(energy, 9)));
    },
    async "the bands flatten"() {
      const widths = () => [0, 1, 2, 3, 4].map((band) => span(column(shown("energies"), 5, band)));
      const before = widths();
      await set("depth", 3);
      widths().forEach((width, band) => expect(width).toBeLessThan(before[band] / 2));
    },
    async "rewritten for cuSolver"() {
      const job = { ...user.client.jobOf(user.state()), engine: { address: {}, platform: "cuda" } };
      const { text } = await user.client.analyst.callOn(job, "shapes", "refinedText");
      expect(user.state().document.source.text).toMatch(/lapack_zheev/);
      expect(text).toMatch(/cusolver_syevd/);
    },
  },
  fit: {
    async "turns out to trade against `width`"() {
      const { of, correlations, converged } = await fit();
      expect(converged).toBe(true);
      expect(Math.abs(of.peak.value - 125)).toBeLessThan(3 * of.peak.error);
      expect(correlations[2][4]).toBeLessThan(-0.4);
    },
    async "a wider peak is harder to rule out"() {
      await user.do(() => user.fitting.showProfile(4));
      const { rises } = user.fitting.useFit.getState().fitted.profile;
      expect(rises).toHaveLength(13);
      expect(rises[0]).toBeGreaterThan(10);
      expect(rises[12]).toBeLessThan(8);
    },
    async "About two draws in three"() {
      let within = 0;
      for (let draw = 1; draw <= 40; draw++) {
        const { counts } = user.state().document.inputs;
        store.setInput("counts", { ...counts, seed: 10_000 * draw });
        const { peak } = (await fit()).of;
        if (Math.abs(peak.value - 125) < peak.error) within++;
      }
      // Two standard deviations of the binomial.
      expect(Math.abs(within - 0.683 * 40)).toBeLessThan(6);
    },
    async "Drop a CSV file"() {
      const rows = Array.from({ length: 81 }, (_, i) => {
        const mass = 100 + 0.75 * i;
        return `${mass},${300 * Math.exp(-0.03 * (mass - 100)) + 90 * Math.exp(-((mass - 130) ** 2) / 18)}`;
      });
      const bytes = new TextEncoder().encode(["mass,counts", ...rows].join("\n"));
      await user.do(() => user.open.openFiles([{ name: "mine.csv", bytes }]));
      expect((await fit()).of.peak.value).toBeCloseTo(130, 6);
    },
  },
  pendulum: {
    async "within two errors of the truth"() {
      const { of, cost, freedom } = await fit();
      for (const [name, truth] of Object.entries({ length: 1.2, damping: 0.35, release: 2 })) {
        expect(Math.abs(of[name].value - truth)).toBeLessThan(2 * of[name].error);
      }
      expect(Math.abs(cost / freedom - 1)).toBeLessThan(0.2);
    },
    async "The fit's errors carry through"() {
      const { spreading, fitting } = user;
      await user.do(fitting.applyValues);
      await user.do(() => spreading.findSlopes("result.last_energy"));
      const { slopes } = spreading.useSlopes.getState();
      const covariance = spreading.fittedCovariance(fitting.useFit.getState().fitted, user.state());
      const [error] = spreading.spreadOf(slopes, {}, covariance);
      const found = scalar("last_energy");
      for (const [name, truth] of Object.entries({ length: 1.2, damping: 0.35, release: 2 })) {
        await set(name, truth);
      }
      expect(Math.abs(found - scalar("last_energy"))).toBeLessThan(2 * error);
      expect(error).toBeLessThan(found / 5);
      await user.do(fitting.applyValues);
    },
    async "it cannot tell them apart"() {
      user.fitSetup.setFree("gravity", true);
      const { doubts, errors } = await fit();
      expect(doubts).toEqual([expect.stringContaining("cannot tell length, gravity apart")]);
      expect(errors).toBeUndefined();
    },
    async "That model is wrong"() {
      user.fitSetup.setFree("gravity", false);
      user.fitSetup.setFree("damping", false);
      await set("damping", 0);
      const { converged, cost, freedom } = await fit();
      expect(converged).toBe(true);
      expect(cost / freedom).toBeGreaterThan(5);
    },
  },
  chain: {
    async "follow as `n + 1` and `n + 2`"() {
      const propose = (more) => {
        const answers = { "arg0.axis0": "n", ...Object.fromEntries(more) };
        const request = { sizes: [{ n: 101 }], others: [], answers, extrapolate: true };
        return user.client.analyst.call("lift", "proposeLift", request);
      };
      const { questions } = await propose([]);
      const { source } = await propose(questions.map(({ id }) => [id, "keep"]));
      await user.do(() => user.lift.adopt(source, { n: 101 }));
      const types = (await user.client.analyst.call("shapes", "shapeGroups")).map(
        ({ type }) => type,
      );
      expect(types).toEqual(expect.arrayContaining(["f64[n + 1]", "f64[n + 2]"]));
    },
    async "The pulses steepen"() {
      const steepest = async (stiffening) => {
        await user.do(user.control.reset);
        await set("stiffening", stiffening);
        await play(50);
        return Math.max(
          ...shown("displacement").map((d, i, all) => Math.abs(d - (all[i - 1] ?? 0))),
        );
      };
      expect(await steepest(50)).toBeGreaterThan(1.2 * (await steepest(2)));
    },
  },
  tanks: {
    async "It names the op, the iteration and the tank"() {
      const { culprit } = await firstNaN();
      expect(culprit.stack.at(-1).op).toBe("stablehlo.sqrt");
      expect(culprit.at).toEqual([5]);
      const first = column(shown("history"), 6, 5).findIndex(Number.isNaN);
      expect(culprit.stack.flatMap(({ iteration }) => iteration ?? [])).toEqual([first]);
    },
    async "the search passes over it"() {
      expect((await firstNaN()).masked.map(({ op }) => op)).toEqual(["stablehlo.divide"]);
      expect(scalar("longest_time")).toBeCloseTo(2 / 0.05, 9);
    },
    async "Double `t`, and it is back"() {
      await set("intervals", 0.05);
      expect(Math.min(...shown("history"))).toBeGreaterThan(0);
      await resize({ t: 240 });
      expect(shown("history")).toContainEqual(NaN);
    },
    async "every open tank gets that low"() {
      await resize({ t: 1000 });
      expect(shown("history").slice(-6)).toEqual([1, NaN, NaN, NaN, NaN, NaN]);
      const levels = column(shown("history"), 6, 5);
      const low = levels.findIndex((level) => Math.sqrt(level) < 0.25 * 0.05);
      expect(levels.findIndex((level) => level < 0)).toBe(low + 1);
    },
  },
};

test.each(EXAMPLES)("$title", async ({ id }) => {
  const bullets = readFileSync(`public/gallery/${id}.md`, "utf8").match(/^- .*/gm);
  const steps = Object.entries(LESSONS[id]);
  expect(bullets).toEqual(steps.map(([words]) => expect.stringContaining(words)));
  await user.do(() => user.links.openFragment(`example=${id}`));
  for (const [, follow] of steps) {
    expect(user.run()).toMatchObject({ stale: false, failure: [] });
    await follow();
  }
});
