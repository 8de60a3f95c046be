import { asString } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { customCallTarget, type Op } from "../../core/module.ts";
import { parseAttribute } from "../../formats/text/parser.ts";
import { printEntries } from "../../syntax/attribute-printer.ts";
import { WRITTEN_FORM } from "../../syntax/op-syntax.ts";

// These dialects respell their attributes from release to release: `uplo = #enzymexla.uplo<U>`,
// `#enzymexla<uplo U>`, `<uplo = U>`. All spellings end in the value, so they are read as text.

export function refuse(op: Op, problem: string): never {
  const target = customCallTarget(op);
  return fail("unsupported-op", `${target ? `@${target}` : op.name} ${problem}.`, op.span);
}

/** What follows the op's name, with `%` for each operand, or else its attributes. */
export function textOf(op: Op): string {
  return asString(op.attributes[WRITTEN_FORM]) ?? printEntries(op.attributes, [], undefined);
}

const SYMBOL = /@(?:"(?:[^"\\]|\\.)*"|[\w$.]+)/;

/** The function or global that the op names. */
export function symbolOf(op: Op): string {
  const [written] = SYMBOL.exec(textOf(op)) ?? refuse(op, "needs a name that starts with @");
  return asString(parseAttribute(written))!;
}

function after(op: Op, name: string, value: string): string | undefined {
  return new RegExp(`(?<![\\w.<])<?${name}\\s*=\\s*(${value})`).exec(
    textOf(op).replace(SYMBOL, ""),
  )?.[1];
}

const WORD = /[-+\w.]+/g;

export function word(op: Op, name: string): string | undefined {
  return after(op, name, "[^,{}:]*")?.match(WORD)?.at(-1);
}

export function choice<const Case extends string>(
  op: Op,
  name: string,
  cases: readonly Case[],
  usual?: NoInfer<Case>,
): Case {
  const given = word(op, name) ?? usual;
  return cases.find((own) => own === given) ?? refuse(op, `needs '${name}': ${cases.join(" or ")}`);
}

export function number(op: Op, name: string, usual?: number): number {
  const value = Number(word(op, name) ?? usual);
  return Number.isFinite(value) ? value : refuse(op, `needs a number '${name}'`);
}

export function integer(op: Op, name: string, usual?: number): number {
  const value = number(op, name, usual);
  return Number.isSafeInteger(value) ? value : refuse(op, `needs an integer '${name}'`);
}

export function flag(op: Op, name: string): boolean {
  return new RegExp(`(?<![\\w.])${name}\\b(?!\\s*=\\s*false)`).test(textOf(op).replace(SYMBOL, ""));
}

/** The items of `[a, b]` or `array<i64: a, b>`. */
export function list(op: Op, name: string): string[] {
  const text =
    after(op, name, String.raw`\[[^\]]*\]|array<[^>]*>`) ?? refuse(op, `needs a list '${name}'`);
  return text
    .replace(/^array<\w+/, "")
    .split(",")
    .flatMap((item) => item.match(WORD)?.at(-1) ?? []);
}
