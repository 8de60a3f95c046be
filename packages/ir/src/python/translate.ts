import { fail, grouped } from "../core/diagnostic.ts";
import { yielded } from "../core/module.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../core/sized.ts";
import { keyOf } from "../dims/arithmetic.ts";
import { ruleFor } from "../ops/rules.ts";
import { hasEffects } from "../queries/effects.ts";
import type { SizedModule } from "../transform/sized/form.ts";

import { bodiesToWrite, CALL_SITE, isLibraryFunction, stemOf } from "./functions.ts";
import { refuse, strong, Unspellable } from "./numbers.ts";
import { refusedTerm } from "./refusal.ts";
import { RULES } from "./rules/index.ts";
import { arrayType, closureOf, type Made, type Site } from "./site.ts";
import { codeKey, OPAQUE, reachable, Scope, type Term, type Terms } from "./term.ts";
import { zerosLike } from "./views.ts";

/** Counted with the functions that are written out at each call. */
export const MOST_OPS = 200_000;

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
  private readonly terms = new Map<SizedValue, Term>();
  private readonly functions = new Map<string, Term>();
  private readonly bySpelling = new Map<string, { term: Term; shapes: string }>();
  private work = 0;
  readonly bodyOf: (name: string) => SizedRegion;

  constructor(w: Terms, sized: SizedModule) {
    this.w = w;
    this.bodyOf = bodiesToWrite(sized, MOST_OPS);
  }

  readonly termOf = (value: SizedValue): Term => this.terms.get(value)!;

  readonly run = (region: SizedRegion, args: readonly Term[]): Term[] => {
    region.arguments.forEach((value, i) => this.terms.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) this.translate(op);
    return yielded(region).map(this.termOf);
  };

  /** Functions that differ only in their shapes are written once. */
  readonly callee = (name: string): Term => {
    const { w } = this;
    const known = this.functions.get(name);
    if (known) return known;
    const [body, scope] = [this.bodyOf(name), new Scope(w.file)];
    const args = w.within(scope, () =>
      body.arguments.map((value) =>
        Object.assign(w.parameter(arrayType(value), givenName(value)), { source: value }),
      ),
    );
    const results = w.within(scope, () => this.run(body, args).map((term) => strong(w, term)));
    const definition = {
      scope,
      parameters: args.map((arg) => [arg]),
      results,
      isFolded: isLibraryFunction(name),
    };
    const draft = w.define("", definition);
    const isInner = (term: Term) =>
      !term.definition || (term.scope !== w.file && term.scope !== w.main);
    const inner = [...args, ...reachable(draft.code, isInner)];
    const places = new Map(
      inner.map((term, i) => [
        term,
        term.scope === w.main || term.stored || !isInner(term) ? `#${term.id}` : i,
      ]),
    );
    const spell = (term: Term) =>
      `${places.get(term)} ${term.dtype} ${term.definition?.parameters.map((group) => group.map((own) => places.get(own)).join(" ")).join()} ${isInner(term) ? codeKey(term.code, (own) => places.get(own)!) : ""}`;
    const spelling = [stemOf(name), ...[...inner, draft].map(spell)].join("\n");
    const shapes = args.map(({ dims }) => dims.map(keyOf)).join(";");
    // One that needs a dimension stands inside `main`, which knows it.
    const home = inner.some((term) => term.scope === w.main) ? w.main : w.file;
    const twin = this.bySpelling.get(spelling) ?? {
      term: w.within(home, () => w.define(stemOf(name), definition)),
      shapes,
    };
    if (twin.shapes !== shapes) twin.term.definition!.isGeneric = true;
    this.bySpelling.set(spelling, twin);
    this.functions.set(name, twin.term);
    return twin.term;
  };

  private translate(op: SizedOp): void {
    if (++this.work > MOST_OPS)
      fail(
        "too-large",
        `The model passes the limit of ${grouped(MOST_OPS)} ops for Python. Put repeated steps in a loop.`,
        op.span,
      );
    const { w, run, termOf, callee } = this;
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
      callee,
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
      if (isCloser || !term.source?.span) term.source = value;
      term.hint ??= givenName(value);
    });
  }

  private spell(site: Site): Made {
    const { w, op, types } = site;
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
