// Pieces that the debugger's views share.
import type { Tensor } from "@refinery/tensor";
import { type ReactNode, useState } from "react";
import { TensorView } from "../plots/TensorView.tsx";
import type { PlotChoice } from "../plots/view.ts";
import type { Brief } from "./places.ts";

/** A tensor whose plot settings are not worth keeping in the document. */
export function Glance(props: { name: string; tensor: Tensor; children?: ReactNode }): ReactNode {
  const [choice, setChoice] = useState<PlotChoice>({});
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
