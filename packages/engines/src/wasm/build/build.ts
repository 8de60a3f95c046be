// Turns a lowered module into a graph: calls are inlined, short loops unrolled, repeated ops shared.
import {
  calleeOf,
  countedLoop,
  type Func,
  functionsByName,
  hasEffects,
  hasTrait,
  type Module,
  type Op,
  printType,
  type Region,
  soleOp,
  staticTensor,
  usedBy,
  type Value,
  yielded,
} from "@refinery/ir";
import { Graph } from "../graph/graph.ts";
import { Block, type Callee, type Node } from "../graph/node.ts";
import { fusedBranches } from "../ops/branches.ts";
import { Calls } from "./calls.ts";
import type { Translate } from "./rules.ts";
import { filledBy } from "./stacks.ts";

/** Unrolling lets a short loop, such as threefry's rounds, fuse with what surrounds it. */
const UNROLL = { trips: 8, ops: 1500 };
/** Past this many nodes, no more loops are unrolled. */
const MAX_UNROLLED_NODES = 40_000;

type Scope = Map<Value, Node>;

export function buildGraph(
  core: Module,
  translate: Translate,
): { root: Block; inputs: readonly Node[] } {
  const builder = new Builder(functionsByName(core), translate);
  const { body } = builder.functions.get("main")!;
  const { graph } = builder;
  const inputs = body.arguments.map(({ type }) => graph.held(staticTensor(type)));
  graph.root.yields = builder.region(body, inputs, new Map());
  return { root: graph.root, inputs };
}

class Builder {
  readonly graph = new Graph();
  readonly functions: ReadonlyMap<string, Func>;
  readonly #translate: Translate;
  readonly #calls: Calls;
  readonly #callees = new Map<Func, Callee>();
  readonly #signatures = new Map<Op, string>();

  constructor(functions: ReadonlyMap<string, Func>, translate: Translate) {
    this.functions = functions;
    this.#translate = translate;
    this.#calls = new Calls(functions);
  }

