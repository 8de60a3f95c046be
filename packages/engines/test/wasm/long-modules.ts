// Modules that are long, or would be if their calls were inlined. Each maps 7 numbers to 7.
export const TYPE = "tensor<7xf64>";

function func(name: string, lines: string[]): string {
  const body = lines.map((line, i) => `  %${i + 1} = ${line.replaceAll("%last", `%${i}`)}`);
  return `func.func @${name}(%0: ${TYPE}) -> ${TYPE} {\n${body.join("\n")}\n  return %${lines.length} : ${TYPE}\n}\n`;
}

/** `count` ops, which repeat `pattern`. In it, `%0` is the argument and `%last` the op before. */
export function chain(count: number, pattern: readonly string[], name = "main"): string {
  const op = (i: number): string => `stablehlo.${pattern[i % pattern.length]} : ${TYPE}`;
  return func(
    name,
    Array.from({ length: count }, (_, i) => op(i)),
  );
}

export const ARITHMETIC = ["multiply %last, %0", "add %last, %0", "negate %last", "abs %last"];
export const COSINE_AND_TANH = ["cosine %last", "tanh %last"];

/** Each function calls the one before twice, so the first runs 2^`levels` times. */
export function doubling(levels: number, first = chain(2, COSINE_AND_TANH, "f0")): string {
  const twice = (_: unknown, i: number): string => {
    const call = `call @f${i}(%last) : (${TYPE}) -> ${TYPE}`;
    return func(i === levels - 1 ? "main" : `f${i + 1}`, [call, call]);
  };
  return first + Array.from({ length: levels }, twice).join("");
}
