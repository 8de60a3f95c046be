import type { Term } from "./term.ts";

// Python expressions with holes for terms. A string piece is code, so none may come from a module.

/** How tightly Python binds, loosest first. */
export const BINDS = {
  lambda: 0,
  compare: 1,
  or: 2,
  xor: 3,
  and: 4,
  shift: 5,
  sum: 6,
  product: 7,
  unary: 8,
  power: 9,
  atom: 10,
} as const;

/** Becomes the term's name or its expression, in parentheses if that binds less than `least`. */
export interface Hole {
  readonly term: Term;
  readonly least: number;
}

export interface Code {
  readonly parts: readonly (string | Hole)[];
  readonly binds: number;
}

/** A list is joined by commas, without its undefined items. */
export type Piece = Term | Code | string | number | readonly (Piece | undefined)[];

function partsOf(piece: Piece, least: number): Code["parts"] {
  if (typeof piece !== "object") return [String(piece)];
  if ("id" in piece) return [{ term: piece, least }];
  if ("parts" in piece) return piece.binds < least ? ["(", ...piece.parts, ")"] : piece.parts;
  return piece
    .filter((item) => item !== undefined)
    .flatMap((item, i) => [...(i > 0 ? [", "] : []), ...partsOf(item, BINDS.lambda)]);
}

/** A call, an attribute, a subscript or a display: anything that never needs parentheses. */
export function py(texts: TemplateStringsArray, ...pieces: Piece[]): Code {
  const parts = pieces.flatMap((piece, i) => [
    ...partsOf(piece, /^[.[(]/.test(texts[i + 1]) ? BINDS.atom : BINDS.lambda),
    texts[i + 1],
  ]);
  return { parts: [texts[0], ...parts], binds: BINDS.atom };
}

const INFIX = {
  "==": BINDS.compare,
  "!=": BINDS.compare,
  "<": BINDS.compare,
  "<=": BINDS.compare,
  ">": BINDS.compare,
  ">=": BINDS.compare,
  "|": BINDS.or,
  "^": BINDS.xor,
  "&": BINDS.and,
  "<<": BINDS.shift,
  ">>": BINDS.shift,
  "+": BINDS.sum,
  "-": BINDS.sum,
  "*": BINDS.product,
  "/": BINDS.product,
  "//": BINDS.product,
  "%": BINDS.product,
  "@": BINDS.product,
  "**": BINDS.power,
} as const;

export type Infix = keyof typeof INFIX;

export function infix(left: Piece, symbol: Infix, right: Piece): Code {
  const binds = INFIX[symbol];
  if (symbol === "**")
    return { parts: [...partsOf(left, BINDS.atom), "**", ...partsOf(right, BINDS.unary)], binds };
  // Comparisons would chain, and few readers know how the bitwise operators rank.
  const least = binds === BINDS.compare ? BINDS.sum : binds < BINDS.sum ? BINDS.unary : binds;
  const after = binds < BINDS.sum ? least : binds + 1;
  const isChain =
    binds > BINDS.compare && typeof left === "object" && "kind" in left && left.kind === symbol;
  return {
    parts: [
      ...partsOf(left, isChain ? binds : symbol === "@" ? BINDS.unary : least),
      ` ${symbol} `,
      ...partsOf(right, after),
    ],
    binds,
  };
}

export function prefix(symbol: "-" | "~", operand: Piece): Code {
  return { parts: [symbol, ...partsOf(operand, BINDS.unary)], binds: BINDS.unary };
}

export function call(callee: Piece, ...args: (Piece | undefined)[]): Code {
  return py`${callee}(${args})`;
}

export function tuple(items: readonly Piece[]): Code {
  return items.length === 1 ? py`(${items},)` : py`(${items})`;
}

/** One item as itself, and any other number as a tuple. */
export function packed(items: readonly Piece[]): Piece {
  return items.length === 1 ? items[0] : tuple(items);
}

/** A keyword argument, left out unless `isNeeded`. */
export function keyword(name: string, value: Piece | boolean, isNeeded = true): Code | undefined {
  if (!isNeeded) return undefined;
  return py`${name}=${value === true ? "True" : value === false ? "False" : value}`;
}

export function termsIn({ parts }: Code): Term[] {
  return parts.flatMap((part) => (typeof part === "string" ? [] : part.term));
}
