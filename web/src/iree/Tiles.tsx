import type { AxisFit } from "@refinery/ir/iree";
import { type ReactNode, useState } from "react";
import { setSizes, useStore } from "../store/store.ts";
import { LineLink } from "../ui/LineLink.tsx";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";

function Axis({ size, fills, below, above, fix }: AxisFit): ReactNode {
  if (fills) return <td>{size} fills</td>;
  return (
    <td>
      <span className="warning">{size}</span>; {[below, above].filter(Boolean).join(" or ")} would
      fill{" "}
      {fix && (
        <button className="link" onClick={() => setSizes({ [fix.dimension]: fix.size })}>
          Set {fix.dimension} = {fix.size}
        </button>
      )}
    </td>
  );
}

function Fits(): ReactNode {
  const sizing = useStore((state) => state.sizing);
  const [name, setName] = useState<string>();
  const { value } = useAnswer(() => analyst.call("iree", "tiles", name), [sizing, name]);
  if (!value) return null;
  const { intrinsic, names, fits, count } = value;
  return (
    <>
      <div className="toolbar">
        <Select
          label="Matrix intrinsic"
          value={name ?? intrinsic.name}
          options={names}
          onChange={setName}
        />
        <span className="muted">
          {count === 0 ? "The model has no contraction." : intrinsic.hardware}
          {count > fits.length && `. The first ${fits.length} of ${count} contractions`}
        </span>
      </div>
      <table className="list" aria-label="Tiles" hidden={count === 0}>
        <thead>
          <tr>
            <th>Contraction</th>
            <th>M by {intrinsic.m}</th>
            <th>N by {intrinsic.n}</th>
            <th>K by {intrinsic.k}</th>
            <th className="number">Used</th>
          </tr>
        </thead>
        <tbody>
          {fits.map(({ range, axes, used, typesMatch }, i) => (
            <tr key={i}>
              <td>
                <LineLink range={range} />{" "}
                {!typesMatch && <span className="warning">is not {intrinsic.elementTypes[0]}</span>}
              </td>
              {axes.map((axis) => (
                <Axis key={axis.axis} {...axis} />
              ))}
              <td className="number">{Math.floor(100 * used)}%</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

/** Whether each contraction fills the tiles of one of IREE's matrix intrinsics. */
export default function Tiles(): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details className="tiles" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Tiles of a GPU's matrix units</summary>
      {open && <Fits />}
    </details>
  );
}
