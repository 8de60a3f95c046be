import {
  calleeOf,
  fail,
  type Func,
  functionsByName,
  isStatic,
  type Module,
  type Op,
  type Region,
  type Value,
  yielded,
} from "@refinery/ir";
import type { CustomKernels } from "../custom-kernel.ts";
import type { Kernel } from "./kernel.ts";
import { kernelFor } from "./kernels/index.ts";
import { lifetimes } from "./plan.ts";
import { whyNoKernel } from "./support.ts";

/** An op with its attributes read and its values turned into slot numbers. */
export interface Step {
  readonly op: Op;
  readonly compute: ReturnType<Kernel>;
  readonly operands: readonly number[];
  readonly results: readonly number[];
  readonly consumed: readonly number[];
  readonly expired: readonly number[];
  /** An operand has a `?`, so no verifier has seen the shapes that it will meet. */
  readonly dynamic: boolean;
}

export interface Block {
  readonly region: Region;
  readonly arguments: readonly number[];
  readonly unused: readonly number[];
  readonly steps: readonly Step[];
  readonly yielded: readonly number[];
  readonly returned: readonly number[];
}

/** The slots of one function, which all of its regions share. */
export class Layout {
  private readonly slots = new Map<Value, number>();
  private readonly blocks = new Map<Region, Block>();
  private readonly custom: CustomKernels | undefined;

  constructor(custom: CustomKernels | undefined) {
    this.custom = custom;
  }

  slotOf(value: Value): number {
    const slot = this.slots.get(value) ?? this.slots.size;
    this.slots.set(value, slot);
    return slot;
  }

  blockOf(region: Region): Block {
    const block = this.blocks.get(region) ?? this.prepare(region);
    this.blocks.set(region, block);
    return block;
  }

  private prepare(region: Region): Block {
    const slots = (values: readonly Value[]) => values.map((value) => this.slotOf(value));
    const { unused, consumed, expired, returned } = lifetimes(region);
    return {
      region,
      arguments: slots(region.arguments),
      unused: slots(unused),
      steps: region.ops.slice(0, -1).map((op, i) => ({
        op,
        compute:
          kernelFor(op, this.custom)?.(op) ?? fail("unsupported-op", whyNoKernel(op), op.span),
        operands: slots(op.operands),
        results: slots(op.results),
        consumed: slots(consumed[i]),
        expired: slots(expired[i]),
        dynamic: op.operands.some(({ type }) => !isStatic(type)),
      })),
      yielded: slots(yielded(region)),
      returned: slots(returned),
    };
  }
}

/** Loops are taken to outweigh straight code by this much when progress is reckoned. */
const LOOP_WEIGHT = 200;

/** A lowered module, prepared a region at a time as runs reach it. */
export class Program {
  private readonly functions: Map<string, Func>;
  private readonly layouts = new Map<Region, Layout>();
  private readonly weights = new Map<Region, number[]>();
  private readonly custom: CustomKernels | undefined;
  seeds = 0;

  constructor(module: Module, custom?: CustomKernels) {
    this.custom = custom;
    this.functions = functionsByName(module);
  }

  func(name: string | undefined): Func {
    const func = this.functions.get(name ?? "");
    if (func && func.body.ops.length > 0) return func;
    return fail("undefined-function", `The module does not define a function @${name}.`);
  }

  layoutOf(body: Region): Layout {
    const layout = this.layouts.get(body) ?? new Layout(this.custom);
    this.layouts.set(body, layout);
    return layout;
  }

  /** A rough count of the work before each op of a region, and last of all of it. */
  workBefore(region: Region): readonly number[] {
    const known = this.weights.get(region);
    if (known) return known;
    const sums = [0];
    this.weights.set(region, sums);
    for (const op of region.ops) {
      const callee = this.functions.get(calleeOf(op) ?? "");
      const inner = (callee ? [callee.body] : op.regions).map((r) => this.workBefore(r).at(-1)!);
      const repeats = op.name === "stablehlo.while" ? LOOP_WEIGHT : 1;
      sums.push(sums.at(-1)! + 1 + repeats * Math.max(0, ...inner));
    }
    return sums;
  }
}
