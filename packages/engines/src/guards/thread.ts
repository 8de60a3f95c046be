import { isInteger } from "@refinery/tensor";
import {
  attributesFor,
  Builder,
  calleeOf,
  type Func,
  functionsByName,
  isCallback,
  isStatic,
  type Module,
  type Op,
  type Region,
  tensorType,
  type Value,
  withoutUncalled,
  yielded,
} from "@refinery/ir";

// No engine can raise an error in mid-run, so a callback that is reached is recorded instead. Each
// body that holds one also returns a status: which of its callbacks came first, counted from 1 or 0
// for none, and the integer that this one was given. A loop stops once its status is set.

const STATUS = tensorType("i32", [2]);

/** A body with a status, and for each op that can set it, how many callbacks are behind that op. */
export interface Threaded {
  readonly body: Region;
  readonly sites: readonly Site[];
  readonly count: number;
}

interface Site {
  readonly op: Op;
  /** None for the callback itself. */
  readonly inner?: Threaded;
}

/** The branches, loops and calls that lead to a status's callback, and then the callback. */
export function pathTo({ sites }: Threaded, number: number): Op[] {
  for (const { op, inner } of sites) {
    if (number <= (inner?.count ?? 1)) return inner ? [op, ...pathTo(inner, number)] : [op];
    number -= inner?.count ?? 1;
  }
  return [];
}

const isSet = (b: Builder, status: Value) => b.compare("NE", b.reshape(b.crop(status, [1]), []), 0);
const clear = (b: Builder) => b.splat("i32", [2], 0);

function shifted(b: Builder, status: Value, by: number): Value {
  if (by === 0) return status;
  const moved = b.plus(status, b.padAxis(b.splat("i32", [1], by), 0, 0, 1));
  return b.select(isSet(b, status), moved, status);
}

/** The body, returning what `last` builds after its other results. */
function alsoReturning(body: Region, keep: number, last: (b: Builder) => Value): Region {
  const end = body.ops[body.ops.length - 1];
  const b = new Builder(end);
  const operands = [...end.operands.slice(0, keep), last(b)];
  return { ...body, ops: [...body.ops.slice(0, -1), ...b.ops, { ...end, operands }] };
}

class Threader {
  readonly threaded = new Map<Func, Threaded>();
  private readonly functions: ReadonlyMap<string, Func>;

  constructor(module: Module) {
    this.functions = functionsByName(module);
  }

  func(func: Func): Threaded {
    if (!this.threaded.has(func)) this.threaded.set(func, this.region(func.body));
    return this.threaded.get(func)!;
  }

  private region(region: Region): Threaded {
    const b = new Builder();
    const sites: Site[] = [];
    let [first, count]: [Value | undefined, number] = [undefined, 0];
    for (const op of region.ops) {
      b.origin = op;
      const before = count;
      const status = this.op(b, op, (inner) => {
        sites.push({ op, inner });
        count += inner?.count ?? 1;
      });
      if (!status) b.ops.push(op);
      else first = first ? b.select(isSet(b, first), first, shifted(b, status, before)) : status;
    }
    if (!first) return { body: region, sites, count };
    const body = alsoReturning({ ...region, ops: b.ops }, Infinity, () => first);
    return { body, sites, count };
  }

  /** Adds the op and returns its status, unless it reaches no callback. */
  private op(b: Builder, op: Op, found: (inner?: Threaded) => void): Value | undefined {
    if (isCallback(op)) return this.callback(b, op, found);
    const status: Value = { type: STATUS };
    const results = [...op.results, status];
    const callee = op.name === "func.call" ? this.functions.get(calleeOf(op) ?? "") : undefined;
    const isLoop = op.name === "stablehlo.while";
    const isBranch = op.name === "stablehlo.if" || op.name === "stablehlo.case";
    const bodies = isLoop ? op.regions.slice(1) : isBranch ? op.regions : [];
    const inner = callee ? [this.func(callee)] : bodies.map((body) => this.region(body));
    if (inner.every(({ count }) => count === 0)) return undefined;
    inner.forEach((own) => found(own));
    if (callee) {
      const attributes = attributesFor("func.call", { callee: guardedName(callee) });
      b.ops.push({ ...op, results, attributes });
    } else if (isLoop) {
      const [cond, { body }, carried] = [op.regions[0], inner[0], { type: STATUS }];
      const goesOn = alsoReturning(cond, 0, (c) =>
        c.math("and", yielded(cond)[0], c.math("not", isSet(c, carried))),
      );
      const regions = [
        { ...goesOn, arguments: [...cond.arguments, carried] },
        { ...body, arguments: [...body.arguments, { type: STATUS }] },
      ];
      b.ops.push({ ...op, operands: [...op.operands, clear(b)], results, regions });
    } else {
      let before = 0;
      const regions = inner.map(({ body, count }) => {
        const by = (before += count) - count;
        return alsoReturning(body, op.results.length, (c) =>
          count > 0 ? shifted(c, yielded(body).at(-1)!, by) : clear(c),
        );
      });
      b.ops.push({ ...op, results, regions });
    }
    return status;
  }

  private callback(b: Builder, op: Op, found: () => void): Value | undefined {
    const isPlain = ({ type }: Value) =>
      type.kind === "token" || (type.kind === "tensor" && isStatic(type));
    if (!op.results.every(isPlain)) return undefined;
    found();
    for (const result of op.results) {
      if (result.type.kind === "token")
        b.push("stablehlo.after_all", op.operands.slice(0, 1), [result]);
      else b.push("stablehlo.constant", [], [result], zerosLike(result));
    }
    const [given] = op.operands;
    const { type } = given ?? {};
    const isCode =
      op.operands.length === 1 &&
      type?.kind === "tensor" &&
      isInteger(type.dtype) &&
      !type.shape.length;
    const code = isCode ? b.reshape(b.convert(given, "i32"), [1]) : b.splat("i32", [1], 0);
    return b.padAxis(code, 0, 1, 0, 1);
  }
}

function zerosLike(value: Value): Op["attributes"] {
  const b = new Builder();
  b.fill(value, 0);
  return b.ops[0].attributes;
}

/** The function as it was stays for the bodies that cannot return a status, such as a sort's. */
const guardedName = ({ name }: Func) => (name === "main" ? name : `${name}.guarded`);

/** A static module whose `@main` returns a status after its results. Undefined if it needs none. */
export function threadStatus(module: Module): { module: Module; main: Threaded } | undefined {
  const threader = new Threader(module);
  const entry = module.functions.find(({ name }) => name === "main");
  const main = entry && threader.func(entry);
  if (!main?.count) return undefined;
  const guarded = [...threader.threaded].flatMap(([func, { body, count }]): Func[] =>
    count === 0
      ? []
      : [
          {
            ...func,
            name: guardedName(func),
            body,
            resultTypes: [...func.resultTypes, STATUS],
            resultAttributes: [
              ...func.resultTypes.map((_, i) => func.resultAttributes[i] ?? {}),
              {},
            ],
          },
        ],
  );
  const functions = [...guarded.toReversed(), ...module.functions.filter((func) => func !== entry)];
  return { module: withoutUncalled({ ...module, functions }), main };
}
