import { asString, type Attributes } from "../../core/attributes.ts";
import {
  type Func,
  type Location,
  type Module,
  type Op,
  type Region,
  type Value,
} from "../../core/module.ts";
import { OPS } from "../../ops/registry.ts";
import {
  type Fold,
  printEntries,
  printResultTypes,
  printType,
} from "../../syntax/attribute-printer.ts";
import { type OpWriter, type RegionStyle, WRITTEN_FORM } from "../../syntax/op-syntax.ts";
import { printName, quote } from "../../syntax/strings.ts";
import { ValueNames } from "./value-names.ts";

export interface PrintOptions {
  /** Whether to print `loc(…)`; true unless set. */
  readonly locations?: boolean | undefined;
  readonly fold?: Fold | undefined;
}

class Printer implements OpWriter {
  readonly fold: Fold | undefined;
  newline = "\n  ";
  private readonly withLocations: boolean;
  private names = new ValueNames([]);
  private readonly aliases = new Map<Location, string>();
  /** By definition, so that equal locations share an alias. */
  private readonly definitions = new Map<string, string>();

  constructor({ locations = true, fold }: PrintOptions) {
    this.withLocations = locations;
    this.fold = fold;
  }

  module(module: Module): string {
    const name = module.name === undefined ? "" : ` @${printName(module.name)}`;
    let text = `module${name}${this.keywordAttributes(module.attributes)} {`;
    this.names = new ValueNames([{ arguments: [], ops: module.others }]);
    for (const op of module.others) text += this.newline + this.op(op, true);
    for (const func of module.functions) text += this.newline + this.func(func);
    text += `\n}${this.location(module.location)}\n`;
    for (const [definition, alias] of this.definitions) text += `${alias} = loc(${definition})\n`;
    return text;
  }

  use(value: Value): string {
    return this.names.of(value);
  }

  annotation({ type, location }: Value, attributes = ""): string {
    // MLIR resolves no later alias inside an argument's location, and names read best in place.
    const inPlace = this.withLocations && location?.kind === "name" && !location.child;
    const suffix = inPlace ? ` loc(${quote(location.name)})` : this.location(location);
    return `: ${printType(type)}${attributes}${suffix}`;
  }

  otherAttributes(op: Op): string {
    const held = OPS.get(op.name)?.syntax?.flatMap((piece) => piece.holds ?? []) ?? [];
    return printEntries(op.attributes, held, this.fold);
  }

  region(region: Region, { header, given, isBody = false }: RegionStyle = {}): string {
    const outer = this.newline;
    return this.names.scoped(() => {
      const names = region.arguments.map((value, i) =>
        this.names.defineArgument(value, given?.[i]),
      );
      let text = header ? `${header(names)}{` : "{";
      if (!header && names.length > 0) {
        const args = region.arguments.map((value, i) => names[i] + this.annotation(value));
        text += `${outer}^bb0(${args.join(", ")}):`;
      }
      this.newline += "  ";
      for (const op of region.ops) text += this.newline + this.op(op, isBody);
      this.newline = outer;
      return `${text}${outer}}`;
    });
  }

  private func(func: Func): string {
    const { body, resultTypes, argumentAttributes, resultAttributes } = func;
    this.names = new ValueNames([body]);
    const results = resultTypes.map(
      (type, i) => printType(type) + this.braces(resultAttributes[i]),
    );
    const plain = resultAttributes.every((attributes) => this.braces(attributes) === "");
    const returns = plain ? printResultTypes(resultTypes) : `(${results.join(", ")})`;
    const header = (args: readonly string[]): string =>
      `func.func ${func.visibility} @${printName(func.name)}(${args.join(", ")})` +
      (results.length > 0 ? ` -> ${returns}` : "") +
      this.keywordAttributes(func.attributes);
    if (body.ops.length === 0) {
      const types = body.arguments.map(({ type }, i) => {
        return printType(type) + this.braces(argumentAttributes[i]);
      });
      return header(types) + this.location(func.location);
    }
    const declare = (name: string, i: number): string =>
      name + this.annotation(body.arguments[i], this.braces(argumentAttributes[i]));
    const text = this.region(body, {
      header: (names) => `${header(names.map(declare))} `,
      isBody: true,
    });
    return text + this.location(func.location);
  }

  private op(op: Op, inFunctionBody: boolean): string {
    const results = op.results.length > 0 ? `${this.names.defineResults(op)} = ` : "";
    const name =
      inFunctionBody && /^func\.(return|call)$/.test(op.name) ? op.name.slice(5) : op.name;
    const form = this.ownForm(op);
    const text = form === undefined ? this.genericForm(op) : name + form;
    return results + text + this.location(op.location);
  }

  private ownForm(op: Op): string | undefined {
    const written = asString(op.attributes[WRITTEN_FORM]);
    if (written !== undefined) {
      let next = 0;
      return written.replace(/"(?:[^"\\]|\\.)*"|%(?![\w$])/g, (found) => {
        return found === "%" && next < op.operands.length ? this.use(op.operands[next++]) : found;
      });
    }
    const { syntax, operands, regions = 0, results = 1 } = OPS.get(op.name) ?? {};
    if (!syntax || op.regions.length !== regions) return undefined;
    if (typeof operands === "number" && op.operands.length !== operands) return undefined;
    if (typeof results === "number" && op.results.length !== results) return undefined;
    let text = "";
    for (const piece of syntax) {
      const part = piece.print(op, this);
      if (part === undefined) return undefined;
      text += part;
    }
    return text;
  }

  private genericForm(op: Op): string {
    const operands = op.operands.map((value) => this.use(value)).join(", ");
    const regions = op.regions.map((region) => this.region(region)).join(", ");
    const inputs = op.operands.map(({ type }) => type);
    const type = printType({ kind: "function", inputs, results: op.results.map((r) => r.type) });
    return `${quote(op.name)}(${operands})${regions && ` (${regions})`}${this.braces(op.attributes)} : ${type}`;
  }

  private braces(attributes: Attributes = {}): string {
    const entries = printEntries(attributes, [], this.fold);
    return entries && ` {${entries}}`;
  }

  private keywordAttributes(attributes: Attributes): string {
    const braces = this.braces(attributes);
    return braces && ` attributes${braces}`;
  }

  private location(location: Location | undefined): string {
    if (!this.withLocations || !location || location.kind === "unknown") return "";
    return ` loc(${this.alias(location)})`;
  }

  private alias(location: Location): string {
    let alias = this.aliases.get(location);
    if (alias === undefined) {
      const definition = this.definition(location);
      alias = this.definitions.get(definition) ?? `#loc${this.definitions.size}`;
      this.definitions.set(definition, alias);
      this.aliases.set(location, alias);
    }
    return alias;
  }

  private definition(location: Location): string {
    switch (location.kind) {
      case "unknown":
        return "unknown";
      case "file": {
        const { file, line, column, endLine = line, endColumn } = location;
        const to =
          endColumn === undefined ? "" : ` to ${endLine === line ? "" : endLine}:${endColumn}`;
        return `${quote(file)}:${line}:${column}${to}`;
      }
      case "name":
        return quote(location.name) + (location.child ? `(${this.alias(location.child)})` : "");
      case "callsite":
        return `callsite(${this.alias(location.callee)} at ${this.alias(location.caller)})`;
      case "fused": {
        const parts = location.parts.map((part) => this.alias(part)).join(", ");
        return `fused${location.metadata ? `<${location.metadata}>` : ""}[${parts}]`;
      }
    }
  }
}

export function printModule(module: Module, options: PrintOptions = {}): string {
  return new Printer(options).module(module);
}
