import { sizesFromInputs } from "@refinery/ir";
import { formatSizes, listed } from "@refinery/runner";
import { elementCount, fromValues } from "@refinery/tensor";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { loadArrays, pasteTable } from "../open/arrays.ts";
import { gridOf } from "../plots/view.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import type { Summary } from "../store/derived.ts";
import { inputKey } from "../store/document.ts";
import { attempt, setSizes, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { chooseFiles, readClipboard } from "../ui/choose.ts";
import { plural } from "../ui/format.ts";
import { Select } from "../ui/Select.tsx";
import type { Table } from "./columns.ts";
import type { Goal } from "./goal.ts";
import { OptionalNumber } from "./OptionalNumber.tsx";
import { changeSetup } from "./setup.ts";
import { removeTable, setRole, tableOf, usePending } from "./table.ts";

interface Props {
  readonly goal: Goal;
  readonly summary: Summary;
}

function Columns({ table: { columns }, summary }: { table: Table; summary: Summary }): ReactNode {
  const inputs = summary.arguments.filter(
    ({ name, shape }) => shape.length > 0 || columns.some(({ role }) => role === inputKey(name)),
  );
  const options = [
    ["unused", "not used"],
    ["observed", "measurements"],
    ["sigma", "their errors"],
    ...inputs.map(({ name }) => [inputKey(name), `input ${name}`] as const),
  ] as const;
  const unused = columns.filter(({ role, isNumeric }) => isNumeric && role === "unused");
  const isTaken = (name: string) => columns.some(({ role }) => role === inputKey(name));
  const untaken = inputs.filter(({ name }) => !isTaken(name)).map(({ name }) => name);
  return (
    <>
      <ul className="fit-columns">
        {columns.map(({ name, preview, role }, index) => (
          <li key={index}>
            <span className="clip" title={`${name}: ${preview}`}>
              <code>{name}</code> <span className="muted">{preview}</span>
            </span>
            <Select
              label={`Role of ${name}`}
              value={role}
              options={options}
              onChange={(next) => attempt(setRole(index, next))}
            />
          </li>
        ))}
      </ul>
      {unused.length > 0 && untaken.length > 0 && (
        <p className="warning">
          No column gives {listed(untaken)}. If {listed(unused.map(({ name }) => name))} should, say
          so above.
        </p>
      )}
    </>
  );
}

function setSigma(error: number | undefined): string | void {
  if (error !== undefined && error <= 0) return "An error is positive.";
  const tensor = error && fromValues("f64", [], [error]);
  changeSetup({ sigma: tensor ? { name: String(error), tensor } : undefined });
}

/** Offers the sizes at which the result has as many values as were measured. */
function Resize({ goal: { result, setup }, summary }: Props): ReactNode {
  const present = useStore((state) => state.sizing?.sizes);
  const alone = { ...summary, arguments: [{ ...result, dtype: setup.observed!.tensor.dtype }] };
  const { sizes, diagnostics } = sizesFromInputs(alone, [setup.observed!.tensor]);
  const changed = Object.entries(sizes).filter(([name, size]) => present && present[name] !== size);
  if (diagnostics.length > 0 || changed.length === 0) return null;
  const fix = Object.fromEntries(changed);
  return <button onClick={() => setSizes(fix)}>Set {formatSizes(fix)} to match</button>;
}

export function Measurements({ goal, summary }: Props): ReactNode {
  const document = useStore((state) => state.document);
  const { pending } = usePending();
  const { observed, sigma } = goal.setup;
  const table = pending?.table ?? tableOf(document);
  const isShared = !sigma || elementCount(sigma.tensor.shape) === 1;
  return (
    <section aria-label="Measurements">
      <h2>Measurements</h2>
      {(table || observed) && (
        <div className="row">
          <span className="clip spacer">
            {table?.label ?? observed?.name}{" "}
            {!pending && (
              <span className="muted">{plural(elementCount(observed!.tensor.shape), "point")}</span>
            )}
            {!table && !isShared && `, errors from ${sigma.name}`}
          </span>
          <IconButton icon={X} label="Remove the measurements" onClick={removeTable} />
        </div>
      )}
      {table && <Columns table={table} summary={summary} />}
      <ProblemList problems={pending?.problems ?? []} />
      {observed && !pending && <Resize goal={goal} summary={summary} />}
      {observed && !pending && isShared && (
        <label className="row fit-sigma">
          <span className="muted spacer">Error of each</span>
          <OptionalNumber
            label="Error of each measurement"
            placeholder="unknown"
            value={sigma && gridOf(sigma.tensor).values[0]}
            onCommit={setSigma}
          />
        </label>
      )}
      <div className={table || observed ? "row" : "fit-drop"}>
        {!table && !observed && (
          <p>Drop or paste a table, with a column of errors if you have one.</p>
        )}
        <button onClick={() => chooseFiles((files) => loadArrays(files))}>Load a table…</button>
        <button onClick={() => attempt(readClipboard().then((text) => pasteTable(text)))}>
          Paste
        </button>
      </div>
    </section>
  );
}
