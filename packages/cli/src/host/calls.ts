import { readModel } from "@refinery/ir";
import { formatEstimate } from "@refinery/runner/fit";
import { loadHdf5, type Tensor } from "@refinery/tensor";
import { readBundle } from "@refinery/workspace";
import { tableAt } from "../fitting.ts";
import * as library from "../library/index.ts";
import { fitOpened } from "../library/fit.ts";
import { contentsOf, modelOf, rethrow } from "../library/models.ts";
import { runOpened, sharing, tensorOf } from "../library/run.ts";
import { bundledModel, type Opened, spawnHdf5 } from "../open.ts";
import { exportBundle, type Exporting } from "./export.ts";
import { amend, bundled, bytesOf, page } from "./views.ts";

// What Python can ask for. It names its models by number.

const models = new Map<number, library.Model>();
const at = (id: number): library.Model => models.get(id)!;

interface On {
  readonly model: number;
}

function keep(id: number, model: library.Model, warnings: readonly string[] = []) {
  models.set(id, model);
  const { document } = contentsOf(model);
  return { ...library.infer(model), title: document?.title ?? model.name, warnings };
}

/** Refusals of the work come out as the library's. */
async function on<Result>(id: number, work: (opened: Opened) => Promise<Result>): Promise<Result> {
  const opened = contentsOf(at(id));
  try {
    return await work(opened);
  } catch (fault) {
    return rethrow(fault, opened.model);
  }
}

interface Fitting extends On, library.FitOptions {
  /** In place of `observed`: a file, as the command takes it, or a table's columns. */
  readonly path?: string;
  readonly columns?: readonly [string, Tensor][];
  /** In place of `sigma`. */
  readonly column?: string;
}

export const CALLS = {
  /** An empty round trip. */
  ping: () => null,

  async read({ into, files, entry }: { into: number; files: [string, Tensor][]; entry?: string }) {
    const given = files.map(([name, { data }]) => ({ name, bytes: data as Uint8Array }));
    const [{ name }] = given;
    await loadHdf5(given, spawnHdf5);
    try {
      const document = readBundle(given);
      return keep(
        into,
        modelOf(document ? bundledModel(name, document) : readModel(given), document, entry),
      );
    } catch (fault) {
      return rethrow(fault, { name, text: "" });
    }
  },

  release({ models: ids }: { models: number[] }) {
    for (const id of ids) {
      if (models.has(id)) contentsOf(at(id)).plan.warm.cool();
      models.delete(id);
    }
  },

  run: (request: On & library.RunOptions) =>
    on(request.model, async (opened) => {
      const { results, warnings } = await runOpened(opened, request, sharing);
      return { results: results.map(sharing), warnings };
    }),

  grad: (request: On & library.GradOptions & { into: number }) =>
    keep(request.into, library.grad(at(request.model), request)),

  batch: async (request: On & library.BatchOptions & { into: number }) =>
    keep(request.into, await library.batch(at(request.model), request)),

  async lift(request: library.LiftOptions & { into: number; exports: [number, library.Sizes][] }) {
    const exports = request.exports.map(([id, sizes]) => ({ model: at(id), sizes }));
    const { model, warnings } = await library.lift(exports, request);
    return keep(request.into, model, warnings);
  },

  async fit(request: Fitting) {
    const bounds = Object.entries(request.bounds ?? {}).map(([name, [min, max]]) => [
      name,
      [min ?? -Infinity, max ?? Infinity],
    ]);
    const found = await on(request.model, async (opened) => {
      const { path, columns, column: sigma } = request;
      const observed =
        path === undefined ? columns && { name: "observed", arrays: columns } : await tableAt(path);
      return fitOpened(
        opened,
        { ...request, bounds: Object.fromEntries(bounds) },
        { observed, sigma },
      );
    });
    const parameters = found.parameters.map(({ name, value, error }) => {
      const isScalar = error && value.shape.length === 0;
      const text = isScalar ? formatEstimate(Number(value.data[0]), Number(error.data[0])) : null;
      return { name, value: tensorOf(value), error: error && tensorOf(error), text };
    });
    return { ...found, parameters, curve: tensorOf(found.curve) };
  },

  export: (request: On & Exporting) => on(request.model, (opened) => exportBundle(opened, request)),

  bundle: (request: On & library.RunOptions) =>
    on(request.model, async (opened) => bundled(opened, [request])),

  python({ model }: On) {
    const { source, arrays } = library.python(at(model));
    return { source, arrays: arrays && bytesOf(arrays) };
  },

  amend,
  page,
};
