import type { DType, Tensor } from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { SizedOp, SizedValue } from "../core/sized.ts";
import { keyOf, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { lowerBound, type Ranges } from "../dims/ranges.ts";
import { type Code, type Piece, py, termsIn } from "./code.ts";

export interface ArrayType {
  readonly dtype: DType;
  readonly dims: readonly Dim[];
}

/** One axis of a subscript that the sizes settle. With `isDropped` it is the index `start`. */
export interface Range {
  readonly start: Dim;
  readonly count: Dim;
  readonly stride: Dim;
  readonly isDropped?: boolean;
}

/** What idioms may rely on. */
export interface Facts {
  /** A Python number, which takes the element type of the array beside it. */
  readonly isWeak?: boolean;
  /** Written out at each use, never named. */
  readonly isCheap?: boolean;
  /** Of a real literal. */
  readonly value?: number | bigint | undefined;
  /** Of a complex literal with no imaginary part. */
  readonly real?: number | undefined;
  /** The whole number that a scalar is. */
  readonly size?: Dim | undefined;
  /** Every element is at least 0 and less than this. */
  readonly below?: Dim | undefined;
  /** Of a broadcast, transposition, reduction or concatenation. */
  readonly axes?: readonly number[];
  readonly ranges?: readonly Range[];
  /** A power, a diagonal's offset, an item's position, or the length that an index wraps by. */
  readonly amount?: Dim;
  /** Of a scan's counter: the parameter that holds this step's row of an array. */
  readonly rowOf?: (array: Term) => Term | undefined;
  /** Of a parameter: a loop carries it from step to step. */
  readonly isState?: boolean;
  /** Of a tuple. */
  readonly length?: number | undefined;
  readonly definition?: Definition;
  /** A fixed definition, as Python. */
  readonly helper?: string;
  readonly stored?: Tensor;
  /** Why the code is only for reading. */
  readonly refusal?: Diagnostic;
}

/** A Python expression. Equal ones in one scope are one object, and only those in use are written. */
export interface Term extends ArrayType, Facts {
  /** Greater than that of every term in its code. */
  readonly id: number;
  readonly kind: string;
  readonly args: readonly Term[];
  readonly code: Code;
  readonly scope: Scope;
  /** The ops that it stands for, each with the terms of its operands. */
  readonly origins: { readonly op: SizedOp; readonly operands: readonly Term[] }[];
  /** The module's value that it equals. */
  source?: SizedValue | undefined;
  /** The name that it should have. Not yet an identifier. */
  hint?: string | undefined;
  /** It is the length of a loop, which JAX can differentiate only while that is concrete. */
  isLoopLimit?: boolean;
  /** Of a loop's state or result: what it started as. It takes that name if it has none. */
  successorOf?: Term | undefined;
}

export function hintOf(term: Term): string | undefined {
  return term.hint ?? (term.successorOf && hintOf(term.successorOf));
}

export interface Definition {
  readonly scope: Scope;
  /** A group of other than one is passed as a tuple. */
  readonly parameters: readonly (readonly Term[])[];
  readonly prologue?: readonly Code[];
  readonly results: readonly Piece[];
  /** One of the author's, which is never written as a lambda. */
  readonly isOwn?: boolean;
  /** A library's function, which a reader may skip. */
  readonly isFolded?: boolean;
  /** Called at several shapes, so its lines have none. */
  isGeneric?: boolean;
}

export class Scope {
  readonly parent: Scope | undefined;
  readonly depth: number;
  readonly known = new Map<string, Term>();
  /** Written even if nothing uses them. */
  readonly effects: Term[] = [];
  /** Of a branch: whether it is the one that is taken. */
  isTaken: (() => Term) | undefined;

  constructor(parent?: Scope) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

/** The type of a term that is no array. */
export const OPAQUE: ArrayType = { dtype: "i1", dims: [] };

export function codeKey({ parts }: Code, name: (term: Term) => string | number): string {
  return parts.map((part) => (typeof part === "string" ? part : `\0${name(part.term)}\0`)).join("");
}

export class Terms {
  readonly file = new Scope();
  readonly main = new Scope(this.file);
  scope = this.main;
  private count = 0;
  private readonly variables = new Map<string, Term>();
  readonly ranges: Ranges;

  constructor(ranges: Ranges) {
    this.ranges = ranges;
  }

  make(kind: string, args: readonly Term[], code: Code, type: ArrayType, facts?: Facts): Term {
    const key = `${kind} ${type.dtype} ${type.dims.map(keyOf).join()} ${codeKey(code, ({ id }) => id)}`;
    for (let scope: Scope | undefined = this.scope; scope; scope = scope.parent) {
      const known = scope.known.get(key);
      if (known) return known;
    }
    const scope =
      facts?.isCheap && args.every((arg) => arg.scope === this.file) ? this.file : this.scope;
    const term = this.within(scope, () => this.fresh(kind, args, code, type, facts));
    scope.known.set(key, term);
    return term;
  }

  /** A term that no idiom looks into. */
  plain(code: Code, type: ArrayType, facts?: Facts): Term {
    return this.make("", [], code, type, facts);
  }

  /** A term that equals no other. */
  fresh(kind: string, args: readonly Term[], code: Code, type: ArrayType, facts?: Facts): Term {
    const { dtype, dims } = type;
    const { scope } = this;
    return { id: this.count++, kind, args, code, dtype, dims, scope, origins: [], ...facts };
  }

  parameter(type: ArrayType, hint?: string, facts?: Facts): Term {
    return Object.assign(this.fresh("parameter", [], py``, type, facts), { hint });
  }

  /** A dimension, which `main` reads from its arguments. */
  variable(name: string): Term {
    if (!this.variables.has(name)) {
      const make = () => this.parameter({ dtype: "i64", dims: [] }, name, { isWeak: true });
      this.variables.set(name, this.within(this.main, make));
    }
    return this.variables.get(name)!;
  }

  /** The items of an expression that gives a tuple. */
  unpack(
    kind: string,
    args: readonly Term[],
    code: Code,
    types: readonly (ArrayType & Pick<Facts, "below">)[],
  ): Term[] {
    const whole = this.make(kind, args, code, OPAQUE, { length: types.length });
    return types.map((type, i) => this.item(whole, i, type));
  }

  item(whole: Term, position: number, type: ArrayType & Pick<Facts, "below" | "length">): Term {
    const facts = { amount: position, below: type.below, length: type.length };
    return this.within(whole.scope, () =>
      this.make("item", [whole], py`${whole}[${position}]`, type, facts),
    );
  }

  /** Likewise, but one result comes as itself. The call is written if a function in it has effects. */
  results(code: Code, types: readonly ArrayType[]): Term[] {
    const whole =
      types.length === 1
        ? this.plain(code, types[0])
        : this.make("", [], code, OPAQUE, { length: types.length });
    this.keepEffects(whole);
    return types.length === 1 ? [whole] : types.map((type, i) => this.item(whole, i, typeOf(type)));
  }

  keepEffects(term: Term): void {
    if (termsIn(term.code).some(({ definition }) => definition?.scope.effects.length))
      this.scope.effects.push(term);
  }

  within<T>(scope: Scope, work: () => T): T {
    const outer = this.scope;
    this.scope = scope;
    try {
      return work();
    } finally {
      this.scope = outer;
    }
  }

  /** A nested function. `build` makes its parameters and results. */
  closure(hint: string, build: () => Omit<Definition, "scope">): Term {
    const scope = new Scope(this.scope);
    return this.define(hint, { ...this.within(scope, build), scope });
  }

  define(hint: string, definition: Definition): Term {
    const code = py`${[definition.prologue ?? [], definition.results, definition.scope.effects]}`;
    return Object.assign(this.fresh("function", [], code, OPAQUE, { definition }), { hint });
  }

  /** Whether `a >= b` at every allowed size. */
  atLeast(a: Dim, b: Dim): boolean {
    return lowerBound(subtract(a, b), this.ranges) >= 0;
  }
}

export function typeOf({ dtype, dims }: ArrayType): ArrayType {
  return { dtype, dims };
}

/** The terms that some code needs, in the order of their making. It looks into those that `enters`. */
export function reachable(code: Code, enters: (term: Term) => boolean = () => true): Term[] {
  const found = new Set(termsIn(code));
  for (const term of found)
    if (enters(term)) for (const inner of termsIn(term.code)) found.add(inner);
  return [...found].sort((a, b) => a.id - b.id);
}
