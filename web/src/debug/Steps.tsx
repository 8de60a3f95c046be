import { ArrowDownToDot, ArrowUpFromDot, Play, RedoDot, Square, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { parseCount } from "../ui/format.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { Briefs, Glance } from "./parts.tsx";
import { doubtAbout, inspector, investigate, setBreak, step, useDebug } from "./state.ts";
import type { Halt } from "./stepping.ts";

function Breakpoints(): ReactNode {
  const state = useDebug();
  const { breaks } = state;
  function setIteration(line: number, text: string): string | void {
    const iteration = parseCount(text);
    if (iteration === undefined && text.trim())
      return "Iterations count from 0. Leave it empty for all.";
    setBreak(line, { line, iteration });
  }
  return (
    <section aria-label="Breakpoints">
      <h2>Breakpoints</h2>
      {breaks.length === 0 && (
        <p className="muted">Click left of a line's number, or press F9 in the source.</p>
      )}
      {breaks.map(({ line, iteration }) => (
        <div key={line} className="row breakpoint-row">
          Line {line}, at iteration
          <Field
            label={`Iteration for line ${line}`}
            placeholder="any"
            inputMode="numeric"
            value={String(iteration ?? "")}
            onCommit={(text) => setIteration(line, text)}
          />
          <IconButton
            icon={X}
            label={`Remove the breakpoint on line ${line}`}
            onClick={() => setBreak(line, undefined)}
          />
          <p className="warning">{doubtAbout({ line, iteration }, state)}</p>
        </div>
      ))}
    </section>
  );
}

function Stack({ halt }: { halt: Halt & { step: number } }): ReactNode {
  const look = (level: number) =>
    investigate(async () => ({
      halt: { ...halt, ...(await inspector.call("debug", "halt", level)) },
    }));
  const levels = halt.stack.map(({ func, op, range, iteration, origin }, level) => (
    <li key={level}>
      <button
        className="quiet"
        aria-pressed={level === halt.level}
        title={origin}
        onClick={() => look(level)}
      >
        <span className="clip">
          line {range?.startLineNumber} · {op.replace("stablehlo.", "")}
          {iteration !== undefined && ` · iteration ${iteration}`}{" "}
          <span className="muted">in @{func}</span>
        </span>
      </button>
    </li>
  ));
  return (
    <section aria-label="Call stack">
      <h2>Call stack</h2>
      <ul className="stack">{levels.reverse()}</ul>
    </section>
  );
}

function Values({ halt }: { halt: Halt }): ReactNode {
  const [chosen, setChosen] = useState<string>();
  const index = halt.values.findIndex(({ name }) => name === chosen);
  const { value } = useAnswer(
    async () => ({
      chosen,
      tensor: index < 0 ? undefined : await inspector.call("debug", "held", halt.level, index),
    }),
    [halt, index],
  );
  const label = halt.stack.length > 0 ? "Live values" : "Results of the run";
  return (
    <>
      <div
        className="scroll debug-values"
        tabIndex={0}
        role="group"
        aria-label={`${label}, to scroll`}
      >
        <h2>{label}</h2>
        <Briefs
          label={label}
          values={halt.values}
          chosen={chosen}
          onChoose={(name) => setChosen(name === chosen ? undefined : name)}
        />
      </div>
      {index >= 0 && chosen && value?.chosen === chosen && value.tensor && (
        <div className="pane debug-plot">
          <Glance key={chosen} name={chosen} tensor={value.tensor} />
        </div>
      )}
    </>
  );
}

/** Runs the model on the interpreter, an op at a time. */
export function Steps(): ReactNode {
  const halt = useDebug((state) => state.halt);
  const any = useDebug((state) => state.breaks.length > 0);
  const held = Boolean(halt?.stack.length);
  const end = () => {
    inspector.cancel();
    useDebug.setState({ halt: undefined });
  };
  return (
    <div className="fill pane scroll">
      <div className="toolbar">
        <button onClick={() => step(held || any ? "continue" : "into")}>
          <Play aria-hidden />
          {held ? "Continue" : "Start"}
        </button>
        <IconButton icon={RedoDot} label="Step over" onClick={() => step("over")} />
        <IconButton icon={ArrowDownToDot} label="Step into" onClick={() => step("into")} />
        <IconButton
          icon={ArrowUpFromDot}
          label="Step out"
          disabled={!held}
          onClick={() => step("out")}
        />
        <IconButton icon={Square} label="End the run" disabled={!halt} onClick={end} />
        <span className="muted" role="status">
          {held
            ? `Held before line ${halt?.stack.at(-1)?.range?.startLineNumber}`
            : halt
              ? "The run has ended"
              : "Runs on the interpreter"}
          {halt && halt.step > 1 && `, in step ${halt.step}`}
        </span>
      </div>
      <div className="debug-columns">
        {halt && held && <Stack halt={halt} />}
        <Breakpoints />
      </div>
      {halt && <Values halt={halt} />}
    </div>
  );
}
