import { formatTensorType, isComplex, statistics, type Tensor } from "@refinery/tensor";
import { type ReactNode, useMemo } from "react";
import { formatCount, formatNumber } from "../ui/format.ts";

/** Over the finite elements. Complex ones count by their magnitude. */
export function Statistics({ tensor }: { tensor: Tensor }): ReactNode {
  const found = useMemo(() => statistics(tensor), [tensor]);
  const of = isComplex(tensor.dtype) ? " |z|" : "";
  const faults = { NaN: found.nans, infinite: found.infinities };
  return (
    <dl className="statistics" aria-label="Statistics">
      <div>
        <dt hidden>type</dt>
        <dd className="muted">{formatTensorType(tensor)}</dd>
      </div>
      {!Number.isNaN(found.min) &&
        (["min", "max", "mean", "std"] as const).map((name) => (
          <div key={name}>
            <dt>{name + of}</dt>
            <dd title={String(found[name])}>{formatNumber(found[name], 5)}</dd>
          </div>
        ))}
      {Object.entries(faults).map(
        ([name, count]) =>
          count > 0 && (
            <div key={name}>
              <dt>{name}</dt>
              <dd className="not-finite">{formatCount(count)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
