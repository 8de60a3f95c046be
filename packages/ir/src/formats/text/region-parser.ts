import { attr, type Attributes } from "../../core/attributes.ts";
import { type Diagnostic, error } from "../../core/diagnostic.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Op, Region, Span, Value } from "../../core/module.ts";
import type { Type } from "../../core/types.ts";
import { OPS } from "../../ops/registry.ts";
import { AttributeParser } from "../../syntax/attribute-parser.ts";
import { printType, sameType } from "../../syntax/attribute-printer.ts";
import { currentName, updateAttributes } from "./old-spellings.ts";
import { type Draft, type OpReader, UNREADABLE, WRITTEN_FORM } from "../../syntax/op-syntax.ts";
import { SyntaxFault } from "../../syntax/scanner.ts";
import { ValueTable } from "./value-table.ts";

interface ResultGroup {
  readonly name: string;
  readonly count: number;
  readonly span: Span;
}

/** The type of a value whose definition could not be read, until a use states one. */
const UNTYPED: Type = { kind: "opaque", text: "none" };
const NO_ATTRIBUTES: Attributes = {};
const NONE: readonly never[] = [];
const MAX_ERRORS = 100;
const MAX_RESULTS = 100_000;
/** What follows `func.func` in a function on memory, which only another dialect's op can call. */
export const KERNEL =
  /(?:private +|public +)?@(?!main\()(?:"[^"\n]*"|[\w$.]+)\([^)]*(?:memref<|!llvm\.)/y;
/** What follows it in a function on tensors. */
const ON_TENSORS = /(?:private +|public +)?@[\w$.]+\(%[\w$.]+ *: *tensor<(?![^)]*!\w+\.ptr)/y;
const BINDING = /%[\w$.-]+ *=/y;
const COMPARISON = /[<>]=(?= )/y;
const STATEMENT =
  /%[\w$.-]+(?::\d+)?(?:\s*,\s*%[\w$.-]+(?::\d+)?){0,999}\s*=|(?:return|call|module)\b|"?[a-z_]+\.[\w.]+(?:"\(|\s*[%@(:"\r\n])/y;

/** Reads ops and regions. A statement with a fault is reported and skipped. */
export class RegionParser extends AttributeParser implements OpReader {
  readonly diagnostics: Diagnostic[] = [];
  /** Set by a fatal fault. What was read so far is kept. */
  protected stopped = false;
  private readonly values = new ValueTable();
  private depth = 0;
  private opCount = 0;

  readonly opName = currentName;

  operand(): Value {
    const start = this.start();
    let name = this.sigilName("%", "a value, such as %0");
    if (this.text[this.position] === "#") name += `#${this.sigilName("#", "a result's number")}`;
    const value =
      this.values.get(name) ??
      this.values.get(name.endsWith("#0") ? name.slice(0, -2) : `${name}#0`);
    if (value) return value;
    this.report(new SyntaxFault(`%${name} is not defined above.`, { start, end: this.end }));
    const missing = { type: UNTYPED, name };
    this.define(missing);
    return missing;
  }

  argument(type?: Type): Value {
    const start = this.start();
    const name = this.sigilName("%", "an argument, such as %arg0");
    const span = { start, end: this.end };
    if (type) return { type, name, span };
    this.expect(":");
    return { type: this.type(), name, span, location: this.location() };
  }

  region(given?: readonly Value[]): Region {
    this.checkDepth(this.depth, "Regions");
    this.expect("{");
    const mark = this.values.size;
    this.depth++;
    try {
      const args = given ?? (this.at("^") ? this.blockLabel() : NONE);
      for (const value of args) this.define(value);
      const ops: Op[] = [];
      while (!this.stopped && !this.eat("}")) {
        const op = this.statement();
        if (op) ops.push(op);
      }
      return { arguments: args, ops };
    } finally {
      this.depth--;
      this.values.truncate(mark);
    }
  }

  protected statement(): Op | undefined {
    const start = this.start();
    let groups: readonly ResultGroup[] = NONE;
    try {
      if (++this.opCount > LIMITS.ops) {
        const message = `The module has more than ${LIMITS.ops} ops, which is the limit.`;
        throw new SyntaxFault(message, { start, end: start + 1 }, true);
      }
      if (this.at("^")) this.fail("StableHLO regions have one block, so no branches.", start);
      if (this.at("%")) groups = this.resultGroups();
      return this.op(start, groups);
    } catch (fault) {
      this.recover(fault, start);
      if (groups.length === 0) return undefined;
      const span = { start, end: this.end };
      const results = this.results(groups, undefined);
      return { name: UNREADABLE, operands: NONE, results, attributes: {}, regions: NONE, span };
    }
  }

  protected report({ message, span, fatal }: SyntaxFault): void {
    if (this.stopped) return;
    this.diagnostics.push(error("syntax", message, span));
    this.stopped = fatal || this.diagnostics.length >= MAX_ERRORS;
  }

  protected recover(fault: unknown, start: number): void {
    if (!(fault instanceof SyntaxFault)) throw fault;
    this.report(fault);
    if (!this.stopped) this.skipStatement(start, this.position);
  }

  /** Moves to the next line, past `after`, that starts a statement or closes the region. */
  private skipStatement(start: number, after: number): void {
    const { text } = this;
    const indent = (at: number): number => {
      let first = at;
      while (text[first - 1] === " " || text[first - 1] === "\t") first--;
      return at - first;
    };
    let depth = 0;
    this.moveTo(start);
    for (let last = start; !this.atEnd(); last = this.end) {
      const at = this.position;
      const char = text[at];
      if (at > start && at > last && /[\r\n]/.test(text.slice(last, at))) {
        // Indentation rescues a statement whose own braces do not balance.
        const outside = depth <= 0 || (indent(at) <= indent(start) && indent(start) > 0);
        STATEMENT.lastIndex = at;
        if (
          outside &&
          (depth <= 0 || at >= after) &&
          (STATEMENT.test(text) || (char === "#" && this.depth === 0))
        )
          return;
        if (char === "}" && (depth <= 0 || indent(at) < indent(start))) return;
      }
      if (char === "{") depth++;
      else if (char === "}") depth--;
      const close = char === '"' ? text.indexOf('"', at + 1) : -1;
      const isString = close > 0 && !text.slice(at, close).includes("\n");
      this.moveTo(isString ? close + 1 : at + 1);
    }
  }

  private blockLabel(): Value[] {
    this.sigilName("^", "a block's label");
    const args = this.at("(") ? this.bracketed("(", () => this.argument()) : [];
    this.expect(":");
    return args;
  }

  private define(value: Value): void {
    const name = value.name ?? "";
    if (this.values.set(name, value)?.span && value.span) {
      this.report(
        new SyntaxFault(`%${name} is already defined. Give it another name.`, value.span),
      );
    }
  }

  private resultGroups(): ResultGroup[] {
    const groups: ResultGroup[] = [];
    let total = 0;
    do {
      const start = this.start();
      const name = this.sigilName("%", "a result's name");
      const span = { start, end: this.end };
      const count = this.eat(":") ? this.integer() : 1;
      if (count < 1 || (total += count) > MAX_RESULTS) {
        this.fail(`An op has from 1 to ${MAX_RESULTS} results.`, start);
      }
      groups.push({ name, count, span });
    } while (this.eat(","));
    this.expect("=");
    return groups;
  }

  private results(groups: readonly ResultGroup[], types: readonly Type[] | undefined): Value[] {
    const results: Value[] = [];
    for (const { name, count, span } of groups) {
      for (let i = 0; i < count; i++) {
        const type = types?.[results.length] ?? UNTYPED;
        const value = { type, name: count > 1 ? `${name}#${i}` : name, span };
        this.define(value);
        results.push(value);
      }
    }
    return results;
  }

  private op(start: number, groups: readonly ResultGroup[]): Op {
    const draft: Draft = {
      operands: [],
      attributes: {},
      regions: [],
      operandTypes: NONE,
      resultTypes: NONE,
    };
    const nameStart = this.start();
    const generic = this.at('"');
    const name = currentName(generic ? this.string() : this.identifier("an op or '}'"));
    const definition = OPS.get(name);
    if (generic) this.genericForm(draft);
    else if (definition?.syntax) for (const piece of definition.syntax) piece.parse(this, draft);
    else if (definition && !definition.keepsText) {
      this.fail(`${name} has only the generic form: "${name}"(…) : (…) -> ….`, nameStart);
    } else if (name === "func.func" && (this.depth > 0 || !this.lookingAt(KERNEL))) {
      this.fail("A function cannot start here. Is a '}' missing above?", nameStart);
    } else if (this.depth === 0 && name !== "func.func" && this.lookingAt(ON_TENSORS)) {
      this.fail(`A function starts with func.func, not ${name}.`, nameStart);
    } else if (name.includes(".")) this.unknownForm(draft);
    else this.fail(`'${name}' is not an op. Ops look like stablehlo.add.`, nameStart);
    const span = { start, end: this.end };
    const location = this.location();
    const { operands, attributes, regions, operandTypes, resultTypes } = draft;
    if (generic || operandTypes !== NONE) this.checkOperands(operands, operandTypes, span);
    let named = 0;
    for (const group of groups) named += group.count;
    if (named > 0 && named !== resultTypes.length && !(WRITTEN_FORM in attributes)) {
      this.fail(`This op has ${resultTypes.length} results, but ${named} are named.`, start);
    }
    let hasAttributes = false;
    for (const _ in attributes) hasAttributes = true;
    if (hasAttributes && definition) updateAttributes(name, attributes);
    const unnamed = WRITTEN_FORM in attributes ? NONE : resultTypes;
    return {
      name: definition?.name ?? name,
      operands,
      results: named > 0 ? this.results(groups, resultTypes) : unnamed.map((type) => ({ type })),
      attributes: hasAttributes ? attributes : NO_ATTRIBUTES,
      regions: regions.length > 0 ? regions : NONE,
      span,
      location,
    };
  }

  private checkOperands(operands: readonly Value[], types: readonly Type[], span: Span): void {
    if (operands.length !== types.length) {
      const counts = `${operands.length} operands, but its type lists ${types.length}`;
      this.fail(`This op has ${counts}.`, span.start);
    }
    for (let i = 0; i < types.length; i++) {
      const value = operands[i];
      if (value.type === UNTYPED) Object.assign(value, { type: types[i] });
      else if (!sameType(value.type, types[i])) {
        const [own, used] = [printType(value.type), printType(types[i])];
        const message = `%${value.name} is ${own}, but is used here as ${used}. Make the two agree.`;
        this.report(new SyntaxFault(message, span));
      }
    }
  }

  private genericForm(draft: Draft): void {
    this.bracketed("(", () => draft.operands.push(this.operand()));
    if (this.eat("<")) {
      this.dictionary(draft.attributes);
      this.expect(">");
    }
    if (this.eat("(")) this.list(")", () => draft.regions.push(this.region()));
    if (this.at("{")) this.dictionary(draft.attributes);
    this.expect(":");
    const { inputs, results } = this.functionType();
    draft.operandTypes = inputs;
    draft.resultTypes = results;
  }

  /**
   * Keeps the statement's text, with the values that it defines for its own regions. By convention
   * the result types follow its last `->`, `:`, `to` or `into`.
   */
  private unknownForm(draft: Draft): void {
    let form = "";
    let from = this.end;
    let types = -1;
    let depth = 0;
    for (;;) {
      const last = this.end;
      if (this.atEnd()) break;
      const at = this.position;
      const char = this.text[at];
      const onNewLine = at > last && /[\r\n]/.test(this.text.slice(last, at));
      const continues = /[,:>]/.test(char) || this.at("->") || this.text[last - 1] === ",";
      if (depth === 0 && ((onNewLine && !continues) || char === "}" || this.atWord("loc"))) break;
      if (char === "%" && depth === 0 && !this.lookingAt(BINDING)) {
        form += this.text.slice(from, at + 1);
        draft.operands.push(this.operand());
        from = this.end;
      } else if (char === "%") {
        const value = this.values.get(this.match(/%[\w$.#-]*/y)?.slice(1) ?? "");
        if (!value) continue;
        form += this.text.slice(from, at + 1);
        draft.operands.push(value);
        from = this.end;
      } else if (char === '"') this.rawString();
      else if (this.atIdentifier()) {
        if (/^(in)?to$/.test(this.identifier()) && depth === 0 && types >= 0) types = this.end;
      } else if (this.match(COMPARISON)) continue;
      else if (this.eat("->") || this.eat(":")) types = depth === 0 ? this.end : types;
      else {
        depth += "([{<".includes(char) ? 1 : depth > 0 && ")]}>".includes(char) ? -1 : 0;
        this.moveTo(at + 1);
      }
    }
    const { end } = this;
    draft.attributes[WRITTEN_FORM] = attr.string(form + this.text.slice(from, end));
    if (types >= 0) {
      this.moveTo(types);
      if (this.atType()) draft.resultTypes = this.at("(") ? this.resultTypes() : this.typeList();
      this.moveTo(end);
    }
  }
}
