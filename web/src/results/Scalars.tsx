import { DTYPES, formatElement, type Tensor } from "@refinery/tensor";
import type { ReactNode } from "react";
import { unitOf } from "../plots/labels.ts";
import { useRun } from "../run/state.ts";
import { labelOf } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { formatNumber } from "../ui/format.ts";

const MAX_SHOWN = 48;

function brief(tensor: Tensor): string {
  if (DTYPES[tensor.dtype].kind !== "float") return formatElement(tensor, 0);
  return formatNumber(Number(formatElement(tensor, 0).replace("inf", "Infinity")), 8);
}

/** The results that are single numbers. Their tooltips, and the table view, have every digit. */
export function Scalars(): ReactNode {
  const results = useRun((state) => state.output?.results);
  const labels = useStore((state) => state.document.labels);
  const scalars = [...(results ?? [])].filter(([, tensor]) => tensor.shape.length === 0);
  if (scalars.length === 0) return null;
  return (
    <dl className="scalars" aria-label="Scalar results">
      {scalars.slice(0, MAX_SHOWN).map(([name, tensor]) => {
        const exact = formatElement(tensor, 0);
        const unit = unitOf(labels, name);
        return (
          <div key={name}>
            <dt>{labelOf(name)}</dt>
            <dd className={/nan|inf/.test(exact) ? "not-finite" : undefined} title={exact}>
              {brief(tensor)}
            </dd>
            {unit && <dd className="unit">{unit}</dd>}
          </div>
        );
      })}
    </dl>
  );
}
