import type { Analysis, Model, Refined, Sizes, Translation } from "@refinery/ir";
import type { Conversion } from "@refinery/tensor";
import { Cache } from "./cache.ts";
import type { Program } from "./program.ts";

/** What one plan leaves for the next: each stage is kept while what it came from stays the same. */
export class Warm {
  readonly model = new Cache<Model>();
  readonly translation = new Cache<Translation>();
  readonly analysis = new Cache<Analysis>();
  readonly sizes = new Cache<Sizes>();
  readonly refined = new Cache<Refined>();
  /** By argument. */
  readonly inputs: Cache<Conversion>[] = [];
  program: Program | undefined;

  /** Lets go of what is compiled, as when its engine has lost it. */
  cool(): void {
    this.program?.dispose();
    this.program = undefined;
  }
}
