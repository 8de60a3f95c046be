import "./diff.css";
import type { ReactNode } from "react";
import { reveal } from "../store/store.ts";
import type { DiffLine } from "./lines.ts";

const MARKS = { same: "", removed: "−", added: "+", gap: "" };

function Line({ kind, text, depth, range, note }: DiffLine): ReactNode {
  return (
    <tr data-kind={kind}>
      <td>
        {range && (
          <button
            className="quiet"
            tabIndex={kind === "same" ? -1 : 0}
            title="Show it in the source"
            onClick={() => reveal(range)}
          >
            {range.startLineNumber}
          </button>
        )}
      </td>
      <td>{MARKS[kind]}</td>
      <td style={{ paddingLeft: 16 + 12 * Math.min(depth, 12) }}>
        {text} {note && <small>{note}</small>}
      </td>
    </tr>
  );
}

export function DiffTable({ lines }: { lines: readonly DiffLine[] }): ReactNode {
  return (
    <table className="diff">
      <tbody>
        {lines.map((line, i) => (
          <Line key={i} {...line} />
        ))}
      </tbody>
    </table>
  );
}
