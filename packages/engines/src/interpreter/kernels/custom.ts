import {
  asString,
  type Attribute,
  type Attributes,
  attributesOf,
  backendConfig,
  customCallTarget,
  denseTensor,
  isStatic,
  type Op,
  printAttribute,
  stridedView,
} from "@refinery/ir";
import {
  contiguous,
  DTYPES,
  fromValues,
  InputError,
  rowMajorStrides,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import type { CustomKernel, KernelAttribute, KernelCall } from "../../custom-kernel.ts";
import { demand, dtypeOf, type Kernel, range, type Work } from "../kernel.ts";
import { shapeFrom } from "./dynamic.ts";

function plainValue(attribute: Attribute): KernelAttribute {
  switch (attribute.kind) {
    case "int":
      return Number.isSafeInteger(Number(attribute.value))
        ? Number(attribute.value)
        : attribute.value;
    case "bool":
    case "float":
    case "string":
    case "enum":
      return attribute.value;
    case "unit":
      return true;
    case "array":
      return attribute.values;
    case "dense":
      return contiguous(denseTensor(attribute));
    case "list":
      return attribute.items.map(plainValue);
    case "dictionary":
      return plainEntries(attribute.entries);
    default:
      return printAttribute(attribute);
  }
}

function plainEntries(attributes: Attributes): KernelCall["attributes"] {
  return Object.fromEntries(
    Object.entries(attributes).flatMap(([name, value]) =>
      value ? [[name, plainValue(value)]] : [],
    ),
  );
}

/** Older exports configure a call with one string. */
function configOf(op: Op): KernelCall["attributes"] {
  const text = asString(attributesOf(op, "stablehlo.custom_call").config);
  return { ...(text ? { backend_config: text } : {}), ...plainEntries(backendConfig(op)) };
}

function* settle(op: Op, kernel: CustomKernel, call: KernelCall): Work<void> {
  const faults: unknown[] = [];
  try {
    const running = kernel.run(call);
    if (running instanceof Promise) yield running.catch((fault: unknown) => faults.push(fault));
  } catch (fault) {
    faults.push(fault);
  }
  for (const fault of faults) {
    const message = fault instanceof Error ? fault.message : String(fault);
    throw new InputError(`the kernel for @${customCallTarget(op)} failed: ${message}`);
  }
}

/** A kernel writes into a Float32Array whatever the float's width; later ops need it rounded. */
function rounded(result: Tensor): Tensor {
  return DTYPES[result.dtype].minifloat
    ? fromValues(result.dtype, result.shape, result.data)
    : result;
}

export function customCall(kernel: CustomKernel): Kernel {
  return (op) => {
    const attributes = configOf(op);
    const { shapeOperands = [] } = attributesOf(op, "stablehlo.custom_call");
    const folded = op.operands.every(({ type }) => isStatic(type));
    const data = range(op.operands.length).filter((i) => !shapeOperands.includes(i));
    const views = op.operands.map((_, i) => (folded ? stridedView(op, i) : undefined));

    return function* (given) {
      const operands = data.map((i): Tensor => {
        if (kernel.strided && !folded) return given[i];
        const dense = contiguous(given[i]);
        return {
          ...dense,
          ...(kernel.strided ? views[i] : { strides: rowMajorStrides(dense.shape) }),
        };
      });
      const results = op.results.map((value, i) => {
        const declared = value.type.kind === "tensor" ? value.type.shape : [null];
        const shape = i < shapeOperands.length ? shapeFrom(given[shapeOperands[i]]) : declared;
        demand(
          shape.every((size) => size !== null),
          () => `the size of result ${i} is not known beforehand. Give its type fixed sizes.`,
        );
        return zeros(dtypeOf(value), shape);
      });
      yield* settle(op, kernel, { operands, results, attributes });
      return results.map(rounded);
    };
  };
}
