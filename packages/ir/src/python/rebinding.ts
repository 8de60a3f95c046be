import { type Code, termsIn } from "./code.ts";
import { sameDims } from "../core/sized.ts";
import { identifier } from "./names.ts";
import { hintOf, type Scope, type Term } from "./term.ts";

// People write `v = v + dt * a`, not `v2 = v + dt * a`. A name passes on once its value is dead.

const UPDATES = new Set(["+", "-", "set", "add"]);

/** What a term adds to or sets a part of, back to the first that `isKnown`. It must be of that type. */
export function updatedBy(term: Term, isKnown: (base: Term) => boolean): Term | undefined {
  let base = term;
  while (UPDATES.has(base.kind) && !isKnown(base)) [base] = base.args;
  return base.dtype === term.dtype && sameDims(base.dims, term.dims) ? base : undefined;
}

/** The names of one Python function. */
export class Rebinding {
  private readonly named: ReadonlySet<Term>;
  /** The position of the last statement that needs a term, itself or through a nested function. */
  private readonly lastUses = new Map<Term, number>();
  private readonly holders = new Map<string, Term>();
  private readonly names = new Map<Term, string>();
  /** A loop's state, and what has taken its place. */
  private readonly states = new Set<Term>();

  /** `statements` ends with what the function returns. */
  constructor(scope: Scope, statements: readonly Code[], named: ReadonlySet<Term>) {
    this.named = named;
    const isOpen = (term: Term) =>
      !named.has(term) ||
      term.scope.depth > scope.depth ||
      (term.definition !== undefined && term.scope === scope);
    for (let at = statements.length - 1; at >= 0; at--) {
      const pending = termsIn(statements[at]);
      for (const term of pending) {
        if (this.lastUses.has(term)) continue;
        this.lastUses.set(term, at);
        if (isOpen(term)) for (const inner of termsIn(term.code)) pending.push(inner);
      }
    }
  }

  /** Notes that this function has bound the name. Only such a name may be bound again. */
  bind(term: Term, name: string): void {
    this.holders.set(name, term);
    this.names.set(term, name);
    if (term.isState) this.states.add(term);
  }

  /** The name that a term of the statement at this position can take over. */
  inherited(term: Term, at: number): string | undefined {
    const hint = identifier(hintOf(term) ?? "");
    const formers = term.hint
      ? [this.holders.get(hint ?? "")]
      : [term.successorOf, this.holders.get(hint ?? ""), this.updated(term)];
    const former = formers.find(
      (own) =>
        own !== undefined &&
        this.holders.get(this.names.get(own) ?? "") === own &&
        (this.lastUses.get(own) ?? -1) <= at,
    );
    if (former && this.states.has(former)) this.states.add(term);
    return former && this.names.get(former);
  }

  /** The state that a term adds to, or sets a part of. */
  private updated(term: Term): Term | undefined {
    const base = updatedBy(term, (own) => own !== term && this.named.has(own));
    return base && this.states.has(base) ? base : undefined;
  }
}
