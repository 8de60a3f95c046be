import type { Builder } from "../../build/builder.ts";
import { asString } from "../../core/attributes.ts";
import type { Diagnostic } from "../../core/diagnostic.ts";
import { customCallTarget, type Module, type Op, yielded } from "../../core/module.ts";
import { parseAttribute } from "../../formats/text/parser.ts";
import { omit } from "../../ops/definition.ts";
import { attributesFor, attributesOf, OPS } from "../../ops/registry.ts";
import { isCallback, type Translation } from "../../queries/foreign.ts";
import { arangeLengths } from "./arange.ts";
import { withDerivatives } from "./autodiff.ts";
import { JAX_CALLS } from "./jax-calls.ts";
import { Additions, call, type Rule } from "./outline.ts";
import { REACTANT_BLAS } from "./reactant-blas.ts";
import { REACTANT_LAPACK } from "./reactant-lapack.ts";
import { REACTANT_MATH } from "./reactant-math.ts";
import { REACTANT_STENCILS } from "./reactant-stencils.ts";
import { define, type Replace, replaceOps } from "./replace.ts";
import { refuse, symbolOf, textOf } from "./settings.ts";
import { shardMaps } from "./shard-map.ts";
import { TENSOR_OPS } from "./tensor-ops.ts";

const RULES: ReadonlyMap<string, Rule> = new Map(
  [REACTANT_BLAS, REACTANT_LAPACK, REACTANT_MATH, REACTANT_STENCILS, TENSOR_OPS].flatMap((rules) =>
    Object.entries(rules),
  ),
);
const CALLS: ReadonlyMap<string, Rule> = new Map(Object.entries(JAX_CALLS));

/** Shardy's ops on whole arrays say how the parts move between devices, which changes no element. */
const MOVES =
  /^sdy\.(all_(gather|reduce|slice|to_all)|collective_permute|reduce_scatter|\w+_to_unreduced|(func_)?data_flow_edge)$/;
const GROUPS = /^(sdy\.named_computation|enzymexla\.comm_region)$/;

function writtenOut(additions: Additions): Replace {
  return (op, b) => {
    const target = customCallTarget(op);
    const rule = target
      ? CALLS.get(target.replace(/^(cpu|cu|hip|oneapi)_?/, ""))
      : RULES.get(op.name);
    if (!rule) return false;
    const shapes = target ? attributesOf(op, "stablehlo.custom_call").shapeOperands : undefined;
    const operands = omit(op.operands, shapes ?? []);
    const func = additions.outline(op, operands, rule, target && `jax.${target}`);
    if (func.resultTypes.length !== op.results.length)
      refuse(op, `has ${func.resultTypes.length} results, but declares ${op.results.length}`);
    call(b, func, operands, op.results);
    return true;
  };
}

function ungrouped(op: Op, b: Builder): boolean {
  const [body] = op.regions;
  if (!GROUPS.test(op.name) || !body) return false;
  define(b, { ...op, results: body.arguments }, op.operands);
  for (const inner of body.ops.slice(0, -1)) {
    if (!ungrouped(inner, b)) b.ops.push(inner);
  }
  return define(b, op, yielded(body));
}

function loadedGlobals({ others }: Module): Replace {
  const globals = others.filter(({ name }) => name === "ml_program.global");
  const values = new Map(
    globals.map(({ attributes }) => [asString(attributes.sym_name), attributes.value]),
  );
  return (op, b) => {
    if (op.name === "ml_program.global_store")
      refuse(op, "keeps state between runs. Export a function that takes the state and returns it");
    if (!/^ml_program\.global_load(_const)?$/.test(op.name)) return false;
    const value = values.get(symbolOf(op));
    if (value?.kind !== "dense" && value?.kind !== "elided")
      refuse(op, `reads @${symbolOf(op)}, whose value is not in this file. Export the weights too`);
    b.push("stablehlo.constant", [], op.results, attributesFor("stablehlo.constant", { value }));
    return true;
  };
}

/** A callback that returns nothing cannot change a result. */
function skippedPrints(diagnostics: Diagnostic[]): Replace {
  return (op, b) => {
    if (!isCallback(op) || op.results.some(({ type }) => type.kind !== "token")) return false;
    const message = "A Python callback without results, such as jax.debug.print, is skipped.";
    diagnostics.push({ code: "skipped-callback", severity: "note", message, span: op.span });
    return define(b, op, op.operands.slice(0, op.results.length));
  };
}

/** torch-mlir's check of sizes. */
const assertions: Replace = (op, b) => {
  if (op.name !== "cf.assert") return false;
  const [message] = /"(?:[^"\\]|\\.)*"/.exec(textOf(op)) ?? refuse(op, "needs a message");
  const witness = { kind: "opaque", text: "!shape.witness" } as const;
  b.add("shape.cstr_require", op.operands, [witness], { msg: parseAttribute(message) });
  return true;
};

const withoutMoves: Replace = (op, b) =>
  op.name === "sdy.sharding_group" || (MOVES.test(op.name) && define(b, op, op.operands));

/** Last of all, since derivatives must see `ignore_derivatives`. */
const leftovers: Replace = (op, b) => {
  if (op.name === "enzyme.ignore_derivatives") return define(b, op, op.operands);
  if (/^enzymexla\.(jit|kernel)_call$/.test(op.name))
    refuse(
      op,
      "calls machine code that Reactant compiles inside Julia. Export with optimize=false to keep linear algebra portable, and with raise=true to turn kernels into StableHLO",
    );
  const isWritten =
    RULES.has(op.name) || OPS.has(op.name) || /^enzyme\.(auto|fwd)diff$/.test(op.name);
  if (!isWritten && /^enzyme(xla)?\./.test(op.name))
    refuse(op, "is an op of Reactant's that Refinery does not run. Export the function without it");
  return false;
};

/**
 * Writes out in StableHLO what exporters leave of their own dialects and kernels, keeping spans and
 * placeholders. An op that cannot be written out stays, with a warning that says why.
 */
export function translate(given: Module): Translation {
  const additions = new Additions(given);
  const diagnostics: Diagnostic[] = [];
  const local = [
    writtenOut(additions),
    loadedGlobals(given),
    skippedPrints(diagnostics),
    withoutMoves,
    assertions,
  ];
  const steps = [shardMaps(given, additions), ungrouped, ...local];
  const plain = given.functions.map((func) =>
    [arangeLengths(func), ...steps].reduce((own, step) => replaceOps(own, step, diagnostics), func),
  );
  const derived = withDerivatives({ ...given, functions: plain }, additions, diagnostics);
  const functions = [...derived, ...additions.functions].map((func) =>
    replaceOps(func, leftovers, diagnostics),
  );
  // The devices of a shard_map repeat each other's.
  const distinct = new Map(diagnostics.map((own) => [`${own.span?.start} ${own.message}`, own]));
  return { module: { ...given, functions }, diagnostics: [...distinct.values()] };
}
