import type { Dim } from "@refinery/ir";
import {
  type Atom,
  axes,
  isFixed,
  keyOf,
  pick,
  product,
  same,
  sameDims,
  subtract,
} from "@refinery/ir/sized";
import type { DType } from "@refinery/tensor";
import { Arithmetic } from "./arithmetic.ts";
import type { Wire } from "./graph.ts";

/** A wire with its shape. */
export interface Shaped {
  readonly wire: Wire;
  readonly dims: readonly Dim[];
}

/** Below any index, so that a backward Slice takes element 0 too. */
const BEFORE_FIRST = -(2n ** 62n);

/** Sizes, and the nodes that move elements. Each leaves out a node that would change nothing. */
export class Builder extends Arithmetic {
  /** An i64 scalar for each dimension. */
  readonly dimensions = new Map<string, Wire>();
  private readonly known = new Map<string, Wire>();

  size(dim: Dim): Wire {
    if (typeof dim === "number") return this.scalar("i64", dim);
    let wire = this.known.get(keyOf(dim));
    wire ??= this.atRoot(() =>
      dim.terms
        .map(({ coefficient, factors }) => {
          const parts = factors.map((atom) => this.atom(atom));
          if (coefficient !== 1 || parts.length === 0) parts.push(this.size(coefficient));
          return parts.reduce((a, b) => this.mul(a, b));
        })
        .reduce((a, b) => this.add(a, b)),
    );
    this.known.set(keyOf(dim), wire);
    return wire;
  }

  private atom(atom: Atom): Wire {
    if (atom.kind === "variable") return this.dimensions.get(atom.name) as Wire;
    const [a, b] = [this.size(atom.left), this.size(atom.right)];
    if (atom.kind === "min" || atom.kind === "max") return this[atom.kind](a, b);
    if (atom.kind === "ge") return this.cast(this.le(b, a), "i64");
    if (atom.kind === "eq") return this.cast(this.eq(a, b), "i64");
    // An integer division by zero would stop the process, before any constraint could say why.
    const divisor = typeof atom.right === "number" ? b : this.where(this.eq(b, 0), 1, b);
    if (atom.kind === "div") return this.div(a, divisor);
    if (atom.kind === "rem") return this.sub(a, this.mul(this.div(a, divisor), divisor));
    const rest = this.apply("Mod", a, divisor);
    return atom.kind === "mod" ? rest : this.div(this.sub(a, rest), divisor);
  }

  /** Joins i64 scalars. */
  vector(scalars: readonly Wire[]): Wire {
    if (scalars.every(({ literal }) => literal !== undefined))
      return this.ints(scalars.map(({ literal }) => literal ?? 0));
    const parts = scalars.map((wire) =>
      wire.literal === undefined
        ? this.node("Unsqueeze", [wire, this.ints([0])])
        : this.ints([wire.literal]),
    );
    return this.concat(parts, 0);
  }

  sizes(dims: readonly Dim[]): Wire {
    return isFixed(dims)
      ? this.ints(dims)
      : this.atRoot(() => this.vector(dims.map((dim) => this.size(dim))));
  }

  concat(parts: readonly Wire[], axis: number): Wire {
    return parts.length === 1 ? parts[0] : this.node("Concat", parts, { axis });
  }

  reshape(x: Shaped, dims: readonly Dim[]): Shaped {
    if (sameDims(x.dims, dims)) return x;
    return { wire: this.node("Reshape", [x.wire, this.sizes(dims)], { allowzero: 1 }), dims };
  }

  flatten(x: Shaped): Wire {
    return this.reshape(x, [product(x.dims)]).wire;
  }

  expand(wire: Wire, dims: readonly Dim[]): Shaped {
    return { wire: dims.length === 0 ? wire : this.node("Expand", [wire, this.sizes(dims)]), dims };
  }

  transpose(x: Shaped, order: readonly number[]): Shaped {
    const dims = pick(x.dims, order);
    const moving = order.filter((axis) => x.dims[axis] !== 1);
    if (moving.every((axis, i) => i === 0 || axis > moving[i - 1])) return this.reshape(x, dims);
    return { wire: this.node("Transpose", [x.wire], { perm: order }), dims };
  }

  /** Sends axis `i` to `places[i]` of `rank` axes; the others have size 1. */
  place(x: Shaped, places: readonly number[], rank: number): Shaped {
    const order = axes(places.length).sort((a, b) => places[a] - places[b]);
    return this.reshape(
      this.transpose(x, order),
      axes(rank).map((axis) => x.dims[places.indexOf(axis)] ?? 1),
    );
  }

  /** 0, 1, … along one of `rank` axes. */
  iota(size: Dim, axis = 0, rank = 1, dtype: DType = "i64"): Shaped {
    const range = this.node("Range", [this.size(0), this.size(size), this.size(1)]);
    return this.place({ wire: this.cast(range, dtype), dims: [size] }, [axis], rank);
  }

  /** Along one axis, by i64 scalars. */
  cut(x: Wire, axis: number, start: Wire, limit: Wire, step = 1): Wire {
    return this.node("Slice", [
      x,
      this.vector([start]),
      this.vector([limit]),
      this.ints([axis]),
      this.ints([step]),
    ]);
  }

  /** `dims` is the shape of the result. */
  slice(
    x: Shaped,
    starts: readonly Dim[],
    limits: readonly Dim[],
    strides: readonly Dim[] = starts.map(() => 1),
    dims = limits.map((limit, axis) => subtract(limit, starts[axis])),
  ): Shaped {
    const cut = axes(dims.length).filter(
      (axis) => starts[axis] !== 0 || strides[axis] !== 1 || !same(limits[axis], x.dims[axis]),
    );
    if (cut.length === 0) return x;
    const [from, to, by] = [starts, limits, strides].map((list) => this.sizes(pick(list, cut)));
    return { wire: this.node("Slice", [x.wire, from, to, this.ints(cut), by]), dims };
  }

  reverse(x: Wire, along: readonly number[]): Wire {
    if (along.length === 0) return x;
    const back = this.ints(along.map(() => -1));
    return this.node("Slice", [
      x,
      back,
      this.ints(along.map(() => BEFORE_FIRST)),
      this.ints(along),
      back,
    ]);
  }

  gather(x: Wire, indices: Wire, axis = 0): Wire {
    return this.node("Gather", [x, indices], { axis });
  }

  /** ONNX has no assertion, so where this is false an index fails, in a node whose name says why. */
  insist(holds: Wire, what: string): void {
    const index = this.cast(this.not(holds), "i64");
    this.nodes("Gather", [this.ints([0]), index], ["i64"], {}, `The model needs ${what}`);
  }

  /** Applies `step` once for each doubling that it takes to reach `size` from 1. */
  doubling(
    size: Dim,
    state: readonly Wire[],
    step: (state: readonly Wire[], reach: Wire) => readonly Wire[],
  ): readonly Wire[] {
    if (typeof size === "number") {
      for (let reach = 1; reach < size; reach *= 2) state = step(state, this.size(reach));
      return state;
    }
    const limit = this.size(size);
    const made = this.loop(
      { goesOn: this.lt(1, limit) },
      [this.size(1), ...state],
      ([reach, ...now]) => {
        const next = this.mul(reach, 2);
        return [this.lt(next, limit), next, ...step(now, reach)];
      },
    );
    return made.slice(1);
  }
}
