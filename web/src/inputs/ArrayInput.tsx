import type { Port } from "@refinery/ir";
import { formatTensorType, type Generator } from "@refinery/tensor";
import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import { loadArrays, pasteTable } from "../open/arrays.ts";
import { type InputChoice, inputKey } from "../store/document.ts";
import { edit, setInput, useStore } from "../store/store.ts";
import { chooseFiles, readClipboard } from "../ui/choose.ts";
import { Field, NumberField } from "../ui/Field.tsx";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { Select } from "../ui/Select.tsx";
import { earlierChoice, sourceOf } from "./earlier.ts";
import { typedValues } from "./typed.ts";

const GENERATORS: readonly Generator[] = [
  { kind: "normal", mean: 0, std: 1 },
  { kind: "uniform", min: 0, max: 1 },
  { kind: "constant", value: 0 },
  { kind: "linspace", min: 0, max: 1 },
  { kind: "iota" },
  { kind: "bump" },
  { kind: "spins" },
  { kind: "bits" },
  { kind: "identity" },
  { kind: "positive-definite" },
];

const FORMULA_HELP =
  "i, j, k are the indices, and x, y, z run from 0 to 1 along the same axes. Dimensions and " +
  "scalar inputs go by their names. Example: r = hypot(x - 0.5, y - 0.5); exp(-50*r^2)";

interface Props {
  readonly port: Port;
  readonly index: number;
  readonly choice: InputChoice;
  readonly invalid: boolean;
  /** It has no value, whatever `choice` is. */
  readonly unset: boolean;
}

function Parameters({ port, choice, invalid }: Props): ReactNode {
  const { name } = port;
  switch (choice.kind) {
    case "generator":
      return Object.entries(choice.generator).map(
        ([key, value]) =>
          typeof value === "number" && (
            <label key={key}>
              {key}
              <NumberField
                label={`${name} ${key}`}
                value={value}
                onCommit={(next) =>
                  setInput(name, { ...choice, generator: { ...choice.generator, [key]: next } })
                }
              />
            </label>
          ),
      );
    case "formula":
      return (
        <Field
          label={`${name} formula`}
          title={FORMULA_HELP}
          aria-invalid={invalid}
          value={choice.formula}
          onCommit={(formula) => setInput(name, { ...choice, formula })}
        />
      );
    case "value":
      return (
        <Field
          label={`${name} values`}
          title="One number for every element, a list such as 1, 0, 0 or [[1, 0], [0, 1]], or a pasted table"
          aria-invalid={invalid}
          value={choice.text}
          onCommit={(text) => edit(() => typedValues(useStore.getState(), port, text))}
        />
      );
    case "array":
      return (
        <span className="clip" title={choice.name}>
          {choice.name} <span className="control-type">{formatTensorType(choice.tensor)}</span>
        </span>
      );
  }
}

function plot(name: string): void {
  edit(() => ({ shown: inputKey(name) }));
  useStore.setState({ resultTab: "results" });
}

export function ArrayInput(props: Props): ReactNode {
  const { port, index, choice, unset } = props;
  const { name, shape } = port;
  const seed = "seed" in choice ? choice.seed : index;
  const load = () => chooseFiles((files) => loadArrays(files, name));
  const hasFile = useStore((state) => earlierChoice(state, name, "array") !== undefined);

  function choose(kind: string) {
    const earlier = earlierChoice(useStore.getState(), name, kind);
    if (earlier) return setInput(name, earlier);
    const generator = GENERATORS.find((each) => each.kind === kind);
    const squares = ["x", "y", "z"].slice(0, shape.length).map((axis) => `(${axis} - 0.5)^2`);
    const formula = shape.length > 0 ? `exp(-50*(${squares.join(" + ")}))` : "1";
    if (generator) setInput(name, { kind: "generator", generator, seed });
    else if (kind === "formula") setInput(name, { kind, formula, seed });
    else if (kind === "value") setInput(name, { kind, text: "1" });
  }

  // Arrow keys pass through a list's options, so a file is chosen from the menu and not from here.
  const kinds = GENERATORS.slice(0, shape.length >= 2 ? undefined : -2).map(({ kind }) => kind);
  const options: (string | [string, string])[] = [...kinds, "formula", ["value", "typed"]];
  if (choice.kind === "array" || hasFile) options.push(["array", "file"]);
  if (unset) options.unshift(["", "no value"]);
  return (
    <>
      <span className="control-value">
        <Select
          label={`Source of ${name}`}
          value={unset ? "" : sourceOf(choice)}
          deliberate={choice.kind === "array"}
          options={options}
          onChange={choose}
        />
        {unset ? (
          <button className="link" onClick={load}>
            Load a file…
          </button>
        ) : (
          <Parameters {...props} />
        )}
      </span>
      <Menu label={`Options for ${name}`} icon={Ellipsis}>
        <MenuItem run={load}>Load from a file…</MenuItem>
        <MenuItem run={async () => pasteTable(await readClipboard(), name)}>Paste a table</MenuItem>
        <MenuItem run={() => plot(name)}>Plot it</MenuItem>
        {"seed" in choice && !unset && (
          <MenuItem
            detail={`The seed is ${seed}`}
            // Each input's own seed is its index, so this step stays clear of its neighbours'.
            run={() => setInput(name, { ...choice, seed: seed + 10_000 })}
          >
            Draw again
          </MenuItem>
        )}
        <MenuItem run={() => setInput(name, undefined)}>Reset to the default</MenuItem>
      </Menu>
    </>
  );
}
