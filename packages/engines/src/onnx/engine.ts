import {
  type Analysis,
  analyze,
  type Diagnostic,
  DiagnosticError,
  dtypeAt,
  type Func,
  functionsByName,
  lower,
  type Module,
  throwOnErrors,
  walk,
  withPrecision,
} from "@refinery/ir";
import {
  compareTensors,
  type DType,
  DTYPES,
  fromValues,
  contiguous,
  InputError,
  realPart,
  statistics,
  type Tensor,
} from "@refinery/tensor";
import type { Engine, Executable } from "../engine.ts";
import { checkInputs, hostExecutable } from "../host.ts";
import { type Translated, translateModel } from "./export.ts";
import { type Backend, openSession, type Runtime, type Session } from "./session.ts";
import { place } from "./webgpu.ts";

export type { Backend };

export interface OnnxOptions {
  /** Loads onnxruntime-web, built for that backend. Called no sooner than the first compilation. */
  readonly load: (backend: Backend) => Promise<Runtime>;
  /** Whether there is a WebGPU adapter to use. */
  readonly hasWebGpu?: (() => Promise<boolean>) | undefined;
  /** Computes f64 models in f32, which WebGPU has. A first run measures the error that this causes. */
  readonly useF32?: boolean | undefined;
}

interface Prepared {
  readonly core: Module;
  readonly analysis: Analysis;
  /** For the wasm backend. */
  readonly translated: Translated;
  readonly resultTypes: readonly DType[];
}

function prepare(core: Module): Prepared {
  const analysis = analyze(core);
  throwOnErrors(analysis.diagnostics);
  const translated = translateModel(analysis, "wasm");
  return { core, analysis, translated, resultTypes: analysis.results.map(({ dtype }) => dtype) };
}

function hasF64({ functions }: Module): boolean {
  let found = false;
  for (const { body } of functions) {
    walk(body, (op) => {
      found ||= op.operands.some(
        ({ type }) => type.kind === "tensor" && realPart(type.dtype) === "f64",
      );
    });
  }
  return found;
}

function converted(tensor: Tensor, dtype: DType): Tensor {
  return tensor.dtype === dtype ? tensor : fromValues(dtype, tensor.shape, contiguous(tensor).data);
}

function errorNote(rough: readonly Tensor[], exact: readonly Tensor[]): Diagnostic {
  const errors = rough.map((result, i) => {
    const { maxAbsoluteError } = compareTensors(result, exact[i]);
    const { min, max } = statistics(exact[i]);
    const scale = Math.max(Math.abs(Number(min)), Math.abs(Number(max)));
    const share =
      maxAbsoluteError > 0 && scale > 0
        ? ` (${(maxAbsoluteError / scale).toExponential(1)} of its largest value)`
        : "";
    const isFloating = DTYPES[realPart(result.dtype)].kind === "float";
    return `result ${i} by ${maxAbsoluteError === 0 || !isFloating ? maxAbsoluteError : maxAbsoluteError.toExponential(1)}${share}`;
  });
  const message = `Computed in f32. On the first run's inputs, this differs from f64: ${errors.join(", ")}.`;
  return { code: "f32-error", severity: "warning", message };
}

/** Runs the ONNX export on onnxruntime-web, with its f32 products on WebGPU where there is one. */
export function createOnnxEngine({ load, hasWebGpu, useF32 = false }: OnnxOptions): Engine {
  const cache = new WeakMap<Module, Prepared>();

  function prepared(module: Module): Prepared {
    const made = cache.get(module) ?? prepare(lower(module));
    cache.set(module, made);
    return made;
  }

  const openOnWasm = async ({ translated, resultTypes }: Prepared) =>
    openSession(await load("wasm"), translated, resultTypes);

  /** Or the reason why not. */
  async function openOnWebGpu({
    core,
    analysis,
    resultTypes,
  }: Prepared): Promise<Session | string> {
    if (!(await hasWebGpu?.())) return "there is no WebGPU here";
    if (hasF64(core)) return "WebGPU has no f64";
    const { graph, initializers } = translateModel(analysis, "webgpu");
    const placed = place(graph);
    if (typeof placed === "string") return placed;
    const ort = await load("webgpu");
    return openSession(ort, { graph: placed.graph, initializers }, resultTypes, placed.onCpu).catch(
      (fault: unknown) => {
        if (fault instanceof InputError) return "WebGPU could not start this model";
        throw fault;
      },
    );
  }

  return {
    name: "onnx",
    platform: "cpu",
    dynamicShapes: false,
    unsupported(module) {
      try {
        prepared(module);
        return [];
      } catch (fault) {
        if (fault instanceof DiagnosticError) return fault.diagnostics;
        throw fault;
      }
    },
    async compile(module, options): Promise<Executable> {
      options?.signal?.throwIfAborted();
      const started = performance.now();
      const exact = prepared(module);
      const isRough = useF32 && hasF64(exact.core);
      const model = isRough ? prepare(withPrecision(exact.core, "f32")) : exact;
      const onGpu = await openOnWebGpu(model);
      const [session, why] = typeof onGpu === "string" ? [await openOnWasm(model), onGpu] : [onGpu];
      const backend = why ? "wasm" : "WebGPU";
      const message = why
        ? `onnxruntime-web runs this on wasm, since ${why}.`
        : "onnxruntime-web runs the f32 matrix products on WebGPU, and the rest on wasm.";
      const notes: Diagnostic[] = [{ code: "onnx-backend", severity: "note", message }];

      async function runRough(inputs: readonly Tensor[]): Promise<Tensor[]> {
        const made = await session.run(
          inputs.map((input) => converted(input, dtypeAt(input.dtype, "f32"))),
        );
        const results = made.map((result, i) => converted(result, exact.resultTypes[i]));
        if (notes.length > 1) return results;
        const reference = await openOnWasm(exact);
        notes.push(
          errorNote(results, await reference.run(inputs).finally(() => reference.dispose())),
        );
        return results;
      }

      const main = functionsByName(exact.core).get("main") as Func;
      const facts = {
        compileMs: performance.now() - started,
        backend,
        notes,
        dispose: () => session.dispose(),
      };
      return hostExecutable(facts, (inputs, task) => {
        task?.signal?.throwIfAborted();
        checkInputs(main, inputs);
        return isRough ? runRough(inputs) : session.run(inputs);
      });
    },
    async dispose() {},
  };
}
