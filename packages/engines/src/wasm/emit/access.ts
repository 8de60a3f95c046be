// Loads and stores.
import { type DType, DTYPES } from "@refinery/tensor";
import { linear, scaled, strideOf, type Term, termsOf } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { exprType, type Node, range } from "../graph/node.ts";
import type { Store } from "../graph/statement.ts";
import { push, scalar } from "./scalars.ts";
import { scalarType, type Scope, widthOf } from "./scope.ts";
import { eachVector, fromLanes, pushLane, vectors } from "./vectors.ts";

export const slotBytes = (dtype: DType): number => DTYPES[dtype].storage.BYTES_PER_ELEMENT;
const signOf = (dtype: DType): string => (DTYPES[dtype].kind === "signed" ? "s" : "u");

export function loadInstruction(dtype: DType): string {
  const bytes = slotBytes(dtype);
  return bytes < 4 ? `i32.load${8 * bytes}_${signOf(dtype)}` : `${exprType(dtype)}.load`;
}

export function storeInstruction(dtype: DType): string {
  const bytes = slotBytes(dtype);
  return bytes < 4 ? `i32.store${8 * bytes}` : `${exprType(dtype)}.store`;
}

/** A position in an array. Its constant part goes into the instruction, where it is free. */
class Address {
  /** In bytes from lane to lane, if that is constant. */
  readonly stride: number | undefined;
  readonly #scope: Scope;
  readonly #moving: Expr;
  readonly #fixed: number;

