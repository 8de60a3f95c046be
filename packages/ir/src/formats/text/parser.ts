import {
  asFields,
  asList,
  asString,
  type Attribute,
  type Attributes,
} from "../../core/attributes.ts";
import { type Diagnostic, error, fail } from "../../core/diagnostic.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Func, Location, Module, Op, Value } from "../../core/module.ts";
import type { Type } from "../../core/types.ts";
import { AttributeParser } from "../../syntax/attribute-parser.ts";
import { KERNEL, RegionParser } from "./region-parser.ts";
import { SyntaxFault } from "../../syntax/scanner.ts";

export interface ParseOptions {
  /** Data for `dense_resource<name>` constants that the text does not hold itself. */
  readonly resources?: ReadonlyMap<string, Uint8Array> | undefined;
}

export interface Parsed {
  readonly module: Module;
  readonly diagnostics: readonly Diagnostic[];
}

const VISIBILITIES = ["public", "private", "nested"] as const;

/** Reads a file: aliases, functions with or without a module around them, and resources. */
class FileParser extends RegionParser {
  private readonly functions: Func[] = [];
  private readonly others: Op[] = [];
  private readonly attributes: Record<string, Attribute> = {};
  private name: string | undefined;
  private moduleLocation: Location | undefined;
  private moduleCount = 0;

  file(given: ParseOptions["resources"]): Module {
    const resources = new Map(given);
    this.resources = resources;
    const metadata = this.text.lastIndexOf("{-#");
    const hasMetadata =
      metadata >= 0 && /^\{-#\s*\w+_resources\b/.test(this.text.substr(metadata, 80));
    let metadataEnd = this.text.length;
    if (hasMetadata) {
      this.moveTo(metadata);
      try {
        this.fileMetadata(resources);
        metadataEnd = this.end;
      } catch (fault) {
        if (!(fault instanceof SyntaxFault)) throw fault;
        this.diagnostics.push(error("syntax", fault.message, fault.span));
      }
      this.moveTo(0);
    }
    while (!this.stopped && !this.atEnd()) {
      if (hasMetadata && this.position === metadata) this.moveTo(metadataEnd);
      else this.item(0);
    }
    const { name, attributes, functions, others, moduleLocation: location } = this;
    return { name, attributes, functions, others, location };
  }

  private item(depth: number): void {
    const start = this.start();
    try {
      if (this.at("#") || this.at("!")) this.aliasDefinition();
      else if (this.atKernel()) this.others.push(...[this.statement() ?? []].flat());
      else if (this.eatWord("func.func") || this.eatWord("func")) this.func(start);
      else if (this.eatWord("module") || this.eatWord("builtin.module")) this.module(start, depth);
      else if (this.eat('"builtin.module"')) this.genericModule(start, depth);
      else if (this.eat("}"))
        this.report(new SyntaxFault("This '}' closes nothing.", { start, end: this.end }));
      else {
        const op = this.statement();
        if (op?.name === "func.func") this.functions.push(this.genericFunc(op));
        else if (op) this.others.push(op);
      }
    } catch (fault) {
      this.recover(fault, start);
    }
  }

  private atKernel(): boolean {
    const { position, end } = this;
    const isKernel = this.eatWord("func.func") && this.lookingAt(KERNEL);
    Object.assign(this, { position, end });
    return isKernel;
  }

  private moduleBody(start: number, depth: number): void {
    this.checkDepth(depth, "Modules");
    if (depth === 0 && this.moduleCount++ > 0) {
      this.fail("A second module starts here. Keep one module per file.", start);
    }
    this.expect("{");
    if (this.eat("^bb0")) this.expect(":");
    while (!this.stopped && !this.eat("}")) this.item(depth + 1);
  }

  private module(start: number, depth: number): void {
    if (this.at("@")) this.name = this.symbol();
    if (this.eatWord("attributes")) Object.assign(this.attributes, this.dictionary({}));
    this.moduleBody(start, depth);
    this.moduleLocation = this.location();
  }

  private genericModule(start: number, depth: number): void {
    const attributes: Record<string, Attribute> = {};
    this.expect("(");
    this.expect(")");
    if (this.at("<")) this.bracketed("<", () => this.dictionary(attributes));
    this.bracketed("(", () => this.moduleBody(start, depth));
    if (this.at("{")) this.dictionary(attributes);
    this.expect(":");
    this.functionType();
    this.moduleLocation = this.location();
    const { sym_name: name, ...rest } = attributes;
    this.name = asString(name);
    Object.assign(this.attributes, rest);
  }

  private optionalDictionary(): Attributes {
    return this.at("{") ? this.dictionary({}) : {};
  }

  private func(start: number): void {
    const visibility = VISIBILITIES.find((word) => this.eatWord(word)) ?? "public";
    const name = this.symbol();
    const argumentAttributes: Attributes[] = [];
    const args = this.bracketed("(", (): Value => {
      const at = this.start();
      const argument = this.at("%") ? this.sigilName("%", "an argument") : undefined;
      const span = { start: at, end: this.end };
      if (argument !== undefined) this.expect(":");
      const type = this.type();
      argumentAttributes.push(this.optionalDictionary());
      return { type, name: argument, span, location: this.location() };
    });
    const resultAttributes: Attributes[] = [];
    let resultTypes: Type[] = [];
    if (this.eat("->")) {
      const inParentheses = this.eat("(");
      const result = (): Type => {
        const type = this.type();
        resultAttributes.push(inParentheses ? this.optionalDictionary() : {});
        return type;
      };
      resultTypes = inParentheses ? this.list(")", result) : [result()];
    }
    const attributes = this.eatWord("attributes") ? this.dictionary({}) : {};
    const hasBody = this.at("{") && !this.at("{-#");
    const body = hasBody ? this.region(args) : { arguments: args, ops: [] };
    const span = { start, end: this.end };
    this.functions.push({
      name,
      visibility,
      body,
      resultTypes,
      argumentAttributes,
      resultAttributes,
      attributes,
      span,
      location: this.location(),
    });
  }

  private genericFunc({ attributes, regions, span, location }: Op): Func {
    const { sym_name, sym_visibility, function_type, arg_attrs, res_attrs, ...rest } = attributes;
    const name = asString(sym_name);
    const type = function_type?.kind === "type" ? function_type.type : undefined;
    if (name === undefined || type?.kind !== "function" || regions.length !== 1) {
      return this.fail(
        "A function needs a sym_name, a function_type and a body.",
        span?.start ?? 0,
      );
    }
    const body =
      regions[0].ops.length > 0
        ? regions[0]
        : { arguments: type.inputs.map((input) => ({ type: input })), ops: [] };
    const each = (list: Attribute | undefined, items: readonly unknown[]): Attributes[] =>
      items.map((_, i) => asFields(asList(list)?.[i]) ?? {});
    return {
      name,
      visibility: VISIBILITIES.find((word) => word === asString(sym_visibility)) ?? "public",
      body,
      resultTypes: type.results,
      argumentAttributes: each(arg_attrs, body.arguments),
      resultAttributes: each(res_attrs, type.results),
      attributes: rest,
      span,
      location,
    };
  }
}

/** A string, a comment, or the results of an op. */
const DEFINITION = /"[^"\n]*"|\/\/.*|%[\w$.:-]+ *= *(?=["a-z])/g;

