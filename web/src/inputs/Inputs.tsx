import "../ui/controls.css";
import { formatDim, formatShape, type Port } from "@refinery/ir";
import { standIn } from "@refinery/runner";
import { Upload } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { useShallow } from "zustand/shallow";
import { chooseFiles } from "../open/choose.ts";
import { loadArrays } from "../open/open.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { own } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatCount } from "../ui/format.ts";
import { ArrayInput } from "./ArrayInput.tsx";
import { ScalarInput } from "./ScalarInput.tsx";

/** A network may take thousands of weights as arguments. */
const FIRST_ROWS = 60;

const Row = memo(function Row({ port, index }: { port: Port; index: number }): ReactNode {
  const { name, contents } = port;
  const choice = useStore(({ document }) => own(document.inputs, name)) ?? standIn(port, index);
  const problems = useStore(
    useShallow(({ sizing }) => sizing?.problems.filter(({ argument }) => argument === name) ?? []),
  );
  const type = formatShape({ ...port, kind: "tensor" }).replace("[]", "");
  const label = useStore(({ document }) => own(document.labels?.arguments ?? {}, name));
  const invalid = problems.some(({ severity }) => severity === "error");
  return (
    <li className="control">
      <span className="control-name clip" title={`${name}: ${label?.description ?? type}`}>
        {name}
      </span>
      <span className="control-type clip" title={type}>
        {type}
        {label?.unit && `, ${label.unit}`}
      </span>
      {contents ? (
        <span className="muted">Set by {contents.map(formatDim).join(", ")}</span>
      ) : port.shape.length === 0 && choice.kind === "value" ? (
        <ScalarInput port={port} choice={choice} invalid={invalid} />
      ) : (
        <ArrayInput port={port} index={index} choice={choice} invalid={invalid} />
      )}
      <ProblemList problems={problems} />
    </li>
  );
});

export function Inputs(): ReactNode {
  const ports = useStore((state) => state.summary?.arguments);
  const [all, setAll] = useState(false);
  if (!ports?.length) return null;
  return (
    <section className="control-group" aria-label="Inputs">
      <header>
        <h2>Inputs</h2>
        <IconButton
          icon={Upload}
          label="Load inputs from files"
          onClick={() => chooseFiles(loadArrays)}
        />
      </header>
      <ul>
        {ports.slice(0, all ? undefined : FIRST_ROWS).map((port, index) => (
          <Row key={port.name} port={port} index={index} />
        ))}
      </ul>
      {!all && ports.length > FIRST_ROWS && (
        <button onClick={() => setAll(true)}>Show all {formatCount(ports.length)}</button>
      )}
    </section>
  );
}
