import type { Analysis } from "@refinery/ir";
import { InputError, quoted } from "@refinery/tensor";
import { words } from "./names.ts";

// Keys that give an argument's place. `x1` or `time0` does not: it is a name like any other.

type Place = number | undefined;

interface Numbered {
  readonly prefix: string;
  readonly number: number;
}

function numbered(key: string): Numbered | undefined {
  const parts = /^(\D*)(\d+)\W*$/.exec(key);
  const prefix = words(parts?.[1] ?? "").join(" ");
  const counts = /^(|args?|arguments?|arr|array|in|inputs?)$/.test(prefix);
  return parts && counts ? { prefix, number: Number(parts[2]) } : undefined;
}

/** The module's argument for each one of the function as its author calls it. */
function callOrder({ arguments: ports, options }: Analysis, { prefix }: Numbered): Place[] {
  const all = ports.map((_, i) => i);
  // PyTorch/XLA shuffles its inputs among the weights, and its reader names them by position.
  const position = (i: number) => Number(/^input(\d+)$/.exec(ports[i].name)?.[1]);
  const own = all.filter((i) => position(i) >= 0 && options.hints?.argumentNames?.[i]);
  if (own.length === 0 || prefix === "arg") return all;
  return own.sort((a, b) => position(a) - position(b));
}

/** Adds to `byName` the places of the keys that are no argument's name. */
export function placesByNumber(
  analysis: Analysis,
  keys: readonly string[],
  byName: readonly Place[],
): Place[] {
  const parts = keys.map(numbered);
  const siblings = new Map<string, Set<number>>();
  for (const part of parts) {
    if (part) siblings.set(part.prefix, (siblings.get(part.prefix) ?? new Set()).add(part.number));
  }
  const dropped = analysis.options.hints?.droppedArguments ?? [];
  return parts.map((own, i) => {
    const numbers = own && siblings.get(own.prefix);
    if (!own || !numbers) return byName[i];
    const order = callOrder(analysis, own);
    // As many keys as the function had arguments: they count those that JAX dropped too.
    const isOriginal = dropped.length > 0 && numbers.size === order.length + dropped.length;
    if (isOriginal) for (const place of dropped) order.splice(place, 0, undefined);
    // A module with no names calls its arguments arg0, arg1, …, which is only a number.
    const isDefault = analysis.arguments[byName[i] ?? -1]?.name === `arg${byName[i]}`;
    if (byName[i] !== undefined && !isDefault) return byName[i];
    const isWhole = numbers.size === order.length && numbers.has(order.length);
    // MLIR counts %arg from 0. numpy.savez always writes an arr_0, and Reactant never does.
    if (numbers.has(0) || (own.prefix.startsWith("arg") && !isWhole)) return order[own.number];
    if (own.prefix === "arr" || numbers.has(order.length)) return order[own.number - 1];
    throw new InputError(
      `${quoted(keys[i])} may count from 0 or from 1. Use the argument's name, or arg0 for the first.`,
    );
  });
}
