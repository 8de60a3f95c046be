import type { Analysis, Instance, Shape } from "../analysis/analysis.ts";
import { analyzeAt } from "../analysis/analyze.ts";
import { handEditFaults } from "../analysis/hand-edits.ts";
import { isPlatformIndex } from "../analysis/signature.ts";
import { checkSizes } from "../analysis/sizes.ts";
import { PLATFORM } from "../ops/inference/solver.ts";
import { type Diagnostic, errorsOf, fail, throwOnErrors } from "../core/diagnostic.ts";
import { customCallTarget, type Func, functionsByName, type Module, walk } from "../core/module.ts";
import { customCallPlatform, type Platform, retarget } from "../custom-calls/index.ts";
import type { Sizes } from "../dims/dim.ts";
import { substitute } from "../dims/evaluate.ts";
import { calleesOf } from "../queries/effects.ts";
import { withoutUncalled } from "./prune.ts";
import { asMain } from "./refine/entry.ts";
import { Specializer } from "./refine/specializer.ts";

export interface RefineOptions {
  /** Rewrites library calls for this platform. Without it they stay as they were exported. */
  readonly platform?: Platform | undefined;
  /** Leaves a `?` where a size depends on data, where otherwise that is an error. */
  readonly allowDynamic?: boolean | undefined;
}

export interface Refined {
  readonly module: Module;
  readonly notes: readonly Diagnostic[];
}

/** The functions that are named by `names`, and all that those call. */
function reachable(module: Module, names: Iterable<string>): Func[] {
  const [byName, found] = [functionsByName(module), new Set(names)];
  const functions: Func[] = [];
  for (const name of found) {
    const func = byName.get(name);
    if (!func) continue;
    functions.push({ ...func, visibility: "private" });
    walk(func.body, (op) => calleesOf(op).forEach((callee) => found.add(callee)));
  }
  return functions;
}

function specialize(module: Module, entry: Instance, sizes: Sizes): Refined {
  const attempt = (verbatim: readonly Func[]): Specializer => {
    const specializer = new Specializer(sizes, ["main", ...verbatim.map(({ name }) => name)]);
    specializer.specialize(entry, true, "main");
    return specializer;
  };
  let specializer = attempt([]);
  // What custom calls refer to keeps its name, so the specialised functions must make way.
  const verbatim = reachable(module, specializer.referenced).filter(({ name }) => name !== "main");
  if (verbatim.length > 0) specializer = attempt(verbatim);
  const [main, ...callees] = specializer.functions.toReversed();
  const functions = [asMain(main, entry.func), ...callees, ...verbatim];
  return {
    module: withoutUncalled({
      name: module.name,
      attributes: {},
      functions,
      others: [],
      location: module.location,
    }),
    notes: specializer.notes,
  };
}

/** Some sizes are equal, or fixed, only at the sizes chosen. Following the module again finds them. */
function followedAt(analysis: Analysis, entry: Instance, sizes: Sizes): Analysis {
  const concrete = (shape: Shape): Shape => {
    if (shape.kind === "tuple") return { kind: "tuple", elements: shape.elements.map(concrete) };
    if (shape.kind === "other") return shape;
    const [dims, contents] = [shape.shape, shape.contents].map((list) =>
      list?.map((dim) => substitute(dim, sizes)),
    );
    return { ...shape, shape: dims ?? [], contents };
  };
  const args = entry.func.body.arguments.map((value) =>
    concrete(entry.shapes.get(value) ?? { kind: "other", type: value.type }),
  );
  const again = analyzeAt(analysis.module, analysis.options, args);
  const isBetter =
    errorsOf(again.diagnostics).length === 0 &&
    again.dimensions.length === 0 &&
    again.dataDependent.length === 0;
  return isBetter ? again : analysis;
}

function refineAt(given: Analysis, start: Instance, sizes: Sizes, allowDynamic: boolean): Refined {
  const analysis = given.dataDependent.length > 0 ? followedAt(given, start, sizes) : given;
  const [open] = analysis.dataDependent;
  if (open && !allowDynamic) {
    const target = customCallTarget(open);
    const message = target
      ? `Nothing says how large the results of the custom call @${target} are. Write their sizes, or export it with indices_of_shape_operands.`
      : `The size of this ${open.name}'s result depends on the data, so no static module has it. Run the model on the interpreter engine, which takes shapes as they come.`;
    fail("data-dependent", message, open.span);
  }
  return specialize(analysis.module, analysis.entry ?? start, sizes);
}

/** A module for several platforms never has more than JAX knows: cpu, cuda, rocm and tpu. */
const MAX_PLATFORMS = 4;

/** Text does not name the platforms, so the branch is chosen by the libraries that it calls. */
function suitability({ module }: Refined, platform: Platform): number {
  let score = 0;
  for (const { body } of module.functions) {
    walk(body, (op) => {
      const target = customCallTarget(op);
      if (target === undefined) return;
      const own = customCallPlatform(target);
      score += own === platform ? 1 : own ? -1 : -2;
    });
  }
  return score;
}

/**
 * The static module that an analysed one is at `sizes`. Its entry is `@main`, which takes the
 * analysis's arguments and returns its results. Throws a `DiagnosticError` for sizes that do not suit.
 */
export function refine(
  analysis: Analysis,
  sizes: Sizes,
  { platform, allowDynamic = false }: RefineOptions = {},
): Refined {
  throwOnErrors(analysis.diagnostics);
  throwOnErrors(handEditFaults(analysis));
  throwOnErrors(checkSizes(analysis, sizes));
  const entry = analysis.entry ?? fail("no-entry", "There is no function to run.");
  const unset = analysis.dimensions.find(({ name }) => !Object.hasOwn(sizes, name));
  if (unset) fail("missing-size", `No size is given for ${unset.name}.`, unset.span);
  const stated = analysis.options.hints?.platforms?.indexOf(platform ?? "cpu") ?? -1;
  const choices = !isPlatformIndex(entry.func, 0)
    ? [0]
    : stated >= 0
      ? [stated]
      : [...Array(MAX_PLATFORMS).keys()];
  const refined = choices
    .map((index) => refineAt(analysis, entry, { ...sizes, [PLATFORM]: index }, allowDynamic))
    .reduce((best, next) =>
      suitability(next, platform ?? "cpu") > suitability(best, platform ?? "cpu") ? next : best,
    );
  if (!platform) return refined;
  const { module, notes } = retarget(refined.module, platform);
  return { module, notes: [...refined.notes, ...notes] };
}
