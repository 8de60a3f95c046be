// Reads IREE's GPU attributes, which the module itself keeps as written.
import { InputError } from "@refinery/tensor";
import { asInts, asList, type Attribute, type Attributes } from "../core/attributes.ts";
import { type Diagnostic, error } from "../core/diagnostic.ts";
import type { Span } from "../core/module.ts";
import { AttributeParser } from "../syntax/attribute-parser.ts";
import { SyntaxFault } from "../syntax/scanner.ts";
import { type Intrinsic, INTRINSICS } from "./intrinsics.ts";

export type ReorderStrategy = "None" | "Transpose";

/** The fields of `#iree_gpu.pipeline_options`. IREE chooses those that are left out. */
export interface PipelineOptions {
  readonly prefetch_num_stages?: number | undefined;
  readonly no_reduce_shared_memory_bank_conflicts?: boolean | undefined;
  readonly use_igemm_convolution?: boolean | undefined;
  readonly reorder_workgroups_strategy?: ReorderStrategy | undefined;
}

export type GpuAttribute =
  | { readonly kind: "pipeline_options"; readonly options: PipelineOptions }
  | { readonly kind: "reorder_workgroups_strategy"; readonly strategy: ReorderStrategy }
  | { readonly kind: "mma_intrinsic"; readonly intrinsic: Intrinsic }
  | { readonly kind: "mma_layout"; readonly intrinsic: Intrinsic; readonly columnMajor: boolean }
  | {
      readonly kind: "lowering_config";
      readonly entries: Attributes;
      readonly intrinsic: Intrinsic | undefined;
    };

export interface GpuAttributes {
  /** In order of their start, so a nested one follows the one that holds it. */
  readonly found: readonly (GpuAttribute & { readonly span: Span })[];
  readonly diagnostics: readonly Diagnostic[];
}

const TILING_LEVELS = [
  "workgroup",
  "reduction",
  "partial_reduction",
  "serial",
  "thread",
  "subgroup",
  "lane",
] as const;

const KINDS =
  "pipeline_options|reorder_workgroups_strategy|mma_intrinsic|mma_layout|lowering_config";
const START = new RegExp(`#iree_gpu(?:\\.|<\\s*)(?:${KINDS})\\b`, "y");
/** Strings and comments are matched so as to be passed over. */
const CANDIDATE = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|\/\/.*|#iree_gpu/g;
const MAX_FAULTS = 100;

class GpuParser extends AttributeParser {
  gpuAttribute(): GpuAttribute {
    this.expect("#iree_gpu");
    const wrapped = this.eat("<");
    if (!wrapped) this.expect(".");
    const start = this.start();
    const kind = this.identifier();
    if (kind === "mma_intrinsic" && !wrapped) {
      this.fail("IREE spells this #iree_gpu<mma_intrinsic NAME>.", start);
    }
    const attribute = this.body(kind);
    if (wrapped) this.expect(">");
    return attribute;
  }

  /** Up to `close`, or to the end of the text. */
  pipelineFields(close?: string): PipelineOptions {
    const readers: Record<keyof PipelineOptions, () => unknown> = {
      prefetch_num_stages: () => this.stages(),
      no_reduce_shared_memory_bank_conflicts: () => this.flag(),
      use_igemm_convolution: () => this.flag(),
      reorder_workgroups_strategy: () => {
        // People who type a flag leave the brackets out.
        if (!close && this.atIdentifier()) return this.strategyName();
        this.eat("#iree_gpu.reorder_workgroups_strategy");
        return this.strategy();
      },
    };
    const options: Record<string, unknown> = {};
    const done = (): boolean => (close ? this.eat(close) : this.atEnd());
    for (let first = true; !done(); first = false) {
      if (!first) this.expect(",");
      const start = this.start();
      const name = this.identifier("an option's name");
      if (name === "prefetch_shared_memory") {
        this.fail(
          "IREE replaced prefetch_shared_memory. Write prefetch_num_stages = 2 for true, and 0 for false.",
          start,
        );
      }
      if (!Object.hasOwn(readers, name)) {
        this.fail(
          `There is no option ${name}. There are ${Object.keys(readers).join(", ")}.`,
          start,
        );
      }
      if (Object.hasOwn(options, name)) this.fail(`${name} is given twice.`, start);
      this.expect("=");
      options[name] = readers[name as keyof PipelineOptions]();
    }
    return options;
  }

  private body(kind: string): GpuAttribute {
    if (kind === "mma_intrinsic") return { kind, intrinsic: this.intrinsic() };
    if (kind === "reorder_workgroups_strategy") return { kind, strategy: this.strategy() };
    this.expect("<");
    if (kind === "pipeline_options") return { kind, options: this.pipelineFields(">") };
    const attribute = kind === "mma_layout" ? this.layout() : this.loweringConfig();
    this.expect(">");
    return attribute;
  }

  private layout(): GpuAttribute {
    const intrinsic = this.intrinsic();
    if (!this.eat(",")) return { kind: "mma_layout", intrinsic, columnMajor: false };
    this.expectWord("col_major");
    this.expect("=");
    return { kind: "mma_layout", intrinsic, columnMajor: this.flag() };
  }

