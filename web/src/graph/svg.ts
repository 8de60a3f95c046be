import type { Layout, Point } from "./layout.ts";

/** Straight, with each corner rounded off. */
export function pathThrough(points: readonly Point[]): string {
  const middle = (a: Point, b: Point) => `${(a.x + b.x) / 2},${(a.y + b.y) / 2}`;
  const bends = points
    .slice(1, -1)
    .map((point, i) => `Q${point.x},${point.y} ${middle(point, points[i + 2])}`);
  const [first, last] = [points[0], points[points.length - 1]];
  return `M${first.x},${first.y} L${middle(first, points[1])} ${bends.join(" ")} L${last.x},${last.y}`;
}

function element(name: string, attributes: object, ...children: (Node | string)[]): Element {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  made.append(...children);
  return made;
}

const [INK, MUTED, EDGE] = ["#1a1f27", "#58616e", "#9aa3af"];

/** The graph as a file for a paper or a slide, dark on white in any theme. */
export function svgOf({ width, height, nodes, edges }: Layout): string {
  const label = (text: string, at: Point, size: number, fill: string, room = Infinity) => {
    const most = Math.floor(room / (0.6 * size));
    // XML cannot hold control characters, even escaped.
    const shown = (text.length > most ? `${text.slice(0, most - 1)}…` : text).replace(
      /[\p{Cc}\p{Cs}]/gu,
      "�",
    );
    return element("text", { x: at.x, y: at.y + 0.35 * size, "font-size": size, fill }, shown);
  };
  const arrow = {
    id: "arrow",
    viewBox: "0 0 6 6",
    refX: 6,
    refY: 3,
    markerWidth: 6,
    markerHeight: 6,
    orient: "auto",
  };
  const sheet = element(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": "monospace",
      "text-anchor": "middle",
    },
    element("marker", arrow, element("path", { d: "M0,0 L6,3 L0,6 z", fill: MUTED })),
    element("rect", { width, height, fill: "white" }),
  );
  for (const { points } of edges)
    sheet.append(
      element("path", {
        d: pathThrough(points),
        fill: "none",
        stroke: EDGE,
        "marker-end": "url(#arrow)",
      }),
    );
  for (const edge of edges) if (edge.label) sheet.append(label(edge.label, edge.at, 10.5, MUTED));
  for (const { kind, title, detail, box } of nodes) {
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    const look =
      kind === "input" ? { rx: 13, fill: "#e8f1fc" } : { rx: 6, fill: "white", stroke: EDGE };
    sheet.append(
      element("rect", { x: box.left, y: box.top, width: box.width, height: box.height, ...look }),
      label(title, { x, y: detail ? y - 7 : y }, 12, INK, box.width),
      ...(detail ? [label(detail, { x, y: y + 8 }, 10.5, MUTED, box.width)] : []),
    );
  }
  return new XMLSerializer().serializeToString(sheet);
}
