import { type Diagnostic, error, type Module, OPS, walk } from "@refinery/ir";
import { distance } from "fastest-levenshtein";

const MAX_NAMES = 20;
const MAX_LENGTH = 80;
const OWN_DIALECTS = ["stablehlo", "chlo"];

/** NumPy's names, where the nearest spelling is another op or none. */
const SYNONYMS = new Map([
  ["matmul", "dot_general"],
  ["exp", "exponential"],
  ["mod", "remainder"],
  ["where", "select"],
  ["clip", "clamp"],
  ["arctan2", "atan2"],
  ["log1p", "log_plus_one"],
  ["expm1", "exponential_minus_one"],
  ["sigmoid", "logistic"],
]);

/** The known op that a name is a slip for, if any. Another dialect's op is no slip. */
function meant(written: string): string | undefined {
  const [dialect, ...rest] = written.toLowerCase().split(".");
  const typed = SYNONYMS.get(rest.join(".")) ?? rest.join(".");
  const home = OWN_DIALECTS.find((own) => distance(own, dialect) <= (own.length > 4 ? 2 : 0));
  if (!home || written.length > MAX_LENGTH) return undefined;
  const allowed = Math.max(1, Math.min(2, Math.floor(typed.length / 3)));
  const scored = [...OPS.keys()].flatMap((name) => {
    const [own, op] = name.split(".");
    if (!OWN_DIALECTS.includes(own)) return [];
    // `sin` is nearer to `sine` than to `sign`, and `mul` to `multiply` than to any typo.
    const isShort = op !== typed && typed.length >= 3 && op.startsWith(typed);
    const slips = isShort ? 0.5 + op.length / MAX_LENGTH / 10 : distance(typed, op);
    return slips <= allowed ? [{ name, score: slips + (own === home ? 0 : 0.25) }] : [];
  });
  return scored.sort((a, b) => a.score - b.score).at(0)?.name;
}

/** An error for each op that is unknown, but close to a known one. */
export function misspeltOps(module: Module): Diagnostic[] {
  const guesses = new Map<string, string | undefined>();
  const found: Diagnostic[] = [];
  for (const { body } of module.functions) {
    walk(body, ({ name, span }) => {
      if (OPS.has(name)) return;
      if (!guesses.has(name) && guesses.size < MAX_NAMES) guesses.set(name, meant(name));
      const guess = guesses.get(name);
      if (!guess) return;
      found.push(
        error("unsupported-op", `${name} is not a known op. Did you mean ${guess}?`, span),
      );
    });
  }
  return found;
}
