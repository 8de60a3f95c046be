import { openProbe, type Probe, type Site, sitesOf } from "@refinery/engines/debug";
import { calleeOf, type Descent, isLoop, lower, type Module } from "@refinery/ir";
import { Cache, sameItems } from "@refinery/runner";
import { InputError, type Tensor } from "@refinery/tensor";
import { engineLabel } from "../store/engines.ts";
import { compact } from "../worker/compact.ts";
import type { Named } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";
import { nameOf } from "./places.ts";
import { jobOf, probingEngine } from "./runs.ts";

export interface Watched {
  /** The ways in which the run comes to the value, and the one that was read. */
  readonly sites: readonly string[];
  readonly site: number;
  /** Undefined when the run does not come there. */
  readonly tensor: Tensor | undefined;
  /** The loops round it, outermost first. */
  readonly loops: readonly { line: number | undefined; iteration: number; count: number }[];
  readonly engine: string;
}

const cores = new Cache<Module>();
const found = new Cache<Site[]>();
let open: { keys: readonly unknown[]; probe: Probe } | undefined;

export function lineOf(session: Session, { op }: Descent): number | undefined {
  return op.span && session.lines.position(op.span.start).line;
}

function describe(session: Session, { path, value }: Site): string {
  const calls = path.filter(({ op }) => calleeOf(op)).map((step) => lineOf(session, step));
  return (
    nameOf(value) + (calls.length > 0 ? `, called from line ${calls.slice(-3).join(" › ")}` : "")
  );
}

/** A value as the chosen engine computes it. An iteration that is left out is the last. */
export async function watch(
  session: Session,
  { name, start }: Named,
  chosen: number | undefined,
  iterations: readonly (number | undefined)[],
): Promise<Watched> {
  const { module, inputs } = jobOf(session);
  const core = cores.get([module], () => lower(module));
  const sites = found.get([core, start], () => sitesOf(core, ({ span }) => span?.start === start));
  if (sites.length === 0) {
    throw new InputError(
      `No run holds %${name}: it is a size that is worked out beforehand, part of a reduction's body, or not needed for any result. Choose another value.`,
    );
  }
  const usual = Math.max(
    sites.findIndex(({ value }) => value.name === name),
    0,
  );
  const site = chosen !== undefined && chosen < sites.length ? chosen : usual;
  const { path, value } = sites[site];
  const keys = [sites[site], session.job.engine, session.job.kernels, ...inputs];
  if (!open || !sameItems(open.keys, keys)) {
    open?.probe.dispose();
    open = undefined;
    const engine = await probingEngine(session, session.engineChoice);
    open = { keys, probe: await openProbe({ engine }, core, inputs, path, [value], session) };
  }
  const reading = await open.probe.read(iterations, session);
  const loops = path.filter(isLoop);
  return {
    sites: sites.map((each) => describe(session, each)),
    site,
    tensor: reading.tensors && compact(reading.tensors[0]),
    loops: reading.counts.map((count, i) => ({
      line: lineOf(session, loops[i]),
      iteration: reading.iterations[i],
      count,
    })),
    engine: engineLabel(session.engineChoice),
  };
}
