import { words } from "../ops/definition.ts";
import { HELPERS } from "./helpers.ts";

const RESERVED: ReadonlySet<string> = new Set([
  ...words(
    "False None True and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield",
  ),
  ...words(
    "bool complex dict int map max min range slice tuple zip jax jnp lax np Path constants main state inputs",
  ),
  ...Object.keys(HELPERS),
]);

const LETTERS = "abcdefghpqrstuvwxyz";
const LONGEST = 40;

/**
 * The one way in which a module's text gets into the code. Greek letters stay; Python would fold
 * many others together, and two names could become one.
 */
export function identifier(text: string): string | undefined {
  const name = text
    .replace(/[^A-Za-z0-9α-ωΑ-ΡΣ-Ω]+/g, "_")
    .replace(/^[_\d]+/, "")
    .slice(0, LONGEST)
    .replace(/_$/, "");
  return name === "" ? undefined : RESERVED.has(name) ? `${name}_` : name;
}

/** Hands out names that differ from each other and from those of `outer`. */
export class Names {
  private readonly taken = new Set<string>();
  private readonly blocked = new Set<string>();
  private readonly counts = new Map<string, number>();
  private readonly outer: Names | undefined;
  private unnamed = 0;

  constructor(outer?: Names) {
    this.outer = outer;
  }

  /** Keeps a name from being handed out here, but leaves it to inner scopes. */
  block(name: string): void {
    this.blocked.add(name);
  }

  claim(hint: string | undefined): string {
    const stem = hint && identifier(hint);
    for (;;) {
      const name = stem ? this.numbered(stem) : this.letter();
      if (this.taken.has(name) || this.blocked.has(name) || this.outer?.taken.has(name)) continue;
      this.taken.add(name);
      return name;
    }
  }

  private numbered(stem: string): string {
    const count = (this.counts.get(stem) ?? 0) + 1;
    this.counts.set(stem, count);
    return count === 1 ? stem : `${stem}${/\d$/.test(stem) ? "_" : ""}${count}`;
  }

  private letter(): string {
    const round = Math.floor(this.unnamed / LETTERS.length);
    return `${LETTERS[this.unnamed++ % LETTERS.length]}${round || ""}`;
  }
}
