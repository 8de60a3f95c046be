import { InputError, quoted } from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { Builder } from "../../build/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import { customCallTarget, type Module } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import { variable } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { formatDim, isDimensionName } from "../../dims/spelling.ts";
import type { Edit } from "../edit.ts";
import { sizedValue } from "../sized/form.ts";
import { withArgumentNames } from "../sized/names.ts";
import { readSized } from "../sized/read.ts";
import { writeSized } from "../sized/write.ts";
import { Batcher, type Treatment } from "./batcher.ts";

export interface BatchOptions {
  /** Positions in the analysis's arguments. */
  readonly args: readonly number[];
  /** Of the new dimension. */
  readonly name: string;
  /** Puts the axis last in arguments and results, not first. */
  readonly trailing?: boolean | undefined;
}

export interface Batched {
  /** Not yet checked: see `checkBatch`. */
  readonly module: Module;
  readonly edits: readonly Edit[];
}

const REASONS: Readonly<Record<Treatment, string>> = {
  rule: "works on all samples at once",
  loop: "runs on one sample after another",
  "masked loop": "runs until the last sample is done; the others keep their state",
  "all branches": "runs every branch, and each sample takes its own",
};

function checkOptions(analysis: Analysis, { args, name }: BatchOptions): void {
  if (analysis.dimensions.some((dimension) => dimension.name === name))
    throw new InputError(
      `The model already has a dimension ${name}. Give the batch axis another name.`,
    );
  if (!isDimensionName(name))
    throw new InputError(
      `The batch axis cannot be called ${quoted(name)}. Choose a new name, of letters, digits and underscores.`,
    );
  const listed = analysis.arguments.map((port, i) => `${i} (${port.name})`).join(", ") || "none";
  if (args.length === 0 || !args.every((i) => analysis.arguments[i]))
    throw new InputError(
      `Choose the arguments that differ between samples. The model has ${listed}.`,
    );
  const sizing = args.map((i) => analysis.arguments[i]).find(({ contents }) => contents);
  if (sizing)
    fail(
      "batch-size",
      `${sizing.name} sets a size, so all samples must share it. Leave it out.`,
      sizing.span,
    );
}

/** Maps a model over a new axis of the chosen arguments, as vmap does. Every result gets the axis. */
export function batch(analysis: Analysis, options: BatchOptions): Batched {
  checkOptions(analysis, options);
  const { name, trailing = false } = options;
  const size = variable(name);
  const withAxis = (dims: readonly Dim[]) => (trailing ? [...dims, size] : [size, ...dims]);
  const sized = readSized(analysis);
  const [entry] = sized.functions;
  const batcher = new Batcher(sized.functions, size);
  const given = entry.body.arguments;
  const skipped = given.length - analysis.arguments.length;
  const mask = given.map((_, i) => options.args.includes(i - skipped));
  const args = given.map((value, i) =>
    mask[i] ? sizedValue(value.type, withAxis(value.dims), value) : value,
  );
  const body = new Builder<SizedValue>(entry).regionOn(
    args,
    (b) => {
      const leading = args.map((value, i) =>
        mask[i] && trailing ? b.moveAxis(value, value.dims.length - 1, 0) : value,
      );
      const results = batcher.inline(b, entry, leading, mask);
      return results.map((value) => b.moveAxis(value, 0, trailing ? value.dims.length - 1 : 0));
    },
    "func.return",
  );
  const module = writeSized({
    ...sized,
    functions: [
      withArgumentNames({ ...entry, body }, analysis),
      ...[...batcher.functions.values()].slice(1),
    ],
    dimensions: [name, ...sized.dimensions],
    requirements: [{ left: size, relation: ">=", right: 1 }, ...sized.requirements],
  });
  const show = (dims: readonly Dim[]) => `[${dims.map(formatDim).join(", ")}]`;
  const edits = [
    ...analysis.arguments.flatMap(({ name: what, shape, span }, i): Edit[] =>
      options.args.includes(i)
        ? [
            {
              span,
              what,
              values: show(shape),
              formula: show(withAxis(shape)),
              basis: "chosen",
              reason: "is your choice",
            },
          ]
        : [],
    ),
    ...Array.from(batcher.treatments, ([op, treatment]): Edit => {
      const dims = op.results[0]?.dims ?? [];
      const what = customCallTarget(op) ?? op.name;
      return {
        span: op.span,
        what,
        values: show(dims),
        formula: show([size, ...dims]),
        basis: "proved",
        reason: REASONS[treatment],
        isRoutine: treatment === "rule",
      };
    }),
  ];
  return { module, edits: edits.sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0)) };
}
