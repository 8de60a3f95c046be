import {
  byteSize,
  type Descent,
  descentsFrom,
  functionsByName,
  isLoop,
  lower,
  type Module,
  type Op,
  type Region,
  usedBy,
  type Value,
  yielded,
} from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import type { TaskOptions } from "../engine.ts";
import { type Difference, differenceOf } from "./difference.ts";
import { openProbe, type Probe, type Runner } from "./probes.ts";

/** A value as both runs have it. */
export interface Pair extends Difference {
  readonly value: Value;
  readonly actual: Tensor;
  readonly reference: Tensor;
}

/** A region at one moment of the run. */
interface Moment {
  readonly path: readonly Descent[];
  /** One for each loop on the path. */
  readonly iterations: readonly number[];
}

/** The first op whose result is out of tolerance, of those that lead to a result that is. */
export interface Parting extends Moment {
  readonly op: Op;
  readonly result: Pair;
  /** They are within tolerance, and show how much of the error the op was handed. */
  readonly operands: readonly Pair[];
}

export interface Comparison {
  /** One per result of `@main`. */
  readonly results: readonly Pair[];
  /** Undefined when the results agree, or when no op differs once its result is looked at. */
  readonly parting: Parting | undefined;
}

export interface CompareOptions extends TaskOptions {
  /** See `Difference.relative`. */
  readonly tolerance?: number | undefined;
}

/** One probe returns at most this much, since each run of it holds all of it. */
const BATCH = { values: 256, bytes: 64e6 };

function bytesOf({ type }: Value): number {
  if (type.kind !== "tensor") return 0;
  return Number(
    byteSize(
      type.dtype,
      type.shape.map((size) => size ?? 1),
    ),
  );
}

/** The ops' results that `wanted` depend on, in order, in batches. */
function* sourcesOf(region: Region, wanted: readonly Value[]): Generator<Map<Value, Op>> {
  const needed = new Set(wanted);
  for (const op of region.ops.toReversed()) {
    if (op.results.some((value) => needed.has(value)))
      for (const used of usedBy(op)) needed.add(used);
  }
  let batch = new Map<Value, Op>();
  let bytes = 0;
  for (const op of region.ops) {
    for (const value of op.results.filter((result) => needed.has(result))) {
      batch.set(value, op);
      bytes += bytesOf(value);
    }
    if (batch.size < BATCH.values && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [new Map(), 0];
  }
  if (batch.size > 0) yield batch;
}

/** The least index below `count` at which `holds` begins to hold. Early ones are cheaper to try. */
async function firstWhere(count: number, holds: (index: number) => Promise<boolean>) {
  let low = 0;
  let high = 0;
  while (high < count && !(await holds(high))) {
    low = high + 1;
    high = low === count ? count : Math.min(2 * high + 1, count - 1);
  }
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await holds(middle)) high = middle;
    else low = middle + 1;
  }
  return high < count ? high : undefined;
}

class Search {
  private readonly runners: readonly Runner[];
  private readonly core: Module;
  private readonly inputs: readonly Tensor[];
  private readonly options: CompareOptions;

  constructor(
    runners: readonly Runner[],
    core: Module,
    inputs: readonly Tensor[],
    options: CompareOptions,
  ) {
    this.runners = runners;
    this.core = core;
    this.inputs = inputs;
    this.options = options;
  }

  private async withProbes<Result>(
    path: readonly Descent[],
    values: readonly Value[],
    use: (probes: readonly Probe[]) => Promise<Result>,
  ): Promise<Result> {
    const probes: Probe[] = [];
    try {
      for (const runner of this.runners) {
        probes.push(await openProbe(runner, this.core, this.inputs, path, values, this.options));
      }
      return await use(probes);
    } finally {
      for (const probe of probes) probe.dispose();
    }
  }

  private async readBoth(
    probes: readonly Probe[],
    values: readonly Value[],
    iterations: readonly number[],
  ) {
    const actual = await probes[0].at(iterations, this.options);
    const reference = await probes[1].at(iterations, this.options);
    if (!actual || !reference) return undefined;
    return values.map((value, i): Pair => {
      const difference = differenceOf(actual[i], reference[i], this.options.tolerance);
      return { ...difference, value, actual: actual[i], reference: reference[i] };
    });
  }

  /** Empty unless both runs come to the moment. */
  async pairs({ path, iterations }: Moment, values: readonly Value[]): Promise<Pair[]> {
    return (
      (await this.withProbes(path, values, (both) => this.readBoth(both, values, iterations))) ?? []
    );
  }

  async inRegion(
    moment: Moment,
    region: Region,
    wanted: readonly Value[],
  ): Promise<Parting | undefined> {
    for (const batch of sourcesOf(region, wanted)) {
      const pairs = await this.pairs(moment, [...batch.keys()]);
      if (pairs.length === 0) return undefined;
      const result = pairs.find(({ parted }) => parted);
      if (!result) continue;
      const op = batch.get(result.value)!;
      const inner = await this.inOp(moment, op, op.results.indexOf(result.value));
      return inner ?? { ...moment, op, result, operands: await this.pairs(moment, op.operands) };
    }
    return undefined;
  }

  private async inOp(moment: Moment, op: Op, result: number): Promise<Parting | undefined> {
    for (const descent of descentsFrom(op, functionsByName(this.core)).toReversed()) {
      const { region } = descent;
      const path = [...moment.path, descent];
      const found = isLoop(descent)
        ? await this.inLoop({ ...moment, path }, region)
        : await this.inRegion({ ...moment, path }, region, [yielded(region)[result]]);
      if (found) return found;
    }
    return undefined;
  }

  /** Bisects for the first iteration that yields something different. */
  private async inLoop({ path, iterations }: Moment, region: Region): Promise<Parting | undefined> {
    const state = yielded(region);
    const partedAt = async (probes: readonly Probe[], index: number) => {
      const pairs = await this.readBoth(probes, state, [...iterations, index]);
      return (pairs ?? []).filter(({ parted }) => parted).map(({ value }) => value);
    };
    const first = await this.withProbes(path, state, async (probes) => {
      const count = Math.min(
        await probes[0].count(iterations, this.options),
        await probes[1].count(iterations, this.options),
      );
      const index = await firstWhere(count, async (i) => (await partedAt(probes, i)).length > 0);
      return index === undefined ? undefined : { index, values: await partedAt(probes, index) };
    });
    if (!first) return undefined;
    return this.inRegion({ path, iterations: [...iterations, first.index] }, region, first.values);
  }
}

/** Runs a refined module in two ways, and if the results differ, finds where the runs part. */
export async function compareRuns(
  actual: Runner,
  reference: Runner,
  module: Module,
  inputs: readonly Tensor[],
  options: CompareOptions = {},
): Promise<Comparison> {
  const core = lower(module);
  const { body } = functionsByName(core).get("main")!;
  const search = new Search([actual, reference], core, inputs, options);
  const start: Moment = { path: [], iterations: [] };
  const results = await search.pairs(start, yielded(body));
  const parted = results.filter((pair) => pair.parted).map(({ value }) => value);
  return { results, parting: await search.inRegion(start, body, parted) };
}
