import type { Port } from "@refinery/ir";
import { isInteger } from "@refinery/tensor";
import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import type { InputChoice } from "../store/document.ts";
import { setInput } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { parseNumber } from "../ui/format.ts";
import { Popover } from "../ui/Popover.tsx";
import { RangeForm } from "../ui/RangeForm.tsx";
import { including } from "../ui/slider-scale.ts";
import { Slider } from "../ui/Slider.tsx";
import { hasSlider, usualRange } from "./range.ts";

interface Props {
  readonly port: Port;
  readonly choice: InputChoice & { kind: "value" };
  readonly invalid: boolean;
}

export function ScalarInput({ port: { name, dtype }, choice, invalid }: Props): ReactNode {
  if (dtype === "i1") {
    return (
      <span className="control-value">
        <input
          type="checkbox"
          aria-label={name}
          checked={/^(true|1)$/i.test(choice.text)}
          onChange={({ target }) => setInput(name, { kind: "value", text: String(target.checked) })}
        />
      </span>
    );
  }
  const value = parseNumber(choice.text) ?? 0;
  const range = including(choice.range ?? usualRange(dtype, value), value);
  const options = `Options for ${name}`;
  return (
    <>
      <span className="control-value">
        {hasSlider(dtype) && (
          <Slider
            label={`${name} slider`}
            value={value}
            range={range}
            whole={isInteger(dtype)}
            // The range is kept with the value, or the track would move under the pointer.
            onChange={(next) =>
              next !== value && setInput(name, { ...choice, text: String(next), range })
            }
          />
        )}
        <Field
          label={name}
          aria-invalid={invalid}
          value={choice.text}
          onCommit={(text) => setInput(name, { ...choice, text: text.trim() })}
        />
      </span>
      {hasSlider(dtype) && (
        <Popover label={options} trigger={<IconButton icon={Ellipsis} label={options} />}>
          <div className="form">
            <RangeForm
              range={range}
              onChange={(next) => setInput(name, { ...choice, range: next })}
            />
          </div>
        </Popover>
      )}
    </>
  );
}
