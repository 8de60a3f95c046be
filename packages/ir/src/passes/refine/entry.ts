import { isPlatformIndex } from "../../analysis/signature.ts";
import type { Attributes } from "../../core/attributes.ts";
import { Builder } from "../../build/builder.ts";
import { type Func, type Value, yielded } from "../../core/module.ts";
import type { Type } from "../../core/types.ts";
import { attributesFor } from "../../ops/registry.ts";

/**
 * Gives the entry function the signature that engines run: the analysis's arguments and results,
 * with tuples flattened and without tokens or a platform index.
 */
export function asMain(func: Func, original: Func): Func {
  const head = new Builder({ span: func.span });
  const args: Value[] = [];
  const argumentAttributes: Attributes[] = [];
  const assemble = (type: Type, into: Value = { type }): Value => {
    if (type.kind === "tuple")
      head.push(
        "stablehlo.tuple",
        type.elements.map((part) => assemble(part)),
        [into],
      );
    else if (type.kind === "token") head.push("stablehlo.create_token", [], [into]);
    else args.push(into);
    return into;
  };
  func.body.arguments.forEach((value, i) => {
    if (isPlatformIndex(original, i)) return;
    assemble(value.type, value);
    while (argumentAttributes.length < args.length)
      argumentAttributes.push(value.type.kind === "tuple" ? {} : func.argumentAttributes[i]);
  });

  const tail = new Builder(func.body.ops.at(-1));
  const split = (value: Value): Value[] => {
    if (value.type.kind !== "tuple") return value.type.kind === "token" ? [] : [value];
    const name = "stablehlo.get_tuple_element";
    return value.type.elements.flatMap((type, index) =>
      split(tail.add(name, [value], [type], attributesFor(name, { index }))[0]),
    );
  };
  const parts = yielded(func.body).map(split);
  tail.add("func.return", parts.flat(), []);
  return {
    ...func,
    visibility: "public",
    body: { arguments: args, ops: [...head.ops, ...func.body.ops.slice(0, -1), ...tail.ops] },
    resultTypes: parts.flat().map(({ type }) => type),
    argumentAttributes,
    resultAttributes: parts.flatMap((values, i) =>
      values.map(() => (values.length === 1 ? (func.resultAttributes[i] ?? {}) : {})),
    ),
  };
}
