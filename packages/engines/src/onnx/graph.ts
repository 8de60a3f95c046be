import {
  type DType,
  DTYPES,
  fromValues,
  isFloat,
  isWideInteger,
  type Tensor,
} from "@refinery/tensor";
import {
  type AttributeValue,
  DATA_TYPES,
  type GraphProto,
  type Initializer,
  isGraph,
  type NodeProto,
  type ValueInfo,
} from "./protobuf.ts";

/** A value of the ONNX graph. */
export interface Wire {
  readonly name: string;
  readonly dtype: DType;
  /** How many subgraphs lie around its definition. */
  readonly depth: number;
  /** For a constant scalar. */
  readonly literal?: number | bigint | undefined;
}

/** A number takes the element type of the wires beside it. */
export type Operand = Wire | number | bigint;

/** A file keeps to opset 18. The others are onnxruntime-web's backends, which read newer ones. */
export type Target = "file" | "wasm" | "webgpu";

type Attributes = Readonly<Record<string, AttributeValue>>;
type Declared = Omit<ValueInfo, "name">;

interface Scope {
  readonly nodes: NodeProto[];
  readonly made: Map<string, Wire[]>;
  /** Work may leave a loop that it does not depend on, but never the branch that guards it. */
  readonly isBranch: boolean;
}

const SMALL: Partial<Record<DType, DType>> = { i16: "i32", ui16: "i32" };
const ORDERED: Partial<Record<DType, DType>> = { i1: "ui8" };

/** Where ONNX Runtime has no kernel for a type, the type that stands in for it. */
const STAND_INS: Readonly<Record<string, Partial<Record<DType, DType>>>> = {
  Max: SMALL,
  Min: SMALL,
  Pad: SMALL,
  Where: { ...SMALL, ui64: "i64" },
  Less: ORDERED,
  LessOrEqual: ORDERED,
  ScatterElements: ORDERED,
  BitShift: { ui16: "ui32" },
  MatMul: { i8: "i32", ui8: "i32", ...SMALL },
  CumSum: { i8: "i32", ui8: "i32", ...SMALL, ui32: "i32", ui64: "i64" },
};

const PREDICATES = new Set(["Equal", "Less", "LessOrEqual", "IsNaN", "IsInf"]);

/** Builds an ONNX graph. Equal nodes are made once, and each as far outside loops as it can be. */
export class Graph {
  readonly target: Target;
  readonly initializers: Initializer[] = [];
  private readonly scopes: Scope[] = [{ nodes: [], made: new Map(), isBranch: true }];
  private readonly constants = new Map<string, Wire>();
  private readonly reserved: ReadonlySet<string>;
  private count = 0;

  /** `reserved` holds the names of the model's inputs and outputs. */
  constructor(target: Target, reserved: Iterable<string>) {
    this.target = target;
    this.reserved = new Set(reserved);
  }

  private fresh(stem: string): string {
    const name = `${stem}_${this.count++}`;
    return this.reserved.has(name) ? this.fresh(stem) : name;
  }

  constant(tensor: Tensor): Wire {
    const name = this.fresh("constant");
    this.initializers.push({ name, tensor });
    return { name, dtype: tensor.dtype, depth: 0 };
  }

  /** A small constant, made once. */
  values(dtype: DType, shape: readonly number[], values: readonly (number | bigint)[]): Wire {
    const key = `${dtype} ${shape.join()} ${values.map((value) => (Object.is(value, -0) ? "-0" : value)).join()}`;
    let wire = this.constants.get(key);
    if (!wire) {
      const stored =
        isWideInteger(dtype) || isFloat(dtype)
          ? values
          : values.map((value) => Number(BigInt.asUintN(DTYPES[dtype].bits, BigInt(value))));
      const tensor = fromValues(dtype, shape, stored);
      wire = { ...this.constant(tensor), literal: shape.length === 0 ? tensor.data[0] : undefined };
      this.constants.set(key, wire);
    }
    return wire;
  }

  scalar(dtype: DType, value: number | bigint): Wire {
    return this.values(dtype, [], [value]);
  }

  ints(values: readonly (number | bigint)[]): Wire {
    return this.values("i64", [values.length], values);
  }

  /** Runs `build` as if outside every subgraph. */
  atRoot<T>(build: () => T): T {
    const inner = this.scopes.splice(1);
    const made = build();
    this.scopes.push(...inner);
    return made;
  }

