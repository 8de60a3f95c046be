import "../ui/controls.css";
import { formatDim, formatShape, type Port } from "@refinery/ir";
import { standIn } from "@refinery/runner";
import { Upload } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { useShallow } from "zustand/shallow";
import { loadArrays } from "../open/arrays.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { own } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { chooseFiles } from "../ui/choose.ts";
import { formatCount } from "../ui/format.ts";
import { Name } from "../ui/Name.tsx";
import { ArrayInput } from "./ArrayInput.tsx";
import { leftOpenedData, openedData } from "./earlier.ts";
import { ScalarInput } from "./ScalarInput.tsx";

/** A network may take thousands of weights as arguments. */
const FIRST_ROWS = 60;

const Row = memo(function Row({ port, index }: { port: Port; index: number }): ReactNode {
  const { name, contents } = port;
  const given = useStore(({ document }) => own(document.inputs, name));
  const choice = given ?? standIn(port, index);
  // Beside real data, no default is used.
  const isRefused = useStore(({ sizing }) =>
    sizing?.problems.some(({ code }) => code === "missing-input"),
  );
  const unset = !given && isRefused === true;
  const problems = useStore(
    useShallow(({ sizing }) => sizing?.problems.filter(({ argument }) => argument === name) ?? []),
  );
  const type = formatShape({ ...port, kind: "tensor" }).replace("[]", "");
  const label = useStore(({ document }) => own(document.labels?.arguments ?? {}, name));
  const invalid = unset || problems.some(({ severity }) => severity === "error");
  return (
    <li className="control" data-array={port.shape.length > 0 ? name : undefined}>
      <span className="control-name" title={`${name}: ${label?.description ?? type}`}>
        <Name>{name}</Name>
      </span>
      <span className="control-type clip" title={type}>
        {type}
        {label?.unit && `, ${label.unit}`}
      </span>
      {contents ? (
        <span className="muted">Set by {contents.map(formatDim).join(", ")}</span>
      ) : port.shape.length === 0 && choice.kind === "value" ? (
        <ScalarInput port={port} choice={choice} invalid={invalid} unset={unset} />
      ) : (
        <ArrayInput port={port} index={index} choice={choice} invalid={invalid} unset={unset} />
      )}
      <ProblemList problems={problems} />
    </li>
  );
});

function BackToData(): ReactNode {
  const restored = useStore((state) => state.opening.restored);
  if (!useStore(leftOpenedData)) return null;
  return (
    <button className="link" onClick={() => edit(() => openedData(useStore.getState()))}>
      Back to the {restored ? "saved" : "author's"} data
    </button>
  );
}

export function Inputs(): ReactNode {
  const ports = useStore((state) => state.summary?.arguments);
  const [all, setAll] = useState(false);
  if (!ports?.length) return null;
  return (
    <section className="control-group" aria-label="Inputs">
      <header>
        <h2 className="spacer">Inputs</h2>
        <BackToData />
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
