import type { Op } from "@refinery/ir";
import {
  contiguous,
  copy,
  copyInto,
  DTYPES,
  elementCount,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import { evaluateOp } from "../interpreter/evaluate.ts";
import { windowAt } from "../interpreter/kernels/movement.ts";
import type { Frame, Observer } from "../interpreter/machine.ts";
import { canBeBad, inherited, NO_MODULE, orNone, type Tags, UNTAGGED } from "./blame.ts";

/** A tensor in which bad elements appeared. Its element `i` has the tag `firstTag + i`. */
export interface Birth {
  readonly firstTag: number;
  /** As `Stepper.step` counts; 0 for an input. */
  readonly step: number;
  readonly op: Op | undefined;
  /** An operand counts when it is a literal that this op is the first to take in. */
  readonly role: "input" | "operand" | "result";
  readonly index: number;
}

const named = (names: string) => new Set(names.split(/\s+/).map((name) => `stablehlo.${name}`));

/** They join elements of several operands without computing any. */
const JOINS = named("concatenate dynamic_pad dynamic_update_slice pad");

/** Their kernels move tags as they move elements. */
const MOVES = named(`broadcast_in_dim dynamic_broadcast_in_dim dynamic_gather dynamic_reshape
  dynamic_slice gather real_dynamic_slice reshape reverse set_dimension_size slice transpose`);

/** Their results are tensors that other ops made, and keep those tensors' tags. */
const PASSES = new Set([...named("case constant if while"), "func.call", "shape.assuming"]);

/**
 * Follows every bad element through a run, from where it appears to where it is masked or
 * returned. A literal NaN is not yet a fault: it is tagged by the op that mixes it with data.
 */
export class Tracker implements Observer {
  readonly births: Birth[] = [];
  /** The tags of the results of `@main`. */
  returned: Tags[] = [];
  private readonly tags = new WeakMap<Tensor, Tags>();
  private readonly isBad: (x: number) => boolean;
  /** The step of the op that runs at each depth. */
  private readonly steps: number[] = [];
  private step = 0;
  private nextTag = 0;

  constructor(inputs: readonly Tensor[], isBad: (x: number) => boolean) {
    this.isBad = isBad;
    inputs.forEach((input, index) => {
      this.tags.set(
        input,
        this.claim(input, undefined, { step: 0, op: undefined, role: "input", index }),
      );
    });
  }

  before(stack: readonly Frame[], op: Op): boolean {
    const [frame] = stack;
    this.steps[stack.length] = ++this.step;
    if (stack.length === 1 && op === frame.region.ops.at(-1)) {
      this.returned = op.operands.map((value, index) => {
        const result = frame.peek(value)!;
        return this.claim(result, this.tags.get(result), {
          step: this.step,
          op,
          role: "operand",
          index,
        });
      });
    }
    return false;
  }

  after(stack: readonly Frame[], op: Op, operands: readonly Tensor[], results: readonly Tensor[]) {
    if (PASSES.has(op.name) || !results.some(canBeBad)) return;
    const step = this.steps[stack.length];
    const tags = operands.map((operand, index) => {
      const known = this.tags.get(operand);
      // A loop that fills a buffer row by row must not scan all of it each time.
      const joined = JOINS.has(op.name) && (index > 0 || op.name === "stablehlo.concatenate");
      return joined ? this.claim(operand, known, { step, op, role: "operand", index }) : known;
    });
    if (JOINS.has(op.name) || MOVES.has(op.name)) {
      this.tags.set(results[0], this.move(op, operands, tags, results[0]));
      return;
    }
    const stillLiteral = op.name === "stablehlo.convert" && !tags[0] && this.hasBad(operands[0]);
    if (stillLiteral) return;
    results.forEach((result, index) => {
      const from = this.hasBad(result) ? inherited(op, operands, tags, result) : undefined;
      this.tags.set(result, this.claim(result, from, { step, op, role: "result", index }));
    });
  }

  private move(op: Op, operands: readonly Tensor[], tags: readonly Tags[], result: Tensor): Tags {
    if (!tags.some(Boolean)) return undefined;
    const given = operands.map((x, i) => (canBeBad(x) ? orNone(tags[i], x.shape) : x));
    // Tags share storage, and are updated in place, exactly when their tensors are.
    if (op.name === "stablehlo.dynamic_update_slice" && result === operands[0] && tags[0]) {
      copyInto(windowAt(tags[0], given.slice(2), given[1].shape), given[1]);
      return tags[0];
    }
    const moved = evaluateOp(NO_MODULE, op, given)[0];
    const isView = result.data.buffer === operands[0].data.buffer;
    return !isView && moved.data.buffer === given[0].data.buffer ? copy(moved) : moved;
  }

  private hasBad(tensor: Tensor): boolean {
    return canBeBad(tensor) && (contiguous(tensor).data as Float64Array).some(this.isBad);
  }

  /** Tags exactly the bad elements: with what they inherit, or else as born here. */
  private claim(tensor: Tensor, from: Tags, birth: Omit<Birth, "firstTag">): Tags {
    if (!this.hasBad(tensor)) return undefined;
    const { lanes } = DTYPES[tensor.dtype];
    const data = contiguous(tensor).data as Float64Array;
    const tags = from ? copy(from) : zeros("f64", tensor.shape);
    const count = elementCount(tensor.shape);
    let born = false;
    for (let i = 0; i < count; i++) {
      if (!this.isBad(data[i * lanes]) && !this.isBad(data[(i + 1) * lanes - 1])) {
        tags.data[i] = UNTAGGED;
      } else if (!from || tags.data[i] === UNTAGGED) {
        tags.data[i] = this.nextTag + i;
        born = true;
      }
    }
    if (born) {
      this.births.push({ ...birth, firstTag: this.nextTag });
      this.nextTag += count;
    }
    return tags;
  }
}
