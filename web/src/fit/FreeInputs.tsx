import type { Port } from "@refinery/ir";
import { canBeFree } from "@refinery/runner/fit";
import type { Freedom } from "@refinery/workspace";
import type { ReactNode } from "react";
import { Field } from "../ui/Field.tsx";
import { parseCount } from "../ui/format.ts";
import { Name } from "../ui/Name.tsx";
import { OptionalNumber } from "./OptionalNumber.tsx";
import { changeFreedom, setFree } from "./setup.ts";

function Limits({ port, freedom, index }: { port: Port; freedom: Freedom; index: number }) {
  const { name, min, max, elements } = freedom;
  function setElements(text: string) {
    const places = text
      .split(/[\s,;]+/)
      .filter(Boolean)
      .map(parseCount);
    if (!places.every((place) => place !== undefined)) return "List places from 0, such as 0, 2.";
    return changeFreedom(index, { elements: places.length > 0 ? places : undefined });
  }
  return (
    <span className="fit-limits">
      <OptionalNumber
        label={`Lower bound of ${name}`}
        placeholder="min"
        value={min}
        onCommit={(bound) => changeFreedom(index, { min: bound })}
      />
      <OptionalNumber
        label={`Upper bound of ${name}`}
        placeholder="max"
        value={max}
        onCommit={(bound) => changeFreedom(index, { max: bound })}
      />
      {port.shape.length > 0 && (
        <Field
          patient
          label={`Free elements of ${name}`}
          title="Counted row by row, from 0"
          placeholder="all elements"
          value={elements?.join(", ") ?? ""}
          onCommit={setElements}
        />
      )}
    </span>
  );
}

export function FreeInputs(props: { ports: readonly Port[]; free: readonly Freedom[] }): ReactNode {
  const { free } = props;
  const ports = props.ports.filter((port) => canBeFree(port) && !port.contents);
  return (
    <section aria-label="Free inputs">
      <h2>Free inputs</h2>
      {ports.length === 0 && <p className="muted">The model has no f64 or f32 input.</p>}
      <ul className="fit-free">
        {ports.map((port) => (
          <li key={port.name}>
            <label className="row mono">
              <input
                type="checkbox"
                aria-label={`Free ${port.name}`}
                checked={free.some(({ name }) => name === port.name)}
                onChange={({ target }) => setFree(port.name, target.checked)}
              />
              <Name>{port.name}</Name>
            </label>
            {free.map(
              (freedom, index) =>
                freedom.name === port.name && <Limits key={index} {...{ port, freedom, index }} />,
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
