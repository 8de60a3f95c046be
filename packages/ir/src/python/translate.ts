import { fail, grouped } from "../core/diagnostic.ts";
import { yielded } from "../core/module.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../core/sized.ts";
import { keyOf } from "../dims/arithmetic.ts";
import { axes, pick } from "../ops/definition.ts";
import { ruleFor } from "../ops/rules.ts";
import { hasEffects } from "../queries/effects.ts";
import type { SizedModule } from "../transform/sized/form.ts";
import { type SpelledOut, spelledOut } from "../transform/sized/spelled-out.ts";
import { call, type Code, py } from "./code.ts";
import { Definitions } from "./definitions.ts";
import { bodiesToWrite, CALL_SITE, isLibraryFunction, stemOf } from "./functions.ts";
import { bare, refuse, strong, Unspellable } from "./numbers.ts";
import { updatedBy } from "./rebinding.ts";
import { refusedTerm } from "./refusal.ts";
import { type Call, isWorthCalling, type Repeat, repeatsIn } from "./repeats.ts";
import { Roller } from "./rolling.ts";
import { wholeFunction } from "./rules/elementwise.ts";
import { RULES } from "./rules/index.ts";
import { arrayType, closureOf, type Made, type Site } from "./site.ts";
import { hintOf, OPAQUE, reachable, Scope, type Term, type Terms, typeOf } from "./term.ts";
import { zerosLike } from "./views.ts";

/** Counted with the functions that are written out at each call. */
export const MOST_OPS = 200_000;
const FEW_ARGUMENTS = 4;

/** The name of a value, unless a printer made it up. */
function givenName({ name, location }: SizedValue): string | undefined {
  const isMadeUp =
    /^(\d|(arg|cst|c|iterArg|result|size|sizes|values|indices|output|output_state|true|false)([\W_\d]|$)|c-?\d)/;
  if (name !== undefined && !isMadeUp.test(name)) return name;
  return location?.kind === "name" && !location.child ? location.name : undefined;
}

/** Turns regions into terms, by the rule of each op. */
export class Translator {
  private readonly w: Terms;
  private terms = new Map<SizedValue, Term>();
  private readonly wholes = new Map<SizedValue, { name: SpelledOut; of: SizedValue }>();
  private readonly calls = new Map<SizedOp, Call>();
  /** Each repeat's definitions, by what they read from outside. */
  private readonly repeats = new Map<Repeat, Map<string, Term | undefined>>();
  private readonly functions = new Map<string, { term: Term; passed: readonly number[] }>();
  private readonly isCalledOnce: (name: string) => boolean;
  private readonly definitions: Definitions;
  private readonly roller = new Roller();
  private work = 0;
  readonly bodyOf: (name: string) => SizedRegion;

  constructor(w: Terms, sized: SizedModule) {
    this.w = w;
    this.definitions = new Definitions(w);
    const { written, isCalledOnce } = bodiesToWrite(sized, MOST_OPS);
    this.isCalledOnce = isCalledOnce;
    this.bodyOf = (name) => {
      const body = this.roller.region(written(name));
      for (const [value, whole] of spelledOut(body, true)) this.wholes.set(value, whole);
      for (const [op, own] of repeatsIn(body)) this.calls.set(op, own);
      return body;
    };
  }

  readonly termOf = (value: SizedValue): Term => this.terms.get(value)!;

  readonly run = (region: SizedRegion, args: readonly Term[]): Term[] => {
    region.arguments.forEach((value, i) => this.terms.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) {
      const own = this.calls.get(op);
      if (!own) this.translate(op);
      else if (op === own.ops.at(-1)) this.callRepeat(own);
    }
    return yielded(region).map(this.termOf);
  };

  readonly called = (name: string, operands: readonly Term[]): Code => {
    const { w } = this;
    // JAX turns what a function closes over into arguments, and numbers read better in their place.
    const isFixed = operands.map(
      (term) =>
        operands.length > FEW_ARGUMENTS && this.isCalledOnce(name) && bare(term).kind === "literal",
    );
    const key = [name, ...operands.map(({ id }, i) => (isFixed[i] ? id : ""))].join();
    if (!this.functions.has(key)) {
      const [body, scope] = [this.bodyOf(name), new Scope(w.file)];
      const { args, results } = w.within(scope, () => {
        const own = body.arguments.map((value, i) =>
          isFixed[i]
            ? operands[i]
            : Object.assign(w.parameter(arrayType(value), givenName(value)), {
                source: value,
                successorOf: operands[i],
              }),
        );
        return { args: own, results: this.run(body, own).map((term) => strong(w, term)) };
      });
      const used = new Set(
        reachable(py`${[results, scope.effects]}`, (term) => term.scope.depth >= scope.depth),
      );
      const passed = axes(args.length).filter((i) => !isFixed[i] && used.has(args[i]));
      const parameters = pick(args, passed).map((arg) => [arg]);
      const isFolded = isLibraryFunction(name);
      this.functions.set(key, {
        passed,
        term: this.definitions.of(stemOf(name), { scope, parameters, results, isFolded }),
      });
    }
    const { term, passed } = this.functions.get(key)!;
    return call(term, pick(operands, passed));
  };

