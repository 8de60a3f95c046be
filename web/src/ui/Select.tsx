import type { ReactNode } from "react";

interface Props<Value extends string> {
  readonly label: string;
  readonly value: Value;
  /** Values, alone or with the text to show for them. */
  readonly options: readonly (Value | readonly [Value, string])[];
  readonly onChange: (value: Value) => void;
}

export function Select<Value extends string>(props: Props<Value>): ReactNode {
  const { label, value, options, onChange } = props;
  return (
    <select aria-label={label} value={value} onChange={(e) => onChange(e.target.value as Value)}>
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
