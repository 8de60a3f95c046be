import { isPlatformIndex } from "../../analysis/signature.ts";
import { attr, type Attributes } from "../../core/attributes.ts";
import { Builder } from "../../core/builder.ts";
import { type Func, type Value, yielded } from "../../core/module.ts";
import { TOKEN, type Type } from "../../core/types.ts";

/**
 * Gives the entry function the signature that engines run: the analysis's arguments and results,
 * with tuples flattened and without tokens or a platform index.
 */
export function asMain(func: Func, original: Func): Func {
  const head = new Builder({ span: func.span });
  const args: Value[] = [];
  const argumentAttributes: Attributes[] = [];
  const assemble = (type: Type, into: Value = { type }): Value => {
    const rest = { results: [into], attributes: {}, regions: [], span: func.span };
    if (type.kind === "tuple")
      head.ops.push({
        ...rest,
        name: "stablehlo.tuple",
        operands: type.elements.map((part) => assemble(part)),
      });
    else if (type.kind === TOKEN.kind)
      head.ops.push({ ...rest, name: "stablehlo.create_token", operands: [] });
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
    return value.type.elements.flatMap((type, i) =>
      split(tail.op("get_tuple_element", [value], type, { index: attr.int(i, "i32") })),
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
