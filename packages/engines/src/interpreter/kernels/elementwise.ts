import { each, opsWith } from "@refinery/ir";
import { broadcastInDim, type DType, elementCount, type Tensor, zeros } from "@refinery/tensor";
import { demand, dtypeOf, type Kernel, type Results, type Work } from "../kernel.ts";
import { apply, CHUNK, type Row, sweep } from "../rows.ts";
import { scalarRow } from "../scalar/index.ts";

function* fillInChunks(row: Row, tensors: Tensor[]): Work<Tensor> {
  yield* sweep(row, tensors);
  return tensors[0];
}

/** Scalars, such as the bounds of `clamp` and the predicate of `select`, are repeated. */
function mapElements(row: Row, dtype: DType, operands: readonly Tensor[]): Results {
  const { shape } = operands.find((operand) => operand.shape.length > 0) ?? operands[0];
  const tensors = [zeros(dtype, shape)];
  for (const operand of operands) {
    tensors.push(
      operand.shape.length < shape.length ? broadcastInDim(operand, shape, []) : operand,
    );
  }
  if (elementCount(shape) > CHUNK) return fillInChunks(row, tensors);
  apply(row, tensors);
  return tensors[0];
}

/** Computes the elementwise op `name`, whatever the op itself is called. */
export function elementwise(name: string): Kernel {
  return (op) => {
    const row = scalarRow(op, name);
    const dtype = dtypeOf(op.results[0]);
    return (operands) => {
      demand(row !== undefined, () => `it is not defined on ${operands[0].dtype}.`);
      return mapElements(row, dtype, operands);
    };
  };
}

export const ELEMENTWISE = each(opsWith("core", "elementwise"), elementwise);
