// Two ways to run a routine on matrices: the interpreter's kernel, and a call in a compiled module.
import { parseModule, printAttribute, printType, tensorType, throwOnErrors } from "@refinery/ir";
import { isComplex, zeros } from "@refinery/tensor";
import {
  DEFAULT_OPTIONS,
  OPERANDS,
  roleDType,
  roleLayout,
  roleShape,
} from "../../../ir/src/library/routines.ts";
import { twins } from "../../../ir/src/library/targets.ts";
import { load, store } from "../../src/linalg/batch.ts";
import { matrix } from "../../src/linalg/matrix.ts";
import { KERNELS } from "../../src/linalg/routines.ts";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { clone } from "./matrices.ts";
import type { Run } from "./residuals.ts";

export const interpreted: Run = async (routine, operands, options) => {
  const all = { ...DEFAULT_OPTIONS, ...options };
  const outputs = KERNELS[routine](operands.map(clone), all, operands[0].rows);
  const force = ([role, value]) => [role, typeof value === "function" ? value() : value];
  return outputs && Object.fromEntries(Object.entries(outputs).map(force));
};

const SIZES = { min: Math.min, predecessor: (size) => Math.max(size - 1, 0) };
const typeText = ({ dtype, shape }) => printType(tensorType(dtype, shape));

/** LAPACK's spelling of a routine, on a batch of operands. */
function libraryCall(name: string, dtype, calls) {
  const { routine, options, operands } = calls[0];
  const [target] = twins(routine, dtype, "cpu");
  const given = OPERANDS[routine];
  const inputs = given.map((role, i) => {
    const { rows, cols } = operands[i];
    const shape = [calls.length, ...(role === "a" || role === "b" ? [rows, cols] : [rows])];
    const tensor = zeros(roleDType(routine, role, dtype), shape);
    calls.forEach((call, element) => store(tensor, 1, element, call.operands[i]));
    return tensor;
  });
  const roles = target.results(options, isComplex(dtype));
  const shapes = inputs.map(({ shape }) => shape);
  const types = roles.map((role) => ({
    dtype: roleDType(routine, role, dtype),
    shape: roleShape(routine, role, options, shapes, SIZES),
  }));
  const config = Object.entries(target.fields).map(([key, field]) => {
    const means = ([, meaning]) => Object.entries(meaning).every(([k, is]) => options[k] === is);
    return `${key} = ${printAttribute(field.find(means)![0])}`;
  });
  if (routine === "hessenberg") config.push("low = 1 : i32", `high = ${operands[0].rows} : i32`);
  const layouts = (of, arrays) =>
    arrays.map(({ shape: { length } }, i) => {
      const layout = length > 0 ? `[${roleLayout(of[i], length, options).join()}]` : "";
      return `dense<${layout}> : tensor<${length}xindex>`;
    });
  const args = inputs.map((_, i) => `%${name}_${i}`);
  const text = `%${name}:${roles.length} = stablehlo.custom_call @${target.name}(${args.join()})
    {mhlo.backend_config = {${config.join()}}, operand_layouts = [${layouts(given, inputs).join()}],
     result_layouts = [${layouts(roles, types).join()}]}
    : (${inputs.map(typeText).join()}) -> (${types.map(typeText).join()})`;
  const results = roles.map((_, i) => `%${name}#${i}`);
  return { calls, inputs, args, roles, types, text, results };
}

function byRole(routine, roles, tensors, element: number) {
  const found = Object.fromEntries(roles.map((role, i) => [role, load(tensors[i], 1, element)]));
  if (found.wr) found.w = { ...matrix(found.wr.rows, 1, true), re: found.wr.re, im: found.wi.re };
  found.info &&= found.info.re[0];
  if (!found.info || !["eigh", "eig", "schur", "svd"].includes(routine)) return found;
  return (found.values ?? found.w).re.every(Number.isNaN) ? undefined : found;
}

/**
 * Calls made in one turn go into one module, and those of one shape into one batch. It fails if a
 * routine that is not among `handedOver` goes to the interpreter with matrices that are not empty.
 */
export function compiled(dtype, engine = createWasmEngine()): Run {
  let waiting = new Map();
  async function flush(batches) {
    const ops = batches.map((calls, i) => libraryCall(`c${i}`, dtype, calls));
    const [inputs, args, types, results] = ["inputs", "args", "types", "results"].map((key) =>
      ops.flatMap((op) => op[key]),
    );
    const { module, diagnostics } = parseModule(`
      func.func @main(${args.map((arg, i) => `${arg}: ${typeText(inputs[i])}`).join()}) -> (${types.map(typeText).join()}) {
        ${ops.map(({ text }) => text).join("\n")}
        return ${results.join()} : ${types.map(typeText).join()}
      }`);
    throwOnErrors(diagnostics);
    const executable = await engine.compile(module);
    const excused = ops.filter((op) => op.inputs.some(({ shape }) => shape.includes(0)));
    if (executable.notes.length > excused.length) throw new Error(executable.notes[0].message);
    const tensors = [...(await executable.run(inputs)).results];
    executable.dispose();
    for (const { calls, roles } of ops) {
      const own = tensors.splice(0, roles.length);
      calls.forEach(({ routine, resolve }, i) => resolve(byRole(routine, roles, own, i)));
    }
  }
  function flushWaiting() {
    const batches = [...waiting.values()];
    waiting = new Map();
    flush(batches).catch((error) => batches.flat().forEach(({ reject }) => reject(error)));
  }
  return (routine, operands, options) =>
    new Promise((resolve, reject) => {
      if (waiting.size === 0) setTimeout(flushWaiting);
      const key = JSON.stringify([
        routine,
        options,
        operands.map(({ rows, cols }) => [rows, cols]),
      ]);
      const call = {
        routine,
        operands,
        options: { ...DEFAULT_OPTIONS, ...options },
        resolve,
        reject,
      };
      waiting.set(key, [...(waiting.get(key) ?? []), call]);
    });
}
