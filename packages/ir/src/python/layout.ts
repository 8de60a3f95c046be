import { type DType, DTYPES, realPart, type Tensor } from "@refinery/tensor";
import type { Span } from "../core/module.ts";
import { type Code, type Piece, py, termsIn, tuple } from "./code.ts";
import { fold, type Folding, inlineCode } from "./folding.ts";
import type { Line, Listing, Mention } from "./listing.ts";
import { identifier, Names } from "./names.ts";
import { dimCodes } from "./numbers.ts";
import { Rebinding } from "./rebinding.ts";
import { hintOf, reachable, type Term, type Terms } from "./term.ts";

/** The large constants of `model.py` are in `model.constants.npz`. */
export const CONSTANTS_SUFFIX = ".constants.npz";

const WIDEST_LINE = 100;
const MOST_SHAPES = 8;
/** A longer tuple is in parentheses, so that its line can break. */
const MOST_BARE = 8;
const INDENT = "    ";

const plainLine = (text: string): Line => ({
  text,
  comment: "",
  shapes: [],
  spans: [],
  mentions: [],
});
export const shortType = (dtype: DType) =>
  dtype === "i1" ? "bool" : DTYPES[dtype].kind === "complex" ? `c${DTYPES[dtype].bits}` : dtype;
const isArray = (term: Term) => !term.definition && term.length === undefined;

/** Where to break a long statement: after commas and before `and`, inside brackets. */
function breaksOf(text: string, indent: number): number[] {
  const breaks = [0];
  let [depth, best, bestDepth, isQuoted] = [0, 0, Infinity, false];
  for (let i = 0; text.length > WIDEST_LINE && i < text.length; i++) {
    if (text[i] === '"') isQuoted = !isQuoted;
    if (isQuoted) continue;
    depth += "([".includes(text[i]) ? 1 : ")]".includes(text[i]) ? -1 : 0;
    const used = i - breaks.at(-1)! + (breaks.length > 1 ? indent : 0);
    const isGap =
      depth > 0 && text[i - 1] === " " && (text[i - 2] === "," || text.startsWith("and ", i));
    const bestUsed = best - breaks.at(-1)!;
    if (isGap && (depth <= bestDepth || bestUsed < WIDEST_LINE / 3)) [best, bestDepth] = [i, depth];
    if (used >= WIDEST_LINE - 8 && best > breaks.at(-1)!) {
      breaks.push(best);
      bestDepth = Infinity;
    }
  }
  return breaks;
}

class Layout {
  readonly lines: Line[] = [];
  readonly arrays = new Map<string, Tensor>();
  private readonly w: Terms;
  private readonly folding: Folding;
  private readonly written: ReadonlySet<Term>;
  private readonly names = new Map<Term, string>();
  private readonly credited = new Set<Term>();
  private readonly globals = new Names();
  private readonly keys = new Names();
  private readonly ofMain = new Names(this.globals);
  private locals = this.ofMain;
  /** The names of the arguments of `main`. */
  private readonly shadowable = new Set<string>();
  private depth = 0;
  private hasShapes = true;

  constructor(w: Terms, folding: Folding) {
    this.w = w;
    this.folding = folding;
    this.written = new Set(folding.terms);
  }

  /** The arguments and dimensions choose their names first, and then the functions. */
  reserve({ definition }: Term): void {
    for (const arg of definition!.parameters.flat()) this.shadowable.add(this.nameOf(arg));
    for (const own of definition!.prologue!.flatMap(termsIn)) this.nameOf(own);
    for (const name of this.names.values()) this.globals.block(name);
    for (const own of this.folding.statements.get(this.w.file)!) if (own.hint) this.nameOf(own);
  }

  private nameOf(term: Term): string {
    if (!this.names.has(term)) {
      const name = (
        term.stored ? this.keys : term.scope === this.w.file ? this.globals : this.locals
      ).claim(hintOf(term));
      this.names.set(term, name);
      if (term.stored) this.arrays.set(name, term.stored);
    }
    return this.names.get(term)!;
  }