  private loweringConfig(): GpuAttribute {
    const entries: Record<string, Attribute> = Object.create(null);
    let intrinsic: Intrinsic | undefined;
    this.bracketed("{", () => {
      const start = this.start();
      const name = this.at('"') ? this.string() : this.identifier("an entry's name");
      if (name in entries) this.fail(`${name} is given twice.`, start);
      if (!this.eat("=")) entries[name] = { kind: "unit" };
      else {
        const from = this.start();
        // An alias is defined elsewhere, and is explained there.
        const alias = this.match(/#\w+(?![\w.<])/y);
        entries[name] = alias ? { kind: "opaque", text: alias } : this.attribute(1);
        const named = name === "mma_kind" && /mma_layout<\s*(\w+)/.exec(this.since(from));
        if (named) intrinsic = INTRINSICS.get(named[1]);
      }
      const fault = checkEntry(name, entries[name]);
      if (fault) this.fail(fault, start);
    });
    return { kind: "lowering_config", entries, intrinsic };
  }

  private intrinsic(): Intrinsic {
    const start = this.start();
    const name = this.identifier("an intrinsic's name");
    const intrinsic = INTRINSICS.get(name);
    if (intrinsic) return intrinsic;
    const parts = name.toUpperCase().split("_");
    const likeness = (other: string): number =>
      other
        .toUpperCase()
        .split("_")
        .filter((part, i) => part === parts[i]).length;
    const nearest = [...INTRINSICS.keys()].sort((a, b) => likeness(b) - likeness(a))[0];
    return this.fail(`IREE has no intrinsic ${name}. The nearest is ${nearest}.`, start);
  }

  private strategy(): ReorderStrategy {
    this.expect("<");
    const strategy = this.strategyName();
    this.expect(">");
    return strategy;
  }

  private strategyName(): ReorderStrategy {
    const start = this.start();
    const name = this.identifier("None or Transpose");
    if (name === "None" || name === "Transpose") return name;
    return this.fail(`IREE has no workgroup order ${name}. Write None or Transpose.`, start);
  }

  private stages(): number {
    const start = this.start();
    const count = this.integer();
    return count >= 0 ? count : this.fail("The number of stages cannot be negative.", start);
  }

  private flag(): boolean {
    if (this.eatWord("true")) return true;
    return this.eatWord("false") ? false : this.expected("true or false");
  }
}

/** IREE accepts any dictionary, and then passes over an entry of the wrong form. */
function checkEntry(name: string, value: Attribute): string | undefined {
  if (value.kind === "opaque") return undefined;
  const isSizes = (list: Attribute): boolean => asInts(list)?.every((size) => size >= 0) ?? false;
  if ([...TILING_LEVELS, "padding", "promote_operands"].includes(name) && !isSizes(value)) {
    return `${name} must be a list of whole numbers, none negative.`;
  }
  if (name !== "subgroup_basis") return undefined;
  const lists = asList(value);
  const valid = lists?.length === 2 && lists.every(isSizes);
  return valid ? undefined : "subgroup_basis must be two lists: [[counts], [mapping]].";
}

/** Every GPU attribute in a module's text, with a diagnostic for each that IREE would not use. */
export function readGpuAttributes(text: string): GpuAttributes {
  const found: (GpuAttribute & { span: Span })[] = [];
  const diagnostics: Diagnostic[] = [];
  if (!text.includes("#iree_gpu")) return { found, diagnostics };
  const parser = new GpuParser(text);
  let outerEnd = 0;
  for (const { index: start } of text.matchAll(CANDIDATE)) {
    START.lastIndex = start;
    const [head] = START.exec(text) ?? [];
    // Configurations do not nest, and reading each one inside another would take quadratic time.
    if (!head || (start < outerEnd && head.endsWith("lowering_config"))) continue;
    try {
      parser.moveTo(start);
      found.push({ ...parser.gpuAttribute(), span: { start, end: parser.end } });
      outerEnd = Math.max(outerEnd, parser.end);
    } catch (fault) {
      if (!(fault instanceof SyntaxFault)) throw fault;
      // They steer only IREE's own compiler, so the model still runs.
      const diagnostic = error("iree-attribute", fault.message, fault.span);
      if (diagnostics.push({ ...diagnostic, severity: "warning" }) === MAX_FAULTS) break;
    }
  }
  return { found, diagnostics };
}

/** Takes the whole attribute, or only the fields between its brackets. */
export function parsePipelineOptions(text: string): PipelineOptions {
  const parser = new GpuParser(text);
  try {
    if (!parser.eat("#iree_gpu.pipeline_options<")) return parser.pipelineFields();
    const options = parser.pipelineFields(">");
    return parser.atEnd() ? options : parser.expected("nothing more");
  } catch (fault) {
    if (!(fault instanceof SyntaxFault)) throw fault;
    throw new InputError(
      `The pipeline options, at column ${fault.span.start + 1}: ${fault.message}`,
    );
  }
}
