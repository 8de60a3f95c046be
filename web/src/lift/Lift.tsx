import "./lift.css";
import { formatShape, type Port } from "@refinery/ir";
import { arrayOf } from "@refinery/runner";
import type { ReactNode } from "react";
import { type InputChoice, own } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { Select } from "../ui/Select.tsx";
import { Derivative } from "./Derivative.tsx";
import { Offer } from "./Offer.tsx";
import { Placeholders } from "./Placeholders.tsx";
import { useLift } from "./state.ts";

const FIRST_BATCH = 4;

const isData = (choice: InputChoice | undefined) =>
  choice?.kind === "formula" || arrayOf(choice) !== undefined;

function Batch({ ports }: { ports: readonly Port[] }): ReactNode {
  const batch = useLift((state) => state.batch);
  const change = (changed: Partial<typeof batch>) =>
    useLift.setState({ batch: { ...batch, ...changed } });
  const { args, name, trailing } = batch;
  // The user's arrays become a batch of one.
  const hasData = useStore(({ document }) =>
    args.some((i) => isData(own(document.inputs, ports[i]?.name))),
  );
  return (
    <>
      <p>Choose the arguments that differ from sample to sample. Every result gets the new axis.</p>
      <ul className="lift-ports">
        {ports.map((port, i) => (
          <li key={port.name}>
            <label className="row mono">
              <input
                type="checkbox"
                checked={args.includes(i)}
                onChange={({ target }) =>
                  change({
                    args: target.checked ? [...args, i] : args.filter((other) => other !== i),
                  })
                }
              />
              {port.name} <span className="muted">{formatShape({ ...port, kind: "tensor" })}</span>
            </label>
          </li>
        ))}
      </ul>
      <div className="row">
        <Field
          patient
          label="Name of the batch axis"
          value={name}
          onCommit={(text) => change({ name: text.trim() })}
        />
        <Select
          label="Place of the batch axis"
          value={trailing ? "last" : "first"}
          options={[
            ["first", "as the first axis"],
            ["last", "as the last axis (first in Julia)"],
          ]}
          onChange={(place) => change({ trailing: place === "last" })}
        />
      </div>
      {args.length > 0 && (
        <Offer
          ask={(worker) => worker.call("lift", "proposeBatch", batch)}
          choices={[batch]}
          sizes={{ [name]: hasData ? 1 : FIRST_BATCH }}
        />
      )}
    </>
  );
}

/** Makes another module of the open one: with a placeholder, a batch axis or a derivative. */
export default function Lift(): ReactNode {
  const summary = useStore((state) => state.summary);
  const chosen = useLift((state) => state.mode);
  if (!summary?.entry) return <p className="empty">Open a module first.</p>;
  // Only a module with no placeholder can be lifted.
  const isFixed = summary.dimensions.length === 0;
  const mode = isFixed || chosen !== "placeholder" ? chosen : "batch";
  return (
    <div className="pane">
      <div className="toolbar ruled">
        <Select
          label="What to add"
          value={mode}
          options={[
            ...(isFixed ? [["placeholder", "Make a size a placeholder"] as const] : []),
            ["batch", "Add a batch axis"],
            ["derivative", "Differentiate it"],
          ]}
          onChange={(next) => useLift.setState({ mode: next })}
        />
      </div>
      <div className="fill scroll lift">
        {mode === "derivative" ? (
          <Derivative summary={summary} />
        ) : mode === "batch" ? (
          <Batch ports={summary.arguments} />
        ) : (
          <Placeholders ports={summary.arguments} />
        )}
      </div>
    </div>
  );
}
