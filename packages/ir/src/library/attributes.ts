import { fromValues } from "@refinery/tensor";
import { asFields, attr, type Attributes } from "../core/attributes.ts";
import { type Field, field, readFields } from "../core/fields.ts";
import { CALLED, type Op } from "../core/module.ts";

function vector(name: string, dtype: "index" | "i64"): Field<readonly number[]> {
  const write = (values: readonly number[]) =>
    attr.dense(fromValues(dtype, [values.length], values));
  return { ...field.ints(name), write };
}

const layouts = (name: string) => field.optional(field.list(vector(name, "index")));

/** The attributes of `stablehlo.custom_call`. */
export const CALL = {
  target: field.string(CALLED.custom_call),
  apiVersion: field.optional(field.int("api_version", "i32")),
  /** A string, or from version 4 a dictionary. */
  config: field.optional(field.raw("backend_config")),
  /** Where JAX keeps the dictionary below version 4. */
  mhloConfig: field.optional(field.dictionary("mhlo.backend_config")),
  /** Only in the sized form: formulas for those integers of the dictionary that follow the sizes. */
  sizedConfig: field.optional(field.dictionary("refinery.config")),
  mhloAttributes: field.optional(field.dictionary("mhlo.attributes")),
  frontendAttributes: field.optional(field.dictionary("mhlo.frontend_attributes")),
  calledComputations: field.optional(field.list(field.symbol("called_computations")), []),
  hasSideEffect: field.flag("has_side_effect"),
  errorMessage: field.optional(field.string("error_message")),
  /** Minor to major. Both are there, or neither. */
  operandLayouts: layouts("operand_layouts"),
  resultLayouts: layouts("result_layouts"),
  aliases: field.optional(
    field.list(
      field.struct("output_operand_aliases", "output_operand_alias", {
        outputTupleIndices: field.lenient(field.ints("output_tuple_indices"), []),
        operandIndex: field.lenient(field.int("operand_index"), 0),
        operandTupleIndices: field.lenient(field.ints("operand_tuple_indices"), []),
      }),
    ),
    [],
  ),
  /** The operands that hold the results' shapes, and no data. */
  shapeOperands: field.optional(vector("indices_of_shape_operands", "i64")),
};

/** The backend config of `@ApproxTopK`. */
export const APPROX_TOP_K = {
  reductionDim: field.int("reduction_dim"),
  k: field.optional(field.int("top_k")),
};

export function backendConfig(op: Op): Attributes {
  const { mhloConfig, config } = readFields(CALL, op);
  return mhloConfig ?? asFields(config) ?? {};
}

export const approxTopKConfig = (op: Op) => readFields(APPROX_TOP_K, op, backendConfig(op));
