import { elementCount } from "@refinery/tensor";
import type { SizedOp, SizedValue } from "../core/sized.ts";
import { keyOf } from "../dims/arithmetic.ts";
import { literalOf } from "../ops/registry.ts";
import { printEntries } from "../syntax/attribute-printer.ts";

/** Ops in a row, but for constants. */
export interface Stretch {
  readonly ops: readonly SizedOp[];
  /** The ops outside it that make its small constants. */
  readonly constants: readonly SizedOp[];
  readonly inputs: readonly SizedValue[];
  /** Stretches with equal keys compute the same function of their inputs. */
  readonly key: string;
}

const SMALL = 16;

export const isConstant = ({ name }: SizedOp) =>
  name === "stablehlo.constant" || name === "refinery.sizes";
export const isWork = ({ name }: SizedOp) =>
  !/\.(broadcast_in_dim|reshape|convert|call_site)$/.test(name);
const typeKey = ({ type, dims }: SizedValue) => `${type.dtype}[${dims.map(keyOf).join()}]`;

export function isSmall(op: SizedOp): boolean {
  const literal = literalOf(op);
  return literal ? literal.splat || elementCount(literal.type.shape) <= SMALL : isConstant(op);
}

export class Speller {
  /** The small constants so far, which count by their values. */
  readonly constants = new Map<SizedValue, SizedOp>();
  private readonly heads = new Map<SizedOp, string>();

  /** All of an op but its operands and regions. */
  headOf(op: SizedOp): string {
    if (!this.heads.has(op)) {
      // Large constants are not worth comparing.
      const attributes =
        isConstant(op) && !isSmall(op) ? this.heads.size : printEntries(op.attributes, []);
      this.heads.set(op, `${op.name} {${attributes}} ${op.results.map(typeKey).join()}`);
    }
    return this.heads.get(op)!;
  }

  spell(ops: readonly SizedOp[]): Stretch {
    const [constants, inputs]: [SizedOp[], SizedValue[]] = [[], []];
    const [names, words] = [new Map<SizedValue, string>(), [] as string[]];
    let count = 0;
    const define = (value: SizedValue) => names.set(value, `%${count++}`);
    const use = (value: SizedValue) => {
      if (!names.has(value)) {
        const constant = this.constants.get(value);
        if (constant) constants.push(constant);
        names.set(value, constant ? this.headOf(constant) : inputs.push(value) + typeKey(value));
      }
      return names.get(value)!;
    };
    const write = (op: SizedOp) => {
      words.push(this.headOf(op), ...op.operands.map(use));
      for (const region of op.regions) {
        words.push(`(${region.arguments.map(typeKey).join()}`);
        region.arguments.forEach(define);
        region.ops.forEach(write);
        words.push(")");
      }
      op.results.forEach(define);
    };
    ops.forEach(write);
    return { ops, constants, inputs, key: words.join("\n") };
  }
}
