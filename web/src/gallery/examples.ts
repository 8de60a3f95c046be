// Each example's module and lesson are in public/gallery, and its export script in examples/gallery.
import type { Document, InputChoice } from "../store/document.ts";

export interface Example {
  readonly id: string;
  readonly title: string;
  readonly summary: string;
  /** Its fit has measurements, in a JSON file beside its module. */
  readonly hasReadings?: true;
  readonly choices: Partial<Document>;
}

const slider = (value: number, min: number, max: number, log = false): InputChoice => ({
  kind: "value",
  text: String(value),
  range: { min, max, log },
});
const formula = (text: string): InputChoice => ({ kind: "formula", formula: text, seed: 0 });
const typed = (text: string): InputChoice => ({ kind: "value", text });
const linspace = (min: number, max: number): InputChoice => ({
  kind: "generator",
  generator: { kind: "linspace", min, max },
  seed: 0,
});
const upTo = (min: number, max: number) => ({ min, max, log: true });

/** Body `i` is in galaxy `g`, at radius `r` and angle `a` on one of two arms. The first two are cores. */
const STAR =
  "g = 2*(i%2) - 1; r = i < 2 ? 0 : 0.16 + 0.8*rand(i); " +
  "a = pi*(i//2) - 3*log(r + 0.1) + 0.3*randn(i, 1); ";

