import { formatShape } from "@refinery/ir";
import { isComplex, isFloat } from "@refinery/tensor";
import type { ReactNode } from "react";
import type { Summary } from "../store/derived.ts";
import { labelOf } from "../store/document.ts";
import { attempt, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { openDerivative, useLift } from "./state.ts";

const EXPLANATIONS = {
  grad: "It gives the model's results, then the gradient by each argument.",
  jvp: "It also takes a change d_… of each argument, and gives the change of each float result.",
  vjp: "It also takes a weight_… for each float result, and gives the gradient of their weighted sum.",
};

export function Derivative({ summary }: { summary: Summary }): ReactNode {
  const form = useLift((state) => state.derivative);
  const original = useStore((state) => state.document.original);
  const { value: stored } = useAnswer(
    async () => original && (await analyst.call("lift", "holdsVjp", original)) && original,
    [original],
  );
  const change = (changed: Partial<typeof form>) =>
    useLift.setState({ derivative: { ...form, ...changed } });
  const ports = summary.arguments.filter(({ dtype }) => isFloat(dtype) || isComplex(dtype));
  if (ports.length === 0) return <p>The model has no float or complex argument.</p>;
  const kinds = [
    ...summary.results.flatMap(({ name, dtype, shape }, of) =>
      isFloat(dtype) && shape.length === 0
        ? [{ label: `The gradient of ${labelOf(name)}`, mode: "grad", of } as const]
        : [],
    ),
    { label: "Forward mode (JVP)", mode: "jvp", of: undefined } as const,
    { label: "Reverse mode (VJP)", mode: "vjp", of: undefined } as const,
  ];
  const { label, mode, of } = kinds.find((kind) => kind.label === form.kind) ?? kinds[0];
  const wrt = summary.arguments.flatMap((port, i) =>
    ports.includes(port) && form.by.includes(port.name) ? [i] : [],
  );
  const hasAuthors = original !== undefined && stored === original;
  const isAuthors = hasAuthors && form.author && mode !== "jvp";
  return (
    <>
      <p>Choose the arguments to differentiate by.</p>
      <ul className="lift-ports">
        {ports.map((port) => (
          <li key={port.name}>
            <label className="row mono">
              <input
                type="checkbox"
                checked={form.by.includes(port.name)}
                onChange={({ target }) =>
                  change({
                    by: target.checked
                      ? [...form.by, port.name]
                      : form.by.filter((other) => other !== port.name),
                  })
                }
              />
              {port.name} <span className="muted">{formatShape({ ...port, kind: "tensor" })}</span>
            </label>
          </li>
        ))}
      </ul>
      <div className="row">
        <Select
          label="Kind of derivative"
          value={label}
          options={kinds.map((kind) => kind.label)}
          onChange={(kind) => change({ kind })}
        />
      </div>
      <p className="muted">{EXPLANATIONS[mode]}</p>
      <p>
        {isAuthors
          ? "This is the author's own derivative, with their stop_gradients and custom rules."
          : "This is the derivative of the program as written: an export keeps no stop_gradient or custom rule."}
      </p>
      {hasAuthors && (
        <label className="row">
          <input
            type="checkbox"
            disabled={mode === "jvp"}
            checked={isAuthors}
            onChange={({ target }) => change({ author: target.checked })}
          />
          Use the author's own VJP, which this file holds{mode === "jvp" && " (reverse mode only)"}
        </label>
      )}
      <p>
        <button
          className="primary"
          disabled={wrt.length === 0}
          onClick={() => attempt(openDerivative({ mode, wrt, of }, isAuthors))}
        >
          Open the derivative
        </button>
      </p>
    </>
  );
}
