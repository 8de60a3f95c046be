import "./shapes.css";
import { formatShape, type Port, type Sizes } from "@refinery/ir";
import { extentsOf } from "@refinery/runner";
import type { ReactNode } from "react";
import { labelOf } from "../store/document.ts";
import { reveal, useStore } from "../store/store.ts";
import { formatBytes, formatCount, formatExtents } from "../ui/format.ts";
import { analyst } from "../worker/client.ts";
import { portBytes } from "../worker/memory.ts";
import { useAnswer } from "../worker/useAnswer.ts";

const MAX_ROWS = 200;

function Head({ first, last }: { first: string; last: string }): ReactNode {
  return (
    <thead>
      <tr>
        <th>{first}</th>
        <th>Shape</th>
        <th>At these sizes</th>
        <th className="number">{last}</th>
      </tr>
    </thead>
  );
}

function Ports({ title, ports, sizes }: { title: string; ports: readonly Port[]; sizes: Sizes }) {
  return (
    <table className="list shapes" aria-label={`${title}s`}>
      <Head first={title} last="Memory" />
      <tbody>
        {ports.slice(0, MAX_ROWS).map((port, index) => {
          const extents = extentsOf(port.shape, sizes);
          return (
            <tr key={index}>
              <td className="mono">{labelOf(port.name)}</td>
              <td className="mono">{formatShape({ ...port, kind: "tensor" })}</td>
              <td className="mono">{extents ? formatExtents(extents) : "?"}</td>
              <td className="number">{extents && formatBytes(portBytes([port], sizes))}</td>
            </tr>
          );
        })}
        <More count={ports.length} />
      </tbody>
    </table>
  );
}

function More({ count }: { count: number }): ReactNode {
  return (
    count > MAX_ROWS && (
      <tr>
        <td colSpan={4} className="muted">
          and {formatCount(count - MAX_ROWS)} more
        </td>
      </tr>
    )
  );
}

/** The signature, and every distinct shape inside the model, largest first. */
export default function Shapes(): ReactNode {
  const summary = useStore((state) => state.summary);
  const sizing = useStore((state) => state.sizing);
  const { value: groups = [] } = useAnswer(() => analyst.call("shapes", "shapeGroups"), [sizing]);
  if (!summary?.entry || !sizing) return <p className="empty">There are no shapes to show yet.</p>;
  return (
    <div className="pane scroll" tabIndex={0} role="group" aria-label="Shapes">
      <Ports title="Argument" ports={summary.arguments} sizes={sizing.sizes} />
      <Ports title="Result" ports={summary.results} sizes={sizing.sizes} />
      <table className="list shapes" aria-label="Values inside the model">
        <Head first="Inside" last="Each" />
        <tbody>
          {groups.slice(0, MAX_ROWS).map(({ type, count, extents, bytes, range }) => (
            <tr key={type}>
              <td>
                <button
                  className="quiet"
                  title="Show the first in the source"
                  disabled={!range}
                  onClick={() => range && reveal(range)}
                >
                  {formatCount(count)} {count === 1 ? "value" : "values"}
                </button>
              </td>
              <td className="mono">{type}</td>
              <td className="mono">{extents ? formatExtents(extents) : "?"}</td>
              <td className="number">{bytes !== undefined && formatBytes(bytes)}</td>
            </tr>
          ))}
          <More count={groups.length} />
        </tbody>
      </table>
    </div>
  );
}
