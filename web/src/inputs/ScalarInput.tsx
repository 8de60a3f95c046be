import type { Port } from "@refinery/ir";
import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import type { InputChoice } from "../store/document.ts";
import { setInput } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { Popover } from "../ui/Popover.tsx";
import { RangeForm } from "../ui/RangeForm.tsx";
import { Slider } from "../ui/Slider.tsx";
import { hasSlider, sliderOf } from "./range.ts";

interface Props {
  readonly port: Port;
  readonly choice: InputChoice & { kind: "value" };
  readonly invalid: boolean;
  /** `choice` is only where its slider starts. */
  readonly unset: boolean;
}

export function ScalarInput({ port, choice, invalid, unset }: Props): ReactNode {
  const { name, dtype } = port;
  if (dtype === "i1") {
    return (
      <span className="control-value">
        <input
          type="checkbox"
          aria-label={name}
          ref={(box) => {
            if (box) box.indeterminate = unset;
          }}
          checked={!unset && /^(true|1)$/i.test(choice.text)}
          onChange={({ target }) => setInput(name, { kind: "value", text: String(target.checked) })}
        />
      </span>
    );
  }
  const slider = sliderOf(port, choice);
  const options = `Options for ${name}`;
  return (
    <>
      <span className="control-value" data-unset={unset}>
        {hasSlider(dtype) && <Slider label={`${name} slider`} {...slider} />}
        <Field
          label={name}
          aria-invalid={invalid}
          placeholder="no value"
          value={unset ? "" : choice.text}
          onCommit={(text) => setInput(name, { ...choice, text: text.trim() })}
        />
      </span>
      {hasSlider(dtype) && (
        <Popover label={options} trigger={<IconButton icon={Ellipsis} label={options} />}>
          <div className="form">
            <RangeForm
              range={slider.range}
              onChange={(next) => setInput(name, { ...choice, range: next })}
            />
          </div>
        </Popover>
      )}
    </>
  );
}
