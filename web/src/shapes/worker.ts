import {
  byteSize,
  checkSizes,
  errorsOf,
  formatShape,
  handEditFaults,
  liftRecord,
  missingWeights,
  modelText,
  moduleFile,
  printModule,
  printType,
  sizeLimits,
  type Sizes,
  type Span,
  type TensorShape,
  walk,
  weightsOf,
} from "@refinery/ir";
import { writeNpz } from "@refinery/tensor";
import { Cache, defaultsOf, extentsOf } from "@refinery/runner";
import { gpuAttributes } from "../iree/attributes.ts";
import type { Sizing, Summary } from "../store/derived.ts";
import { isBridge, platformOf } from "../store/engines.ts";
import type { Problem, TextRange } from "../store/problem.ts";
import type { Session } from "../worker/session.ts";

const MAX_PROBLEMS = 200;

export async function summarize(session: Session): Promise<Summary> {
  const { model, analysis } = session;
  const { dimensions, constraints, results } = analysis;
  const elided = missingWeights(model).map(({ name, type }) => ({ name, type: printType(type) }));
  let opCount = 0;
  for (const { body } of model.module.functions) walk(body, () => opCount++);
  const all = [
    ...model.diagnostics,
    ...analysis.diagnostics,
    ...(await gpuAttributes(session)).diagnostics,
  ];
  const worstFirst = [...errorsOf(all), ...all.filter(({ severity }) => severity !== "error")];
  return {
    dimensions,
    constraints,
    lifted: liftRecord(analysis),
    arguments: analysis.arguments,
    results,
    functions: model.module.functions.flatMap((f) => (f.body.ops.length > 0 ? [f.name] : [])),
    entry: analysis.entry?.func.name,
    opCount,
    elided,
    problems: session.locate(worstFirst.slice(0, MAX_PROBLEMS)),
  };
}

/** Those of a demonstration, whether or not the job has data. */
export function allDefaults({ sizes, inputs }: Session): Sizing["defaults"] {
  return { sizes, inputs: inputs.standIns() };
}

export async function size(session: Session): Promise<Sizing> {
  const { analysis, sizes } = session;
  const defaults = defaultsOf(session);
  const refusals = [...handEditFaults(analysis), ...checkSizes(analysis, sizes)];
  if (errorsOf(refusals).length > 0) return { sizes, defaults, problems: session.locate(refusals) };
  const limits = isBridge(session.job.engine)
    ? (await import("../dimensions/worker.ts")).deviceWarnings(session)
    : sizeLimits(analysis, sizes);
  return {
    sizes,
    defaults,
    problems: session.locate([...refusals, ...limits, ...session.problems()]),
  };
}

export function locate(session: Session, span: Span): TextRange {
  return session.range(span);
}

/** The values that share one shape. */
export interface ShapeGroup {
  readonly type: string;
  readonly count: number;
  readonly extents: readonly number[] | undefined;
  readonly bytes: bigint | undefined;
  /** The first of them. */
  readonly range: TextRange | undefined;
}

const groups = new Cache<Map<string, { shape: TensorShape; count: number; span?: Span }>>();

/** Every distinct shape in the model, largest first. */
export function shapeGroups(session: Session): ShapeGroup[] {
  const { analysis, sizes } = session;
  const byType = groups.get([analysis], () => {
    const found: ReturnType<typeof groups.get> = new Map();
    for (const [{ span }, shape] of analysis.instances.flatMap(({ shapes }) => [...shapes])) {
      if (shape.kind !== "tensor") continue;
      const type = formatShape(shape);
      const group = found.get(type) ?? { shape, count: 0, span };
      group.count++;
      found.set(type, group);
    }
    return found;
  });
  return [...byType]
    .map(([type, { shape, count, span }]) => {
      const extents = extentsOf(shape.shape, sizes);
      const bytes = extents && byteSize(shape.dtype, extents);
      return { type, count, extents, bytes, range: span && session.range(span) };
    })
    .sort((a, b) => Number(b.bytes ?? Number.MAX_VALUE) - Number(a.bytes ?? Number.MAX_VALUE));
}

/** Larger constants are not worth reading. */
const FOLD_BYTES = 1024;

/** The static module for reading: no locations, and large constants folded away. */
export function refinedText(session: Session): { text: string; sizes: Sizes; notes: Problem[] } {
  const { module, notes } = session.refined(platformOf(session.job.engine));
  let folded = 0;
  const text = printModule(module, {
    locations: false,
    fold: ({ bytes, resource }) =>
      bytes.length > FOLD_BYTES ? (resource ?? `folded_${folded++}`) : undefined,
  });
  return { text, sizes: session.sizes, notes: session.locate(notes) };
}

/** With every constant in full. */
export function refinedFile(session: Session): Blob {
  return new Blob([...moduleFile(session.refined(platformOf(session.job.engine)).module).chunks]);
}

/** The editor's text with its folded constants put back. */
export function sourceFile(session: Session): Blob {
  return new Blob([modelText(session.model)]);
}

export function weightsFile(session: Session): Blob {
  return new Blob([writeNpz(weightsOf(session.model))]);
}