  private render(code: Code, mentions: Mention[] = [], inlined: Term[] = []): string {
    let text = "";
    const write = ({ parts }: Code): void => {
      for (const part of parts) {
        if (typeof part === "string") text += part;
        else if (part.term.kind === "parameter" || this.folding.named.has(part.term)) {
          const [name, span] = [this.nameOf(part.term), part.term.source?.span];
          if (span) mentions.push({ column: text.length, name, span });
          text += name;
        } else {
          const inner = inlineCode(part.term);
          inlined.push(part.term);
          write(inner.binds < part.least ? py`(${inner})` : inner);
        }
      }
    };
    write(code);
    return text;
  }

  /** The ops of these terms, and of the unwritten terms that they took the place of. */
  private spansOf(terms: readonly Term[]): Span[] {
    const [spans, found] = [new Set<Span>(), new Set(terms)];
    for (const term of found) {
      if (this.credited.has(term)) continue;
      this.credited.add(term);
      for (const { op, operands } of term.origins) {
        if (op.span) spans.add(op.span);
        for (const operand of operands) if (!this.written.has(operand)) found.add(operand);
      }
    }
    return [...spans];
  }

  private statement(
    code: Code,
    defined: readonly Term[] = [],
    shown = defined,
    isFolded = false,
  ): void {
    const [mentions, inlined]: [Mention[], Term[]] = [[], []];
    const indent = INDENT.repeat(this.depth);
    const text = this.render(py`${indent}${code}`, mentions, inlined);
    const shapes = this.hasShapes
      ? shown.filter(isArray).map(({ dtype, dims }) => ({ dtype, dims }))
      : [];
    const formulas = shapes.map(
      ({ dtype, dims }) => py`${shortType(dtype)}[${dimCodes(this.w, dims)}]`,
    );
    const comment = shapes.length > MOST_SHAPES ? "" : this.render(py`${formulas}`);
    const spans = this.spansOf([...defined, ...inlined]);
    const hanging = indent + INDENT;
    const breaks = breaksOf(text, hanging.length);
    breaks.forEach((from, i) => {
      const [to, lead] = [breaks.at(i + 1) ?? text.length, i > 0 ? hanging : ""];
      const isLast = i === breaks.length - 1;
      this.lines.push({
        text: lead + text.slice(from, to).trimEnd(),
        comment: isLast ? comment : "",
        shapes: isLast && comment ? shapes : [],
        spans: i === 0 ? spans : [],
        mentions: mentions
          .filter(({ column }) => column >= from && column < to)
          .map((mention) => ({ ...mention, column: mention.column - from + lead.length })),
        ...(isFolded && isLast && { isFolded }),
      });
    });
  }

  gap(count: number): void {
    if (this.lines.length === 0 || this.lines.at(-1)!.text.endsWith(":")) return;
    for (let i = 1; i <= count; i++)
      if (this.lines.at(-i)?.text !== "") this.lines.push(plainLine(""));
  }

  /** The pattern that a tuple is unpacked into, and the arrays in it. */
  private targets(whole: Term, leaves: Term[]): Piece[] {
    const items = this.folding.items.get(whole)!;
    return Array.from({ length: whole.length! }, (_, i) => {
      const item = items.find(({ amount }) => amount === i);
      if (item && this.folding.items.has(item)) return tuple(this.targets(item, leaves));
      if (item) leaves.push(item);
      return item ?? "_";
    });
  }

  private assign(term: Term, bind: (target: Term) => void): void {
    if (term.definition) return this.define(term);
    if (term.length === undefined) {
      bind(term);
      return this.statement(py`${term} = ${term.code}`, [term]);
    }
    if (!this.folding.items.has(term)) return this.statement(term.code, [term]);
    const leaves: Term[] = [];
    const targets = this.targets(term, leaves);
    leaves.forEach(bind);
    const pattern = targets.length > MOST_BARE || targets.length === 1 ? tuple(targets) : targets;
    this.statement(py`${pattern} = ${term.code}`, [...leaves, term]);
  }

  /** A loop's state has the names of what it starts from, where the body does not need those. */
  private shadow(term: Term, parameters: readonly Term[]): void {
    const { depth } = term.definition!.scope;
    const needed = reachable(
      term.code,
      (inner) => inner.scope.depth >= depth || !this.folding.named.has(inner),
    );
    const taken = new Set(needed.map((inner) => this.names.get(inner)));
    for (const parameter of parameters) {
      const name = identifier(hintOf(parameter) ?? "");
      if (!name || taken.has(name) || !this.shadowable.has(name)) continue;
      taken.add(name);
      this.names.set(parameter, name);
    }
  }

