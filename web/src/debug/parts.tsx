// Pieces that the debugger's views share.
import type { Tensor } from "@refinery/tensor";
import { type ReactNode, useState } from "react";
import { TensorView } from "../plots/TensorView.tsx";
import type { PlotChoice } from "../plots/view.ts";
import type { Brief } from "./places.ts";

interface GlanceProps {
  readonly name: string;
  readonly tensor: Tensor;
  /** An element that the first slice in view should hold. */
  readonly at?: readonly number[];
  readonly children?: ReactNode;
}

/** A tensor whose plot settings are not worth keeping in the document. */
export function Glance({ at, ...props }: GlanceProps): ReactNode {
  const [choice, setChoice] = useState<PlotChoice>({ at });
  return <TensorView {...props} choice={choice} onChange={setChoice} />;
}

interface BriefsProps {
  readonly label: string;
  readonly values: readonly Brief[];
  readonly chosen?: string | undefined;
  readonly onChoose?: (name: string) => void;
}

export function Briefs({ label, values, chosen, onChoose }: BriefsProps): ReactNode {
  return (
    <table className="list briefs" aria-label={label}>
      <tbody>
        {values.map(({ name, type, text }, index) => (
          <tr key={index}>
            <td className="mono">
              {onChoose ? (
                <button
                  className="quiet mono"
                  aria-pressed={name === chosen}
                  title="Plot it"
                  onClick={() => onChoose(name)}
                >
                  {name}
                </button>
              ) : (
                name
              )}
            </td>
            <td className="mono muted">{type}</td>
            <td className={/nan|inf/.test(text) ? "mono not-finite" : "mono"}>{text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
