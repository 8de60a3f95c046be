import { BINDS, type Code, py, termsIn } from "./code.ts";
import { identifier } from "./names.ts";
import { reachable, type Scope, type Term } from "./term.ts";

// Decides which terms get a name and a line. The others are written inside their one user.

/** The most characters of one expression, with names counted by their hints. */
const WIDEST = 72;

export interface Folding {
  /** In the order of their making, which is one in which they can be computed. */
  readonly terms: readonly Term[];
  readonly named: ReadonlySet<Term>;
  /** The tuples that are unpacked, with their items in use. */
  readonly items: ReadonlyMap<Term, readonly Term[]>;
  /** The named terms that each scope defines. */
  readonly statements: ReadonlyMap<Scope, readonly Term[]>;
}

/** What is written in place of a term that has no name. */
export function inlineCode(term: Term): Code {
  if (!term.definition) return term.code;
  const { parameters, results } = term.definition;
  const head = parameters.length > 0 ? py`lambda ${parameters.flat()}` : py`lambda`;
  return {
    ...py`${head}: ${results.length === 1 ? results : py`(${results})`}`,
    binds: BINDS.lambda,
  };
}

function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)!.push(item);
}

export function fold(main: Term): Folding {
  const terms = reachable(py`${main}`);
  const [named, uses] = [new Set([main]), new Map<Term, number>()];
  const [items, statements] = [new Map<Term, Term[]>(), new Map<Scope, Term[]>()];
  // Work stays in the function that did it, and is done once.
  const shared = new Set<Term>();
  for (const user of terms.toReversed()) {
    const scope = user.definition?.scope ?? user.scope;
    for (const effect of user.definition?.scope.effects ?? []) named.add(effect);
    if (user.kind === "item") append(items, user.args[0], user);
    for (const term of termsIn(user.code)) {
      if (uses.has(term) || term.scope !== scope || (user.isCheap && shared.has(user)))
        shared.add(term);
      uses.set(term, (uses.get(term) ?? 0) + 1);
    }
  }
  for (const [whole, own] of items) {
    if (own.length === 1 && !named.has(whole)) items.delete(whole);
    else for (const term of [whole, ...own]) named.add(term);
  }

  const widths = new Map<Term, number>();
  const widthOf = (term: Term) => (named.has(term) ? (term.hint?.length ?? 2) : widths.get(term)!);
  /** `dt / 2.0` and `x[0]` say more than a name would. */
  const isTrifle = ({ kind, args, dims }: Term) =>
    dims.length === 0 &&
    (kind === "slice" ||
      ((kind === "*" || kind === "/") && args.some((arg) => arg.kind === "literal"))) &&
    args.every((arg) => arg.kind === "literal" || named.has(arg));
  const busy = new Set<Scope>();
  const name = (term: Term) => {
    named.add(term);
    if (term.kind !== "parameter") busy.add(term.scope);
  };
  for (const term of terms) {
    const { definition, kind, isCheap, hint } = term;
    const code = definition ? py`${definition.results}` : term.code;
    const inner = termsIn(code);
    const text = code.parts.reduce(
      (sum, part) => sum + (typeof part === "string" ? part.length : 0),
      0,
    );
    let width = inner.reduce((sum, own) => sum + widthOf(own), text);
    const candidates =
      width > WIDEST
        ? inner.filter((own) => !own.isCheap && !named.has(own) && own.length === undefined)
        : [];
    for (const own of candidates.sort((a, b) => widthOf(b) - widthOf(a))) {
      if (width <= WIDEST || widthOf(own) < 12) break;
      width -= widthOf(own) - 2;
      name(own);
    }
    widths.set(term, definition ? width + 12 : width);
    const needsName = definition
      ? definition.isOwn ||
        busy.has(definition.scope) ||
        definition.parameters.some((group) => group.length !== 1) ||
        width > WIDEST * 0.6
      : kind === "parameter" || (hint !== undefined && identifier(hint) !== undefined);
    if (
      named.has(term) ||
      (!isCheap && (needsName || (shared.has(term) && !(isTrifle(term) && uses.get(term)! <= 2))))
    )
      name(term);
  }
  for (const term of terms) {
    const isUnpacked = term.kind === "item" && items.has(term.args[0]);
    if (named.has(term) && term.kind !== "parameter" && !isUnpacked)
      append(statements, term.scope, term);
  }
  return { terms, named, items, statements };
}
