import { LIMITS } from "../core/limits.ts";
import type { Span } from "../core/module.ts";
import { unescapeString } from "./strings.ts";

/** Not an Error: recovery may throw one per line, and a stack trace would be the main cost. */
export class SyntaxFault {
  readonly message: string;
  readonly span: Span;
  /** Ends the whole parse, where other faults skip a statement. */
  readonly fatal: boolean;

  constructor(message: string, span: Span, fatal = false) {
    this.message = message;
    this.span = span;
    this.fatal = fatal;
  }
}

const LETTER = 1;
const DIGIT = 2;
const CLASS = new Uint8Array(128).map((_, code) => {
  const char = String.fromCharCode(code);
  return /[A-Za-z_]/.test(char) ? LETTER : /[0-9]/.test(char) ? DIGIT : /[$.]/.test(char) ? 4 : 0;
});
const NUMBER = /[-+]?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)/y;
const STRING_STOP = /["\\\n]/g;
const LINE_END = /[\r\n]|$/g;
const CLOSERS: Readonly<Record<string, string>> = { "<": ">", "(": ")", "[": "]", "{": "}" };

/** MLIR's tokens, read straight from the text. Every method first skips blanks and comments. */
export class Scanner {
  readonly text: string;
  position = 0;
  /** Where the last token ended. */
  end = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** The code of the next token's first character, or NaN at the end. */
  peek(): number {
    const { text } = this;
    for (;;) {
      const code = text.charCodeAt(this.position);
      if (code === 32 || (code >= 9 && code <= 13) || code === 0xfeff) {
        this.position++;
      } else if (code === 47 && text.charCodeAt(this.position + 1) === 47) {
        this.position = this.lineEnd(this.position);
      } else {
        return code;
      }
    }
  }

  atEnd(): boolean {
    return Number.isNaN(this.peek());
  }

  lineEnd(from: number): number {
    LINE_END.lastIndex = from;
    return LINE_END.exec(this.text)?.index ?? this.text.length;
  }

  moveTo(position: number): void {
    this.position = this.end = position;
  }

  /** Where the next token starts. */
  start(): number {
    this.peek();
    return this.position;
  }

  at(token: string): boolean {
    if (this.peek() !== token.charCodeAt(0)) return false;
    return token.length === 1 || this.text.startsWith(token, this.position);
  }

  eat(token: string): boolean {
    if (!this.at(token)) return false;
    this.moveTo(this.position + token.length);
    return true;
  }

  expect(token: string): void {
    if (!this.eat(token)) this.expected(`'${token}'`);
  }

  atWord(word: string): boolean {
    return this.at(word) && !CLASS[this.text.charCodeAt(this.position + word.length)];
  }

  eatWord(word: string): boolean {
    return this.atWord(word) && this.eat(word);
  }

  expectWord(word: string): void {
    if (!this.eatWord(word)) this.expected(`'${word}'`);
  }

  atIdentifier(): boolean {
    return CLASS[this.peek()] === LETTER;
  }

  atNumber(): boolean {
    const code = this.peek();
    return CLASS[code] === DIGIT || code === 45 || code === 43;
  }

  identifier(what = "a name"): string {
    if (!this.atIdentifier()) this.expected(what);
    const start = this.position;
    let end = start + 1;
    while (CLASS[this.text.charCodeAt(end)]) end++;
    this.moveTo(end);
    return this.text.slice(start, end);
  }

  /** The name after `%`, `#`, `!` or `^`, which may start with a digit and hold dashes. */
  sigilName(sigil: string, what: string): string {
    if (!this.at(sigil)) this.expected(what);
    const { text } = this;
    const start = this.position + 1;
    let end = start;
    for (;;) {
      const code = text.charCodeAt(end);
      if (!CLASS[code] && (code !== 45 || text.charCodeAt(end + 1) === 62)) break;
      end++;
    }
    if (end === start) this.expected(what);
    this.moveTo(end);
    return text.slice(start, end);
  }

  symbol(): string {
    this.expect("@");
    return this.at('"') ? this.string() : this.identifier("a function's name");
  }

  lookingAt(pattern: RegExp): boolean {
    pattern.lastIndex = this.start();
    return pattern.test(this.text);
  }

  match(pattern: RegExp): string | undefined {
    const start = (pattern.lastIndex = this.start());
    if (!pattern.test(this.text)) return undefined;
    this.moveTo(pattern.lastIndex);
    return this.text.slice(start, this.end);
  }

  number(): string {
    return this.match(NUMBER) ?? this.expected("a number");
  }

  integer(): number {
    const start = this.start();
    const text = this.number();
    const value = Number(text);
    if (!Number.isSafeInteger(value) || text.includes(".")) {
      this.fail(`Expected a whole number below 2^53, but found ${text}.`, start);
    }
    return value;
  }

  /** The text between the quotes, escapes and all. */
  rawString(): string {
    if (!this.at('"')) this.expected("a quoted string");
    const start = this.position;
    STRING_STOP.lastIndex = start + 1;
    for (let stop; (stop = STRING_STOP.exec(this.text)) && stop[0] !== "\n";) {
      if (stop[0] === '"') {
        this.moveTo(stop.index + 1);
        return this.text.slice(start + 1, stop.index);
      }
      STRING_STOP.lastIndex++;
    }
    this.moveTo(this.lineEnd(start));
    return this.fail("This string has no closing quote. Is the text cut short?", start);
  }

  string(): string {
    return unescapeString(this.rawString());
  }

  /** Items separated by commas, up to `close`; the opening bracket is already read. */
  list<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    if (this.eat(close)) return items;
    do items.push(item());
    while (this.eat(","));
    if (!this.eat(close)) this.expected(`',' or '${close}'`);
    return items;
  }

  bracketed<T>(open: string, item: () => T): T[] {
    this.expect(open);
    return this.list(CLOSERS[open], item);
  }

  /** Passes over the bracket that comes next and all that it holds. */
  skipBalanced(): void {
    const start = this.start();
    const pending: string[] = [];
    do {
      if (this.atEnd()) {
        const message = `This '${this.text[start]}' is never closed. Is the text cut short?`;
        throw new SyntaxFault(message, { start, end: start + 1 }, true);
      }
      const char = this.text[this.position];
      if (char === '"') this.rawString();
      else if (!this.eat("->")) {
        if (Object.hasOwn(CLOSERS, char)) pending.push(CLOSERS[char]);
        else if (char === pending.at(-1)) pending.pop();
        else if (")]}".includes(char)) this.expected(`'${pending.at(-1)}'`);
        this.moveTo(this.position + 1);
      }
    } while (pending.length > 0);
  }

  /** The text from `start` to the end of the last token. */
  since(start: number): string {
    return this.text.slice(start, this.end);
  }

  checkDepth(depth: number, what: string): void {
    if (depth <= LIMITS.nesting) return;
    const message = `${what} nest more than ${LIMITS.nesting} deep here, which is the limit.`;
    throw new SyntaxFault(message, { start: this.start(), end: this.position + 1 }, true);
  }

  expected(what: string): never {
    const last = this.end;
    if (this.atEnd()) {
      const message = `Expected ${what}, but the text ends here. Is it cut short?`;
      throw new SyntaxFault(message, { start: Math.max(last - 1, 0), end: last }, true);
    }
    const start = this.position;
    const found = /^(?:[%@#!^]?[\w.$]+|[^])/u.exec(this.text.slice(start, start + 40))?.[0] ?? "";
    // What is missing belongs to the line that lacks it, not to the next statement.
    const span =
      last > 0 && this.lineEnd(last) < start && this.text[last - 1] !== ","
        ? { start: last - 1, end: last }
        : { start, end: start + found.length };
    throw new SyntaxFault(`Expected ${what}, but found '${found}'.`, span);
  }

  fail(message: string, start: number): never {
    throw new SyntaxFault(message, { start, end: Math.max(this.end, start + 1) });
  }
}
