import { graphlib, layout } from "@dagrejs/dagre";
import type { GraphEdge, GraphNode } from "./nodes.ts";

export interface Box {
  readonly left: number;
  readonly top: number;
  readonly width: number;
  readonly height: number;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly nodes: readonly (GraphNode & { readonly box: Box })[];
  readonly edges: readonly (GraphEdge & {
    readonly points: readonly Point[];
    readonly at: Point;
  })[];
}

/** Of the monospaced font that graph.css gives to titles, and to everything else. */
const TITLE_WIDTH = 7.3;
const SMALL_WIDTH = 6.4;
const MAX_CHARACTERS = 32;

export function layOut(nodes: readonly GraphNode[], given: readonly GraphEdge[]): Layout {
  const graph = new graphlib.Graph();
  graph.setGraph({ nodesep: 16, edgesep: 10, ranksep: 22, marginx: 20, marginy: 16 });
  nodes.forEach(({ title, detail, kind }, i) => {
    const text = Math.max(TITLE_WIDTH * title.length, SMALL_WIDTH * detail.length);
    const width = Math.min(text, TITLE_WIDTH * MAX_CHARACTERS) + (kind === "group" ? 48 : 22);
    graph.setNode(String(i), { width: Math.ceil(width), height: detail ? 40 : 26 });
  });
  const edges = given.map((edge) => {
    const { label } = edge;
    return label.length > MAX_CHARACTERS
      ? { ...edge, label: `${label.slice(0, MAX_CHARACTERS)}…` }
      : edge;
  });
  for (const { from, to, label } of edges) {
    graph.setEdge(String(from), String(to), {
      width: SMALL_WIDTH * label.length,
      height: 12,
      labelpos: "c",
    });
  }
  layout(graph);
  const { width = 0, height = 0 } = nodes.length > 0 ? graph.graph() : {};
  return {
    width,
    height,
    nodes: nodes.map((node, i) => {
      const { x, y, width, height } = graph.node(String(i));
      return { ...node, box: { left: x - width / 2, top: y - height / 2, width, height } };
    }),
    edges: edges.map((edge) => {
      const { points, x, y } = graph.edge(String(edge.from), String(edge.to));
      return { ...edge, points, at: { x, y } };
    }),
  };
}
