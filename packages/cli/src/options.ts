import { type Command, InvalidArgumentError, Option } from "commander";

/** The values of a repeatable `NAME=VALUE` flag. */
export type Assignments<T = string> = Readonly<Record<string, T>>;

export interface ModelOptions {
  readonly entry?: string;
  readonly weights?: readonly string[];
  readonly rename?: Assignments;
}

export interface InputOptions {
  readonly dim?: Assignments<number>;
  readonly inputs?: readonly string[];
  readonly set?: Assignments;
  readonly formula?: Assignments;
  readonly transpose?: readonly string[];
  readonly seed?: number;
}

export interface ExpectOptions {
  readonly expect?: string;
  readonly rtol?: number;
  readonly atol?: number;
}

/** Takes `10000`, `10_000` and `1e4`. */
export function wholeNumber(text: string): number {
  const value = /^\s*-?\d[\d_]*(\.\d*)?(e\+?\d+)?\s*$/i.test(text)
    ? Number(text.replaceAll("_", ""))
    : NaN;
  if (Number.isSafeInteger(value)) return value;
  throw new InvalidArgumentError(`'${text}' should be a whole number below 2^53.`);
}

export function positiveNumber(text: string): number {
  const value = wholeNumber(text);
  if (value < 1) throw new InvalidArgumentError("It should be at least 1.");
  return value;
}

/** Takes `16GB`, `1.5 GiB` and `4e9`. */
export function byteCount(text: string): number {
  const [, amount, prefix = "", binary] =
    /^\s*([\d.]+(?:e\d+)?)\s*(?:([kmgt])(i)?)?b?\s*$/i.exec(text) ?? [];
  const bytes =
    Number(amount) *
    (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0);
  if (bytes >= 1) return Math.round(bytes);
  throw new InvalidArgumentError("Write it as 16GB, 512MiB or a number of bytes.");
}

export function collect(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** A parser for a repeatable flag that takes `a,b`. */
export function names(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").flatMap((word) => word.trim() || [])];
}

/** A parser for a repeatable `NAME=VALUE` flag. `a=1,b=2` is two of them, unless it `isSingle`. */
export function assignments<T>(example: string, read: (text: string) => T, isSingle = false) {
  return (text: string, earlier: Assignments<T> = {}): Assignments<T> => {
    let all = earlier;
    for (const piece of isSingle ? [text] : text.split(/,(?=[^,=]+=)/)) {
      const [, name, value] = /^\s*([^=]+?)\s*=(.+)$/s.exec(piece) ?? [];
      if (name === undefined) throw new InvalidArgumentError(`Write it as ${example}.`);
      if (Object.hasOwn(all, name)) throw new InvalidArgumentError(`${name} is given twice.`);
      all = { ...all, [name]: read(value.trim()) };
    }
    return all;
  };
}

export function withModel(command: Command): Command {
  return command
    .argument(
      "<file>",
      "StableHLO text or bytecode, a jax.export file, a zip or a folder; - reads standard input",
    )
    .option("--entry <function>", "the function to use, if not @main")
    .option("--weights <file>", "arrays for the model's constants (repeatable)", collect)
    .option("--rename <old=new>", "rename a dimension (repeatable)", assignments("d0=n", String));
}

function tolerance(text: string): number {
  const value = text.trim() === "" ? NaN : Number(text);
  if (value >= 0 && value < Infinity) return value;
  throw new InvalidArgumentError("It should be a number such as 1e-6.");
}

export function withExpect(command: Command): Command {
  return command
    .option("--expect <file>", "the author's own results; exits with 1 if ours differ")
    .option("--rtol <number>", "the relative tolerance of that, and of `refinery check`", tolerance)
    .option("--atol <number>", "its absolute tolerance", tolerance);
}

export const seedOption = (): Option =>
  new Option("--seed <number>", "generate the inputs that have no value").argParser(wholeNumber);

export function withInputs(command: Command): Command {
  return command
    .option("--dim <name=size>", "set a dimension (repeatable)", assignments("n=8", wholeNumber))
    .option(
      "--inputs <[name=]file[:key]>",
      ".npz, .npy, safetensors, HDF5, JSON or CSV (repeatable)",
      collect,
    )
    .option(
      "--set <name=value>",
      "give an argument, as dt=0.01 or b=[0,0,1] (repeatable)",
      assignments("dt=0.01", String),
    )
    .option(
      "--formula <name=formula>",
      "fill an argument at any size, as 't=10*x' or 'y0=i==0' (repeatable)",
      assignments("t=10*x", String, true),
    )
    .option("--transpose <name>", "reverse the axes of an argument's array (repeatable)", collect);
}

export function outputOption(what: string): Option {
  return new Option("-o, --output <file>", `${what}; standard output by default`).default("-", "-");
}
