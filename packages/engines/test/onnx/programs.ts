import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const PROGRAMS = "../shared/conformance/programs";

export const isCommon = (name: string) => /_(float|int)32/.test(name);

/** The names and texts of upstream's enabled programs. */
export function programs(): [string, string][] {
  return readdirSync(PROGRAMS)
    .filter((name) => name.endsWith(".mlir"))
    .map((name): [string, string] => [name, readFileSync(join(PROGRAMS, name), "utf8")])
    .filter(([, text]) => !text.includes("RUN-DISABLED"));
}
