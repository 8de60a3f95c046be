// Long element functions, such as a cosine, as functions of the module that many kernels call.
import type { WasmModule } from "../binary/module.ts";
import { type Expr, Loop, Pool, type Shared } from "../expr/expr.ts";
import { stateOf } from "../expr/reduction.ts";
import { scalar } from "./scalars.ts";
import { scalarType, Scope, type Target, widthOf } from "./scope.ts";
import { Survey } from "./survey.ts";
import { vectors } from "./vectors.ts";

const written = new WeakMap<WasmModule, Map<string, number>>();

/** The index of the function that computes `call`, for one scalar or one vector. */
export function sharedFunction(target: Target, call: Expr, wide: boolean): number {
  const { module } = target;
  const { name, define } = call.data as Shared;
  const known = written.get(module) ?? new Map<string, number>();
  const key = wide ? `${name} wide` : name;
  if (known.has(key)) return known.get(key)!;

  const type = wide ? "v128" : scalarType(call.type);
  const width = widthOf(call.type);
  const fn = module.function(
    call.args.map(() => type),
    [type],
  );
  // The body is written as one trip of a loop, whose state is the parameters.
  const loop = new Loop(new Pool(), undefined, 128 / width, false);
  const state = call.args.map(() => stateOf(loop, call.type));
  const result = define(state);
  const carry = { loop, state, first: [], next: [result] };
  const outer = new Scope({ ...target, fn }, new Survey({ kind: "repeat", loop, body: [], carry }));
  const scope = outer.child(loop, wide ? loop.extent : 1);
  state.forEach((parameter, i) => scope.remember(parameter, wide ? width : "scalar", [i]));
  const local = wide ? vectors(scope, result)[0] : scalar(scope, result);
  fn.code.append(outer.code).append(scope.code).get(local);
  written.set(module, known.set(key, fn.index));
  return fn.index;
}
