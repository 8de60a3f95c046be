import type { KeyboardEvent, ReactNode } from "react";

interface Props<Value extends string> {
  readonly label: string;
  readonly value: Value;
  /** Values, alone or with the text to show for them. */
  readonly options: readonly (Value | readonly [Value, string])[];
  readonly onChange: (value: Value) => void;
  /** For a value that a slip should not cost: a key opens the list, and changes nothing by itself. */
  readonly deliberate?: boolean;
}

function openList(event: KeyboardEvent<HTMLSelectElement>): void {
  const { key, altKey, ctrlKey, metaKey, currentTarget } = event;
  const changes = /^(Arrow.*|Page.*|Home|End|\S)$/.test(key) && !altKey && !ctrlKey && !metaKey;
  if (!changes) return;
  event.preventDefault();
  // Safari lacks it. There, as everywhere, Space opens the list.
  currentTarget.showPicker?.();
}

export function Select<Value extends string>(props: Props<Value>): ReactNode {
  const { label, value, options, onChange, deliberate } = props;
  return (
    <select
      onKeyDown={deliberate ? openList : undefined}
      aria-label={label}
      value={value}
      onChange={(e) => onChange(e.target.value as Value)}
    >
      {options.map((option) => {
        const [key, text] = typeof option === "string" ? [option, option] : option;
        return (
          <option key={key} value={key}>
            {text}
          </option>
        );
      })}
    </select>
  );
}