  constructor(scope: Scope, node: Node, position: Expr) {
    const { pool } = position;
    const { address, pointer } = scope.target.buffers.get(node)!;
    const bytes = slotBytes(node.dtype);
    const { terms, offset } = termsOf(position);
    const parts = terms.map(([term, factor]): Term => [term, factor * bytes]);
    if (pointer !== undefined)
      parts.push([pool.intern("pointer", "i32", [], `${pointer}`, pointer).narrow(0, 2 ** 32), 1]);
    this.#scope = scope;
    this.#moving = linear(pool, parts);
    this.#fixed = offset * bytes + (pointer === undefined ? address : 0);
    this.stride = scope.lanes && strideOf(this.#moving, scope.lanes.loop);
  }

  /** Leaves an address on the stack, and returns the offset to use it with. */
  push(lane = 0): number {
    const scope = this.#scope;
    if (this.stride === undefined) pushLane(scope, this.#moving, lane);
    else push(scope, this.#moving);
    const offset = this.#fixed + lane * (this.stride ?? 0);
    // An instruction's offset is added without wrapping, so neither part may be negative.
    if (offset >= 0 && offset < 2 ** 32 && this.#moving.min >= 0) return offset;
    scope.code.i32(offset).op("i32.add");
    return 0;
  }
}

function slotOf({ target }: Scope, node: Node, position: Expr): number | undefined {
  return target.slots.get(target.buffers.get(node)!)?.[Number(position.value)];
}

export function loadScalar(scope: Scope, { data, args: [position] }: Expr): void {
  const node = data as Node;
  const slot = slotOf(scope, node, position);
  if (slot !== undefined) scope.code.get(slot);
  else scope.code.memory(loadInstruction(node.dtype), new Address(scope, node, position).push());
}

/** Whether one instruction could load the element into every lane. */
export function loadSplat(scope: Scope, { data, args: [position] }: Expr): boolean {
  const node = data as Node;
  const bytes = slotBytes(node.dtype);
  if (bytes < 4 || slotOf(scope, node, position) !== undefined) return false;
  scope.code.memory(`v128.load${8 * bytes}_splat`, new Address(scope, node, position).push());
  return true;
}

export function loadVectors(
  scope: Scope,
  { data, type, args: [position] }: Expr,
): readonly number[] {
  const { code } = scope;
  const { dtype } = data as Node;
  const [bytes, sign, width] = [slotBytes(dtype), signOf(dtype), widthOf(type)];
  const per = 128 / width;
  const address = new Address(scope, data as Node, position);
  let loaded: readonly number[];
  if (address.stride === bytes) {
    loaded = eachVector(scope, width, (i) => {
      const offset = address.push(i * per);
      if (bytes >= 4) return code.memory("v128.load", offset);
      if (bytes === 2) return code.memory(`v128.load16x4_${sign}`, offset);
      return code.memory(`v128.load8x8_${sign}`, offset).op(`i32x4.extend_low_i16x8_${sign}`);
    });
  } else if (address.stride === -bytes && bytes >= 4 && scope.lanes!.count % per === 0) {
    loaded = eachVector(scope, width, (i) => {
      code.memory("v128.load", address.push(i * per + per - 1));
      const local = scope.keep("v128");
      code.get(local).get(local);
      code.shuffle(...(per === 2 ? [2, 3, 0, 1] : [3, 2, 1, 0]));
    });
  } else if (bytes >= 4) {
    loaded = eachVector(scope, width, (i) => {
      code.memory(`v128.load${width}_zero`, address.push(i * per));
      for (let lane = 1; lane < Math.min(per, scope.lanes!.count - i * per); lane++) {
        const partial = scope.keep("v128");
        const offset = address.push(i * per + lane);
        code.get(partial).memory(`v128.load${width}_lane`, offset).byte(lane);
      }
    });
  } else {
    loaded = fromLanes(scope, type, (lane) =>
      code.memory(loadInstruction(dtype), address.push(lane)),
    );
  }
  if (type !== "bool") return loaded;
  return eachVector(scope, 32, (i) => code.get(loaded[i]).op("i32x4.neg"));
}

export function emitStores(scope: Scope, stores: readonly Store[]): void {
  const { code, lanes } = scope;
  for (const { position, value } of stores) {
    if (lanes) vectors(scope, value);
    else if (value.value === undefined) scalar(scope, value);
    for (const [term] of termsOf(position).terms) {
      if (!scope.varies(term)) scalar(scope, term);
      else if (term.op !== "index") vectors(scope, term);
    }
  }
  const waiting = new Set(stores);
  for (const [i, store] of stores.entries()) {
    if (!waiting.delete(store)) continue;
    const { node, position, value } = store;
    const slot = slotOf(scope, node, position);
    const next = lanes && neighbourOf(store, stores.slice(i + 1, i + 3));
    if (slot !== undefined) push(scope, value).set(slot);
    else if (next && waiting.delete(next)) storePair(scope, store, next);
    else if (lanes) storeVectors(scope, store);
    else {
      const offset = new Address(scope, node, position).push();
      push(scope, value);
      code.memory(storeInstruction(node.dtype), offset);
    }
  }
}

/** The next store to the same array, or to the same part of a complex one, if it is adjacent. */
function neighbourOf({ node, position }: Store, following: readonly Store[]): Store | undefined {
  const next = following[DTYPES[node.dtype].lanes - 1];
  const adjacent = next?.node === node && next.position === scaled(position, 1, 1);
  return adjacent && slotBytes(node.dtype) === 8 ? next : undefined;
}

/** Neighbours in memory go out together, a lane of each at a time. */
function storePair(scope: Scope, first: Store, second: Store): void {
  const address = new Address(scope, first.node, first.position);
  const [a, b] = [first, second].map(({ value }) => vectors(scope, value));
  for (let lane = 0; lane < scope.lanes!.count; lane++) {
    const offset = address.push(lane);
    scope.code.get(a[lane >> 1]).get(b[lane >> 1]);
    scope.code.shuffle(...(lane % 2 ? [2, 3, 6, 7] : [0, 1, 4, 5])).memory("v128.store", offset);
  }
}

function storeVectors(scope: Scope, { node, position, value }: Store): void {
  const { code } = scope;
  const bytes = slotBytes(node.dtype);
  const width = widthOf(scalarType(value.type));
  const per = 128 / width;
  const used = Math.min(per, scope.lanes!.count);
  const address = new Address(scope, node, position);
  const given = vectors(scope, value);
  const locals =
    value.type === "bool"
      ? eachVector(scope, 32, (i) => code.get(given[i]).op("i32x4.neg"))
      : given;
  locals.forEach((local, i) => {
    if (address.stride !== bytes) {
      for (let lane = 0; lane < used; lane++) {
        const offset = address.push(i * per + lane);
        code.get(local).memory(`v128.store${8 * bytes}_lane`, offset);
        code.byte((lane * width) / 8 / bytes);
      }
      return;
    }
    const offset = address.push(i * per);
    code.get(local);
    if (bytes < 4) {
      const lowBytes = range(16).map((k) => (4 * Math.floor(k / bytes) + (k % bytes)) % 16);
      code.get(local).op("i8x16.shuffle").raw(lowBytes);
    }
    if (used * bytes === 16) code.memory("v128.store", offset);
    else code.memory(`v128.store${8 * used * bytes}_lane`, offset).byte(0);
  });
}