  nodes(
    op: string,
    inputs: readonly (Wire | undefined)[],
    dtypes: readonly DType[],
    attributes: Attributes = {},
    name?: string,
  ): Wire[] {
    const hasSubgraph = Object.values(attributes).some(isGraph);
    const floor = this.scopes.findLastIndex(({ isBranch }) => isBranch);
    const depth = hasSubgraph
      ? this.scopes.length - 1
      : inputs.reduce((most, wire) => Math.max(most, wire?.depth ?? 0), floor);
    const names = inputs.map((wire) => wire?.name ?? "");
    const key = hasSubgraph ? this.fresh("") : JSON.stringify([op, names, attributes, name]);
    const known = this.scopes.findLast(({ made }) => made.has(key))?.made.get(key);
    if (known) return known;
    const wires = dtypes.map((dtype) => ({ name: this.fresh(op.toLowerCase()), dtype, depth }));
    this.scopes[depth].nodes.push({
      op,
      inputs: names,
      outputs: wires.map((wire) => wire.name),
      attributes,
      name,
    });
    this.scopes[depth].made.set(key, wires);
    return wires;
  }

  /** A node whose result has the type of its first input, of Where's second, or is a predicate. */
  node(op: string, inputs: readonly Wire[], attributes: Attributes = {}): Wire {
    const { dtype } = inputs[op === "Where" ? 1 : 0];
    const working = STAND_INS[op]?.[dtype] ?? dtype;
    const cast = inputs.map((wire) => (wire.dtype === dtype ? this.cast(wire, working) : wire));
    if (PREDICATES.has(op)) return this.nodes(op, cast, ["i1"], attributes)[0];
    return this.cast(this.nodes(op, cast, [working], attributes)[0], dtype);
  }

  /** As in C: integers wrap, and a float must fit the integer that it becomes. */
  cast(wire: Wire, dtype: DType): Wire {
    if (wire.dtype === dtype) return wire;
    if (wire.literal !== undefined && !isFloat(wire.dtype) && !isFloat(dtype) && dtype !== "i1")
      return this.scalar(dtype, wire.literal);
    return this.nodes("Cast", [wire], [dtype], { to: DATA_TYPES[dtype] as number })[0];
  }

  subgraph(
    isBranch: boolean,
    inputs: readonly Declared[],
    build: (args: Wire[]) => readonly Wire[],
    shapes: readonly Declared["shape"][] = [],
  ): GraphProto {
    const scope: Scope = { nodes: [], made: new Map(), isBranch };
    const depth = this.scopes.push(scope) - 1;
    const args = inputs.map((input) => ({ ...input, name: this.fresh("argument"), depth }));
    const outputs = build(args).map(({ name, dtype }, i) => {
      const own = this.fresh("result");
      // A subgraph may not return what it did not compute.
      scope.nodes.push({ op: "Identity", inputs: [name], outputs: [own], attributes: {} });
      return { name: own, dtype, shape: shapes[i] };
    });
    this.scopes.pop();
    return { name: this.fresh("body"), nodes: scope.nodes, inputs: args, outputs };
  }

  /**
   * Runs `step` up to `count` times, while `goesOn`. It returns whether to go on, the new state and
   * then any values to stack. The results are the last state and the stacks.
   */
  loop(
    { count, goesOn }: { count?: Wire | undefined; goesOn?: Wire | undefined },
    state: readonly Wire[],
    step: (state: Wire[], iteration: Wire, goesOn: Wire) => readonly Wire[],
    shapes: readonly Declared["shape"][] = [],
  ): Wire[] {
    const inputs: Declared[] = [
      { dtype: "i64", shape: [] },
      { dtype: "i1", shape: [] },
      ...state.map(({ dtype }, i) => ({ dtype, shape: shapes[i] })),
    ];
    const body = this.subgraph(
      false,
      inputs,
      ([iteration, flag, ...now]) => step(now, iteration, flag),
      [[], ...shapes],
    );
    const dtypes = body.outputs.slice(1).map(({ dtype }) => dtype);
    return this.nodes("Loop", [count, goesOn ?? this.scalar("i1", 1), ...state], dtypes, { body });
  }

  /** Without the nodes and constants that neither an output nor a named node needs. */
  finish(
    name: string,
    inputs: readonly ValueInfo[],
    outputs: readonly (ValueInfo & { wire: Wire })[],
  ) {
    const ends = outputs.map(({ name: own, wire }) => ({
      op: "Identity",
      inputs: [wire.name],
      outputs: [own],
      attributes: {},
    }));
    const used = new Set<string>();
    const graph = pruned(
      { name, nodes: [...this.scopes[0].nodes, ...ends], inputs, outputs },
      used,
    );
    return {
      graph,
      initializers: this.initializers.filter((initializer) => used.has(initializer.name)),
    };
  }
}

function pruned(graph: GraphProto, used: Set<string>): GraphProto {
  for (const { name } of graph.outputs) used.add(name);
  const kept: NodeProto[] = [];
  for (const node of graph.nodes.toReversed()) {
    if (!node.name && !node.outputs.some((name) => used.has(name))) continue;
    for (const name of node.inputs) used.add(name);
    const attributes = Object.entries(node.attributes).map(
      ([key, value]) => [key, isGraph(value) ? pruned(value, used) : value] as const,
    );
    kept.push({ ...node, attributes: Object.fromEntries(attributes) });
  }
  return { ...graph, nodes: kept.reverse() };
}
