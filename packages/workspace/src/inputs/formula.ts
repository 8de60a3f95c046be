// Formulas such as `r = hypot(x - 0.5, y - 0.5); exp(-50*r^2)`. They come from strangers' links,
// so they are parsed here and never given to JavaScript. Links store them: values must not change.
import { InputError } from "@refinery/tensor";

type Node = () => number;

export interface Scope {
  /** Undefined for a name that it does not know. */
  lookup(name: string): Node | undefined;
  /** The row-major position of the element being computed. */
  readonly position: Node;
  readonly seed: number;
}

const MAX_LENGTH = 4000;
const MAX_DEPTH = 200;

const CONSTANTS = new Map([
  ["pi", Math.PI],
  ["π", Math.PI],
  ["e", Math.E],
  ["inf", Infinity],
  ["nan", NaN],
]);

const mod = (a: number, b: number) => a - b * Math.floor(a / b);

const FUNCTIONS = new Map<string, (...args: number[]) => number>([
  ...(
    "abs sign floor ceil round sqrt cbrt exp expm1 log log1p log2 log10 pow hypot min max " +
    "sin cos tan asin acos atan atan2 sinh cosh tanh"
  )
    .split(" ")
    .map((name) => [name, Math[name as "max"]] as const),
  ["mod", mod],
  ["clamp", (x, low, high) => Math.min(Math.max(x, low), high)],
  ["where", (condition, yes, no) => (condition ? yes : no)],
]);
const VARIADIC = ["min", "max", "hypot"];

/** By operator: how tightly it binds, and how it is evaluated. */
const BINARY = new Map<string, readonly [number, (a: Node, b: Node) => Node]>([
  ["||", [1, (a, b) => () => Number(a() !== 0 || b() !== 0)]],
  ["&&", [2, (a, b) => () => Number(a() !== 0 && b() !== 0)]],
  ["==", [3, (a, b) => () => Number(a() === b())]],
  ["!=", [3, (a, b) => () => Number(a() !== b())]],
  ["<", [3, (a, b) => () => Number(a() < b())]],
  ["<=", [3, (a, b) => () => Number(a() <= b())]],
  [">", [3, (a, b) => () => Number(a() > b())]],
  [">=", [3, (a, b) => () => Number(a() >= b())]],
  ["+", [4, (a, b) => () => a() + b()]],
  ["-", [4, (a, b) => () => a() - b()]],
  ["*", [5, (a, b) => () => a() * b()]],
  ["/", [5, (a, b) => () => a() / b()]],
  ["//", [5, (a, b) => () => Math.floor(a() / b())]],
  ["%", [5, (a, b) => () => mod(a(), b())]],
  ["^", [7, (a, b) => () => a() ** b()]],
  ["**", [7, (a, b) => () => a() ** b()]],
]);
const COMPARISON = 3;
const PREFIX = 6;

const TOKEN =
  /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[\p{L}_][\p{L}\p{N}_]*|[=!<>]=|&&|\|\||\*\*|\/\/|\S/giu;
const NAME = /^[\p{L}_]/u;

