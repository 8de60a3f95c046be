import { Builder } from "../../build/builder.ts";
import { grouped } from "../../core/diagnostic.ts";
import { LIMITS } from "../../core/limits.ts";
import {
  calleeOf,
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Value,
  yielded,
} from "../../core/module.ts";
import { usedBy } from "../../core/regions.ts";
import { dimsOf, tensorOf } from "../../core/sized.ts";
import { isStatic } from "../../core/types.ts";
import { floordiv, mod, multiply } from "../../dims/arithmetic.ts";
import { type Each, exchanged, isCollective } from "./collectives.ts";
import { attributeText, Mesh, namesIn, splitsOf } from "./mesh.ts";
import { type Additions, call, type Site } from "./outline.ts";
import { define, type Replace } from "./replace.ts";
import { refuse } from "./settings.ts";

// Runs every device of a `sdy.manual_computation` on one. The devices go in step, each with its own
// copy of an op unless its operands are another's too, so a collective is arithmetic on the copies.

const MANUAL = "sdy.manual_computation";
const MAX_STEPS = 1_000_000;

const isShared = (x: Each) => x.every((value) => value === x[0]);
const another = (value: Value): Value => ({ ...value });

function copied(op: Op, use: (value: Value) => Value, own = new Map<Value, Value>()): Op {
  const fresh = (value: Value) => own.set(value, another(value)).get(value)!;
  return {
    ...op,
    operands: op.operands.map((value) => own.get(value) ?? use(value)),
    regions: op.regions.map((region) => ({
      arguments: region.arguments.map(fresh),
      ops: region.ops.map((inner) => copied(inner, use, own)),
    })),
    results: op.results.map(fresh),
  };
}

class Devices {
  private readonly mesh: Mesh;
  private readonly functions: ReadonlyMap<string, Func>;
  private readonly additions: Additions;
  private readonly values = new Map<Value, Each>();
  private readonly talks = new Map<Region, boolean>();
  private steps = 0;
  private depth = 0;

  constructor(mesh: Mesh, functions: ReadonlyMap<string, Func>, additions: Additions) {
    [this.mesh, this.functions, this.additions] = [mesh, functions, additions];
  }

  readonly use = (value: Value): Each =>
    this.values.get(value) ?? this.mesh.devices.map(() => value);

  private memo<T>(): (key: readonly unknown[], make: () => T) => T {
    const [made, ids] = [new Map<string, T>(), new Map<unknown, number>()];
    return (parts, make) => {
      const key = parts.map((part) => ids.get(part) ?? ids.set(part, ids.size).size - 1).join();
      if (!made.has(key)) made.set(key, make());
      return made.get(key)!;
    };
  }

  private bodiesOf(op: Op): readonly Region[] {
    const callee = this.functions.get(calleeOf(op) ?? "");
    return callee ? [callee.body] : op.regions;
  }

  /** Whether the op needs to know of the other devices. */
  private communicates(op: Op): boolean {
    if (isCollective(op) || op.name === MANUAL) return true;
    return this.bodiesOf(op).some((body) => {
      // A cycle of calls is for the analysis to report.
      if (!this.talks.has(body)) {
        this.talks.set(body, false);
        this.talks.set(
          body,
          this.deeper(op, () => body.ops.some((own) => this.communicates(own))),
        );
      }
      return this.talks.get(body);
    });
  }

  private deeper<T>(op: Op, work: () => T): T {
    if (++this.depth > LIMITS.callDepth) refuse(op, `nests more than ${LIMITS.callDepth} deep`);
    const result = work();
    this.depth--;
    return result;
  }

  private run(b: Builder, region: Region, args: readonly Each[]): Each[] {
    region.arguments.forEach((value, i) => this.values.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) {
      const results = this.op(b, op);
      if (results.length !== op.results.length) refuse(op, "declares the wrong number of results");
      op.results.forEach((value, i) => this.values.set(value, results[i]));
    }
    return yielded(region).map(this.use);
  }

  op(b: Builder, op: Op): Each[] {
    const { mesh } = this;
    if ((this.steps += mesh.devices.length) > MAX_STEPS)
      refuse(op, `passes ${grouped(MAX_STEPS)} ops over all devices. Export on a smaller mesh`);
    b.origin = op;
    const operands = op.operands.map(this.use);
    if (isCollective(op)) {
      const part = this.part.bind(this, b, op);
      return exchanged({ b, op, mesh, part, once: this.memo() }, operands);
    }
    if (this.communicates(op)) return this.deeper(op, () => this.inStep(b, op, operands));
    const [once, used] = [this.memo<Op>(), usedBy(op).map(this.use)];
    const copies = mesh.devices.map((device) =>
      once(
        used.map((x) => x[device]),
        () => b.ops[b.ops.push(copied(op, (value) => this.use(value)[device])) - 1],
      ),
    );
    return op.results.map((_, i) => copies.map(({ results }) => results[i]));
  }

  private inStep(b: Builder, op: Op, operands: readonly Each[]): Each[] {
    if (/^stablehlo\.(if|case)$/.test(op.name)) return this.branch(b, op, operands[0]);
    const [body] = this.bodiesOf(op);
    if (body.arguments.length !== operands.length) refuse(op, "needs an operand for each argument");
    if (op.name === MANUAL) return this.manual(b, op, operands);
    if (op.name === "stablehlo.while") return this.loop(b, op, operands);
    if (calleeOf(op) !== undefined || op.name === "sdy.named_computation")
      return this.run(b, body, operands);
    return refuse(op, "holds a collective, and so does not run on one device");
  }

