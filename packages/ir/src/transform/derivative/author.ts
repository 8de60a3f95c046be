import { InputError } from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { analyze } from "../../analysis/analyze.ts";
import { Builder, type SizedBuilder } from "../../build/builder.ts";
import { yielded } from "../../core/module.ts";
import { isJaxExport, type JaxExport, readJaxExport } from "../../formats/jax-export.ts";
import type { InputFile } from "../../formats/model.ts";
import { loadBytecode } from "../../formats/read-text.ts";
import { pick } from "../../ops/definition.ts";
import { inlineCalls } from "../sized/inline.ts";
import { readSized } from "../sized/read.ts";
import { Copier } from "./copier.ts";
import {
  type Derivative,
  type DerivativeOptions,
  derivativePorts,
  MAX_OPS,
  withBody,
} from "./differentiate.ts";
import { fresh } from "./site.ts";

const exportOf = (file: InputFile | undefined): JaxExport | undefined =>
  file && isJaxExport(file.bytes) ? readJaxExport(file.bytes) : undefined;

/** Whether the model's file holds a VJP, as `Exported.serialize(vjp_order=1)` writes. */
export function hasAuthorDerivative(original: InputFile | undefined): boolean {
  return exportOf(original)?.vjp() !== undefined;
}

/** As `differentiate`, but from that VJP, which knows the author's `stop_gradient`s and custom rules. */
export function authorDerivative(
  analysis: Analysis,
  original: InputFile | undefined,
  options: DerivativeOptions,
): Derivative {
  const primal = exportOf(original);
  const stored = primal?.vjp();
  if (!primal || !stored)
    throw new InputError(
      "This file holds no derivative of its author's. One is stored by Exported.serialize(vjp_order=1).",
    );
  if (options.mode === "jvp")
    throw new InputError("JAX stores only a reverse derivative. Ask for the gradient or the vjp.");
  const { kept, measured, ports } = derivativePorts(analysis, options);
  const { module } = loadBytecode(stored.bytecode);
  const backward = readSized(
    analyze(module, { rename: analysis.options.rename, hints: stored.describe(module).hints }),
  );
  const sized = readSized(analysis);
  const [model, vjp] = [sized, backward].map((each) => inlineCalls(each, MAX_OPS));
  const leading = model.arguments.length - analysis.arguments.length;
  if (
    primal.kept.length !== analysis.arguments.length ||
    vjp.arguments.length !== leading + stored.kept.length
  )
    throw new InputError(
      "The stored derivative does not suit this module's arguments. Use Refinery's own.",
    );

  const seeds = options.mode === "vjp" ? pick(yielded(model), measured).map(fresh) : [];
  const top: SizedBuilder = new Builder(sized.functions[0]);
  const body = top.regionOn(
    [...model.arguments, ...seeds],
    (b) => {
      const values = new Copier().inline(b, model, model.arguments);
      // JAX pairs a complex cotangent with its result without conjugating.
      const weights =
        options.mode === "vjp"
          ? seeds.map((seed) => b.conjugate(seed))
          : [b.fill(values[measured[0]], 1)];
      // The VJP takes the function's arguments and then a cotangent for each result, less those it does not use.
      const args = stored.kept.map((place, k) => {
        const isArgument = place < primal.argumentCount;
        const given = isArgument
          ? model.arguments.slice(leading)[primal.kept.indexOf(place)]
          : weights[measured.indexOf(place - primal.argumentCount)];
        return given ?? b.fill(vjp.arguments[leading + k], 0);
      });
      const gradients = new Copier().inline(b, vjp, [
        ...model.arguments.slice(0, leading),
        ...args,
      ]);
      return [
        ...pick(values, kept),
        ...options.wrt.map((i) => b.conjugate(gradients[primal.kept[i]])),
      ];
    },
    "func.return",
  );
  return { module: withBody(sized, body, ports) };
}