  define(term: Term, name?: string): void {
    const { scope, parameters, prologue = [], results, isFolded, isGeneric } = term.definition!;
    const outer = { locals: this.locals, hasShapes: this.hasShapes };
    const head = name ?? this.nameOf(term);
    if (this.depth > 0) this.shadow(term, parameters.flat());
    else this.locals = name ? this.ofMain : new Names(this.globals);
    this.hasShapes &&= !isGeneric;
    this.gap(this.depth === 0 ? 2 : 1);
    const groups = parameters.map((group, i) => {
      if (group.length === 1)
        return this.written.has(group[0]) ||
          this.depth === 0 ||
          i > 0 ||
          scope.parent === this.w.file
          ? group[0]
          : "_";
      return i === parameters.findIndex((own) => own.length !== 1) ? "state" : "inputs";
    });
    const singles = parameters.flatMap((group, i) => (groups[i] === group[0] ? group : []));
    this.statement(py`def ${head}(${groups}):`, [], singles, isFolded);
    this.depth++;
    parameters.forEach((group, i) => {
      if (group.length > 1)
        this.statement(
          py`${group.length > MOST_BARE ? tuple(group) : group} = ${groups[i]}`,
          group,
        );
    });
    for (const code of prologue) this.statement(code);
    const statements = this.folding.statements.get(scope) ?? [];
    const codes = [...statements.map(({ code }) => code), py`${results}`];
    const rebinding = new Rebinding(scope, codes, this.folding.named);
    for (const own of parameters.flat())
      if (this.names.has(own)) rebinding.bind(own, this.nameOf(own));
    statements.forEach((inner, at) =>
      this.assign(inner, (target) => {
        const inherited = rebinding.inherited(target, at);
        if (inherited) this.names.set(target, inherited);
        rebinding.bind(target, this.nameOf(target));
      }),
    );

    const returned = termsIn(py`${results}`);
    const isPlain = returned.every((own) => this.folding.named.has(own)) && !name;
    const value = results.length > MOST_BARE || results.length === 0 ? tuple(results) : results;
    this.statement(py`return ${value}`, [], isPlain ? [] : returned);
    this.depth--;
    if (this.depth > 0) this.gap(1);
    Object.assign(this, outer);
  }
}

function header(terms: readonly Term[], body: readonly Line[], hasArrays: boolean): string[] {
  const uses = (pattern: RegExp) => body.some(({ text }) => pattern.test(text));
  // A counter is as wide as JAX's own integers, so it needs no switch.
  const isWide = terms.some(
    ({ dtype, isWeak, rowOf }) =>
      DTYPES[realPart(dtype)].bits === 64 && !rowOf && !(isWeak && dtype === "i64"),
  );
  return [
    ...(hasArrays ? ["from pathlib import Path", ""] : []),
    ...(isWide || uses(/\bjax\./) ? ["import jax"] : []),
    ...(uses(/\bjax\.extend\./) ? ["import jax.extend.random"] : []),
    "import jax.numpy as jnp",
    ...(hasArrays || uses(/\bnp\./) ? ["import numpy as np"] : []),
    ...(uses(/\blax\./) ? ["from jax import lax"] : []),
    ...(isWide || hasArrays ? [""] : []),
    ...(isWide ? ['jax.config.update("jax_enable_x64", True)'] : []),
    ...(hasArrays
      ? [`constants = dict(np.load(Path(__file__).with_suffix("${CONSTANTS_SUFFIX}")))`]
      : []),
    "",
    "",
  ];
}

/** Names the terms that `main` needs, and writes them in lines. */
export function layOut(w: Terms, main: Term): Listing {
  const folding = fold(main);
  const layout = new Layout(w, folding);
  for (const { helper } of folding.terms) {
    if (helper === undefined) continue;
    layout.gap(2);
    layout.lines.push(
      ...helper.split("\n").map((text, i) => ({ ...plainLine(text), isFolded: i === 0 })),
    );
  }
  layout.reserve(main);
  for (const term of folding.statements.get(w.file) ?? [])
    layout.define(term, term === main ? "main" : undefined);
  const { lines, arrays } = layout;
  return {
    lines: [...header(folding.terms, lines, arrays.size > 0).map(plainLine), ...lines],
    arrays,
    refusals: folding.terms.flatMap(({ refusal }) => refusal ?? []),
  };
}