  private part(b: Builder, op: Op, x: Value, axis: number, index: number, count: number): Value {
    if (count === 1) return x;
    const problem = `cannot split axis ${axis} of a value in ${count}`;
    const cut = (c: Builder, whole: Value, demand: Site["demand"]) => {
      const size = dimsOf(whole)[axis] ?? refuse(op, problem);
      demand(mod(size, count), "==", 0, problem);
      const [start, limit] = [index, index + 1].map((i) => multiply(floordiv(size, count), i));
      return c.sliceAxis(whole, axis, start, limit);
    };
    if (isStatic(x.type)) return cut(b, x, (rest) => rest === 0 || refuse(op, problem));
    const func = this.additions.outline(op, [x], (s) => [cut(s.b, s.take()[0], s.demand)], "shard");
    return call(b, func, [x])[0];
  }

  private manual(b: Builder, op: Op, operands: readonly Each[]): Each[] {
    const { mesh } = this;
    const manual = namesIn(attributeText(op, "manual_axes"));
    const [ins, outs] = ["in_shardings", "out_shardings"].map((name) => splitsOf(op, name, manual));
    const suits = ins.length === operands.length && outs.length === yielded(op.regions[0]).length;
    if (!suits || !manual.every((axis) => mesh.has(axis)))
      refuse(op, "needs a sharding for each operand and result, along axes of its mesh");
    const once = this.memo<Value>();
    const args = operands.map((x, i) =>
      x.map((whole, device) =>
        ins[i].reduce((value, axes, axis) => {
          const group = mesh.along(device, axes);
          const place = [axis, group.indexOf(device), group.length] as const;
          return once([value, ...place], () => this.part(b, op, value, ...place));
        }, whole),
      ),
    );
    const results = this.run(b, op.regions[0], args);
    b.origin = op;
    return results.map((x, i) => {
      const joined = outs[i].reduce(
        (parts, axes, axis) =>
          mesh.devices.map((device) => {
            const group = mesh.along(device, axes).map((member) => parts[member]);
            return once(["joined", axis, ...group], () => b.concatenate(group, axis));
          }),
        x,
      );
      // Along a manual axis that does not split a result, the first device speaks for all.
      return mesh.devices.map((device) => joined[mesh.along(device, manual)[0]]);
    });
  }

  private chosen(b: Builder, predicate: Each, onTrue: Each, onFalse: Each): Each {
    return onTrue.map((value, device) =>
      value.type.kind === "tensor" && value !== onFalse[device]
        ? b.select(predicate[device], value, onFalse[device])
        : value,
    );
  }

  /** Where the devices may choose differently, every branch runs and each keeps its own. */
  private branch(b: Builder, op: Op, choice: Each): Each[] {
    if (isShared(choice)) {
      const bodies = op.regions.map((body) => (c: Builder) => this.run(c, body, []).flat());
      const results = b.branch(choice[0], bodies);
      return op.results.map((_, i) => results.slice(i * choice.length, (i + 1) * choice.length));
    }
    return op.regions
      .map((body) => this.run(b, body, []))
      .reduceRight((otherwise, outcome, k) => {
        const isTaken = choice.map((x) => (tensorOf(x).dtype === "i1" ? x : b.compare("EQ", x, k)));
        return outcome.map((x, i) => this.chosen(b, isTaken, x, otherwise[i]));
      });
  }

  /** It goes on while any device does, and one that has stopped keeps its state. */
  private loop(b: Builder, op: Op, start: readonly Each[]): Each[] {
    const [cond, body] = op.regions;
    const shared = start.map(isShared);
    const packed = (state: readonly Each[]) => state.flatMap((x, i) => (shared[i] ? [x[0]] : x));
    const unpacked = (values: readonly Value[], next = 0): Each[] =>
      start.map((x, i) => {
        const own = values.slice(next, (next += shared[i] ? 1 : x.length));
        return x.map((_, device) => own[shared[i] ? 0 : device]);
      });
    const step = (c: Builder, state: readonly Each[]): Each[] => {
      const [goesOn] = this.run(c, cond, state);
      const next = this.run(c, body, state);
      if (next.length !== state.length) refuse(op, "must return all that it carries");
      return isShared(goesOn) ? next : next.map((x, i) => this.chosen(c, goesOn, x, state[i]));
    };
    // Trial steps find the values that stay the same on all devices, such as a counter.
    for (let before = ""; before !== shared.join();) {
      before = shared.join();
      const next = step(new Builder(op), unpacked(packed(start).map(another)));
      next.forEach((x, i) => (shared[i] &&= isShared(x)));
    }
    const anyGoesOn = (c: Builder, state: Value[]) =>
      [...new Set(this.run(c, cond, unpacked(state))[0])].reduce((x, y) => c.math("or", x, y));
    return unpacked(
      b.loop(packed(start), anyGoesOn, (c, state) => packed(step(c, unpacked(state)))),
    );
  }
}

export function shardMaps(module: Module, additions: Additions): Replace {
  const functions = functionsByName(module);
  return (op, b) => {
    if (op.name !== MANUAL || op.regions.length !== 1) return false;
    const results = new Devices(new Mesh(op, module), functions, additions).op(b, op);
    return define(
      b,
      op,
      results.map(([first]) => first),
    );
  };
}
