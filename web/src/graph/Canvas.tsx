import { Maximize2 } from "lucide-react";
import { type CSSProperties, type PointerEvent, type ReactNode, useEffect, useRef } from "react";
import { IconButton } from "../ui/Button.tsx";
import type { Layout } from "./layout.ts";
import type { GraphNode } from "./nodes.ts";
import type { Scope } from "./scopes.ts";
import { pathThrough } from "./svg.ts";

interface Props {
  readonly layout: Layout;
  readonly zoom: number;
  /** The index of a node, or -1. */
  readonly selected: number;
  /** Per node: its share of the largest, and its figure. */
  readonly marks: readonly ({ share: number; text: string } | undefined)[] | undefined;
  readonly onSelect: (node: GraphNode) => void;
  readonly onShow: (node: GraphNode) => void;
  readonly onOpen: (scope: Scope) => void;
}

export function Canvas({
  layout,
  zoom,
  selected,
  marks,
  onSelect,
  onShow,
  onOpen,
}: Props): ReactNode {
  const { width, height, nodes, edges } = layout;
  const port = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const all = port.current?.querySelectorAll(".graph-node") ?? [];
    all[Math.max(selected, 0)]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [layout, selected]);

  function pan({ buttons, pointerType, currentTarget, movementX, movementY }: PointerEvent) {
    if (buttons === 1 && pointerType === "mouse") currentTarget.scrollBy(-movementX, -movementY);
  }
  return (
    <div
      className="graph-port"
      ref={port}
      role="group"
      aria-label="Graph"
      tabIndex={0}
      onPointerMove={pan}
    >
      <div className="graph-sheet" style={{ width, height, zoom }}>
        <svg width={width} height={height} aria-hidden>
          <marker
            id="arrow"
            viewBox="0 0 6 6"
            refX={6}
            refY={3}
            markerWidth={6}
            markerHeight={6}
            orient="auto"
          >
            <path d="M0,0 L6,3 L0,6 z" />
          </marker>
          {edges.map(({ from, to, points }, i) => (
            <path
              key={i}
              className="graph-edge"
              data-near={from === selected || to === selected}
              d={pathThrough(points)}
              markerEnd="url(#arrow)"
            />
          ))}
          {edges.map(({ label, at }, i) => (
            <text key={i} {...at}>
              {label}
            </text>
          ))}
        </svg>
        {nodes.map((node, i) => {
          const { kind, title, detail, box, inside } = node;
          const mark = marks?.[i];
          return (
            <div
              key={i}
              className="graph-node"
              data-kind={kind}
              style={{ ...box, "--share": mark?.share ?? 0 } as CSSProperties}
            >
              <button
                aria-pressed={i === selected}
                onClick={() => onSelect(node)}
                onDoubleClick={() => (inside ? onOpen(inside) : onShow(node))}
              >
                <span className="clip">{title}</span> <small className="clip">{detail}</small>{" "}
                {mark && <mark>{mark.text}</mark>}
              </button>
              {inside && (
                <IconButton
                  icon={Maximize2}
                  label={`Open ${title}`}
                  onClick={() => onOpen(inside)}
                />
              )}
            </div>
          );
        })}
      </div>
    </div>
  );
}
