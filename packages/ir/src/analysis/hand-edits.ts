import { DTYPES, elementCount } from "@refinery/tensor";
import { asBool, asString, denseTensor } from "../core/attributes.ts";
import { type Diagnostic, error, errorsOf } from "../core/diagnostic.ts";
import { type Op, type Value, walk, yielded } from "../core/module.ts";
import { variablesOf } from "../dims/arithmetic.ts";
import { attributesOf } from "../ops/registry.ts";
import type { Analysis, Instance } from "./analysis.ts";

// A `?` typed into a fixed-size export changes its types, and leaves the old size in its numbers.

/** The attributes and names that JAX, Reactant and PyTorch/XLA put on a module. */
const EXPORTED = /\b(jax\.|mhlo\.(num_|cross_program)|enzymexla\.|reactant_|IrToHlo)/;
const READS_SIZES =
  /_dimension_size$|^(shape|tensor)\.|dynamic_(iota|reshape|broad|pad|conv|gath)|real_dyn/;
const FIRST_INDEX = new Map([
  ["stablehlo.dynamic_slice", 1],
  ["stablehlo.dynamic_update_slice", 2],
]);
const MAX_INDICES = 64;
const MAX_FAULTS = 5;

/** The dimensions that no exporter made. */
function typedDimensions({ module, entry, instances, dimensions, options }: Analysis): string[] {
  const signature = [
    ...(entry?.func.argumentAttributes ?? []),
    ...(entry?.func.resultAttributes ?? []),
  ];
  const marks = [module.attributes, ...signature].flatMap((own) => Object.keys(own)).join(" ");
  if (!EXPORTED.test(`${module.name} ${marks}`) || marks.includes("refinery.")) return [];
  const names = dimensions.map(({ name }) => name);
  const rename = new Map(Object.entries(options.rename ?? {}));
  const declared = instances
    .flatMap(({ func }) => func.argumentAttributes)
    .flatMap((own) => asString(own["jax.global_constant"]) ?? [])
    .filter((name) => name && name !== "_platform_index")
    .map((name) => rename.get(name) ?? name);
  if (declared.length > 0) return names.filter((name) => !declared.includes(name));
  let isSymbolic = asBool(module.attributes["jax.uses_shape_polymorphism"]) === true;
  for (const { func } of instances)
    walk(func.body, (op) => (isSymbolic ||= READS_SIZES.test(op.name)));
  return isSymbolic ? [] : names;
}

/** A scalar or splat, or a few indices. Other tables are data. */
function numbersIn(op: Op): number[] {
  const value = op.name.endsWith(".constant")
    ? attributesOf(op, "stablehlo.constant").value
    : undefined;
  if (value?.kind !== "dense") return [];
  const { dtype, shape } = value.type;
  const isIndices = DTYPES[dtype].kind === "signed" && elementCount(shape) <= MAX_INDICES;
  if (!value.splat && !isIndices) return [];
  const { data } = denseTensor(
    value.splat ? { ...value, type: { ...value.type, shape: [] } } : value,
  );
  return Array.from(data as ArrayLike<number>, Number).filter(
    (number) => Number.isFinite(number) && number !== 0 && Math.abs(number) !== 1,
  );
}

/** The attributes with a size or a position for each axis of the first operand. */
function sizesByAxis(op: Op): (readonly number[])[] {
  const { name } = op;
  if (name === "stablehlo.slice")
    return [attributesOf(op, name).starts, attributesOf(op, name).limits];
  if (name === "stablehlo.pad") return [attributesOf(op, name).high, attributesOf(op, name).low];
  if (name === "stablehlo.gather" || name === "stablehlo.dynamic_slice")
    return [attributesOf(op, name).sliceSizes];
  const isWindowed = name === "stablehlo.reduce_window" || name === "stablehlo.select_and_scatter";
  return isWindowed ? [attributesOf(op, name).windowDimensions] : [];
}

/** All but 2, 1/2 and short decimals such as 9.81, which are no small multiple of n or 1/n. */
function looksLikeSize(number: number): boolean {
  const size = Math.abs(number);
  const isNear = (a: number, b: number) => Math.abs(a - b) <= 2e-7 * a;
  const isWhole = (x: number) => x > 1 && isNear(x, Math.round(x));
  if (size === 2 || size === 0.5) return false;
  return isWhole(2 * size) || isWhole(2 / size) || !isNear(size, Number(size.toPrecision(4)));
}