  region(region: Region, args: readonly Node[], scope: Scope): Node[] {
    region.arguments.forEach((value, i) => scope.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) {
      const results = this.#op(
        op,
        op.operands.map((value) => scope.get(value)!),
        scope,
      );
      op.results.forEach((value, i) => scope.set(value, results[i]));
    }
    return yielded(region).map((value) => scope.get(value)!);
  }

  #op(op: Op, operands: Node[], scope: Scope): readonly Node[] {
    if (op.name === "func.call") return this.#call(op, operands, scope);
    if (op.name === "stablehlo.while") return this.#while(op, operands, scope);
    const { graph, functions } = this;
    const types = op.results.map(({ type }) => staticTensor(type));
    const site = {
      graph,
      op,
      operands,
      types,
      functions,
      outer: (value: Value) => scope.get(value),
    };
    if (op.name === "stablehlo.case" || op.name === "stablehlo.if") {
      const fused = operands[0].constant ? undefined : fusedBranches(site);
      return fused ? [fused] : this.#case(op, operands[0], scope);
    }
    if (op.name === "stablehlo.constant") return this.#translate(site) ?? this.#host(op, scope);

    const key = `${this.#signature(op)} ${usedBy(op)
      .map((value) => scope.get(value)!.id)
      .join()}`;
    for (let block: Block | undefined = graph.block; block; block = block.parent) {
      const known = block.known.get(key);
      if (known) return known;
    }
    const results = this.#translate(site);
    if (!results) return this.#host(op, scope);
    const home = results.reduce((a, { block }) => (block.depth > a.depth ? block : a), graph.root);
    home.known.set(key, results);
    return results;
  }

  /** Equal for ops that compute the same from the same operands. */
  #signature(op: Op): string {
    if (op.regions.length === 0 && Object.keys(op.attributes).length === 0)
      return `${op.name} ${op.results.map(({ type }) => printType(type)).join()}`;
    let signature = this.#signatures.get(op);
    if (signature !== undefined) return signature;
    const bodies = op.regions
      .map(soleOp)
      .map((sole) => (sole && hasTrait(sole, "commutative") ? sole.name : this.#signatures.size));
    signature = JSON.stringify(
      [op.name, op.attributes, op.results.map(({ type }) => type), bodies],
      (_, value: unknown) => {
        if (value instanceof Uint8Array)
          return value.length > 256 ? this.#signatures.size : value.join();
        return typeof value === "bigint" ? `${value}` : value;
      },
    );
    this.#signatures.set(op, signature);
    return signature;
  }

  #host(op: Op, scope: Scope): Node[] {
    const { block } = this.graph;
    const values = [...new Set(usedBy(op))];
    const inputs = values.map((value) => scope.get(value)!);
    const outputs = op.results.map(({ type }) => this.graph.held(staticTensor(type)));
    const effects = hasEffects(op, this.functions);
    block.steps.push({ kind: "host", op, values, effects, inputs, outputs });
    block.effects ||= effects;
    return outputs;
  }

  #call(op: Op, operands: Node[], scope: Scope): Node[] {
    const { graph } = this;
    const func = this.functions.get(calleeOf(op)!)!;
    if (!this.#calls.isCompiled(func)) return this.#host(op, scope);
    if (!this.#calls.isShared(func)) return this.region(func.body, operands, new Map());
    let callee = this.#callees.get(func);
    if (!callee) {
      const body = new Block(graph.root, false);
      const parameters = operands.map((operand) => graph.held(operand, body));
      graph.within(body, () => this.region(func.body, parameters, new Map()));
      this.#callees.set(func, (callee = { parameters, body }));
    }
    const outputs = callee.body.yields.map((result) => graph.held(result));
    graph.block.steps.push({ kind: "call", inputs: operands, outputs, callee });
    graph.block.effects ||= callee.body.effects;
    return outputs;
  }

  #while(op: Op, operands: Node[], scope: Scope): readonly Node[] {
    const { graph } = this;
    const [condRegion, bodyRegion] = op.regions;
    const counted = countedLoop(op);
    const counts = counted?.counts((value) => {
      const constant = scope.get(value)?.constant;
      return constant && Number(constant.data[0]);
    });
    const trips = typeof counts?.trips === "number" ? counts.trips : Infinity;
    const unrolls = trips <= UNROLL.trips && graph.size < MAX_UNROLLED_NODES;
    if (unrolls && trips * this.#calls.size(bodyRegion, UNROLL.ops) <= UNROLL.ops) {
      for (let trip = 0; trip < trips; trip++) operands = this.region(bodyRegion, operands, scope);
      return operands;
    }
    const [cond, body] = [new Block(graph.block, true), new Block(graph.block, true)];
    const changes = (_: unknown, i: number): boolean =>
      yielded(bodyRegion)[i] !== bodyRegion.arguments[i];
    const args = operands.map((node, i) => (changes(node, i) ? graph.held(node, body) : node));
    graph.within(cond, () => this.region(condRegion, args, scope));
    const limit = counted && scope.get(counted.limit);
    graph.within(body, () => this.region(bodyRegion, args, scope).filter(changes));
    const results = operands.map((node, i) => (changes(node, i) ? graph.held(node) : node));
    const state = args.filter(changes);
    const filled =
      counted && counts?.start === 0 && counts.step === 1
        ? filledBy(graph, cond, body, state, args[counted.counter], trips)
        : [];
    // What the loop fills needs no first value.
    const inputs = operands
      .filter(changes)
      .map((node, i) => graph.copy(filled.includes(state[i]) ? graph.held(node) : node));
    graph.block.steps.push({
      kind: "while",
      inputs,
      state,
      outputs: results.filter(changes),
      cond,
      body,
      bounds: limit && limit.block.depth < body.depth ? [args[counted.counter], limit] : undefined,
    });
    return results;
  }

  #case(op: Op, selector: Node, scope: Scope): readonly Node[] {
    const { graph } = this;
    const index =
      op.name === "stablehlo.case"
        ? selector
        : graph.node(
            { dtype: "i32", shape: [] },
            {
              inputs: [selector],
              cost: 1,
              at: (_, r) => [r.read(selector, [])[0].select(r.pool.index(0), 1)],
            },
          );
    if (index.constant) {
      return this.region(
        op.regions[Number(index.constant.data[0])] ?? op.regions.at(-1),
        [],
        scope,
      );
    }
    const branches = op.regions.map((region) =>
      graph.within(new Block(graph.block, false), () => this.region(region, [], scope)),
    );
    const outputs = op.results.map(({ type }) => graph.held(staticTensor(type)));
    const inputs = [graph.copy(index)] as const;
    graph.block.steps.push({ kind: "case", inputs, outputs, branches });
    return outputs;
  }
}
