import { type Diagnostic, DiagnosticError, error } from "../core/diagnostic.ts";
import {
  defaultEntry,
  type Func,
  type Module,
  type Op,
  type Region,
  type Span,
  walk,
} from "../core/module.ts";
import { isStatic } from "../core/types.ts";
import { keyOf, SizeOverflow, variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { isSized } from "../ops/registry.ts";
import type { Analysis, AnalyzeOptions, Instance, Port, Shape } from "./analysis.ts";
import { checkCallDepth } from "./call-depth.ts";
import { Inference, type OpenInstance } from "./inference.ts";
import { Naming } from "./naming.ts";
import { formatShape, shapeLeaves, shapeOfType, someSize } from "../ops/inference/shapes.ts";
import { argumentNames, argumentShapes, isPlatformIndex, resultNames } from "./signature.ts";
import type { Variable } from "../ops/inference/solver.ts";

/** Verifies a module and gives every value its shape. Faults are in the result, never thrown. */
export function analyze(module: Module, options: AnalyzeOptions = {}): Analysis {
  return analyzeAt(module, options, undefined);
}

/** As `analyze`, with the entry's arguments already known when `given`. */
export function analyzeAt(
  module: Module,
  options: AnalyzeOptions,
  given: readonly Shape[] | undefined,
): Analysis {
  const diagnostics = duplicates(module);
  const func =
    options.entry === undefined
      ? defaultEntry(module)
      : module.functions.find(({ name }) => name === options.entry);
  const empty = {
    module,
    options,
    entry: undefined,
    instances: [],
    dimensions: [],
    constraints: [],
    arguments: [],
    results: [],
    dataDependent: [],
  };
  try {
    checkCallDepth(module);
    const followsContents = module.functions.some(
      (own) => isPlatformIndex(own, 0) || hasOpenSizes(own.body),
    );
    const main = func?.body.ops.length
      ? followEntry(module, func, options, followsContents, given)
      : undefined;
    const reached = main?.instances ?? [];
    const rest = followUnreached(module, reached, followsContents);
    return {
      ...empty,
      ...main,
      instances: [...reached, ...rest.instances],
      diagnostics: [
        ...diagnostics,
        ...(main?.diagnostics ?? [noEntry(module, options)]),
        ...rest.diagnostics,
      ],
    };
  } catch (fault) {
    if (fault instanceof DiagnosticError) return { ...empty, diagnostics: fault.diagnostics };
    if (fault instanceof SizeOverflow)
      return { ...empty, diagnostics: [error("size-overflow", fault.message)] };
    throw fault;
  }
}

function hasOpenSizes({ arguments: args, ops }: Region): boolean {
  const isOpen = (op: Op): boolean =>
    op.results.some(({ type }) => !isStatic(type)) || isSized(op) || op.regions.some(hasOpenSizes);
  return args.some(({ type }) => !isStatic(type)) || ops.some(isOpen);
}

function duplicates({ functions }: Module): Diagnostic[] {
  const seen = new Set<string>();
  return functions
    .filter(({ name }) => seen.size === seen.add(name).size)
    .map(({ name, span }) =>
      error("verify", `There are two functions called @${name}. Rename one.`, heading(span)),
    );
}

/** The start of a function, so that a marker does not cover its whole body. */
function heading(span: Span | undefined): Span | undefined {
  return span && { start: span.start, end: span.start + "func.func".length };
}

function noEntry({ functions }: Module, { entry }: AnalyzeOptions): Diagnostic {
  const names = functions.filter(({ body }) => body.ops.length > 0).map(({ name }) => `@${name}`);
  const listed = names.slice(0, 12).join(", ") + (names.length > 12 ? ", …" : "");
  if (names.length === 0)
    return error(
      "no-entry",
      "There is no function to run. A module holds one such as func.func @main(…) { … }.",
    );
  return error(
    "no-entry",
    `There is no function @${entry ?? "main"}. Choose the one to run from ${listed}.`,
  );
}

/** Functions that the entry never calls are still verified, but constrain no dimension. */
function followUnreached(
  module: Module,
  reached: readonly Instance[],
  followsContents: boolean,
): Pick<Analysis, "instances" | "diagnostics"> {
  const seen = new Set(reached.map(({ func }) => func));
  const inference = new Inference(module, followsContents);
  const { solver, instances } = inference;
  for (const func of module.functions) {
    if (seen.has(func) || func.body.ops.length === 0) continue;
    const before = instances.length;
    inference.enter(
      func,
      func.body.arguments.map(({ type }) =>
        shapeOfType(type, (bound) => solver.fresh("argument", [0, bound ?? Infinity])),
      ),
    );
    for (const instance of instances.slice(before)) seen.add(instance.func);
  }
  if (followsContents) publish(instances, new Naming(solver, []));
  return { instances: instances.toReversed(), diagnostics: inference.diagnostics };
}

function publish(instances: readonly OpenInstance[], naming: Naming): void {
  for (const { shapes } of instances)
    shapes.forEach((shape, value) => shapes.set(value, naming.shape(shape)));
}

/** The unknowns that the user chooses: those that reach a shape or an assertion, and no op fixes. */
function chosenUnknowns(inference: Inference, args: readonly Shape[]): Variable[] {
  const { solver, instances, asserted, opaque } = inference;
  const used = new Set<string>();
  const seen = new Set<string>();
  const note = (dim: Dim): boolean => {
    if (typeof dim !== "number" && seen.size < seen.add(keyOf(dim)).size)
      variablesOf(solver.simplify(dim), used);
    return false;
  };
  for (const shape of args) someSize(shape, note);
  for (const { shapes } of instances) for (const shape of shapes.values()) someSize(shape, note);
  for (const name of asserted) if (!solver.isBound(name)) used.add(name);
  const order = new Map([...used].map((name, i) => [name, i]));
  const isChosen = ({ name, kind }: Variable): boolean =>
    kind === "named" ||
    (used.has(name) && kind !== "runtime" && kind !== "platform" && !opaque.has(name));
  const place = ({ name }: Variable): number => order.get(name) ?? order.size;
  return [...solver.variables.values()].filter(isChosen).sort((a, b) => place(a) - place(b));
}

function ports(
  shapes: readonly Shape[],
  names: readonly (string | undefined)[],
  spans: readonly (Span | undefined)[],
  usual: string,
): Port[] {
  const all: Port[] = [];
  const taken = new Set<string>();
  shapes.forEach((whole, i) => {
    shapeLeaves(whole).forEach((leaf, part) => {
      if (leaf.kind !== "tensor") return;
      const own = names[i] && (whole.kind === "tuple" ? `${names[i]}[${part}]` : names[i]);
      const name = !own ? `${usual}${all.length}` : taken.has(own) ? `${own}_${all.length}` : own;
      taken.add(name);
      all.push({
        name,
        dtype: leaf.dtype,
        shape: leaf.shape,
        contents: usual === "arg" ? leaf.contents : undefined,
        span: spans[i],
      });
    });
  });
  return all;
}

function dataDependentOps(instances: readonly Instance[]): Op[] {
  const ops = new Set<Op>();
  const isOpen = (shape: Shape | undefined): boolean =>
    shape !== undefined &&
    someSize(shape, (dim) => typeof dim !== "number" && /\?[^p]/.test(dim.key));
  for (const { func, shapes } of instances) {
    walk(func.body, (op) => {
      if (op.results.some((value) => isOpen(shapes.get(value)))) ops.add(op);
    });
  }
  return [...ops];
}

function followEntry(
  module: Module,
  func: Func,
  options: AnalyzeOptions,
  followsContents: boolean,
  given: readonly Shape[] | undefined,
): Omit<Analysis, "module" | "options"> {
  const { hints = {} } = options;
  const inference = new Inference(module, followsContents);
  const { solver } = inference;
  const args = given ?? argumentShapes(func, hints, solver, followsContents);
  const entry = inference.enter(func, args);
  const broken = solver.settle();
  const unknowns = followsContents ? chosenUnknowns(inference, args) : [];
  const naming = new Naming(solver, unknowns, options.rename);
  if (followsContents) publish(inference.instances, naming);
  const instances = inference.instances.toReversed();
  const diagnostics = [...inference.diagnostics, ...naming.diagnostics];
  for (const need of broken) {
    diagnostics.push(
      error(
        "verify",
        `No sizes suit this op: given the others, it would need ${naming.constraint(need).text}.`,
        need.span,
      ),
    );
  }
  const warn = (code: string, message: string, span: Span | undefined): void =>
    void diagnostics.push({ code, severity: "warning", message, span });
  for (const { size, span } of solver.pinned) {
    warn(
      "pinned-placeholder",
      `This op still has the fixed size ${size}, so a '?' in the arguments can only be ${size}. To free it, lift the original export.`,
      span,
    );
  }
  for (const unknown of unknowns.filter(({ kind }) => kind === "free")) {
    warn(
      "open-placeholder",
      `Nothing says what a '?' in this result is. It is now the dimension ${naming.nameOf(unknown)}: set it, or write the size here.`,
      unknown.span,
    );
  }
  const inputs = func.body.arguments;
  const shapes = args.map((shape, i) =>
    isPlatformIndex(func, i) ? { kind: "tuple" as const, elements: [] } : naming.shape(shape),
  );
  shapes.forEach((shape, i) => {
    const odd = shapeLeaves(shape).find(
      (leaf) => leaf.kind === "other" && leaf.type.kind !== "token",
    );
    if (odd)
      warn(
        "unrunnable-argument",
        `An argument of type ${formatShape(odd)} cannot be given a value. Use a ranked tensor, such as tensor<?x3xf64>.`,
        inputs[i].span,
      );
  });
  const returned = func.body.ops.at(-1)?.span;
  const isOpen = [...solver.variables.values()].some(
    ({ name, kind }) => kind === "runtime" || inference.opaque.has(name),
  );
  return {
    entry,
    instances,
    dimensions: naming.dimensions(),
    constraints: naming.constraints(),
    arguments: ports(
      shapes,
      argumentNames(module, func, hints),
      inputs.map(({ span }) => span),
      "arg",
    ),
    results: ports(
      entry.results.map((shape) => naming.shape(shape)),
      resultNames(func, hints),
      entry.results.map(() => returned),
      "result",
    ),
    dataDependent: isOpen ? dataDependentOps(instances) : [],
    diagnostics,
  };
}