/** Counting ops is far quicker than parsing them. It may miss some. */
function pastLimit(text: string): string | undefined {
  if (text.length > LIMITS.textBytes) {
    return `The text is over the limit of ${LIMITS.textBytes / 2 ** 20} MB. Export bytecode instead.`;
  }
  if (text.length < "%0=a.b".length * LIMITS.ops) return undefined;
  DEFINITION.lastIndex = 0;
  // The terminator is one more.
  for (let count = 1; DEFINITION.test(text);) {
    const last = text[DEFINITION.lastIndex - 1];
    if (last !== '"' && text[DEFINITION.lastIndex] !== "\n" && ++count > LIMITS.ops) {
      return `The module has more than ${LIMITS.ops} ops, which is the limit. Use a loop for what repeats.`;
    }
  }
  return undefined;
}

/** Never throws: what could be read comes back beside the errors. */
export function parseModule(text: string, options: ParseOptions = {}): Parsed {
  const message = pastLimit(text);
  if (message) {
    const module = { attributes: {}, functions: [], others: [] };
    return { module, diagnostics: [error("limit", message)] };
  }
  const parser = new FileParser(text);
  return { module: parser.file(options.resources), diagnostics: parser.diagnostics };
}

export function parseAttribute(text: string): Attribute {
  const parser = new AttributeParser(text);
  try {
    const attribute = parser.attribute();
    return parser.atEnd() ? attribute : parser.expected("nothing more");
  } catch (fault) {
    if (fault instanceof SyntaxFault) fail("syntax", fault.message);
    throw fault;
  }
}
