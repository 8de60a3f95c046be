import { keyOf } from "../dims/arithmetic.ts";
import { codeKey, type Definition, reachable, type Term, type Terms } from "./term.ts";

/** The author's functions. Those that differ only in their shapes are written once. */
export class Definitions {
  private readonly w: Terms;
  private readonly bySpelling = new Map<string, { term: Term; shapes: string }>();

  constructor(w: Terms) {
    this.w = w;
  }

  of(name: string, given: Definition): Term {
    const { w } = this;
    const definition = { ...given, isOwn: true };
    const [parent, args] = [definition.scope.parent!, definition.parameters.flat()];
    const draft = w.define("", definition);
    if (parent !== w.file && parent !== w.main)
      return w.within(parent, () => w.define(name, definition));
    const isInner = (term: Term) =>
      term.scope !== w.main && !(term.definition && term.scope === w.file);
    const inner = [...args, ...reachable(draft.code, isInner)];
    const places = new Map(
      inner.map((term, i) => [term, term.stored || !isInner(term) ? `#${term.id}` : i]),
    );
    const placeOf = (term: Term) => places.get(term)!;
    const spell = (term: Term) =>
      `${term.dtype} ${term.definition?.parameters.map((group) => group.map(placeOf).join(" ")).join()} ${codeKey(term.code, placeOf)}`;
    const lines = inner.map((term) => `${placeOf(term)} ${isInner(term) ? spell(term) : ""}`);
    const spelling = [name, ...lines, spell(draft)].join("\n");
    const shapes = args.map(({ dims }) => dims.map(keyOf)).join(";");
    // One that needs a dimension or an argument of `main` stands inside it.
    const home = inner.some((term) => term.scope === w.main) ? w.main : w.file;
    const twin = this.bySpelling.get(spelling) ?? {
      term: w.within(home, () => w.define(name, definition)),
      shapes,
    };
    if (twin.shapes !== shapes) twin.term.definition!.isGeneric = true;
    this.bySpelling.set(spelling, twin);
    return twin.term;
  }
}
