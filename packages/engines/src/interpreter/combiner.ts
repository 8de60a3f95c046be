import {
  calleeOf,
  capturedBy,
  denseTensor,
  hasTrait,
  literalOf,
  type Op,
  type Region,
  soleOp,
  type Value,
  yielded,
} from "@refinery/ir";
import { copy, DTYPES, zeros } from "@refinery/tensor";
import { dtypeOf, type Scope } from "./kernel.ts";
import { type Cursor, cursorOf, type Row } from "./rows.ts";
import { copyRow } from "./scalar/convert.ts";
import { ELEMENTWISE_OPS, scalarRow } from "./scalar/index.ts";

interface Instruction {
  readonly row: Row;
  readonly cursors: readonly Cursor[];
}

const RESHAPES = new Set(["stablehlo.reshape", "stablehlo.broadcast_in_dim"]);

/** Helpers that call helpers could make inlining grow without bound. */
const MAX_INLINED_DEPTH = 4;

function isScalar({ type }: Value): boolean {
  return type.kind === "tensor" && type.shape.length === 0;
}

function register(value: Value): Cursor {
  return cursorOf(zeros(dtypeOf(value), []));
}

/** Appends the region's ops to `code`, unless one of them is more than scalar arithmetic. */
function assemble(
  region: Region,
  args: readonly Cursor[],
  scope: Scope,
  code: Instruction[],
  depth = 0,
): Cursor[] | undefined {
  const cursors = new Map(region.arguments.map((value, i) => [value, args[i]]));
  const cursorFor = (value: Value) => cursors.get(value) ?? cursorOf(scope.read(value));

  function resultsOf(op: Op, operands: Cursor[]): Cursor[] | undefined {
    const literal = literalOf(op);
    if (literal) return [cursorOf(denseTensor(literal))];
    if (RESHAPES.has(op.name)) return operands;
    if (op.name === "func.call" && depth < MAX_INLINED_DEPTH) {
      return assemble(scope.func(calleeOf(op)).body, operands, scope, code, depth + 1);
    }
    const row = scalarRow(op);
    if (!row) return undefined;
    const result = register(op.results[0]);
    code.push({ row, cursors: [result, ...operands] });
    return [result];
  }

  for (const op of region.ops.slice(0, -1)) {
    if (![...op.operands, ...op.results].every(isScalar)) return undefined;
    const results = resultsOf(op, op.operands.map(cursorFor));
    if (!results) return undefined;
    op.results.forEach((value, i) => cursors.set(value, results[i]));
  }
  return yielded(region).map(cursorFor);
}

function compile(region: Region, scope: Scope): Row {
  const sole = soleOp(region);
  const direct = sole && sole.operands[0] === region.arguments[0] && scalarRow(sole);
  if (direct) return direct;

  // Arguments are copied in first, since a result may overwrite one that another result needs.
  const args = region.arguments.map((value) => zeros(dtypeOf(value), []));
  const registers = args.map((tensor) => cursorOf(tensor));
  const code: Instruction[] = [];
  const assembled = assemble(region, registers, scope, code);
  const loads = args.map(({ dtype }) => copyRow(DTYPES[dtype].lanes));
  const stores = yielded(region).map((value) => copyRow(DTYPES[dtypeOf(value)].lanes));
  const moving = { ...registers[0] };
  const pair = [moving, moving];

  function move(row: Row, side: 0 | 1, along: Cursor, i: number, fixed: Cursor): void {
    moving.data = along.data;
    moving.at = along.at + i * along.step;
    pair[side] = moving;
    pair[1 - side] = fixed;
    row(1, pair);
  }

  return (count, cursors) => {
    for (let i = 0; i < count; i++) {
      for (let k = 0; k < loads.length; k++) {
        move(loads[k], 1, cursors[stores.length + k], i, registers[k]);
      }
      if (assembled) for (const instruction of code) instruction.row(1, instruction.cursors);
      const results = assembled ?? scope.evaluate(region, args.map(copy)).map((t) => cursorOf(t));
      for (let k = 0; k < stores.length; k++) move(stores[k], 0, cursors[k], i, results[k]);
    }
  };
}

const compiled = new WeakMap<Region, Row>();

/** A body on scalars, such as a reducer or a comparator, as a row function. */
export function combiner(region: Region, scope: Scope): Row {
  // One that calls or captures is tied to this scope.
  if (capturedBy(region).size > 0 || region.ops.some(needsScope)) return compile(region, scope);
  const row = compiled.get(region) ?? compile(region, scope);
  compiled.set(region, row);
  return row;
}

function needsScope(op: Op): boolean {
  const plain = hasTrait(op, "terminator") || op.name === "stablehlo.constant";
  return !plain && !ELEMENTWISE_OPS.has(op.name);
}