/** Which values each value passes into. A loop's bound also passes back into its counter. */
function flows(instances: readonly Instance[]): Map<Value, Value[]> {
  const next = new Map<Value, Value[]>();
  const link = (from: Value | undefined, to: Value | undefined) =>
    from && to && (next.get(from)?.push(to) ?? next.set(from, [to]));
  const pass = (from: readonly Value[], to: readonly Value[]) =>
    from.forEach((value, i) => link(value, to[i]));
  for (const { func, callees } of instances) {
    walk(func.body, (op) => {
      const callee = callees.get(op)?.func.body;
      if (op.name === "stablehlo.while") {
        const [cond, body] = op.regions;
        for (const from of [op.operands, yielded(body), cond.arguments]) pass(from, body.arguments);
        pass(op.operands, cond.arguments);
        pass(body.arguments, op.results);
        for (const { operands } of cond.ops) pass(operands, operands.toReversed());
        return;
      }
      if (callee) pass(op.operands, callee.arguments);
      else for (const from of op.operands) for (const to of op.results) link(from, to);
      for (const region of callee ? [callee] : op.regions) pass(yielded(region), op.results);
    });
  }
  return next;
}

/** Errors for the numbers that meet an axis which was made a placeholder by hand. */
export function handEditFaults(analysis: Analysis): Diagnostic[] {
  const typed = analysis.dimensions.length > 0 ? typedDimensions(analysis) : [];
  if (typed.length === 0 || errorsOf(analysis.diagnostics).length > 0) return [];
  const { instances } = analysis;
  const next = flows(instances);
  const typedAxes = ({ shapes }: Instance, value: Value | undefined): number[] => {
    const shape = value && shapes.get(value);
    return (shape?.kind === "tensor" ? shape.shape : []).flatMap((dim, axis) =>
      typed.some((name) => variablesOf(dim).has(name)) ? [axis] : [],
    );
  };

  // All that is computed from such an axis, and then the numbers that stand in the rest.
  const reached = new Set<Value>();
  const constants: [Value, Op, number][] = [];
  for (const instance of instances) {
    for (const value of instance.func.body.arguments)
      if (instance === analysis.entry && typedAxes(instance, value).length > 0) reached.add(value);
    walk(instance.func.body, (op) => {
      if (op.name === "stablehlo.iota" && typedAxes(instance, op.results[0]).length > 0)
        reached.add(op.results[0]);
      for (const number of numbersIn(op)) constants.push([op.results[0], op, number]);
    });
  }
  for (const value of reached) for (const to of next.get(value) ?? []) reached.add(to);
  const held = new Map<Value, [Op, number]>();
  for (const isSuspect of [true, false]) {
    for (const [value, op, number] of constants)
      if (looksLikeSize(number) === isSuspect && !held.has(value)) held.set(value, [op, number]);
    for (const [value, origin] of held)
      for (const to of next.get(value) ?? [])
        if (!reached.has(to) && !held.has(to)) held.set(to, origin);
  }

  const faults = new Map<Op, number>();
  for (const instance of instances) {
    walk(instance.func.body, (op) => {
      const axes = typedAxes(instance, op.operands[0]);
      for (const list of sizesByAxis(op)) {
        const numbers = axes.map((axis) => list[axis]);
        const number = numbers.find((each) => Math.abs(each) > 1);
        if (number !== undefined) faults.set(op, number);
      }
      if (op.name === "chlo.top_k" && axes.length > 0) faults.set(op, attributesOf(op, op.name).k);
      // These hand their operands on apart from one another, so each meets only what it becomes.
      if (/while$|return$|^func\.|composite$|tuple$|barrier$/.test(op.name)) {
        for (const value of op.operands) {
          const origin = held.get(value);
          const { arguments: params } = instance.callees.get(op)?.func.body ?? op.regions[1] ?? {};
          const isJoined = params && reached.has(params[op.operands.indexOf(value)]);
          if (origin && isJoined && looksLikeSize(origin[1])) faults.set(...origin);
        }
        return;
      }
      const met = op.operands.filter((value) => reached.has(value));
      if (met.length === 0) return;
      const isOnAxis = met.some((value) => typedAxes(instance, value).length > 0);
      const isScale = !isOnAxis && /add$|subtract$|multiply$|divide$/.test(op.name);
      const firstIndex = FIRST_INDEX.get(op.name) ?? Infinity;
      op.operands.forEach((value, i) => {
        const origin = held.get(value);
        const isIndex = i >= firstIndex || (i === 1 && /gather$|scatter$/.test(op.name));
        if (!origin || (i >= firstIndex && isOnAxis && !axes.includes(i - firstIndex))) return;
        if (isScale || isIndex || looksLikeSize(origin[1])) faults.set(...origin);
      });
    });
  }
  return Array.from(faults, ([{ span }, number]) =>
    error(
      "hand-edit",
      `The number ${number} here meets an axis that was made '?' by hand, and may stand for the size that this module was exported at. Put that size back, and lift the export: \`refinery lift\`, or the Lift tab.`,
      span,
    ),
  ).slice(0, MAX_FAULTS);
}
