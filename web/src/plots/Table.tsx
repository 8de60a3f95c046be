import { formatElement, type Tensor } from "@refinery/tensor";
import { range } from "d3-array";
import { type ReactNode, useState } from "react";
import { useSize } from "../ui/useSize.ts";

const ROW_HEIGHT = 22;
const HEADER_WIDTH = 72;
/** Browsers cap an element's size, so a longer table scrolls by proportion. */
const MAX_EXTENT = 8_000_000;

/** The indices in view along one direction, and the length to scroll over. */
function visible(count: number, cell: number, room: number, scrolled: number) {
  const fitting = Math.max(Math.floor(room / cell), 1);
  const hidden = Math.max(count - fitting, 0);
  const travel = Math.min(hidden * cell, MAX_EXTENT);
  const first = travel && Math.min(Math.round((scrolled / travel) * hidden), hidden);
  return { indices: range(first, Math.min(first + fitting + 1, count)), travel };
}

/** Every digit of a tensor of rank 2 or less, however large. */
export function Table({ tensor, label }: { tensor: Tensor; label: string }): ReactNode {
  const [measure, { width, height }] = useSize();
  const [scroll, setScroll] = useState({ top: 0, left: 0 });
  const { shape, dtype } = tensor;
  const [rowCount = 1, columnCount = 1] = shape;
  const cellWidth = (dtype.includes("64") ? 180 : 116) * (dtype.startsWith("complex") ? 2 : 1);
  const rows = visible(rowCount, ROW_HEIGHT, height - ROW_HEIGHT, scroll.top);
  const columns = visible(columnCount, cellWidth, width - HEADER_WIDTH, scroll.left);
  return (
    <div
      className="values"
      ref={measure}
      tabIndex={0}
      role="group"
      aria-label={label}
      onScroll={({ currentTarget }) =>
        setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })
      }
    >
      <div style={{ width: width + columns.travel, height: height + rows.travel }}>
        <div className="values-window" style={{ width, height }}>
          <table
            aria-rowcount={rowCount + 1}
            style={{ width: HEADER_WIDTH + columns.indices.length * cellWidth }}
          >
            <thead>
              <tr>
                <td style={{ width: HEADER_WIDTH }} />
                {columns.indices.map((column) => (
                  <th key={column} scope="col">
                    {shape.length === 2 ? column : "value"}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.indices.map((row) => (
                <tr key={row} aria-rowindex={row + 2}>
                  <th scope="row">{row}</th>
                  {columns.indices.map((column) => {
                    const text = formatElement(tensor, row * columnCount + column);
                    return (
                      <td key={column} className={/nan|inf/.test(text) ? "not-finite" : undefined}>
                        {text}
                      </td>
                    );
                  })}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </div>
  );
}