export const EXAMPLES: readonly Example[] = [
  {
    id: "orbits",
    title: "Orbiting bodies",
    summary: "Two galaxies pass and pull each other apart",
    choices: {
      sizes: { n: 800 },
      sizeRanges: { n: upTo(2, 20_000) },
      inputs: {
        positions: formula(`${STAR}j == 0 ? 1.6*g + r*cos(a) : j == 1 ? r*sin(a) - 0.5*g : 0`),
        velocities: formula(
          `${STAR}v = r/(r^2 + softening^2)^0.75; ` +
            "j == 0 ? -0.15*g - v*sin(a) : j == 1 ? 0.3*g + v*cos(a) : 0.1*v*randn()",
        ),
        masses: formula("i < 2 ? 1 : 0.05/n"),
        softening: slider(0.12, 0.02, 0.5),
        dt: slider(0.015, 0.001, 0.2, true),
        steps: slider(2, 1, 200, true),
      },
      plots: { "result.positions": { kind: "scatter", limits: [-2.2, 2.2] } },
    },
  },
  {
    id: "heat",
    title: "Heat flow",
    summary: "Warmth finds its way round insulating walls",
    choices: {
      sizes: { h: 96, w: 192 },
      sizeRanges: { h: upTo(3, 2048), w: upTo(3, 2048) },
      inputs: {
        temperature: formula("y < 0.24 ? 1 : exp(-90*((x - 0.5)^2 + 4*(y - 0.84)^2))"),
        conductivity: formula(
          "left = abs(y - 0.26) < 0.015 && sin(5*pi*x) < 0.6; " +
            "ring = abs(hypot(x - 0.5, 2*y - 1.6) - 0.3) < 0.02 && y > 0.68; left || ring ? 0.001 : 1",
        ),
        fourier: slider(0.2, 0, 0.3),
        steps: slider(80, 1, 5000, true),
      },
      plots: { "result.temperature": { kind: "heatmap", colorMap: "inferno", limits: [0, 1] } },
      traced: "result.hottest",
    },
  },
  {
    id: "tunnelling",
    title: "Tunnelling wave packet",
    summary: "A particle passes through a wall",
    choices: {
      sizes: { n: 1024 },
      sizeRanges: { n: upTo(256, 4096) },
      inputs: {
        psi: formula(
          "q = 200*(i + 0.5)/n - 100; a = exp(-(q + 30)^2/144); a*cos(momentum*q), a*sin(momentum*q)",
        ),
        momentum: slider(1.5, 0.5, 3),
        height: slider(1.3, 0, 3),
        width: slider(1.2, 0.2, 6),
        duration: slider(0.25, 0.05, 60, true),
      },
      plots: {
        "result.density": {
          x: "result.x",
          overlays: [{ name: "result.barrier" }],
          limits: [0, 3],
        },
      },
    },
  },
  {
    id: "ising",
    title: "The Ising transition",
    summary: "A magnet orders itself as it cools",
    choices: {
      sizes: { n: 128 },
      sizeRanges: { n: upTo(4, 1024) },
      inputs: {
        spins: { kind: "generator", generator: { kind: "spins" }, seed: 0 },
        key: typed("[0, 1]"),
        temperature: slider(2.1, 1, 4),
        field: slider(0, -0.5, 0.5),
        sweeps: slider(6, 1, 200, true),
      },
      plots: { "result.spins": { kind: "heatmap", colorMap: "cividis", limits: [-1, 1] } },
    },
  },
  {
    id: "lorenz",
    title: "The Lorenz attractor",
    summary: "Paths that start together and end apart",
    choices: {
      sizes: { b: 3, t: 2000 },
      sizeRanges: { b: upTo(2, 64), t: upTo(4, 20_000) },
      inputs: {
        start: formula("j == 0 ? -8 + 0.001*i : j == 1 ? 7 : 27"),
        intervals: typed("0.01"),
        sigma: slider(10, 0, 20),
        rho: slider(28, 0, 100),
        beta: slider(2.667, 0.5, 5),
      },
      plots: { "result.paths": { kind: "scatter3d" } },
    },
  },
  {
    id: "bands",
    title: "Band structure",
    summary: "Gaps open in a crystal's energies",
    choices: {
      sizes: { m: 121, q: 5 },
      sizeRanges: { m: upTo(3, 1001), q: upTo(2, 64) },
      inputs: {
        k: linspace(-3.14159265358979, 3.14159265358979),
        potential: formula("cos(2*pi*i/q) + 0.5*sin(4*pi*i/q)"),
        depth: slider(0.3, 0, 3),
        hopping: slider(1, 0, 2),
      },
      plots: { "result.energies": { kind: "lines", x: "input.k", xLabel: "k", yLabel: "energy" } },
    },
  },
  {
    id: "fit",
    title: "Likelihood fit",
    summary: "Find a peak on a falling background",
    choices: {
      sizes: { n: 61 },
      sizeRanges: { n: upTo(16, 400) },
      inputs: {
        mass: linspace(100, 160),
        counts: formula(
          "mu = (400*exp(-2*x) + 110*exp(-(60*x - 25)^2/8))*60/(n - 1); " +
            "max(0, round(mu + sqrt(mu)*randn()))",
        ),
        level: slider(300, 50, 800),
        slope: slider(0.02, 0, 0.06),
        height: slider(55, 0, 250),
        peak: slider(127, 105, 155),
        width: slider(3.3, 0.5, 10),
      },
      fit: {
        result: "result.nll",
        free: [
          { name: "level", min: 0 },
          { name: "slope" },
          { name: "height" },
          { name: "peak", min: 100, max: 160 },
          { name: "width", min: 0.1 },
        ],
      },
      plots: {
        "result.curve": {
          x: "input.mass",
          overlays: [{ name: "result.background" }, { name: "input.counts", style: "dots" }],
          xLabel: "mass",
          yLabel: "counts",
        },
      },
    },
  },
  {
    id: "pendulum",
    title: "Fitting a simulation",
    summary: "Recover a pendulum from noisy readings",
    hasReadings: true,
    choices: {
      inputs: {
        length: slider(1.4, 0.1, 3),
        damping: slider(0.6, 0, 2),
        release: slider(1.5, 0, 3),
        gravity: slider(9.81, 1, 25),
      },
      fit: {
        result: "result.angle",
        free: [{ name: "length", min: 0.01 }, { name: "damping", min: 0 }, { name: "release" }],
      },
      labels: {
        arguments: {
          time: { unit: "s" },
          length: { unit: "m" },
          damping: { unit: "1/s" },
          release: { unit: "rad" },
          gravity: { unit: "m/s²" },
        },
        results: { "result.angle": { unit: "rad" }, "result.last_energy": { unit: "J/kg" } },
      },
      plots: { "result.angle": { x: "input.time" } },
    },
  },
  {
    id: "chain",
    title: "A fixed-size export to lift",
    summary: "Give a chain of 101 springs any length",
    choices: {
      inputs: {
        displacement: formula("exp(-200*(x - 0.35)^2)"),
        velocity: typed("0"),
        stiffening: slider(2, 0, 50),
        dt: slider(0.05, 0.01, 0.5),
        steps: slider(10, 1, 2000, true),
      },
      plots: { "result.displacement": { limits: [-1.1, 1.1], xLabel: "mass" } },
    },
  },
  {
    id: "tanks",
    title: "A NaN to hunt",
    summary: "Draining tanks, with a bug in them",
    choices: {
      sizes: { n: 6, t: 120 },
      sizeRanges: { n: upTo(1, 64), t: upTo(1, 1000) },
      inputs: { levels: typed("1"), holes: linspace(0, 0.25), intervals: typed("0.1") },
      plots: { "result.history": { kind: "lines", xLabel: "step", yLabel: "level" } },
    },
  },
];
