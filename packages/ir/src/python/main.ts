import type { Analysis } from "../analysis/analysis.ts";
import { variableName } from "../dims/arithmetic.ts";
import type { SizedModule } from "../transform/sized/form.ts";
import { locateDimensions } from "../transform/sized/signature.ts";
import { call, type Code, infix, type Piece, py } from "./code.ts";
import { identifier } from "./names.ts";
import { dimCode, dimCodes, dimTuple, dtypeCode, strong } from "./numbers.ts";
import { arrayType } from "./site.ts";
import { codeKey, type Term, type Terms } from "./term.ts";
import type { Translator } from "./translate.ts";

/** Callers may pass lists, NumPy arrays or Python numbers, each of which has its own arithmetic. */
function casts(args: readonly Term[]): Code[] {
  return [...new Set(args.map(({ dtype }) => dtype))].map((dtype) => {
    const group = args.filter((arg) => arg.dtype === dtype);
    if (group.length === 1) return py`${group} = ${call(dtypeCode(dtype), group)}`;
    const targets =
      group.reduce((sum, { hint }) => sum + hint!.length + 2, 0) > 60 ? py`(${group})` : group;
    return py`${targets} = map(${dtypeCode(dtype)}, (${group}))`;
  });
}

/** Reads the dimensions, and checks the shapes and the constraints. */
function sizeLines(w: Terms, sized: SizedModule, args: readonly Term[]): Code[] {
  const shapes = args.map(({ dims }, i) => ({ shape: dims, contents: sized.contents.get(i) }));
  const { readings } = locateDimensions(shapes, sized.dimensions);
  const lines: Code[] = [];
  const isUnpacked = (i: number) =>
    args[i].dims.every((dim, axis) =>
      readings.some(
        ({ name, source }) =>
          name === variableName(dim) && source.argument === i && source.index === axis,
      ),
    );
  const settled = new Set<Term>();
  for (const {
    name,
    source: { argument, kind, index },
    factor,
    rest,
  } of readings) {
    const arg = args[argument];
    if (settled.has(arg)) continue;
    if (kind === "axis" && isUnpacked(argument)) {
      const names = arg.dims.length === 1 ? dimTuple(w, arg.dims) : dimCodes(w, arg.dims);
      lines.push(py`${names} = ${arg}.shape`);
      settled.add(arg);
      continue;
    }
    let size: Piece =
      kind === "axis"
        ? py`${arg}.shape[${index}]`
        : call("int", arg.dims.length > 0 ? py`${arg}[${index}]` : arg);
    if (rest !== 0)
      size =
        typeof rest === "number" && rest < 0
          ? infix(size, "+", -rest)
          : infix(size, "-", dimCode(w, rest));
    lines.push(py`${w.variable(name)} = ${factor === 1 ? size : infix(size, "//", factor)}`);
  }
  const checks = [
    ...sized.requirements.map(({ left, relation, right }) =>
      infix(dimCode(w, left), relation, dimCode(w, right)),
    ),
    ...args
      .filter((arg) => arg.dims.length > 0 && !settled.has(arg))
      .map((arg) => infix(py`${arg}.shape`, "==", dimTuple(w, arg.dims))),
  ];
  if (checks.length === 0) return lines;
  const all = checks.reduce((first, next) => py`${first} and ${next}`);
  // Only in parentheses can the line break.
  const isLong = codeKey(all, ({ hint = "" }) => hint).length > 90;
  return [...lines, isLong ? py`assert (${all})` : py`assert ${all}`];
}

/** The name of a result, without the `result['…']` that JAX puts around it. */
function resultName(name: string | undefined): string | undefined {
  return name?.replace(/^result(?=\W|\d*$)/, "");
}

export function defineMain(
  w: Terms,
  translator: Translator,
  sized: SizedModule,
  ports: Pick<Analysis, "arguments" | "results">,
): Term {
  const body = translator.bodyOf(sized.functions[0].name);
  const args = body.arguments.map((value, i) =>
    Object.assign(w.parameter(arrayType(value), ports.arguments[i]?.name ?? `arg${i}`), {
      source: value,
    }),
  );
  // An argument that is itself a size stays a Python number.
  const arrays = args.filter((_, i) => !sized.contents.has(i));
  const checks = sizeLines(w, sized, args);
  const results = translator.run(body, args).map((term) => strong(w, term));
  results.forEach((term, i) => {
    const name = resultName(ports.results[i]?.name);
    if (name && identifier(name) && term.kind !== "parameter") term.hint = name;
  });
  const concrete = casts(arrays.filter(({ isLoopLimit }) => isLoopLimit)).map(
    (cast) => py`    ${cast}`,
  );
  const prologue = [
    ...casts(arrays.filter(({ isLoopLimit }) => !isLoopLimit)),
    ...(concrete.length > 0
      ? [
          py`with jax.ensure_compile_time_eval():  # grad needs a fixed number of steps`,
          ...concrete,
        ]
      : []),
    ...checks,
  ];
  const parameters = args.map((arg) => [arg]);
  return w.within(w.file, () =>
    w.define("", {
      scope: w.main,
      parameters,
      prologue,
      results,
    }),
  );
}
