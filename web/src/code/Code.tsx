import { Download } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useState } from "react";
import { doubtAbout, openDebugger, step, toggleBreak, useDebug, watchAt } from "../debug/state.ts";
import type { Level } from "../debug/places.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { useProblems } from "../problems/useProblems.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { downloadPython } from "./download.ts";
import { type Controls, Listing } from "./Listing.tsx";
import { useCode } from "./useCode.ts";
import type { CodeLine, CodeName } from "./view.ts";

const NO_LINES: readonly CodeLine[] = [];

/** The opening whose errors have already brought up the source. */
let redirected = 0;

/** An error is mended in the source, so a model that opens with one opens there. */
function useSourceOnError(): void {
  const opened = useStore((state) => state.opened);
  const hasError = useStore((state) =>
    state.summary?.problems.some(({ severity }) => severity === "error"),
  );
  useEffect(() => {
    if (!hasError || redirected === opened) return;
    redirected = opened;
    useStore.setState({ sourceTab: "source" });
  }, [opened, hasError]);
}

/** Puts the cursor of the source, which the graph follows too, at the start of a line. */
function moveCursor(line: number): void {
  const range = { startLineNumber: line, startColumn: 1, endLineNumber: line, endColumn: 1 };
  useStore.setState({
    cursor: { line, column: 1 },
    revealed: { ...range, quietly: true, select: true },
  });
}

function showValue({ line, column }: CodeName): void {
  if (getSelection()?.isCollapsed === false) return;
  openDebugger("value");
  watchAt(line, column);
}

export default function Code(): ReactNode {
  useSourceOnError();
  const { value, problems: faults } = useCode();
  const lines = value?.lines ?? NO_LINES;
  const debug = useDebug();
  const problems = useProblems();
  const cursor = useStore((state) => state.cursor?.line);
  const sizing = useStore((state) => state.sizing);
  const [clicked, setClicked] = useState(-1);
  const [hovered, setHovered] = useState<number>();

  const bySource = useMemo(() => {
    const all = lines.flatMap(({ sources }, i) => sources.map((line) => [line, i] as const));
    return new Map<number | undefined, number>(all.toReversed());
  }, [lines]);
  const innermost = (stack: readonly Level[] = []) =>
    stack
      .map(({ range }) => bySource.get(range?.startLineNumber))
      .findLast((index) => index !== undefined);
  const current =
    lines.at(clicked)?.sources[0] === cursor && clicked >= 0 ? clicked : bySource.get(cursor);
  const held = innermost(debug.halt?.stack.slice(0, debug.halt.level + 1));
  const culprit = innermost(debug.hunt?.culprit?.stack);
  const remarks = [...(value?.refusals ?? []), ...problems]
    .filter(({ severity }) => severity !== "note")
    .map((problem) => ({ ...problem, index: bySource.get(problem.range?.startLineNumber) }));

  const described = hovered ?? current;
  const { value: description } = useAnswer(
    async () => (described === undefined ? "" : analyst.call("code", "describe", described)),
    [described, sizing, lines],
  );

  const breaksOn = (index: number) =>
    debug.breaks.filter(({ line }) => lines[index].sources.includes(line));
  function toggle(index: number): void {
    const set = breaksOn(index).map(({ line }) => line);
    for (const line of set.length > 0 ? set : lines[index].sources.slice(0, 1)) toggleBreak(line);
  }
  function choose(index: number): void {
    if (!lines[index]?.sources.length) return;
    setClicked(index);
    moveCursor(lines[index].sources[0]);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const at = current ?? -1;
    const name = lines[at]?.names[0];
    const act = {
      ArrowDown: () => choose(lines.findIndex(({ sources }, i) => i > at && sources.length > 0)),
      ArrowUp: () => choose(lines.findLastIndex(({ sources }, i) => i < at && sources.length > 0)),
      Enter: () => name && showValue(name),
      F9: () => at >= 0 && toggle(at),
      F10: () => step("over"),
    }[event.key];
    if (!act || event.target !== event.currentTarget) return;
    event.preventDefault();
    setHovered(undefined);
    act();
  }

  const controls: Controls = {
    gutter(index) {
      const [set] = breaksOn(index);
      const doubt = set && doubtAbout(set, { ...debug, halt: undefined });
      return (
        <span
          className="code-gutter"
          data-line={index + 1}
          data-break={set && (doubt ? "idle" : "set")}
          title={doubt ?? (lines[index].sources.length > 0 ? "Breakpoint (F9)" : undefined)}
          onClick={() => toggle(index)}
        />
      );
    },
    classOf: (index) =>
      index === held
        ? "code-held"
        : index === culprit
          ? "code-culprit"
          : index === current
            ? "code-current"
            : "",
    remark: (index) =>
      [
        ...(index === culprit
          ? [{ severity: "error", message: "The first bad value is made here." }]
          : []),
        ...remarks.filter((remark) => remark.index === index),
      ].map(({ severity, message }, i) => (
        <p key={i} className="code-remark" data-severity={severity}>
          {message}
        </p>
      )),
    onName: showValue,
    onLine: choose,
    onHover: setHovered,
    shown: held ?? culprit ?? current,
  };

  return (
    <div className="pane code">
      <ProblemList problems={(faults ?? value?.refusals ?? []).slice(0, 1)} />
      <div className="fill">
        <div
          className="code-listing"
          role="group"
          aria-label="The model as Python"
          tabIndex={0}
          onKeyDown={onKeyDown}
          onPointerLeave={() => setHovered(undefined)}
        >
          {value ? (
            <Listing lines={lines} controls={controls} />
          ) : (
            !faults && <p className="empty">Writing…</p>
          )}
        </div>
      </div>
      <div className="toolbar code-foot">
        <span className="muted clip spacer" title={description}>
          {description || "Click a name to plot its value, or a line's number to stop there."}
        </span>
        <button
          disabled={!value || value.refusals.length > 0}
          onClick={() => attempt(downloadPython())}
        >
          <Download aria-hidden />
          Download .py
        </button>
      </div>
    </div>
  );
}