  private callRepeat(own: Call): void {
    const { w } = this;
    const { repeat, ops } = own;
    const given = own.inputs.map(this.termOf);
    // Idioms need to see numbers and sizes, so those are written into the function.
    const isPassed = given.map(
      (term, i) => repeat.varies[i] && !(term.isCheap && term.dims.length === 0),
    );
    const key = given
      .map(({ id, below }, i) => (isPassed[i] ? `<${keyOf(below ?? -1)}` : id))
      .join();
    const known = this.repeats.get(repeat) ?? new Map<string, Term | undefined>();
    this.repeats.set(repeat, known);
    const outputs = pick(
      ops.flatMap((op) => op.results),
      repeat.outputs,
    );
    if (!known.has(key)) known.set(key, this.defineRepeat(own, given, isPassed, outputs));
    const callee = known.get(key);
    if (!callee) return ops.forEach((op) => this.translate(op));
    const args = given.filter((_, i) => isPassed[i]).map((term) => strong(w, term));
    const made = w.results(call(callee, args), outputs.map(arrayType));
    outputs.forEach((value, i) => {
      this.terms.set(value, made[i]);
      made[i].source ??= value;
    });
    const whole = made.length === 1 ? made[0] : made[0].args[0];
    for (const op of ops.toReversed()) whole.origins.push({ op, operands: given });
  }

  private defineRepeat(
    own: Call,
    given: readonly Term[],
    isPassed: readonly boolean[],
    outputs: readonly SizedValue[],
  ): Term | undefined {
    const { w, terms: outer } = this;
    // It stands in the outermost function that has all that it reads.
    const scope = new Scope(
      given.reduce(
        (deepest, term, i) =>
          !isPassed[i] && term.scope.depth > deepest.depth ? term.scope : deepest,
        w.file,
      ),
    );
    const { parameters, results } = w.within(scope, () => {
      const inputs = given.map((term, i) =>
        isPassed[i]
          ? Object.assign(w.parameter(typeOf(term), undefined, { below: term.below }), {
              source: own.inputs[i],
              successorOf: updatedBy(term, (base) => hintOf(base) !== undefined),
            })
          : term,
      );
      this.terms = new Map(own.inputs.map((value, i) => [value, inputs[i]]));
      for (const op of [...own.constants, ...own.ops]) this.translate(op);
      return {
        parameters: inputs.filter((_, i) => isPassed[i]).map((term) => [term]),
        results: outputs.map((value) => strong(w, this.termOf(value))),
      };
    });
    this.terms = outer;
    const isInner = (term: Term) => term.scope.depth >= scope.depth;
    const written = reachable(py`${results}`, isInner).filter(
      (term) => isInner(term) && !term.isCheap && term.kind !== "parameter",
    );
    return isWorthCalling(written.length, parameters.length, results.length)
      ? this.definitions.of(own.repeat.name, { scope, parameters, results })
      : undefined;
  }

  private translate(op: SizedOp): void {
    if (++this.work > MOST_OPS)
      fail(
        "too-large",
        `The model passes the limit of ${grouped(MOST_OPS)} ops for Python. Put repeated steps in a loop.`,
        op.span,
      );
    const { w, run, termOf, called } = this;
    const given = op.operands.map(termOf);
    if (op.name === CALL_SITE) return this.record(op, given, []);
    const types = op.results.map(arrayType);
    let made: readonly Term[];
    const site = (operands: readonly Term[]): Site => ({
      w,
      op,
      operands,
      x: operands[0],
      types,
      type: types[0],
      run,
      termOf,
      called,
    });
    try {
      made = [this.spell(site(given.map((term) => strong(w, term))))].flat();
    } catch (fault) {
      if (!(fault instanceof Unspellable)) throw fault;
      made = this.plainCall(site(given), fault.message);
    }
    this.record(op, made, given);
  }

  private record(op: SizedOp, made: readonly Term[], operands: readonly Term[]): void {
    op.results.forEach((value, i) => {
      const term = made[i];
      this.terms.set(value, term);
      if (term.kind === "parameter" || (term.isCheap && term.dims.length === 0)) return;
      // The ops of a function that is called from several places do not tell which call this is.
      const isCloser = op.name === CALL_SITE && term.origins.length === 1;
      term.origins[isCloser ? "unshift" : "push"]({ op, operands });
      for (const twin of this.roller.twins.get(op) ?? [])
        term.origins.push({ op: twin, operands: [] });
      if (isCloser || !term.source?.span) term.source = value;
      term.hint ??= givenName(value);
    });
  }

  private spell(site: Site): Made {
    const { w, op, types } = site;
    const whole = this.wholes.get(op.results[0]);
    const argument = whole && this.terms.get(whole.of);
    if (argument) return wholeFunction(w, whole.name, strong(w, argument));
    const rule = ruleFor<Site, Made>(RULES, op) ?? { refused: "has no counterpart in JAX" };
    if (typeof rule !== "function") return refuse(rule.refused);
    const isEmpty =
      types.length > 0 && types.every(({ dims }) => dims.includes(0)) && !hasEffects(op);
    return isEmpty ? types.map((type) => zerosLike(w, type)) : rule(site);
  }

  private plainCall(site: Site, why: string): Term[] {
    const { w, op, operands, types } = site;
    const args = [...operands, ...op.regions.map((region) => closureOf(site, region, "body"))];
    const isOne = types.length === 1;
    const whole = refusedTerm(
      w,
      op,
      why,
      args,
      isOne ? types[0] : OPAQUE,
      "refused",
      isOne ? undefined : types.length,
    );
    if (hasEffects(op)) w.scope.effects.push(whole);
    if (!isOne) whole.origins.push({ op, operands });
    return isOne ? [whole] : types.map((type, i) => w.item(whole, i, type));
  }
}