/** MurmurHash3's finaliser. */
function mix(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

const bits = new DataView(new ArrayBuffer(8));

/** In (0, 1), decided by the keys alone, so that two inputs can share a draw. */
function uniform(seed: number, stream: number, keys: readonly Node[]): Node {
  const start = mix(mix(seed + 0x9e3779b9) + stream);
  return () => {
    let hash = start;
    for (const key of keys) {
      bits.setFloat64(0, key() + 0);
      hash = mix(mix(hash ^ bits.getInt32(0)) + bits.getInt32(4) + 0x9e3779b9);
    }
    return ((hash >>> 0) + 0.5) / 2 ** 32;
  };
}

class Parser {
  private readonly tokens: RegExpExecArray[];
  private readonly scope: Scope;
  private readonly locals = new Map<string, Node>();
  private at = 0;
  private depth = 0;
  private draws = 0;

  constructor(text: string, scope: Scope) {
    this.tokens = [...text.replaceAll("−", "-").matchAll(TOKEN)];
    this.scope = scope;
  }

  private peek(ahead = 0): string {
    return this.tokens[this.at + ahead]?.[0] ?? "";
  }

  private take(token: string): boolean {
    if (this.peek() !== token) return false;
    this.at++;
    return true;
  }

  private fail(message: string, at = this.at): never {
    const token = this.tokens[at];
    throw new InputError(`${message} (${token ? `column ${token.index + 1}` : "at the end"}).`);
  }

  private expect(token: string): void {
    if (!this.take(token)) this.fail(`Expected "${token}"`);
  }

  formula(): Node[] {
    const steps: (() => void)[] = [];
    while (NAME.test(this.peek()) && this.peek(1) === "=") {
      const name = this.peek();
      this.at += 2;
      const compute = this.expression();
      const slot = new Float64Array(1);
      steps.push(() => void (slot[0] = compute()));
      this.locals.set(name, () => slot[0]);
      if (!this.take(";")) this.fail('Expected ";" and then the value of the formula');
    }
    const [first, ...rest] = this.list();
    this.take(";");
    if (this.peek()) this.fail(`Expected an operator such as "*" before "${this.peek()}"`);
    const whole = () => {
      for (const step of steps) step();
      return first();
    };
    return [whole, ...rest];
  }

  private list(): Node[] {
    const items = [this.expression()];
    while (this.take(",")) items.push(this.expression());
    return items;
  }

  private nested(parse: () => Node): Node {
    if (++this.depth > MAX_DEPTH) this.fail("The formula is nested too deeply");
    const node = parse();
    this.depth--;
    return node;
  }

  private expression(): Node {
    const condition = this.binary(0);
    if (!this.take("?")) return condition;
    const yes = this.nested(() => this.expression());
    this.expect(":");
    const no = this.nested(() => this.expression());
    return () => (condition() ? yes() : no());
  }

  private binary(least: number): Node {
    let left = this.nested(() => this.operand());
    let compared = false;
    for (let rule; (rule = BINARY.get(this.peek())) && rule[0] > least;) {
      const [power, combine] = rule;
      // Python and C read `a < x < b` differently, so it is neither.
      if (power === COMPARISON && compared) this.fail("Write a range as a < x && x < b");
      compared = power === COMPARISON;
      this.at++;
      left = combine(
        left,
        this.nested(() => this.binary(power > PREFIX ? PREFIX : power)),
      );
    }
    return left;
  }

  private operand(): Node {
    const start = this.at++;
    const token = this.peek(-1);
    if (token === "-" || token === "+" || token === "!") {
      const inner = this.binary(PREFIX);
      return token === "+" ? inner : token === "-" ? () => -inner() : () => Number(inner() === 0);
    }
    if (token === "(") {
      const inner = this.expression();
      this.expect(")");
      return inner;
    }
    if (/^\.?\d/.test(token)) {
      const value = Number(token);
      return () => value;
    }
    if (!NAME.test(token)) this.fail("Expected a number or a name", start);
    if (this.take("(")) return this.call(token, start);
    const variable = this.locals.get(token) ?? this.scope.lookup(token);
    if (variable) return variable;
    const constant = CONSTANTS.get(token);
    if (constant === undefined) {
      this.fail(`"${token}" is not an index, a dimension or a scalar input`, start);
    }
    return () => constant;
  }

  private call(name: string, start: number): Node {
    const args = this.peek() === ")" ? [] : this.list();
    this.expect(")");
    if (name === "rand" || name === "randn") {
      const { seed, position } = this.scope;
      const stream = args.length > 0 ? 0 : 3 * ++this.draws;
      const draw = (part: number) =>
        uniform(seed, stream + part, args.length > 0 ? args : [position]);
      if (name === "rand") return draw(0);
      const [u, v] = [draw(1), draw(2)];
      return () => Math.sqrt(-2 * Math.log(u())) * Math.cos(2 * Math.PI * v());
    }
    const apply = FUNCTIONS.get(name);
    if (!apply) this.fail(`There is no function "${name}"`, start);
    if (VARIADIC.includes(name) ? args.length === 0 : args.length !== apply.length) {
      this.fail(`${name} takes ${apply.length} argument${apply.length > 1 ? "s" : ""}`, start);
    }
    const [a, b] = args;
    if (args.length === 1) return () => apply(a());
    return args.length === 2 ? () => apply(a(), b()) : () => apply(...args.map((arg) => arg()));
  }
}

/** One function for each value between the commas. Call them in order for each element. */
export function parseFormula(text: string, scope: Scope): Node[] {
  if (text.length > MAX_LENGTH) {
    throw new InputError(`A formula may have ${MAX_LENGTH} characters. Load the values as a file.`);
  }
  return new Parser(text, scope).formula();
}
