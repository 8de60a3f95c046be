import "../ui/controls.css";
import { checkedSizes, type Dimension, type SafeSize } from "@refinery/ir";
import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import type { Summary } from "../store/derived.ts";
import { own } from "../store/document.ts";
import { edit, setSizes, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { formatCount, parseCount } from "../ui/format.ts";
import { Popover } from "../ui/Popover.tsx";
import { RangeForm } from "../ui/RangeForm.tsx";
import { Slider } from "../ui/Slider.tsx";
import { renamed } from "./rename.ts";
import { useDimension } from "./useDimension.ts";
import { useLimits } from "./useLimits.ts";

interface RowProps {
  readonly dimension: Dimension;
  readonly summary: Summary;
  readonly limit: SafeSize | undefined;
}

function Row({ dimension, summary, limit }: RowProps): ReactNode {
  const { name } = dimension;
  const { size, range, constraints, setRange, slide } = useDimension(
    dimension,
    summary.constraints,
  );
  const selected = useStore((state) => state.selectedDimension === name);
  const rules = constraints.map(({ text }) => pretty(text));
  const checked = checkedSizes(summary.lifted, name);
  function type(text: string): string | void {
    const value = parseCount(text);
    if (value === undefined) return "A size is a whole number, such as 1024.";
    setSizes({ [name]: value });
  }

  function rename(text: string): string | void {
    const to = text.trim();
    if (to === name) return;
    if (!/^[A-Za-z_]\w*$/.test(to)) return "Use letters, digits and _, starting with a letter.";
    if (summary.dimensions.some((other) => other.name === to)) return `${to} is taken.`;
    edit((document) => renamed(document, name, to));
  }

  return (
    <li className="control">
      <button
        className="quiet control-name"
        aria-pressed={selected}
        title={`Highlight the shapes that depend on ${name}`}
        onClick={() => useStore.setState({ selectedDimension: selected ? undefined : name })}
      >
        <span className="clip">{name}</span>
      </button>
      <span className="control-type control-rules" title={rules.join(", ")}>
        {rules.map((rule, i) => (
          <span key={i} className="clip">
            {i < rules.length - 1 ? `${rule}, ` : rule}
          </span>
        ))}
      </span>
      <span className="control-value">
        <Slider
          whole
          label={`${name} slider`}
          value={size}
          range={range}
          limit={limit?.largest}
          onChange={slide}
        />
        <Field label={name} inputMode="numeric" value={String(size)} onCommit={type} />
      </span>
      <Popover
        label={`Options for ${name}`}
        trigger={<IconButton icon={Ellipsis} label={`Options for ${name}`} />}
      >
        <div className="form">
          <label>
            <span>Name</span>
            <Field patient label="Name" value={name} onCommit={rename} />
          </label>
          <RangeForm range={range} onChange={setRange} />
        </div>
      </Popover>
      {checked && (
        <span
          className={summary.lifted?.extrapolate ? "control-note warning" : "control-note muted"}
        >
          Lifted, {checked}
        </span>
      )}
      {limit && limit.largest < range.max && (
        <span className={size > limit.largest ? "control-note warning" : "control-note muted"}>
          Up to {formatCount(limit.largest)} for {limit.label}
        </span>
      )}
    </li>
  );
}

function pretty(constraint: string): string {
  return constraint.replace(">=", "≥").replace("<=", "≤").replace("==", "=").replace("!=", "≠");
}

export function Dimensions(): ReactNode {
  const summary = useStore((state) => state.summary);
  const problems = useStore((state) => state.sizing?.problems);
  const limits = useLimits();
  if (!summary?.entry) return null;
  return (
    <section className="control-group" aria-label="Dimensions">
      <h2>Dimensions</h2>
      {summary.dimensions.length === 0 && (
        <p className="control-remark">
          Every size in this module is fixed.{" "}
          <button
            className="link"
            onClick={() => useStore.setState({ sourceTab: "lift", half: "source" })}
          >
            Make one a placeholder
          </button>
        </p>
      )}
      <ul>
        {summary.dimensions.map((dimension) => (
          <Row
            key={dimension.name}
            dimension={dimension}
            summary={summary}
            limit={own(limits, dimension.name)}
          />
        ))}
      </ul>
      <ProblemList problems={problems?.filter(({ argument }) => argument === undefined) ?? []} />
    </section>
  );
}
