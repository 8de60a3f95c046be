import type { Tensor } from "@refinery/tensor";
import type { ReactNode } from "react";
import { labelOf } from "../store/document.ts";
import { Field } from "../ui/Field.tsx";
import { parseNumber } from "../ui/format.ts";
import { Select } from "../ui/Select.tsx";
import { COLOR_MAPS } from "./colors.ts";
import { colorMapOf, companions, type PlotChoice, type View } from "./view.ts";

interface Props {
  readonly name: string;
  readonly tensor: Tensor;
  readonly view: View;
  readonly choice: PlotChoice;
  readonly others: readonly (readonly [name: string, shape: readonly number[]])[];
  readonly change: (changes: PlotChoice) => void;
}

function Row({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <label>
      <span>{label}</span>
      {children}
    </label>
  );
}

function AxisRoles({ tensor: { shape }, view: { axes, roles }, change }: Props): ReactNode {
  if (shape.length < 2) return null;
  const fixed = axes.slice(roles.length);
  const options = shape.flatMap((size, axis) =>
    fixed.includes(axis) ? [] : [[String(axis), `axis ${axis} (${size})`] as const],
  );
  if (options.length < 2) return null;
  // An axis that already has a role swaps with this one.
  const assign = (role: number, axis: number) =>
    change({ axes: axes.map((old, i) => (i === role ? axis : old === axis ? axes[role] : old)) });
  return roles.map((role, i) => {
    const label = role[0].toUpperCase() + role.slice(1);
    return (
      <Row key={role} label={label}>
        <Select
          label={label}
          value={String(axes[i])}
          options={options}
          onChange={(axis) => assign(i, Number(axis))}
        />
      </Row>
    );
  });
}

function Companions({ name, tensor, view, choice, others, change }: Props): ReactNode {
  const names = companions(others, tensor.shape[view.axes[0]]).filter((other) => other !== name);
  if (names.length === 0) return null;
  const { x = "", overlays = [] } = choice;
  const toggle = (other: string, on: boolean) =>
    change({
      overlays: on ? [...overlays, { name: other }] : overlays.filter((o) => o.name !== other),
    });
  return (
    <>
      <Row label="Against">
        <Select
          label="Against"
          value={x}
          options={[["", "the index"], ...names.map((other) => [other, labelOf(other)] as const)]}
          onChange={(other) => change({ x: other || undefined })}
        />
      </Row>
      {names.slice(0, 12).map((other) => (
        <Row key={other} label={`Also draw ${labelOf(other)}`}>
          <input
            type="checkbox"
            checked={overlays.some((overlay) => overlay.name === other)}
            onChange={({ target }) => toggle(other, target.checked)}
          />
        </Row>
      ))}
    </>
  );
}

/** The settings of a plot that are too many for its toolbar. */
export function PlotOptions(props: Props): ReactNode {
  const { tensor, view, choice, change } = props;
  const { kind } = view;
  function setLimits(text: string): string | void {
    if (text.trim() === "") return change({ limits: undefined });
    const [low, high, ...rest] = text
      .trim()
      .split(/\s+to\s+|[,;]?\s+|;/)
      .map(parseNumber);
    if (low === undefined || high === undefined || rest.length > 0 || low >= high) {
      return "Type the lower end and then the upper, such as 0 to 1.";
    }
    change({ limits: [low, high] });
  }
  return (
    <div className="form">
      <AxisRoles {...props} />
      {kind === "lines" && <Companions {...props} />}
      {kind === "heatmap" && (
        <Row label="Colours">
          <Select
            label="Colours"
            value={colorMapOf(tensor, view, choice)}
            options={COLOR_MAPS}
            onChange={(colorMap) => change({ colorMap })}
          />
        </Row>
      )}
      {kind !== "table" && (
        <Row label="Range of values">
          <Field
            patient
            label="Range of values"
            placeholder="automatic"
            value={choice.limits?.join(" to ") ?? ""}
            onCommit={setLimits}
          />
        </Row>
      )}
      {kind !== "table" && kind !== "scatter3d" && (
        <>
          <Row label="Horizontal label">
            <Field
              label="Horizontal label"
              value={choice.xLabel ?? ""}
              onCommit={(xLabel) => change({ xLabel })}
            />
          </Row>
          <Row label="Vertical label">
            <Field
              label="Vertical label"
              value={choice.yLabel ?? ""}
              onCommit={(yLabel) => change({ yLabel })}
            />
          </Row>
        </>
      )}
    </div>
  );
}
